/* The files of a folder of recordings, before they are paired by their ids (corpus/scan.h). A
 * layout that names its transcripts otherwise changes them here. */
#ifndef DROVER_CORPUS_LAYOUTS_FOUND_FILES_H
#define DROVER_CORPUS_LAYOUTS_FOUND_FILES_H

#include "base/files/key_range.h"
#include "base/symbols.h"

/* Of the files with one id, those of lowest rank are used: audio from 0, then transcripts, then a
 * line of a list. RANK_OTHER is passed over. */
enum { RANK_LINE = INT16_MAX - 1, RANK_OTHER };

struct found_file {
    const char *key; /* the id in one Unicode form, since systems differ in how they store names */
    const char *id, *path;
    const char *problem; /* "" if there is none */
    const char *earlier; /* another path to the same file, or "" */
    int rank;
    /* Where the text is one line of the file; otherwise 0 and NULL. */
    int32_t line;
    const char *text;
};

/* Start the rest from {0}. */
struct found_files {
    const char *folder, *encoding;
    struct arena *arena;
    struct key_range names; /* as in struct scan_options */

    VECTOR(struct found_file) files;
    struct symbols recorded; /* the keys of recordings, after found_files_index() */
    struct symbols chapters; /* ids of folders that are not speakers */
};

int rank_of(const char *path);
bool rank_is_audio(int rank);
bool has_audio_extension(const char *path);

/* Sets the id and key from a path below the folder, which has no extension. */
void found_file_name(struct found_files *found, const char *stem, struct found_file *file);
void found_files_index(struct found_files *found);
/* Whether it is a readable file with this ending, in any case, and no recording has its name. */
bool found_file_is_lone(const struct found_files *found, const struct found_file *file,
                        const char *ending);
/* Passes over the lone files whose names match an extended pattern: a corpus's documents. */
void found_files_pass_over(struct found_files *found, const char *pattern);
/* Notes the id's folder as a chapter if its name starts with SPEAKER, the joint and the folder's.
 */
void found_files_mark_chapter(struct found_files *found, const char *id, char joint);
/* Drops the files that were listed only for the lines that they might have in the range. */
void found_files_keep_range(struct found_files *found);
void found_files_free(struct found_files *found);

/* After the layouts: pairs talk.en.srt with talk.wav, and passes over the subtitles, JSON and
 * tables that are no recording's transcript. `language` may be "". */
void sidecars_settle(struct found_files *found, const char *language);

bool librispeech_pair(struct found_files *found);
bool libritts_pair(struct found_files *found);
bool timit_pair(struct found_files *found);

#endif
