#include "coordinator/plan/job_specs.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/phases.h"
#include "schemas/recipe/recipe.h"
#include "schemas/wire/shell.h"

static json_t *params_of(json_t *spec)
{
    return json_object_get(spec, "params");
}

static void copy_key(json_t *spec, const struct plan *plan, const char *key)
{
    json_object_set(params_of(spec), key, json_object_get(plan->recipe, key));
}

static void copy_fact(json_t *spec, const struct plan *plan, const char *name)
{
    json_object_set(params_of(spec), name, json_object_get(plan->facts, name));
}

static void set_seed(json_t *spec, const struct plan *plan, int32_t index)
{
    struct rng rng = rng_stream((uint64_t)json_get_i64(plan->recipe, "seed"),
                                (uint64_t)plan->iteration << 32 | (uint32_t)index);
    json_set_int(params_of(spec), "seed", (int64_t)(rng_next(&rng) >> 1));
}

static int32_t count_of(const struct plan *plan, const char *name)
{
    return (int32_t)json_array_size(json_object_get(plan->artifacts, name));
}

int32_t per_shard(const struct plan *plan)
{
    return count_of(plan, "transcripts");
}

static void allow_commands(json_t *spec, const struct plan *plan)
{
    if (!json_get_bool(plan->recipe, "input.commands"))
        return;
    copy_key(spec, plan, "input.commands");
    json_object_set_new(spec, "shell", json_true());
}

static bool exports_archives(const struct plan *plan)
{
    return strcmp(json_get_text(plan->recipe, "export.kaldi"), "no") != 0;
}

void describe_check(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    json_object_update(params_of(spec), (json_t *)plan->recipe);
    allow_commands(spec, plan);
    json_set_int(params_of(spec), "reading", plan->reading);
}

void describe_lang(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_fact(spec, plan, "optional");
}

void describe_graphs(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    json_object_set_new(params_of(spec), "trains",
                        json_boolean(!json_object_get(plan->recipe, "model")));
    json_set_real(params_of(spec), "skip", schedule_skip_probability(plan));
    json_set_real(params_of(spec), "filler",
                  json_object_get(plan->recipe, "fillers.words")
                      ? json_get_real(plan->recipe, "fillers.probability")
                      : 0);
}

void describe_estimate(const struct plan *plan, int32_t index, json_t *spec)
{
    describe_lang(plan, index, spec);
    copy_key(spec, plan, "pronunciations.estimate");
}

void describe_features(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_fact(spec, plan, "features");
    if (strcmp(json_get_text(spec, "kind"), job_kind_name(JOB_FEATURES)) == 0)
        allow_commands(spec, plan);
    bool gmm_only = json_object_get(plan->recipe, "model") && !exports_archives(plan) &&
                    strcmp(json_get_text(plan->facts, "scorer"), "gmm") == 0;
    json_object_set_new(params_of(spec), "gmm_only", json_boolean(gmm_only));
}

static struct gmm_pass pass_of(const struct plan *plan, const json_t *spec)
{
    const char *stage = json_get_text(spec, "stage");
    return strcmp(stage, "mono") == 0  ? schedule_mono_pass(plan)
           : strcmp(stage, "tri") == 0 ? schedule_tri_pass(plan)
                                       : schedule_sat_pass(plan);
}

static void set_flag(json_t *spec, const char *name, bool value)
{
    json_object_set_new(params_of(spec), name, json_boolean(value));
}

void describe_accumulate(const struct plan *plan, int32_t index, json_t *spec)
{
    struct gmm_pass pass = pass_of(plan, spec);
    spec_add_input(spec, plan, pass.follows ? "alignments" : "graphs", index);
    json_set_real(params_of(spec), "acoustic_scale", pass.acoustic_scale);
    set_flag(spec, "plain", pass.plain);
    set_flag(spec, "rotates", pass.rotates);
}

void describe_update(const struct plan *plan, int32_t index, json_t *spec)
{
    struct gmm_pass pass = pass_of(plan, spec);
    json_set_int(params_of(spec), "gaussians", pass.gaussians);
    set_flag(spec, "rotates", pass.rotates);
    set_flag(spec, "adapted", pass.adapted);
    set_seed(spec, plan, index);
}

void describe_screen(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_fact(spec, plan, "training_frames");
}

void describe_tri_start(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    json_set_int(params_of(spec), "states", schedule_tri_states(plan));
    copy_key(spec, plan, "phones.word_position");
}

