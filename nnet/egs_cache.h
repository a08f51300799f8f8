/* Egs shards in a back end's own memory, so that the host copies no minibatches and reads a shard
 * once for all epochs. The first shards stay resident, as many as fit, and the rest pass through
 * two slots in turn. Epochs take the shards in a cycle, so to keep the latest instead would save
 * nothing. */
#ifndef DROVER_NNET_EGS_CACHE_H
#define DROVER_NNET_EGS_CACHE_H

#include "base/digest.h"
#include "compute/backend.h"
#include "nnet/egs.h"

struct egs_cache;

/* Reserves memory for so many shards of about that size, within a quarter of what is available,
 * or half if two shards need that. NULL if the back end has none of its own, or too little. */
struct egs_cache *egs_cache_open(struct backend *backend, size_t shard_bytes, int32_t shards);
/* Gives the memory back to the system. Accepts NULL. */
void egs_cache_close(struct egs_cache *cache);

/* The shard of that name if it is resident, or else NULL. Accepts no cache. */
const struct egs *egs_cache_find(const struct egs_cache *cache, const struct digest *name);
/* Host memory from which the next egs_cache_put() needs no copy. Any thread may fill it until then.
 */
char *egs_cache_staging(const struct egs_cache *cache, size_t *bytes);
/* Takes egs from egs_read(), and gives them as they are in the cache, or unchanged if they are too
 * large for it. They serve the training that is queued before the next egs_cache_put(). */
struct egs egs_cache_put(struct egs_cache *cache, const struct digest *name, const struct egs *egs);

#endif
