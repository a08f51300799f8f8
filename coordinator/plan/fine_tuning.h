/* What a plan knows of the model that `start_from` names. */
#ifndef DROVER_COORDINATOR_PLAN_FINE_TUNING_H
#define DROVER_COORDINATOR_PLAN_FINE_TUNING_H

#include "coordinator/plan/plan.h"

static inline bool starts_from_model(const struct plan *plan)
{
    return json_object_get(plan->recipe, "start_from") != NULL;
}

/* Whether training goes on from that model's network, and not from random weights. */
static inline bool fine_tunes_network(const struct plan *plan)
{
    return plan->training.facts.start_layers != NULL;
}

#endif
