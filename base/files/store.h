/* The artifact store: immutable files, each named by its digest, in subfolders named by the
 * digest's first two characters. Files are written in the subfolder tmp/ and renamed into place, so
 * a name that exists is complete. */
#ifndef DROVER_BASE_FILES_STORE_H
#define DROVER_BASE_FILES_STORE_H

#include "base/artifact.h"
#include "base/files/file.h"
#include "base/memory.h"

/* Makes the folders. */
int store_prepare(const char *store, struct error *err);
/* Deletes the temporary files of killed writers that are older than `unix_ms`. */
void store_clear_partial(const char *store, int64_t unix_ms);
struct file_path store_path(const char *store, const struct digest *digest);
/* Makes the subfolder of that path, if it can. Writing there reports any failure. */
void store_make_folder(const char *store, const struct digest *digest);

/* A store holds its job database's id in the file `realm`, so that a worker can tell whether it
 * sees the coordinator's own folder, and may write there. */
int store_mark(const char *store, const char *database_id, struct error *err);
bool store_is_shared(const char *store, const char *database_id);

struct stored {
    struct digest digest;
    int64_t bytes, written_ms;
};

typedef VECTOR(struct stored) stored_list;

/* Oldest first. Release with free(items). */
stored_list store_list(const char *store);
/* Deletes the artifacts that release 0.1.0 kept in the store's own folder, where nothing reads
 * them, and lists them. */
stored_list store_remove_unsorted(const char *store);

/* Starts the file of an artifact, to commit or abandon. */
int store_open_partial(struct atomic_file *file, const char *store, const struct digest *digest,
                       struct error *err);
/* The artifact must be sealed. */
int store_write(const char *store, const struct buffer *artifact, const struct digest *digest,
                enum durability durability, struct error *err);
/* The same from an open file. */
int store_write_file(const char *store, int fd, const struct digest *digest,
                     enum durability durability, struct error *err);
/* Fails with FAULT_ARTIFACT if it is absent or damaged. */
int store_get(const char *store, const struct digest *digest, struct buffer *artifact,
              struct error *err);
/* As store_get(), into the caller's memory. Returns the size, or 0 if the artifact does not fit or
 * cannot be read; store_get() then reads it or says why not. */
size_t store_read(const char *store, const struct digest *digest, char *room, size_t room_bytes);
/* Maps an intact artifact of at least so many bytes, for reading; release it with munmap(). Returns
 * no bytes otherwise, and store_get() then reads it or says why not. */
struct buffer store_map(const char *store, const struct digest *digest, size_t bytes_min);
bool store_has(const char *store, const struct digest *digest);
void store_remove(const char *store, const struct digest *digest);

#endif
