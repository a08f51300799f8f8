#include "coordinator/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/version.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/phases.h"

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
    struct run_place place = place_of(PHASES[MIN(plan->phase, PHASE_COUNT - 1)].stage, iteration);
    if (!place_is_before(plan->reached, place))
        return;
    plan->reached = place;
    if (json_array_size(plan->revisions) > 0)
        revise(plan);
}

static void step_once(struct plan *plan)
{
    const struct phase *phase = &PHASES[plan->phase];
    if (same_loop(plan->phase, plan->phase + 1)) {
        plan->phase++;
        return;
    }
    /* A revision at the next iteration has a say in whether there is one. */
    if (phase->iterations)
        reach(plan, plan->iteration + 1);
    if (phase->iterations && plan->iteration < phase->iterations(plan)) {
        plan->iteration++;
        while (same_loop(plan->phase, plan->phase - 1))
            plan->phase--;
    } else {
        plan->phase++;
        plan->iteration = plan->phase < PHASE_COUNT && PHASES[plan->phase].iterations ? 1 : 0;
        reach(plan, plan->iteration);
    }
}

static void pass_idle_phases(struct plan *plan)
{
    while (plan->phase < PHASE_COUNT &&
           !(applies(plan, plan->phase) &&
             (!PHASES[plan->phase].is_due || PHASES[plan->phase].is_due(plan))))
        step_once(plan);
}

void plan_rewind(struct plan *plan)
{
    plan_free(plan);
    plan->artifacts = json_object();
    plan->facts = json_object();
    plan->phase = 0;
    plan->iteration = 0;
    plan->reached = (struct run_place){0, 0};
    plan->trained = (struct nnet_progress){0};
    revise(plan);
    pass_idle_phases(plan);
}

/* A snapshot names phases by number, and its results may be of older kinds. */
static struct digest layout(void)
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
    return json_pack("{s:s,s:i,s:i,s:i,s:i,s:O,s:O,s:{s:i,s:i,s:I,s:i,s:i}}", "layout",
                     layout().hex, "phase", (int)plan->phase, "iteration", plan->iteration,
                     "reached_stage", plan->reached.stage, "reached_iteration",
                     plan->reached.iteration, "artifacts", plan->artifacts, "facts", plan->facts,
                     "trained", "egs_parts", t->egs_parts, "iterations", t->iterations, "shards",
                     (json_int_t)t->shards, "replicas", t->replicas, "period", t->period);
}

bool plan_restore(struct plan *plan, const json_t *snapshot)
{
    if (strcmp(json_get_text(snapshot, "layout"), layout().hex) != 0)
        return false;
    plan_free(plan);
    plan->artifacts = json_incref(json_object_get(snapshot, "artifacts"));
    plan->facts = json_incref(json_object_get(snapshot, "facts"));
    plan->phase = MIN((size_t)json_get_int(snapshot, "phase"), PHASE_COUNT);
    plan->iteration = json_get_int(snapshot, "iteration");
    plan->reached = (struct run_place){json_get_int(snapshot, "reached_stage"),
                                       json_get_int(snapshot, "reached_iteration")};
    const json_t *t = json_object_get(snapshot, "trained");
    plan->trained = (struct nnet_progress){json_get_int(t, "egs_parts"),
                                           json_get_int(t, "iterations"), json_get_i64(t, "shards"),
                                           json_get_int(t, "replicas"), json_get_int(t, "period")};
    revise(plan);
    return true;
}

