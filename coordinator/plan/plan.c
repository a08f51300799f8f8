#include "coordinator/plan/plan.h"

#include "base/buffer.h"
#include "base/version.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/nnet_schedule.h"
#include "coordinator/plan/phases.h"
#include "coordinator/plan/subset.h"

#include <string.h>

/* A model that is needed again is rebuilt from the last one kept, so at most this many iterations
 * are redone. Networks are slow to rebuild, so of a short training every one is kept. */
enum { CHECKPOINT_ITERATIONS = 10, NETWORKS_KEPT = 16 };

static bool applies(const struct plan *plan, size_t phase)
{
    return !PHASES[phase].applies || PHASES[phase].applies(plan);
}

static bool same_loop(size_t a, size_t b)
{
    return a < PHASE_COUNT && b < PHASE_COUNT && PHASES[a].iterations &&
           PHASES[a].iterations == PHASES[b].iterations;
}

static void revise(struct plan *plan)
{
    json_decref(plan->recipe);
    plan->recipe = json_copy((json_t *)plan->submitted);
    plan->revision = revisions_apply(plan->revisions, plan->reached, plan->recipe);
}

static void reach(struct plan *plan, int32_t iteration)
{
    struct run_place place =
        revisions_place(PHASES[MIN(plan->phase, PHASE_COUNT - 1)].stage, iteration);
    if (!revisions_place_is_before(plan->reached, place))
        return;
    plan->reached = place;
    if (json_array_size(plan->revisions) > 0)
        revise(plan);
}

/* Takes over both objects. */
static struct corpus_state corpus_of(json_t *artifacts, json_t *stated)
{
    return (struct corpus_state){artifacts, stated, facts_read(stated)};
}

static struct corpus_state restore_corpus(const json_t *pair)
{
    return corpus_of(json_incref(json_array_get(pair, 0)), json_incref(json_array_get(pair, 1)));
}

static void select_test_set(struct plan *plan, int32_t index)
{
    json_auto_t *names = test_set_names(plan->recipe);
    const char *name = json_string_value(json_array_get(names, (size_t)index));
    snprintf(plan->test_name, sizeof plan->test_name, "%s", name ? name : "");
    if (!json_object_get(plan->test_states, plan->test_name))
        json_object_set_new(plan->test_states, plan->test_name, json_pack("[{},{}]"));
    json_decref(plan->test.artifacts);
    json_decref(plan->test.stated);
    plan->test = restore_corpus(json_object_get(plan->test_states, plan->test_name));
    plan->test_index = index;
}

static bool same_test_loop(size_t a, size_t b)
{
    return a < PHASE_COUNT && b < PHASE_COUNT && PHASES[a].on_test_set && PHASES[b].on_test_set &&
           strcmp(PHASES[a].stage, PHASES[b].stage) == 0;
}

/* Goes back to the start of the loop that ends here, if it has iterations left. */
static bool repeat_loop(struct plan *plan)
{
    const struct phase *phase = &PHASES[plan->phase];
    if (!phase->iterations)
        return false;
    /* A revision at the next iteration may change the number of iterations. */
    if (!phase->on_test_set)
        reach(plan, plan->iteration + 1);
    if (plan->iteration >= phase->iterations(plan))
        return false;
    plan->iteration++;
    while (same_loop(plan->phase, plan->phase - 1))
        plan->phase--;
    return true;
}

static void step_once(struct plan *plan)
{
    if (same_loop(plan->phase, plan->phase + 1)) {
        plan->phase++;
        return;
    }
    if (repeat_loop(plan))
        return;
    bool has_same_set = same_test_loop(plan->phase, plan->phase + 1);
    if (!has_same_set && PHASES[plan->phase].on_test_set &&
        plan->test_index + 1 < test_set_count(plan->recipe)) {
        select_test_set(plan, plan->test_index + 1);
        while (same_test_loop(plan->phase, plan->phase - 1))
            plan->phase--;
        return;
    }
    plan->phase++;
    plan->iteration = plan->phase < PHASE_COUNT && PHASES[plan->phase].iterations ? 1 : 0;
    if (has_same_set)
        return;
    if (plan->phase == (size_t)revisions_place("egs", 0).stage)
        subset_close(&plan->training);
    reach(plan, plan->iteration);
    if (plan->phase < PHASE_COUNT && PHASES[plan->phase].on_test_set)
        select_test_set(plan, 0);
}

static void skip_idle_phases(struct plan *plan)
{
    while (plan->phase < PHASE_COUNT &&
           !(applies(plan, plan->phase) &&
             (!PHASES[plan->phase].is_due || PHASES[plan->phase].is_due(plan))))
        step_once(plan);
}

