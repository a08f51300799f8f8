#include "worker/gang.h"

#include "base/clock.h"
#include "base/progress.h"

#include <string.h>
#include <unistd.h>

enum { ASK_PAUSE_US = 20000, BLAME_PAUSE_US = 1000000, HEX = 16 };

static int exchange_id(struct job *job, char id[GANG_ID_BYTES], bool has_it)
{
    char text[2 * GANG_ID_BYTES + 1] = "";
    for (size_t i = 0; has_it && i < GANG_ID_BYTES; i++)
        snprintf(text + 2 * i, 3, "%02x", (unsigned char)id[i]);
    for (double start = clock_seconds(CLOCK_MONOTONIC);
         clock_seconds(CLOCK_MONOTONIC) < start + job->stall_seconds; usleep(ASK_PAUSE_US)) {
        json_t *request = wire_message("meet");
        json_set_text(request, "gang", text);
        json_t *reply = transfer_ask(job->coordinator, request, NULL, job->err);
        if (!reply)
            return -1;
        const char *told = json_get_text(reply, "gang");
        bool is_told = strlen(told) == sizeof text - 1;
        for (size_t i = 0; is_told && i < GANG_ID_BYTES; i++)
            id[i] = (char)strtol((char[]){told[2 * i], told[2 * i + 1], '\0'}, NULL, HEX);
        json_decref(reply);
        if (is_told)
            return 0;
    }
    return fail(job->err, FAULT_STALLED, "the first replica did not start in time");
}

int gang_join(struct job *job)
{
    struct backend *b = job->backend;
    int32_t rank = job_params(job, train)->rank;
    char id[GANG_ID_BYTES] = "";
    if (!b->ops->gang)
        return fail(job->err, job_params(job, train)->nccl_is_optional ? FAULT_SYSTEM : FAULT_INPUT,
                    "nnet.sync_minibatches needs GPUs of compute capability 8.0, and a drover "
                    "built with NCCL; set it to 0");
    /* NCCL's traffic is not secured, so unasked it stays on this host or on a network named for it.
     */
    if (job_params(job, train)->nccl_is_optional)
        setenv(NCCL_NETWORK_VARIABLE, "lo", 0);
    if ((rank == 0 && b->ops->gang->make_id(b, id, job->err)) || exchange_id(job, id, rank == 0))
        return -1;
    b->ops->gang->join(b, id, rank, job_params(job, train)->ranks, job->stall_seconds,
                       progress_tick);
    return b->ops->finish(b, job->err);
}

void gang_leave(struct job *job, bool has_failed)
{
    if (job->backend->ops->gang)
        job->backend->ops->gang->leave(job->backend, has_failed);
    /* The fault may be another rank's. This pause lets that rank report the cause first. */
    if (has_failed && (job->err->fault == FAULT_GPU_FAULT || job->err->fault == FAULT_SYSTEM))
        usleep(BLAME_PAUSE_US);
}
