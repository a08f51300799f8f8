/* For the table of phases: how many jobs a step has, and the parameters of each. */
#ifndef DROVER_COORDINATOR_PLAN_JOB_SPECS_H
#define DROVER_COORDINATOR_PLAN_JOB_SPECS_H

#include "coordinator/plan/plan.h"

int32_t per_shard(const struct plan *plan);
int32_t per_listing(const struct plan *plan);
int32_t per_folders(const struct plan *plan);
int32_t per_import_part(const struct plan *plan);
int32_t list_jobs(const struct plan *plan);
int32_t shell_jobs(const struct plan *plan);
/* The job's place in its step. */
int32_t spec_index(const json_t *spec);
/* A seed of the job's own. */
int64_t spec_seed(const struct plan *plan, const json_t *spec);

/* Sets the parameters of one job of the present step, and picks any inputs that its phase does not
 * give in the usual way. */
typedef void spec_builder(const struct plan *plan, json_t *spec);

spec_builder spec_check, spec_check_part, spec_shards, spec_survey, spec_survey_join, spec_list,
    spec_import_index, spec_import_part, spec_optional, spec_graphs, spec_estimate, spec_front_end,
    spec_features, spec_attach, spec_align, spec_adapting_align, spec_refiner_egs,
    spec_adapting_refiner_egs, spec_hclg, spec_decode, spec_test_part, spec_test_merge, spec_shell,
    spec_empty;

#endif
