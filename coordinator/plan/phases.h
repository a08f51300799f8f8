/* The table of phases that a plan walks: which jobs each makes, from what, and when. */
#ifndef DROVER_COORDINATOR_PLAN_PHASES_H
#define DROVER_COORDINATOR_PLAN_PHASES_H

#include "coordinator/plan/plan.h"

enum { PHASE_NAMES_MAX = 6 };

struct phase {
    const char *stage;
    enum job_kind kind;
    /* NULL: always. */
    bool (*applies)(const struct plan *plan);
    /* NULL: one job. */
    int32_t (*count)(const struct plan *plan);
    /* Inputs: job i takes the i-th artifact of each name in `own`, and all of each in `shared`. A
     * name that the run has not made is passed over. */
    const char *own[PHASE_NAMES_MAX], *shared[PHASE_NAMES_MAX];
    /* Adds parameters, and any other inputs, to the spec of job `index`. May be NULL. */
    void (*describe)(const struct plan *plan, int32_t index, json_t *spec);
    /* Artifacts that nothing needs once this phase is done. */
    const char *spends[PHASE_NAMES_MAX];
    /* Neighbouring phases with the same function form a loop of that many iterations. */
    int32_t (*iterations)(const struct plan *plan);
    /* The artifact that an iteration replaces, and so spends, but for periodic checkpoints. */
    const char *replaces;
    /* Whether the present iteration has this phase. NULL: all have. */
    bool (*is_due)(const struct plan *plan);
    /* Starts the names of its facts, which would otherwise replace those of the corpus. */
    const char *fact_prefix;
    /* Fails if its facts show that the run is of no use. May be NULL. */
    int (*check)(const struct plan *plan, struct error *err);
};

extern const struct phase PHASES[];
extern const size_t PHASE_COUNT;

/* Appends the index-th artifact of a name to a spec's inputs. */
void spec_add_input(json_t *spec, const struct plan *plan, const char *name, int32_t index);

#endif
