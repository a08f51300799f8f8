/* An executor's access to the store: directly where the coordinator's folder is shared, and
 * otherwise by transfers, with copies in a bounded folder that the host's workers share. */
#ifndef DROVER_WORKER_TRANSPORT_STORE_CLIENT_H
#define DROVER_WORKER_TRANSPORT_STORE_CLIENT_H

#include "base/files/store.h"
#include "worker/transport/transfer.h"

struct store_client {
    const char *store; /* the coordinator's, or NULL if it is not shared */
    struct transfer_client *transfer_client;
    const char *copies;
    int64_t copies_bytes_max, bytes_since_trim;
};

/* Appends to `missing` the digests that the store lacks. */
int store_client_find_missing(struct store_client *client, json_t *digests, json_t *missing,
                              struct error *err);
/* As store_read(), store_get() and store_write(), but the last seals the artifact too. */
size_t store_client_read(const struct store_client *client, const struct digest *digest, char *room,
                         size_t room_bytes);
int store_client_get(struct store_client *client, const struct digest *digest,
                     struct buffer *artifact, struct error *err);
int store_client_put(struct store_client *client, struct buffer *artifact,
                     enum durability durability, struct digest *digest, struct error *err);
/* The same for an artifact in an open file. */
int store_client_put_file(struct store_client *client, int fd, enum durability durability,
                          struct digest *digest, struct error *err);
/* As store_map(), or else as store_client_get(). A transfer goes straight to the local copy. */
int store_client_map(struct store_client *client, const struct digest *digest, size_t bytes_min,
                     struct buffer *artifact, bool *is_mapped, struct error *err);

#endif
