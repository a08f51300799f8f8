/* A worker's main process. It speaks to the coordinator and keeps one executor for each slot. It
 * does no arithmetic and never touches CUDA, so nothing that a job does can stop its heartbeat. */
#ifndef DROVER_WORKER_SUPERVISOR_H
#define DROVER_WORKER_SUPERVISOR_H

#include "base/json.h"
#include "worker/executor.h"
#include <stdint.h>

struct supervisor_options {
    struct executor_settings executor; /* `worker` is unique, and shorter than WIRE_NAME_BYTES */
    int32_t cpu_slots, megabytes;
    const json_t *gpus;     /* [{ordinal, name, megabytes, is_shareable}], all tested */
    int32_t first_cpu_slot; /* among those of the host that share these GPUs */
    bool lends_only;        /* the GPUs have their own slots in another worker */
    bool allows_shell;
    int32_t idle_seconds;          /* it ends after so long with no job; 0 for never */
    void (*log)(const char *news); /* may be NULL */
};

/* Returns 0 after SIGTERM or SIGINT, having handed its jobs back, or when it has been idle. */
int supervisor_main(const struct supervisor_options *options, struct error *err);

#endif
