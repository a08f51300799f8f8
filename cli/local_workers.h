/* The worker processes of a local run. Each has one CPU slot, and the first also has the GPUs. */
#ifndef DROVER_CLI_LOCAL_WORKERS_H
#define DROVER_CLI_LOCAL_WORKERS_H

#include <sys/types.h>

#include "coordinator/core/coordinator.h"
#include "schemas/wire/wire.h"

struct local_workers {
    char address[64]; /* for the coordinator to listen at */
    const json_t *gpus;
    int32_t count, failed_starts;
    struct local_worker {
        pid_t pid;
        char name[WIRE_NAME_BYTES];
    } * members;
};

struct local_workers local_workers_new(int32_t count, const json_t *gpus);
/* Tells the coordinator of workers that have ended, and starts any that are missing. */
int local_workers_keep(struct local_workers *workers, struct coordinator *coordinator,
                       struct error *err);
/* Stops the workers and waits for them. */
void local_workers_free(struct local_workers *workers);

#endif
