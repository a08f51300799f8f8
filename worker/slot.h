/* One executor process as its supervisor sees it: starting it, sending it jobs, and reaping it. */
#ifndef DROVER_WORKER_SLOT_H
#define DROVER_WORKER_SLOT_H

#include <stdatomic.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"
#include "worker/executor.h"

struct slot {
    const struct executor_settings *settings;
    int gpu;          /* an ordinal, or -1 for the CPU */
    bool borrows;     /* it is a CPU slot, and uses that GPU only when a lease says so */
    bool is_lent;     /* its GPU is for a shell job, so the executor leaves it alone */
    int gpu_failures; /* failed starts; each makes the next executor try a stronger remedy */

    pid_t pid;        /* 0 while there is no executor */
    int channel, log; /* descriptors to poll, while there is one */
    struct progress *progress;
    struct buffer unsent, received, log_tail;

    int64_t token; /* of the running job, or 0 */
    int64_t newest_token;
    int64_t memory_kills; /* the host's, when the executor started */
    uint64_t progress_seen;
    int percent_seen;
    int64_t quiet_ms, stopped_ms, stall_ms;
};

/* Does nothing if the executor is running. */
int slot_start(struct slot *slot, struct error *err);
/* Kills the executor and forgets its job. */
void slot_kill(struct slot *slot);
/* Lets an idle executor end by itself, and frees the slot. */
void slot_close(struct slot *slot);

/* These return the job's outcome, {token, log, result or failure}, once there is one. */
json_t *slot_run(struct slot *slot, const json_t *lease);
/* Reads and writes what the pipes allow, without waiting. */
json_t *slot_service(struct slot *slot);
/* Looks for a stall. `elapsed_ms` is the time since the last call. */
json_t *slot_watch(struct slot *slot, int64_t elapsed_ms);

#endif
