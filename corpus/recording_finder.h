/* Finds the recording that a table names. A name may lack its extension or its folders, be in
 * another case, or be a path on the machine where the table was made. */
#ifndef DROVER_CORPUS_RECORDING_FINDER_H
#define DROVER_CORPUS_RECORDING_FINDER_H

#include "base/files/file.h"
#include "base/symbols.h"

struct indexed_recording {
    const char *path;
    int32_t next; /* one whose path differs in case or extension alone, or -1 */
};

/* The recordings below a folder, by each ending of their paths. It is made when a name is first
 * not found where it is written, since that takes a walk. */
struct recording_index {
    const char *folder;
    bool is_made;
    struct symbols endings, folder_names;
    VECTOR(struct ending) of_ending;
    VECTOR(struct indexed_recording) recordings;
    struct arena arena;
};

/* Set the folders of `root` and `given`, and start the rest from {0}. */
struct recording_finder {
    struct recording_index home;  /* the table's folder, unless that is the root */
    struct recording_index root;  /* the corpus's */
    struct recording_index given; /* input.folder, or "" */
};

struct recording_query {
    const char *name;         /* as recording_name() gives it */
    const char *home;         /* the table's folder */
    const char *audio_folder; /* within that, to be tried first; or NULL */
    const char *speaker;      /* whose folder decides among several of that name; or NULL */
};

enum finding { RECORDING_ABSENT, RECORDING_FOUND, RECORDING_OF_SPEAKER, RECORDING_AMBIGUOUS };

/* A table's name for a recording with forward slashes, and no quotes, "." or ".." amid it. */
struct file_path recording_name(const char *written);
bool recording_name_is_windows(const char *name);
/* Sets `path` unless it is absent; if there are several, to one of them. */
enum finding recording_find(struct recording_finder *finder, const struct recording_query *query,
                            struct file_path *path);
void recording_finder_free(struct recording_finder *finder);

#endif