void describe_labels(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)plan, (void)index;
    json_set_text(params_of(spec), "scorer", "gmm");
    set_flag(spec, "trains", true);
}

static void set_layers(json_t *spec, const struct plan *plan)
{
    json_object_set_new(params_of(spec), "layers", schedule_layers(plan));
}

/* The last job cuts the held-out set. */
int32_t egs_jobs(const struct plan *plan)
{
    struct egs_layout layout = schedule_egs(plan);
    return layout.groups * layout.parts + 1;
}

void describe_egs(const struct plan *plan, int32_t index, json_t *spec)
{
    struct egs_layout layout = schedule_egs(plan);
    int32_t group = index % layout.groups;
    for (int32_t shard = group; shard < schedule_egs_sources(plan); shard += layout.groups) {
        spec_add_input(spec, plan, "labelled", shard);
        spec_add_input(spec, plan, "transcripts", shard);
        spec_add_input(spec, plan, "features", shard);
        spec_add_input(spec, plan, "adaptation", shard);
        spec_add_input(spec, plan, "alignments", shard);
    }
    json_set_int(params_of(spec), "part", index / layout.groups);
    json_set_int(params_of(spec), "parts", layout.parts);
    json_set_real(params_of(spec), "held_out_share", group == 0 ? layout.held_out_share : 0);
    copy_key(spec, plan, "egs.chunk_frames");
    if (json_object_get(plan->facts, "egs_frames")) {
        json_set_int(params_of(spec), "egs.chunk_frames",
                     (int64_t)CLAMP(json_get_real(plan->facts, "egs_frames"), 1,
                                    json_get_real(plan->recipe, "egs.chunk_frames")));
        json_set_int(params_of(spec), "left",
                     (int64_t)CLAMP(json_get_real(plan->facts, "egs_left"), 0, INT32_MAX));
        json_set_int(params_of(spec), "right",
                     (int64_t)CLAMP(json_get_real(plan->facts, "egs_right"), 0, INT32_MAX));
    }
    set_layers(spec, plan);
    /* The same at every realignment, so that the same chunks stay held out. */
    json_object_set(params_of(spec), "seed", json_object_get(plan->recipe, "seed"));
}

void describe_nnet_start(const struct plan *plan, int32_t index, json_t *spec)
{
    copy_key(spec, plan, "nnet.optimizer");
    json_set_real(params_of(spec), "weight_range", schedule_weight_range(plan));
    set_layers(spec, plan);
    set_seed(spec, plan, index);
}

int32_t per_replica(const struct plan *plan)
{
    return json_get_int(plan->recipe, "nnet.replicas");
}

static void describe_minibatch(const struct plan *plan, json_t *spec)
{
    json_set_int(params_of(spec), "minibatch_chunks", schedule_minibatch_chunks(plan));
    json_object_set_new(spec, "accelerated", json_true());
}

void describe_train(const struct plan *plan, int32_t index, json_t *spec)
{
    static const char *const keys[] = {
        "nnet.max_gradient_norm", "nnet.max_param_change",    "nnet.max_layer_change", "nnet.l2",
        "nnet.backstitch",        "nnet.backstitch_interval", "nnet.shuffle_buffer"};
    int64_t shards = count_of(plan, "egs");
    int64_t each = json_get_int(plan->recipe, "nnet.shards_per_iteration");
    int64_t first = schedule_first_shard(plan, index);
    for (int64_t turn = first; turn < first + each; turn++)
        spec_add_input(spec, plan, "egs", (int32_t)(turn % MAX(shards, 1)));
    json_set_real(params_of(spec), "first_rate",
                  schedule_learning_rate(plan, schedule_progress_before(plan)));
    json_set_real(params_of(spec), "last_rate",
                  schedule_learning_rate(plan, schedule_progress_after(plan)));
    json_set_real(params_of(spec), "first_dropout",
                  schedule_dropout(plan, schedule_progress_before(plan)));
    json_set_real(params_of(spec), "last_dropout",
                  schedule_dropout(plan, schedule_progress_after(plan)));
    json_set_real(params_of(spec), "nnet.momentum", schedule_momentum(plan));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        copy_key(spec, plan, keys[i]);
    if (per_replica(plan) > 1 && json_get_int(plan->recipe, "nnet.sync_minibatches") > 0) {
        copy_key(spec, plan, "nnet.sync_minibatches");
        json_set_int(params_of(spec), "rank", index);
        json_set_int(params_of(spec), "ranks", per_replica(plan));
        json_object_set_new(spec, "gang", json_true());
    }
    /* A rate that had to be lowered stays so. The fact is summed over the replicas. */
    json_set_real(params_of(spec), "setbacks",
                  ceil(json_get_real(plan->facts, "setbacks") / MAX(plan->trained.replicas, 1)));
    describe_minibatch(plan, spec);
    set_seed(spec, plan, index);
}

