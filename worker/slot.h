/* A supervisor's hold on one executor process: starting it, feeding it, and seeing how it ends. */
#ifndef DROVER_WORKER_SLOT_H
#define DROVER_WORKER_SLOT_H

#include <stdatomic.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

struct slot {
    const char *store;
    int gpu; /* an ordinal, or -1 for the CPU */

    pid_t pid;        /* 0 while there is no executor */
    int channel, log; /* descriptors to poll, while there is one */
    atomic_ullong *progress;
    struct buffer unsent, received, log_tail;

    int64_t token; /* of the running job, or 0 */
    uint64_t progress_seen;
    int64_t quiet_ms, stall_ms;
};

/* Does nothing if the executor is running. */
int slot_start(struct slot *slot, struct error *err);
/* Kills the executor and forgets its job. */
void slot_kill(struct slot *slot);
/* Lets an idle executor end by itself, and frees the slot. */
void slot_close(struct slot *slot);

/* These two return the job's outcome, {token, result} or {token, failure}, once there is one. */
json_t *slot_run(struct slot *slot, const json_t *lease);
/* Moves whatever is ready, without waiting. `elapsed_ms` is the time since the last call. */
json_t *slot_service(struct slot *slot, int64_t elapsed_ms);

#endif
