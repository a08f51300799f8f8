/* The user's input files, as a job reads them. They are local, unless an executor has attached a
 * source that fetches them from the coordinator's host. */
#ifndef DROVER_BASE_FILES_INPUTS_H
#define DROVER_BASE_FILES_INPUTS_H

#include "base/files/file.h"
#include "base/files/walk.h"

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
/* Whether input_local() would have to fetch the file. Reading a part of it is then cheaper. */
bool input_is_remote(const char *path);
/* Reads part of a remote file. Returns the bytes read, which are fewer at the end or on failure. */
size_t input_read_part(const char *path, int64_t offset, void *data, size_t bytes);

/* As walk_folder(). */
int input_walk_with(const char *folder, const struct walk_options *options, struct buffer *listing,
                    struct error *err);
/* The same, with its first two options alone. */
int input_walk(const char *folder, const char *ignored, size_t names_max, struct buffer *listing,
               struct error *err);
/* Adds the path of each file and broken link that is not hidden, with its NUL. Unlike input_walk(),
 * it fails if any folder cannot be read. */
int input_list(const char *folder, const char *ignored, struct buffer *paths, struct error *err);

/* The folder that a corpus draws on when one of its files stands for it: the file's own, or for
 * one in etc/, where Sphinx and Festival keep their lists, the folder above. */
struct file_path input_root_of(const char *file);

/* The functions above, for files elsewhere. */
struct input_source {
    /* A file that is not covered, such as one that a wav.scp names, is opened locally. */
    bool (*covers)(void *context, const char *path);
    int (*inspect)(void *context, const char *path, struct input_info *info);
    const char *(*fetch)(void *context, const char *path);
    size_t (*read_part)(void *context, const char *path, int64_t offset, void *data, size_t bytes);
    int (*list)(void *context, const char *folder, const struct walk_options *options,
                struct buffer *listing, struct error *err);
};

/* Whether these functions may be called from several threads at once. */
bool inputs_are_direct(void);
/* NULL goes back to this host's files. */
void inputs_attach(const struct input_source *source, void *context);

#endif
