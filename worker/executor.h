/* An executor: the long-lived process that runs one slot's jobs, one at a time. It reads leases
 * from its supervisor, a line of JSON each, and answers each with a line: {result} or {failure}. */
#ifndef DROVER_WORKER_EXECUTOR_H
#define DROVER_WORKER_EXECUTOR_H

#include "worker/job.h"

#include <stdint.h>

/* Inherited from the supervisor: a socket, and shared memory for the progress counter. */
enum { EXECUTOR_CHANNEL_FD = 3, EXECUTOR_PROGRESS_FD = 4 };

enum file_access {
    FILES_AUTO, /* takes the store and each input from a shared folder where it finds them there */
    FILES_SHARED, /* opens every path itself */
    FILES_FETCH,  /* never uses the store's folder */
};

/* What all of a worker's executors are told. */
struct executor_settings {
    const char *coordinator, *key, *worker;
    enum file_access files;
    const char *cache; /* a folder; unused with FILES_SHARED */
    int32_t cache_megabytes;
};

/* The arguments of `drover executor`, in order. */
enum {
    EXECUTOR_COORDINATOR = 1,
    EXECUTOR_KEY,
    EXECUTOR_WORKER,
    EXECUTOR_FILES,
    EXECUTOR_CACHE,
    EXECUTOR_CACHE_MEGABYTES,
    EXECUTOR_GPU, /* an ordinal, or -1 for the CPU */
    EXECUTOR_BORROWS,
    EXECUTOR_GPU_FAILURES, /* how often the GPU has failed to start */
    EXECUTOR_ARGUMENTS
};

/* argv[0] is "executor". Returns when the supervisor closes the channel. */
int executor_main(int argc, char **argv, const job_runner *runners, struct error *err);

#endif
