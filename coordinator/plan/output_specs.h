/* The parameters of the jobs that reserve and write a run's outputs (base/files/manifest.h). */
#ifndef DROVER_COORDINATOR_PLAN_OUTPUT_SPECS_H
#define DROVER_COORDINATOR_PLAN_OUTPUT_SPECS_H

#include "coordinator/plan/job_specs.h"

describer describe_reserve, describe_test_reserve, describe_export, describe_textgrids,
    describe_tables, describe_lexicon, describe_score;

#endif
