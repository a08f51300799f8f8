/* An executor's own connection to the coordinator, for files (coordinator/server/transfers.h). One
 * chunk is under way at a time. It waits for the coordinator for as long as the supervisor lets the
 * job live. */
#ifndef DROVER_WORKER_TRANSPORT_TRANSFER_H
#define DROVER_WORKER_TRANSPORT_TRANSFER_H

#include "base/files/file.h"
#include "schemas/wire/link.h"

/* Start from {link, worker}, and set the rest from each lease. */
struct transfer_client {
    struct link link;
    const char *worker, *database_id;
    int64_t token;
    struct buffer answer; /* the payload of the last reply */
};

void transfer_close(struct transfer_client *client);

/* All of these take over the request. `payload` may be NULL. */
json_t *transfer_ask(struct transfer_client *client, json_t *request, const struct buffer *payload,
                     struct error *err);
/* Asks for every chunk of a file. They go to `fd`, or if that is -1 they replace the contents of
 * `into`. */
int transfer_download(struct transfer_client *client, json_t *request, const struct buffer *payload,
                      int fd, struct buffer *into, struct error *err);
/* Sends a file: that of `fd`, or if that is -1 the contents of `from`. */
int transfer_upload(struct transfer_client *client, json_t *request, int fd,
                    const struct buffer *from, struct error *err);

#endif
