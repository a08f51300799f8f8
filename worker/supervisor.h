/* A worker's main process. It speaks to the coordinator and keeps one executor for each slot. It
 * does no arithmetic and never touches CUDA, so nothing that a job does can stop its heartbeat. */
#ifndef DROVER_WORKER_SUPERVISOR_H
#define DROVER_WORKER_SUPERVISOR_H

#include <stdint.h>

#include "base/error.h"

struct supervisor_options {
    const char *coordinator; /* a ZeroMQ address */
    const char *name;        /* unique, and shorter than WIRE_NAME_BYTES */
    const char *store;
    int32_t cpu_slots, gpu_count;
    const int32_t *gpus; /* ordinals */
};

/* Returns 0 after SIGTERM or SIGINT. */
int supervisor_main(const struct supervisor_options *options, struct error *err);

#endif