void plan_rewind(struct plan *plan)
{
    plan_free(plan);
    plan->training = corpus_of(json_object(), json_object());
    plan->test_states = json_object();
    plan->phase = 0;
    plan->iteration = 0;
    plan->reached = (struct run_place){0, 0};
    plan->trained = (struct nnet_progress){0};
    revise(plan);
    select_test_set(plan, 0);
    skip_idle_phases(plan);
}

/* A snapshot names phases by number, so it holds only for one table and one set of kinds. */
static struct digest phase_table_digest(void)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s %s", DROVER_VERSION, job_kinds_digest().hex);
    for (size_t i = 0; i < PHASE_COUNT; i++)
        buffer_printf(&text, " %s %d", PHASES[i].stage, PHASES[i].kind);
    struct digest digest = digest_of(text.data, text.size);
    buffer_free(&text);
    return digest;
}

json_t *plan_snapshot(const struct plan *plan)
{
    const struct nnet_progress *t = &plan->trained;
    return json_pack("{s:s,s:i,s:i,s:i,s:i,s:[O,O],s:O,s:i,s:{s:b,s:i,s:I,s:i,s:i}}", "layout",
                     phase_table_digest().hex, "phase", (int)plan->phase, "iteration",
                     plan->iteration, "reached_stage", plan->reached.stage, "reached_iteration",
                     plan->reached.iteration, "training", plan->training.artifacts,
                     plan->training.stated, "tests", plan->test_states, "test_index",
                     plan->test_index, "trained", "can_score", t->can_score, "iterations",
                     t->iterations, "frames", (json_int_t)t->frames, "replicas", t->replicas,
                     "period", t->period);
}

bool plan_restore(struct plan *plan, const json_t *snapshot)
{
    if (strcmp(json_get_text(snapshot, "layout"), phase_table_digest().hex) != 0)
        return false;
    plan_free(plan);
    plan->training = restore_corpus(json_object_get(snapshot, "training"));
    plan->test_states = json_incref(json_object_get(snapshot, "tests"));
    plan->phase = MIN((size_t)json_get_int(snapshot, "phase"), PHASE_COUNT);
    plan->iteration = json_get_int(snapshot, "iteration");
    plan->reached = (struct run_place){json_get_int(snapshot, "reached_stage"),
                                       json_get_int(snapshot, "reached_iteration")};
    const json_t *t = json_object_get(snapshot, "trained");
    plan->trained = (struct nnet_progress){json_get_int(t, "iterations"), json_get_i64(t, "frames"),
                                           json_get_int(t, "replicas"), json_get_int(t, "period"),
                                           json_get_bool(t, "can_score")};
    revise(plan);
    select_test_set(plan, json_get_int(snapshot, "test_index"));
    return true;
}

void plan_free(struct plan *plan)
{
    json_decref(plan->training.artifacts);
    json_decref(plan->training.stated);
    json_decref(plan->test.artifacts);
    json_decref(plan->test.stated);
    json_decref(plan->recipe);
    plan->training = plan->test = (struct corpus_state){0};
    json_decref(plan->test_states);
    plan->recipe = plan->test_states = NULL;
}

int plan_check(const struct plan *plan, struct error *err)
{
    for (size_t i = 0; i < PHASE_COUNT; i++) {
        if (PHASES[i].check && PHASES[i].check(plan, err))
            return -1;
    }
    return 0;
}

bool plan_is_finished(const struct plan *plan)
{
    return plan->phase == PHASE_COUNT;
}

const struct corpus_state *plan_corpus(const struct plan *plan)
{
    return PHASES[plan->phase].on_test_set ? &plan->test : &plan->training;
}

json_t *plan_test_facts(const struct plan *plan)
{
    json_auto_t *names = test_set_names(plan->recipe);
    json_t *all = json_array();
    json_each_item (name, names)
        json_array_append(
            all, json_array_get(json_object_get(plan->test_states, json_string_value(name)), 1));
    return all;
}

double plan_test_sum(const struct plan *plan, const char *fact)
{
    json_auto_t *all = plan_test_facts(plan);
    double sum = 0;
    json_each_item (stated, all)
        sum += json_get_real(stated, fact);
    return sum;
}

json_t *corpus_artifacts(const struct corpus_state *corpus, enum format format)
{
    return json_object_get(corpus->artifacts, format_name(format));
}

int32_t corpus_count(const struct corpus_state *corpus, enum format format)
{
    return (int32_t)json_array_size(corpus_artifacts(corpus, format));
}

