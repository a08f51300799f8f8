/* Egs shards in a back end's own memory, so that the host copies no minibatches and reads a shard
 * once for all epochs. The first shards stay for good, as many as fit, and the rest pass through
 * two places in turn. Epochs take the shards in a cycle, so to keep the latest instead would save
 * nothing. */
#ifndef DROVER_NNET_EGS_CACHE_H
#define DROVER_NNET_EGS_CACHE_H

#include "base/digest.h"
#include "compute/backend.h"
#include "nnet/egs.h"

struct shelf;

/* Reserves memory for so many shards of about that size, within a quarter of what is available,
 * or half if two shards need that. NULL if the back end has none of its own, or too little. */
struct shelf *shelf_open(struct backend *backend, size_t shard_bytes, int32_t shards);
/* Gives the memory back to the system. Accepts NULL. */
void shelf_close(struct shelf *shelf);

/* The shard of that name if it has stayed, or else NULL. */
const struct egs *shelf_find(const struct shelf *shelf, const struct digest *name);
/* Host memory from which the next shelf_put() needs no copy. Any thread may fill it until then. */
char *shelf_room(const struct shelf *shelf, size_t *bytes);
/* Takes egs from egs_read(), and gives them as they are on the shelf, or unchanged if they are too
 * large for it. They serve the training that is queued before the next shelf_put(). */
struct egs shelf_put(struct shelf *shelf, const struct digest *name, const struct egs *egs);

#endif
