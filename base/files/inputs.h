/* The user's own files, as a job reads them. They are this host's, unless an executor has attached
 * a source that brings them from the coordinator's. */
#ifndef DROVER_BASE_FILES_INPUTS_H
#define DROVER_BASE_FILES_INPUTS_H

#include "base/buffer.h"
#include "base/error.h"

struct input_info {
    int64_t bytes, changed_ns, inode;
    bool is_folder;
};

/* These two set errno on failure. */
int input_inspect(const char *path, struct input_info *info);
/* A path on this host with the same content and extension, good until the next call; or NULL. */
const char *input_local(const char *path);

/* As file_read(). */
int input_read(const char *path, size_t bytes_max, struct buffer *out, struct error *err);
/* Whether input_local() would have to copy the file. Parts of such a file can be had for less. */
bool input_is_remote(const char *path);
/* For a distant file. Returns the number of bytes read, which is short at the end or on failure. */
size_t input_read_part(const char *path, int64_t offset, void *data, size_t bytes);

/* As walk_folder(). */
int input_walk(const char *folder, const char *ignored, struct buffer *listing, struct error *err);
/* For those who need every file or none. Adds the path of each file and broken link that is not
 * hidden, with its NUL, and fails if a folder cannot be read. */
int input_list(const char *folder, const char *ignored, struct buffer *paths, struct error *err);

/* The functions above, for files elsewhere. */
struct input_source {
    /* A file that it does not cover, such as one that a wav.scp names, is looked for on this host.
     */
    bool (*covers)(void *context, const char *path);
    int (*inspect)(void *context, const char *path, struct input_info *info);
    const char *(*fetch)(void *context, const char *path);
    size_t (*read_part)(void *context, const char *path, int64_t offset, void *data, size_t bytes);
    int (*list)(void *context, const char *folder, const char *ignored, struct buffer *listing,
                struct error *err);
};

/* Whether these functions may be called from several threads at once. */
bool inputs_are_direct(void);
/* NULL goes back to this host's files. */
void inputs_attach(const struct input_source *source, void *context);

#endif
