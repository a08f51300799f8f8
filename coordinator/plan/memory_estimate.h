/* The memory that a job will take, roughly, so that it can be given to a slot that has it. */
#ifndef DROVER_COORDINATOR_PLAN_MEMORY_ESTIMATE_H
#define DROVER_COORDINATOR_PLAN_MEMORY_ESTIMATE_H

#include "coordinator/plan/plan.h"

struct memory_estimate {
    int32_t megabytes, gpu_megabytes;
    bool is_firm; /* the recipe says so. An estimate alone never keeps a job from the largest
                     worker. */
};

/* For the jobs of the present step. */
struct memory_estimate memory_estimate_of(const struct plan *plan);

struct network_size {
    double weights, activations; /* the latter for each frame */
};

struct network_size network_size_of(const struct plan *plan);

#endif
