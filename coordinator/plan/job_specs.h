/* For the table of phases: how many jobs a step has, and the parameters of each. */
#ifndef DROVER_COORDINATOR_PLAN_JOB_SPECS_H
#define DROVER_COORDINATOR_PLAN_JOB_SPECS_H

#include "coordinator/plan/plan.h"

int32_t per_shard(const struct plan *plan);
int32_t per_replica(const struct plan *plan);
int32_t egs_jobs(const struct plan *plan);
int32_t shell_jobs(const struct plan *plan);

typedef void describer(const struct plan *plan, int32_t index, json_t *spec);

describer describe_check, describe_lang, describe_graphs, describe_estimate, describe_features,
    describe_accumulate, describe_screen, describe_update, describe_tri_start, describe_labels,
    describe_egs, describe_nnet_start, describe_train, describe_average, describe_combine,
    describe_attach, describe_align, describe_adapting_align, describe_shell, describe_hclg,
    describe_first_decode, describe_decode, describe_empty;

#endif
