/* For the table of phases: the jobs that normalise features, train the GMM and count what
 * alignments say of the lexicon.
 *
 * No job here reads the whole corpus. One that accumulates takes a run of shards and stores a
 * single sum, and where those sums are many, further steps add them up a few at a time. The shape
 * of that tree follows from the corpus alone, so results repeat for any workers. */
#ifndef DROVER_COORDINATOR_PLAN_GMM_SPECS_H
#define DROVER_COORDINATOR_PLAN_GMM_SPECS_H

#include "coordinator/plan/job_specs.h"

int32_t normalise_jobs(const struct plan *plan);
int32_t subset_jobs(const struct plan *plan);
int32_t accumulating_jobs(const struct plan *plan);
int32_t summing_jobs(const struct plan *plan);
/* Whether the present phase's sums are too many for one job to add. */
bool summing_is_due(const struct plan *plan);

/* Whether the job that uses the counts cannot make them itself. */
bool counting_is_due(const struct plan *plan);
/* Gives that job the counts, or else all the aligned shards. */
void spec_add_counts(const struct plan *plan, json_t *spec);

spec_builder spec_normalise, spec_subset, spec_screen, spec_accumulate, spec_gmm_sum, spec_update,
    spec_map, spec_label, spec_tri_seed, spec_tri_sum, spec_sum, spec_count, spec_count_sum,
    spec_tri_start;

#endif
