/* A recipe as a sequence of steps. A step is a set of jobs that can run side by side, and follows
 * from the recipe and the results of the steps before it, never from the workers. Walking a plan
 * again over stored results therefore leads to the same jobs, which is how a run resumes. */
#ifndef DROVER_COORDINATOR_PLAN_PLAN_H
#define DROVER_COORDINATOR_PLAN_PLAN_H

#include "coordinator/plan/revisions.h"
#include "schemas/job_kinds.h"
#include "schemas/recipe/test_sets.h"

enum { STEP_JOBS_MAX = 100000 };

/* How far the network's training has come. It is counted in frames, because a revision may change
 * how many of them an iteration takes. */
struct nnet_progress {
    int32_t iterations; /* finished so far */
    int64_t frames;     /* trained on so far, by all replicas together */
    int32_t replicas;   /* in the last finished iteration */
    int32_t period;     /* the number of realignments before that iteration */
    bool can_score;     /* its network's batch-norm moments are fit for aligning */
};

/* What the steps so far have made of one corpus. */
struct corpus_state {
    json_t *artifacts; /* the newest {FORMAT: [DIGEST...]} */
    json_t *stated;    /* the facts, from which `facts` borrows */
    struct facts facts;
};

struct plan {
    /* Set by the owner, and borrowed. */
    const json_t *submitted, *revisions; /* the recipe, and the changes to it */
    const char *out;
    /* For the jobs that reserve the outputs, or NULL: {run, rival, inherited_until}, and any
     * `overwrite` and `recipe_file` of the request that started the run. */
    const json_t *permit;
    /* The GPUs that the run found when it first came to train a network, or NULL: {count, nccl},
     * and the iterations that had to do without NCCL, as `nccl_gaps`: [{first, last}]. */
    const json_t *gpus;
    /* Counts the readings of the user's files. Jobs that touch those files are keyed by it, so
     * raising it reruns them. */
    int64_t reading;

    json_t *recipe; /* as it stands at this step */
    int32_t revision;
    struct run_place reached;
    size_t phase;
    int32_t iteration;                  /* from 1 inside a stage's loop, otherwise 0 */
    struct corpus_state training, test; /* the model is among the former's artifacts */
    /* A stage's phases for a test set are walked once for each, and `test` is the present one. */
    int32_t test_index;
    char test_name[TEST_SET_NAME_BYTES_MAX + 1];
    json_t *test_states; /* of all so far: {NAME: [artifacts, stated]} */
    struct nnet_progress trained;
};

/* Goes to the first step. */
void plan_rewind(struct plan *plan);
/* Saves the plan's state as a new object, and restores it unless another release saved it. */
json_t *plan_snapshot(const struct plan *plan);
bool plan_restore(struct plan *plan, const json_t *snapshot);
void plan_free(struct plan *plan);
/* Fails if the results so far show that the run is of no use. */
int plan_check(const struct plan *plan, struct error *err);

bool plan_is_finished(const struct plan *plan);

/* The corpus that the present step works on. */
const struct corpus_state *plan_corpus(const struct plan *plan);
/* The stated facts of each test set, as a new array; and the sum of a number among them. */
json_t *plan_test_facts(const struct plan *plan);
double plan_test_sum(const struct plan *plan, const char *fact);
/* The digests of a corpus's artifacts of one format, or NULL; and their number. */
json_t *corpus_artifacts(const struct corpus_state *corpus, enum format format);
int32_t corpus_count(const struct corpus_state *corpus, enum format format);
/* Appends the index-th artifact of a format, if there is one, to a spec's inputs. */
void plan_add_input(const struct plan *plan, json_t *spec, enum format format, int32_t index);

/* The present step's specs, as a new array; NULL if there are more than STEP_JOBS_MAX. They all
 * have one `placement`, a set of enum job_placement. */
json_t *plan_jobs(const struct plan *plan, unsigned *placement);
/* If this step and the next each train, with replicas that end up with the same weights: that
 * replica's next spec, as a new object that lacks this step's outputs. Otherwise NULL. A revision
 * or a divergence may yet change it. */
json_t *plan_next_training(const struct plan *plan, int32_t replica);
/* Whether this step or a later one is JOB_BATCHED, as far as is known yet. */
bool plan_will_batch(const struct plan *plan);
/* Takes the results of those jobs, in their order, and moves on. The digests of artifacts that the
 * rest of the plan does not need are appended to `obsolete`. */
void plan_advance(struct plan *plan, const json_t *results, json_t *obsolete);

/* The iterations from one network that is kept to the next, in a training of so many. */
int32_t plan_networks_apart(int32_t iterations);

struct plan_position {
    const char *stage;
    int32_t iteration, iterations; /* the latter is 0 outside a loop */
    int32_t step, steps;           /* within the stage, from 0 */
};

struct plan_position plan_position(const struct plan *plan);
/* The stages after the present one, as far as is known yet. A new array. */
json_t *plan_stages_ahead(const struct plan *plan);

#endif