void plan_free(struct plan *plan)
{
    json_decref(plan->artifacts);
    json_decref(plan->facts);
    json_decref(plan->recipe);
    plan->artifacts = plan->facts = plan->recipe = NULL;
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

void spec_add_input(json_t *spec, const struct plan *plan, const char *name, int32_t index)
{
    json_t *digest = json_array_get(json_object_get(plan->artifacts, name), (size_t)index);
    if (digest)
        json_array_append(json_array_at(json_object_get(spec, "inputs"), name), digest);
}

static bool can_batch(enum job_kind kind)
{
    return kind == JOB_FEATURES || kind == JOB_GMM_ACCUMULATE || kind == JOB_ADAPT ||
           kind == JOB_ALIGN;
}

bool plan_will_batch(const struct plan *plan)
{
    for (size_t i = plan->phase; i < PHASE_COUNT; i++) {
        if (can_batch(PHASES[i].kind) && applies(plan, i))
            return schedule_batches(plan);
    }
    return false;
}

json_t *plan_jobs(const struct plan *plan)
{
    const struct phase *phase = &PHASES[plan->phase];
    int32_t count = phase->count ? phase->count(plan) : 1;
    if (count > STEP_JOBS_MAX)
        return NULL;
    json_t *specs = json_array();
    for (int32_t index = 0; index < count; index++) {
        json_t *spec = json_pack("{s:s,s:s,s:i,s:i,s:{},s:{}}", "kind", job_kind_name(phase->kind),
                                 "stage", phase->stage, "iteration", plan->iteration, "shard",
                                 index, "params", "inputs");
        for (size_t i = 0; i < PHASE_NAMES_MAX && phase->own[i]; i++)
            spec_add_input(spec, plan, phase->own[i], index);
        for (size_t i = 0; i < PHASE_NAMES_MAX && phase->shared[i]; i++)
            json_array_extend(json_array_at(json_object_get(spec, "inputs"), phase->shared[i]),
                              json_object_get(plan->artifacts, phase->shared[i]));
        if (phase->describe)
            phase->describe(plan, index, spec);
        if (can_batch(phase->kind) && schedule_batches(plan))
            json_object_set_new(spec, "batched", json_true());
        if (plan->revision)
            json_set_int(spec, "revision", plan->revision);
        json_array_append_new(specs, spec);
    }
    return specs;
}

static void gather(const json_t *result, json_t *artifacts, json_t *facts)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(result, "outputs"), name, value)
        json_array_extend(json_array_at(artifacts, name), value);
    json_object_foreach (json_object_get(result, "facts"), name, value) {
        if (json_is_number(value))
            json_set_real(facts, name, json_get_real(facts, name) + json_number_value(value));
        else
            json_object_set(facts, name, value);
    }
}

static int32_t checkpoint_interval(const struct plan *plan, const struct phase *phase)
{
    if (phase->kind != JOB_NNET_AVERAGE)
        return CHECKPOINT_ITERATIONS;
    return CLAMP((phase->iterations(plan) + NETWORKS_KEPT - 1) / NETWORKS_KEPT, 1,
                 CHECKPOINT_ITERATIONS);
}

void plan_advance(struct plan *plan, const json_t *results, json_t *spent)
{
    const struct phase *phase = &PHASES[plan->phase];
    for (size_t i = 0; i < PHASE_NAMES_MAX && phase->spends[i]; i++) {
        json_array_extend(spent, json_object_get(plan->artifacts, phase->spends[i]));
        json_object_del(plan->artifacts, phase->spends[i]);
    }
    if (phase->replaces && (plan->iteration - 1) % checkpoint_interval(plan, phase) != 0)
        json_array_extend(spent, json_object_get(plan->artifacts, phase->replaces));

    json_t *artifacts = json_object();
    json_t *facts = json_object();
    for (size_t i = 0; i < json_array_size(results); i++)
        gather(json_array_get(results, i), artifacts, facts);
    json_object_update_new(plan->artifacts, artifacts);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (facts, name, value) {
        char *full = mem_printf("%s%s", phase->fact_prefix ? phase->fact_prefix : "", name);
        json_object_set(plan->facts, full, value);
        free(full);
    }
    json_decref(facts);
    if (phase->kind == JOB_EGS)
        plan->trained.egs_parts = schedule_egs(plan).parts;
    if (phase->kind == JOB_NNET_AVERAGE)
        plan->trained = schedule_after_iteration(plan);
    step_once(plan);
    pass_idle_phases(plan);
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
        position.steps += repeats;
        if (same_loop(i, now))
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
