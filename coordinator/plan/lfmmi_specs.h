/* The jobs that start LF-MMI training. */
#ifndef DROVER_COORDINATOR_PLAN_LFMMI_SPECS_H
#define DROVER_COORDINATOR_PLAN_LFMMI_SPECS_H

#include "coordinator/plan/job_specs.h"

bool plan_is_lfmmi(const struct plan *plan);
/* The most pdfs that the tree may have. */
int32_t lfmmi_states(const struct plan *plan);

int32_t lfmmi_seed_jobs(const struct plan *plan);
spec_builder spec_lfmmi_seed, spec_lfmmi_start;

#endif
