/* Runs a computation that cannot be interrupted, in a child process, within limits. */
#ifndef DROVER_BASE_SYSTEM_BOUNDED_H
#define DROVER_BASE_SYSTEM_BOUNDED_H

#include "base/buffer.h"
#include "base/error.h"

struct usage {
    double seconds;   /* by the clock */
    double megabytes; /* resident at the peak, beyond what the caller had */
};

enum bounded_outcome { BOUNDED_DONE, BOUNDED_FAILED, BOUNDED_OUT_OF_TIME, BOUNDED_OUT_OF_MEMORY };

/* The child's `out` is all that the caller gets back. `err` is set with BOUNDED_FAILED. */
enum bounded_outcome
bounded_run(int (*compute)(void *context, struct buffer *out, struct error *err), void *context,
            struct usage limits, struct buffer *out, struct usage *used, struct error *err);

#endif
