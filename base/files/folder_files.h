/* A folder's files, which are all made before any is written. */
#ifndef DROVER_BASE_FILES_FOLDER_FILES_H
#define DROVER_BASE_FILES_FOLDER_FILES_H

#include "base/files/manifest.h"

struct folder_file {
    char *name;
    struct buffer bytes;
};

/* Start from {0}. */
struct folder_files {
    VECTOR(struct folder_file) all;
    const char *prefix; /* of the names that are added from now on, or NULL */
};

/* Takes over the buffer, and leaves it empty. */
void folder_write(struct folder_files *files, const char *name, struct buffer *text);
void folder_files_free(struct folder_files *files);

/* Writes them as one group of the manifest, unless that would lose a file or one of the array of
 * paths `inputs`. Returns what manifest_prune() does, or NULL. */
json_t *folder_files_store(const struct folder_files *files, const char *folder, char group,
                           const json_t *inputs, bool overwrites, struct error *err);

#endif
