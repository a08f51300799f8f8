/* The requests that read or write files, and so are served apart from the core: transfers, queries,
 * and these two.
 *
 *   prepare   {recipe, out}  checks that the inputs can be read, and makes the output folder
 *                            (answered with {out, has_files}; `out` is its path with no links)
 *   sweep     {}             garbage collection (coordinator/db/store_gc.h) */
#ifndef DROVER_COORDINATOR_SERVER_IO_REQUESTS_H
#define DROVER_COORDINATOR_SERVER_IO_REQUESTS_H

#include "base/buffer.h"
#include "base/json.h"
#include "schemas/wire/wire.h"

/* Borrowed, and never changed. */
struct io_context {
    const char *database, *store, *address;
};

struct io_request {
    struct io_request *next;
    char peer[WIRE_NAME_BYTES];
    json_t *request, *permissions;
    struct buffer payload;
    struct buffer frame; /* the reply */
};

bool io_requests_include_for_user(const json_t *request);
/* May be called from any thread. */
void io_request_run(const struct io_context *context, struct io_request *io);
void io_request_free(struct io_request *io);

#endif
