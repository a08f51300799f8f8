/* An executor's way to the store: the coordinator's own folder where it is shared, and otherwise
 * the courier, with copies in a folder of bounded size that the host's workers have in common. */
#ifndef DROVER_WORKER_IO_STORE_CLIENT_H
#define DROVER_WORKER_IO_STORE_CLIENT_H

#include "base/files/store.h"
#include "worker/io/transfer.h"

struct depot {
    const char *store; /* the coordinator's, or NULL if it is not shared */
    struct courier *courier;
    const char *copies;
    int64_t copies_bytes_max, bytes_since_trim;
};

/* Appends to `missing` those of the digests that are not to be had. */
int depot_find_missing(struct depot *depot, json_t *digests, json_t *missing, struct error *err);
/* As store_read(), store_get() and store_put(). */
size_t depot_read(const struct depot *depot, const struct digest *digest, char *room,
                  size_t room_bytes);
int depot_get(struct depot *depot, const struct digest *digest, struct buffer *artifact,
              struct error *err);
int depot_put(struct depot *depot, struct buffer *artifact, enum durability durability,
              struct digest *digest, struct error *err);

#endif
