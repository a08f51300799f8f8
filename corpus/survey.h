/* Finds the folders of a corpus that is too large for one walk, by the rules of base/files/walk.h.
 *
 * It goes in rounds, one for each level of folders. Any number of processes look into the folders
 * of a round, and one joins what they found and names those of the next. A join sees a record for
 * each folder, and none for a file. After the last round the folders are cut into groups, each of
 * which can be scanned by itself. A folder with too many names is cut into ranges of them. Each is
 * then entered as a folder is, and is a group by itself. */
#ifndef DROVER_CORPUS_SURVEY_H
#define DROVER_CORPUS_SURVEY_H

#include "corpus/scan.h"

enum folder_state {
    FOLDER_CUT, /* a range of names, yet to be entered */
    FOLDER_FOUND,
    FOLDER_LINKED, /* found through a link, so it waits until no other is left to enter */
    FOLDER_ENTERED,
    FOLDER_REPEATED,
    FOLDER_PASSED /* entered, and no part of the corpus (corpus/passed_over.h) */
};

struct surveyed_folder {
    const char *path;
    const char *identity; /* as the walk gives it; of a repeated folder, its other path */
    enum folder_state state;
    int32_t names, recordings; /* directly in it */
    bool has_outputs;
    struct key_range range; /* of its names; neither end is NULL */
    const char *key;        /* from survey_finish(), and not stored */
};

/* Start from {0}; release with free(items). The strings are borrowed. */
typedef VECTOR(struct surveyed_folder) folder_list;

void folders_write(const struct surveyed_folder *folders, size_t count, struct buffer *out);
/* Adds to the list. */
void folders_read(folder_list *folders, struct reader *in);

/* Adds the folder as entered, and those in it as found; or else its ranges of `names_max`. */
int survey_enter(const struct surveyed_folder *folder, size_t names_max, struct arena *arena,
                 folder_list *found, struct error *err);
/* Moves the folders of the next round out of all that is known. There are none after the last. */
void survey_next_round(folder_list *known, folder_list *next);
/* Leaves the folders that are to be scanned, in the order of their ids. */
void survey_finish(const struct scan_options *options, folder_list *known, struct arena *arena,
                   struct remarks *remarks);
/* The end of the group that starts at `first`. It has no more names than that, but for what cannot
 * be parted. */
size_t survey_group_end(const folder_list *known, size_t first, size_t names_max);
/* Walks a group, for `walked` in struct scan_options. */
int survey_walk_group(const folder_list *group, const char *lexicon, struct buffer *walked,
                      struct error *err);

#endif
