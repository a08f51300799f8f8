/* The table of phases that a plan walks: which jobs each makes, from what, and when. */
#ifndef DROVER_COORDINATOR_PLAN_PHASES_H
#define DROVER_COORDINATOR_PLAN_PHASES_H

#include "coordinator/plan/job_specs.h"

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that a row gives them
struct phase {
    const char *stage;
    enum job_kind kind;
    /* NULL: always. */
    bool (*applies)(const struct plan *plan);
    /* NULL: one job. */
    int32_t (*count)(const struct plan *plan);
    /* NULL if the kind has no parameters. */
    spec_builder *build;
    /* The kind's optional inputs that these jobs take, where the run has made them. Of these and of
     * the required ones, a job per shard takes its own shard's, and any other job takes all.
     * Corrections go to every kind that can take them. */
    format_set with;
    /* Artifacts that nothing needs once this phase is done. */
    format_set frees;
    /* Whether the jobs take and add to the test set's artifacts and facts. */
    bool on_test_set;
    /* Whether their outputs go after the artifacts of the same formats, and do not replace them. */
    bool appends;
    /* Whether they take only the shards that their stage learns from (coordinator/plan/subset.h).
     */
    bool on_stage_subset;
    /* Whether the phase is done again for as long as it is due. */
    bool repeats;
    /* Neighbouring phases with the same function form a loop of that many iterations. */
    int32_t (*iterations)(const struct plan *plan);
    /* The artifact that an iteration replaces, and so frees, but for periodic checkpoints. */
    format_set replaces;
    /* Whether the present iteration has this phase. NULL: all have. */
    bool (*is_due)(const struct plan *plan);
    /* Fails if its facts show that the run is of no use. May be NULL. */
    int (*check)(const struct plan *plan, struct error *err);
};

extern const struct phase PHASES[];
extern const size_t PHASE_COUNT;

#endif
