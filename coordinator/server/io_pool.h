/* Threads that serve I/O requests, so that no disk and no long query can delay a heartbeat. */
#ifndef DROVER_COORDINATOR_SERVER_IO_POOL_H
#define DROVER_COORDINATOR_SERVER_IO_POOL_H

#include "coordinator/server/io_requests.h"

struct io_pool;

struct io_pool *io_pool_start(const struct io_context *context, struct error *err);
void io_pool_stop(struct io_pool *pool);

/* Whether to reject new requests, which bounds the memory that they hold. */
bool io_pool_is_busy(const struct io_pool *pool);
/* Takes over the request. */
void io_pool_submit(struct io_pool *pool, struct io_request *request);
/* A descriptor that is readable while io_pool_take() may have more. */
int io_pool_eventfd(const struct io_pool *pool);
/* A finished request, or NULL. */
struct io_request *io_pool_take(struct io_pool *pool);

#endif
