/* The specs of the egs and nnet stages' jobs; see coordinator/plan/job_specs.h. */
#ifndef DROVER_COORDINATOR_PLAN_NNET_SPECS_H
#define DROVER_COORDINATOR_PLAN_NNET_SPECS_H

#include "coordinator/plan/job_specs.h"
#include "coordinator/plan/nnet_schedule.h"

int32_t per_egs_group(const struct plan *plan);
int32_t per_replica(const struct plan *plan);

spec_builder spec_egs, spec_nnet_start, spec_train, spec_average, spec_combine;

#endif