static json_t *artifacts_of(const struct plan *plan, enum format format)
{
    bool is_of_model = FORMATS[format].traits & OF_MODEL;
    return corpus_artifacts(is_of_model ? &plan->training : plan_corpus(plan), format);
}

void plan_add_input(const struct plan *plan, json_t *spec, enum format format, int32_t index)
{
    json_t *digest = json_array_get(artifacts_of(plan, format), (size_t)index);
    if (digest)
        json_array_append(json_array_at(json_object_get(spec, "inputs"), format_name(format)),
                          digest);
}

/* A limit on the GPU's memory holds for all of decoding, so its jobs then do not share a GPU. */
static bool may_share_gpu(const struct plan *plan, size_t phase)
{
    return !PHASES[phase].on_test_set || json_get_int(plan->recipe, "gpu.megabytes") == 0;
}

bool plan_will_batch(const struct plan *plan)
{
    for (size_t i = plan->phase; i < PHASE_COUNT; i++) {
        if ((JOB_KINDS[PHASES[i].kind].placement & JOB_BATCHED) && may_share_gpu(plan, i) &&
            applies(plan, i))
            return hyper_may_batch(plan);
    }
    return false;
}

static json_t *make_spec(const struct plan *plan, int32_t index)
{
    const struct phase *phase = &PHASES[plan->phase];
    const struct job_declaration *kind = &JOB_KINDS[phase->kind];
    json_t *spec =
        json_pack("{s:s,s:s,s:i,s:i,s:{},s:{}}", "kind", kind->name, "stage", phase->stage,
                  "iteration", plan->iteration, "shard", index, "params", "inputs");
    if (phase->build)
        phase->build(plan, spec);
    json_t *inputs = json_object_get(spec, "inputs");
    format_set taken =
        kind->required | phase->with | (kind->optional & FORMAT_BIT(FORMAT_CORRECTIONS));
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        if (!(taken & FORMAT_BIT(format)) || json_object_get(inputs, format_name(format)))
            continue;
        if (phase->count == per_shard && (FORMATS[format].traits & PER_SHARD))
            plan_add_input(plan, spec, format, index);
        else
            json_object_set(inputs, format_name(format), artifacts_of(plan, format));
    }
    if (kind->placement & (JOB_READS_INPUTS | JOB_WRITES_OUTPUTS))
        json_set_int(spec, "reading", plan->reading);
    if (plan->revision)
        json_set_int(spec, "revision", plan->revision);
    return spec;
}

json_t *plan_next_training(const struct plan *plan, int32_t replica)
{
    if (PHASES[plan->phase].kind != JOB_NNET_TRAIN)
        return NULL;
    struct nnet_iteration now = schedule_iteration(plan);
    if (now.left == 0 || now.uses_store)
        return NULL;
    struct plan next = *plan;
    next.trained = now.after;
    next.iteration++;
    /* The next iteration depends on whether there are snapshots, and this one may make the first.
     */
    json_auto_t *artifacts = next.training.artifacts = json_copy(plan->training.artifacts);
    if (now.snapshots > 0)
        json_object_set_new(artifacts, format_name(FORMAT_SNAPSHOTS), json_pack("[s]", ""));
    struct nnet_iteration then = schedule_iteration(&next);
    return then.realigns_before || then.uses_store || then.replicas != now.replicas
               ? NULL
               : make_spec(&next, replica);
}

/* A spec that cannot be read goes to any slot, whose worker reports why. */
static unsigned placement_of(const struct plan *plan, const json_t *json)
{
    struct arena arena = {0};
    struct job_spec spec;
    struct error unused;
    job_spec_read(json, &arena, &spec, &unused);
    arena_free(&arena);
    return spec.placement &
           ~(hyper_batches(plan) && may_share_gpu(plan, plan->phase) ? 0U : JOB_BATCHED);
}

json_t *plan_jobs(const struct plan *plan, unsigned *placement)
{
    int32_t count = PHASES[plan->phase].count ? PHASES[plan->phase].count(plan) : 1;
    if (count > STEP_JOBS_MAX)
        return NULL;
    json_t *specs = json_array();
    *placement = 0;
    for (int32_t index = 0; index < count; index++) {
        json_t *spec = make_spec(plan, index);
        if (index == 0)
            *placement = placement_of(plan, spec);
        /* For coordinator/db/overview.c, which says why a job waits. */
        if (*placement & JOB_GANG)
            json_object_set_new(spec, "gang", json_true());
        if (*placement & JOB_RUNS_COMMANDS)
            json_object_set_new(spec, "shell", json_true());
        json_array_append_new(specs, spec);
    }
    return specs;
}