/* Batch norm's moments are measured on these. A network that will score frames gets more. */
static void add_moment_egs(const struct plan *plan, json_t *spec, bool will_score)
{
    int32_t shards = MAX(count_of(plan, "egs"), 1);
    double frames = will_score ? SCORING_MOMENT_FRAMES : MOMENT_FRAMES;
    for (int32_t i = 0; i < shards && i * schedule_egs_frames(plan) < frames; i++)
        spec_add_input(spec, plan, "egs", (plan->iteration + i) % shards);
}

void describe_average(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    bool will_score =
        plan->iteration == schedule_nnet_iterations(plan) || schedule_realigns_after(plan);
    add_moment_egs(plan, spec, will_score);
    set_flag(spec, "will_score", will_score);
    set_flag(spec, "is_last", plan->iteration == schedule_nnet_iterations(plan));
    double momentum = schedule_block_momentum(plan);
    json_set_real(params_of(spec), "block_momentum", momentum);
    double gain = schedule_levelling(plan);
    json_set_real(params_of(spec), "levelling", gain);
    if (momentum > 0 || gain > 1)
        spec_add_input(spec, plan, "checkpoint", 0);
    int32_t combined = schedule_combined(plan);
    json_set_int(
        params_of(spec), "snapshots",
        combined > 1 && plan->iteration > schedule_nnet_iterations(plan) - combined ? combined : 0);
    describe_minibatch(plan, spec);
}

void describe_combine(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    add_moment_egs(plan, spec, true);
    describe_minibatch(plan, spec);
}

void describe_attach(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    json_set_text(params_of(spec), "scorer",
                  plan->iteration > 0 ? "combined" : schedule_final_scorer(plan));
}

void describe_align(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_fact(spec, plan, "scorer");
    set_flag(spec, "trains", plan->iteration > 0);
    set_flag(spec, "rejects",
             plan->iteration == 0 && json_get_bool(plan->recipe, "transcripts.verify"));
    json_object_set_new(spec, "accelerated",
                        json_boolean(strcmp(json_get_text(plan->facts, "scorer"), "gmm") != 0));
}

void describe_adapting_align(const struct plan *plan, int32_t index, json_t *spec)
{
    describe_align(plan, index, spec);
    set_flag(spec, "adapts", true);
}

void describe_hclg(const struct plan *plan, int32_t index, json_t *spec)
{
    describe_lang(plan, index, spec);
    copy_key(spec, plan, "graph.seconds");
    copy_key(spec, plan, "graph.megabytes");
    if (json_get_bool(plan->recipe, "pronunciations.estimate"))
        spec_add_input(spec, plan, "vocabulary", 0);
}

static void describe_search(const struct plan *plan, json_t *spec)
{
    copy_key(spec, plan, "test.lm_weight");
    copy_key(spec, plan, "test.word_penalty");
    copy_key(spec, plan, "test.beam");
}

void describe_first_decode(const struct plan *plan, int32_t index, json_t *spec)
{
    describe_labels(plan, index, spec);
    describe_search(plan, spec);
}

void describe_decode(const struct plan *plan, int32_t index, json_t *spec)
{
    describe_align(plan, index, spec);
    describe_search(plan, spec);
}

void describe_empty(const struct plan *plan, int32_t index, json_t *spec)
{
    set_seed(spec, plan, index);
}

int32_t shell_jobs(const struct plan *plan)
{
    return json_get_int(plan->recipe, "shell.tasks");
}

void describe_shell(const struct plan *plan, int32_t index, json_t *spec)
{
    json_object_update_new(params_of(spec), recipe_section(plan->recipe, "shell"));
    json_set_int(params_of(spec), "task", shell_task_number(plan->recipe, index));
    json_set_int(spec, "shard", shell_task_number(plan->recipe, index));
    json_object_set_new(spec, "shell", json_true());
    json_object_set_new(spec, "accelerated", json_true());
}
