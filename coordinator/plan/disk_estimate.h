/* How much a run's stages will write and keep, judged from its recipe and the checked corpus. */
#ifndef DROVER_COORDINATOR_PLAN_DISK_ESTIMATE_H
#define DROVER_COORDINATOR_PLAN_DISK_ESTIMATE_H

#include "coordinator/plan/plan.h"

/* Bytes in the store, but for `outputs`. */
struct disk_estimate {
    double features; /* with the graphs, and the test set's */
    double gmm, egs, nnet, alignments;
    double outputs;
};

struct disk_estimate disk_estimate_of(const struct plan *plan, bool has_gpu);

#endif
