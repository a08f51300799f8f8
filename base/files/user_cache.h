/* Artifacts that any later run of this user can find again, in $XDG_CACHE_HOME/drover/built or else
 * ~/.cache/drover/built.
 *
 * The folder is laid out as a store, but a file is named by its key, the digest of all that it was
 * made from, and holds the artifact and then that key. Files appear whole and are checked when
 * read, so runs need no lock. A cache that cannot be read or written just finds nothing. */
#ifndef DROVER_BASE_FILES_USER_CACHE_H
#define DROVER_BASE_FILES_USER_CACHE_H

#include "base/artifact.h"

#define USER_CACHE_BYTES_MAX INT64_C(4000000000)

/* Covers the program itself too, so that no other version's work is ever taken for this one's. */
struct digest user_cache_key(struct digest inputs);

/* Replaces the contents of `artifact`, even where it returns false. */
bool user_cache_get(const struct digest *key, struct buffer *artifact);
/* Seals the artifact. Removes the least recently used files to keep within `bytes_max`. */
void user_cache_put(const struct digest *key, struct buffer *artifact, int64_t bytes_max);

#endif
