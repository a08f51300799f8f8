/* An executor: the long-lived process that runs one slot's jobs, one at a time. It reads leases
 * from its supervisor, a line of JSON each, and answers each with a line: {result} or {failure}. */
#ifndef DROVER_WORKER_EXECUTOR_H
#define DROVER_WORKER_EXECUTOR_H

#include "base/error.h"

/* Inherited from the supervisor: a socket, and shared memory for the progress counter. */
enum { EXECUTOR_CHANNEL_FD = 3, EXECUTOR_PROGRESS_FD = 4 };

/* `gpu` is an ordinal, or -1 for the CPU. Returns when the supervisor closes the channel. */
int executor_main(const char *store, int gpu, struct error *err);

#endif