static void take_results(struct corpus_state *corpus, const struct phase *phase,
                         const json_t *results)
{
    json_t *artifacts = phase->appends ? json_deep_copy(corpus->artifacts) : json_object();
    json_t *facts = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const char *name = NULL;
        json_t *list = NULL;
        json_object_foreach (json_object_get(json_array_get(results, i), "outputs"), name, list)
            json_array_extend(json_array_at(artifacts, name), list);
        facts_merge(facts, json_object_get(json_array_get(results, i), "facts"));
    }
    if (phase->kind == JOB_SUBSET)
        subset_open(corpus, artifacts);
    json_object_update_new(corpus->artifacts, artifacts);
    json_object_update_new(corpus->stated, facts);
    corpus->facts = facts_read(corpus->stated);
}

int32_t plan_networks_apart(int32_t iterations)
{
    return CLAMP((iterations + NETWORKS_KEPT - 1) / NETWORKS_KEPT, 1, CHECKPOINT_ITERATIONS);
}

static int32_t checkpoint_interval(const struct plan *plan, const struct phase *phase)
{
    return phase->iterations == schedule_iterations ? plan_networks_apart(phase->iterations(plan))
                                                    : CHECKPOINT_ITERATIONS;
}

/* A sum whose other terms are empty has the digest of its one term, which must then stay. So has a
 * round of a survey that adds no folder. */
static void spare(json_t *obsolete, size_t first, const json_t *sums)
{
    for (size_t i = json_array_size(obsolete); i-- > first;) {
        bool is_kept = false;
        for (size_t at = 0; at < json_array_size(sums); at++)
            is_kept |= json_equal(json_array_get(obsolete, i), json_array_get(sums, at));
        if (is_kept)
            json_array_remove(obsolete, i);
    }
}

void plan_advance(struct plan *plan, const json_t *results, json_t *obsolete)
{
    const struct phase *phase = &PHASES[plan->phase];
    struct corpus_state *corpus = phase->on_test_set ? &plan->test : &plan->training;
    bool is_checkpoint =
        !phase->replaces || (plan->iteration - 1) % checkpoint_interval(plan, phase) == 0;
    const json_t *made = json_object_get(json_array_get(results, 0), "outputs");
    if (phase->iterations == schedule_iterations &&
        json_object_get(made, format_name(FORMAT_CHECKPOINT)))
        plan->trained = schedule_iteration(plan).after;
    size_t first_freed = json_array_size(obsolete);
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        bool is_replaced = !is_checkpoint && json_object_get(made, format_name(format));
        if ((phase->frees | (is_replaced ? phase->replaces : 0)) & FORMAT_BIT(format))
            json_array_extend(obsolete, corpus_artifacts(corpus, format));
        if (phase->frees & FORMAT_BIT(format))
            json_object_del(corpus->artifacts, format_name(format));
    }
    take_results(corpus, phase, results);
    for (enum format format = 0; (phase->repeats || phase->iterations) && format < FORMAT_COUNT;
         format++) {
        if (phase->frees & FORMAT_BIT(format))
            spare(obsolete, first_freed, corpus_artifacts(corpus, format));
    }
    if (!phase->repeats)
        step_once(plan);
    skip_idle_phases(plan);
}

struct plan_position plan_position(const struct plan *plan)
{
    size_t now = MIN(plan->phase, PHASE_COUNT - 1);
    struct plan_position position = {.stage = PHASES[now].stage, .iteration = plan->iteration};
    if (PHASES[now].iterations)
        position.iterations = PHASES[now].iterations(plan);
    for (size_t i = 0; i < PHASE_COUNT; i++) {
        if (strcmp(PHASES[i].stage, position.stage) != 0 || !applies(plan, i) || PHASES[i].is_due)
            continue;
        int32_t repeats = PHASES[i].iterations ? PHASES[i].iterations(plan) : 1;
        repeats *= PHASES[i].on_test_set ? test_set_count(plan->recipe) : 1;
        position.steps += repeats;
        if (same_test_loop(i, now))
            position.step += plan->test_index + (i < plan->phase);
        else if (same_loop(i, now))
            position.step += plan->iteration - (i >= plan->phase);
        else if (i < plan->phase)
            position.step += repeats;
    }
    position.step = MIN(position.step, position.steps - 1);
    return position;
}

json_t *plan_stages_ahead(const struct plan *plan)
{
    json_t *stages = json_array();
    const char *last = plan_position(plan).stage;
    for (size_t i = plan->phase; i < PHASE_COUNT; i++) {
        if (strcmp(PHASES[i].stage, last) != 0 && applies(plan, i))
            json_array_append_new(stages, json_string(last = PHASES[i].stage));
    }
    return stages;
}
