/* The artifact store: a folder of immutable files, each named by its digest. Files are written in
 * its subfolder tmp/ and renamed into place, so a name that exists is complete. */
#ifndef DROVER_BASE_STORE_H
#define DROVER_BASE_STORE_H

#include <sys/mman.h>

#include "base/artifact.h"
#include "base/file.h"
#include "base/memory.h"

/* Older C libraries lack the name. Kernels before 5.14 refuse the number, and store_map() fails. */
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* Makes the folders. */
int store_prepare(const char *store, struct error *err);
/* Clears what killed writers left, if it was last written before then. */
void store_clear_partial(const char *store, int64_t unix_ms);
/* A new string. */
char *store_path(const char *store, const struct digest *digest);

/* A store is marked with its coordinator's realm, so that a worker can tell whether it sees that
 * very folder, and may write there. */
int store_mark(const char *store, const char *realm, struct error *err);
bool store_is_shared(const char *store, const char *realm);

struct stored {
    struct digest digest;
    int64_t bytes, written_ms;
};

typedef VECTOR(struct stored) stored_list;

/* Oldest first. Release with free(items). */
stored_list store_list(const char *store);

/* Seals the artifact and stores it durably. */
int store_put(const char *store, struct buffer *artifact, struct digest *digest, struct error *err);
/* For one that is sealed. */
int store_write(const char *store, const struct buffer *artifact, const struct digest *digest,
                enum durability durability, struct error *err);
/* Fails with FAULT_ARTIFACT if it is absent or damaged. */
int store_get(const char *store, const struct digest *digest, struct buffer *artifact,
              struct error *err);
/* The same checked bytes with no copy: read-only, and with no NUL after them. False if that cannot
 * be done, whatever the cause; store_get() then reads them or says why not. */
bool store_map(const char *store, const struct digest *digest, struct buffer *view);
/* Accepts an empty view. */
void store_unmap(struct buffer *view);
bool store_has(const char *store, const struct digest *digest);
void store_remove(const char *store, const struct digest *digest);

#endif
