/* An executor's recently read artifacts. It is a cache only: no result depends on it. */
#ifndef DROVER_WORKER_TRANSPORT_CACHE_H
#define DROVER_WORKER_TRANSPORT_CACHE_H

#include "base/memory.h"
#include "worker/transport/store_client.h"

struct cached {
    struct digest digest;
    struct buffer bytes;
    bool worth_keeping, is_mapped;
};

/* Start from {store_client}. */
struct cache {
    struct store_client *store_client;
    VECTOR(struct cached) entries; /* the least recently used first */
};

/* Whether it is in memory. */
bool cache_has(const struct cache *cache, const struct digest *digest);
/* The bytes are borrowed, and good until cache_trim(). With `may_map`, those of a large artifact
 * that this host has stay in their file. */
int cache_get(struct cache *cache, const struct digest *digest, bool worth_keeping, bool may_map,
              struct buffer *bytes, struct error *err);
bool cache_is_mapped(const struct cache *cache, const char *data);
/* Drops what is not worth keeping, and then the oldest entries beyond the budget. */
void cache_trim(struct cache *cache, size_t budget_bytes);
void cache_free(struct cache *cache);

#endif
