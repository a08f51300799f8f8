/* Threads that run errands, so that no disk and no long query can delay a heartbeat. */
#ifndef DROVER_COORDINATOR_SERVER_IO_POOL_H
#define DROVER_COORDINATOR_SERVER_IO_POOL_H

#include "coordinator/server/io_requests.h"

struct clerks;

struct clerks *clerks_start(const struct errand_site *site, struct error *err);
void clerks_stop(struct clerks *clerks);

/* Whether to turn new errands away, which bounds the memory that they hold. */
bool clerks_are_busy(const struct clerks *clerks);
/* Takes over the errand. */
void clerks_give(struct clerks *clerks, struct errand *errand);
/* A descriptor that is readable while clerks_take() may have more. */
int clerks_bell(const struct clerks *clerks);
/* A finished errand, or NULL. */
struct errand *clerks_take(struct clerks *clerks);

#endif
