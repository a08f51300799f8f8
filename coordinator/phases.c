#include "coordinator/phases.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "coordinator/schedule.h"
#include "schemas/recipe.h"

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

static int32_t per_shard(const struct plan *plan)
{
    return count_of(plan, "transcripts");
}

static bool has_no_model(const struct plan *plan)
{
    return !json_object_get(plan->recipe, "model");
}

static bool trains_gmm(const struct plan *plan)
{
    return has_no_model(plan) && json_get_real(plan->facts, "training_frames") > 0;
}

static bool trains_nnet(const struct plan *plan)
{
    return trains_gmm(plan) && strcmp(json_get_text(plan->recipe, "final_model"), "gmm") != 0;
}

static void describe_check(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    json_object_update(params_of(spec), (json_t *)plan->recipe);
    json_set_int(params_of(spec), "start", plan->start);
}

static void describe_lang(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_key(spec, plan, "optional.silence.probability");
    copy_key(spec, plan, "optional.noise.probability");
}

static void describe_features(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_fact(spec, plan, "features");
}

static int32_t mono_iterations(const struct plan *plan)
{
    return json_get_int(plan->recipe, "mono.iterations");
}

static void describe_accumulate(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    struct mono_pass pass = schedule_mono_pass(plan);
    json_set_real(params_of(spec), "acoustic_scale", pass.acoustic_scale);
    json_object_set_new(params_of(spec), "with_noise", json_boolean(pass.with_noise));
}

static void describe_update(const struct plan *plan, int32_t index, json_t *spec)
{
    json_set_int(params_of(spec), "gaussians", schedule_mono_pass(plan).gaussians);
    set_seed(spec, plan, index);
}

static void describe_labels(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)plan, (void)index;
    json_set_text(params_of(spec), "scorer", "gmm");
}

static void set_layers(json_t *spec, const struct plan *plan)
{
    json_object_set_new(params_of(spec), "layers", schedule_layers(plan));
}

/* The last job cuts the held-out set. */
static int32_t egs_jobs(const struct plan *plan)
{
    struct egs_layout layout = schedule_egs(plan);
    return layout.groups * layout.parts + 1;
}

static void describe_egs(const struct plan *plan, int32_t index, json_t *spec)
{
    struct egs_layout layout = schedule_egs(plan);
    int32_t group = index % layout.groups;
    for (int32_t shard = group; shard < per_shard(plan); shard += layout.groups) {
        spec_add_input(spec, plan, "transcripts", shard);
        spec_add_input(spec, plan, "features", shard);
        spec_add_input(spec, plan, "alignments", shard);
    }
    json_set_int(params_of(spec), "part", index / layout.groups);
    json_set_int(params_of(spec), "parts", layout.parts);
    json_set_real(params_of(spec), "held_out_share", group == 0 ? layout.held_out_share : 0);
    copy_key(spec, plan, "egs.chunk_frames");
    set_layers(spec, plan);
    set_seed(spec, plan, 0);
}

static void describe_nnet_start(const struct plan *plan, int32_t index, json_t *spec)
{
    copy_key(spec, plan, "nnet.optimizer");
    set_layers(spec, plan);
    set_seed(spec, plan, index);
}

static int32_t per_replica(const struct plan *plan)
{
    return json_get_int(plan->recipe, "nnet.replicas");
}

static void describe_minibatch(const struct plan *plan, json_t *spec)
{
    json_set_int(params_of(spec), "minibatch_chunks", schedule_minibatch_chunks(plan));
    json_object_set_new(spec, "accelerated", json_true());
}

static void describe_train(const struct plan *plan, int32_t index, json_t *spec)
{
    int64_t shards = count_of(plan, "egs");
    int64_t each = json_get_int(plan->recipe, "nnet.shards_per_iteration");
    int64_t first = ((int64_t)(plan->iteration - 1) * per_replica(plan) + index) * each;
    for (int64_t turn = first; turn < first + each; turn++)
        spec_add_input(spec, plan, "egs", (int32_t)(turn % MAX(shards, 1)));
    double iterations = schedule_nnet_iterations(plan);
    json_set_real(params_of(spec), "first_rate",
                  schedule_learning_rate(plan, (plan->iteration - 1) / iterations));
    json_set_real(params_of(spec), "last_rate",
                  schedule_learning_rate(plan, plan->iteration / iterations));
    describe_minibatch(plan, spec);
    set_seed(spec, plan, index);
}

static void describe_average(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    spec_add_input(spec, plan, "egs", plan->iteration % MAX(count_of(plan, "egs"), 1));
    json_object_set_new(params_of(spec), "is_last",
                        json_boolean(plan->iteration == schedule_nnet_iterations(plan)));
    describe_minibatch(plan, spec);
}

static void describe_align(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_fact(spec, plan, "scorer");
    json_object_set_new(spec, "accelerated",
                        json_boolean(strcmp(json_get_text(plan->facts, "scorer"), "gmm") != 0));
}

static void describe_export(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_key(spec, plan, "optional.noise.label");
    json_set_text(params_of(spec), "out", plan->out);
    json_set_int(params_of(spec), "start", plan->start);
}

const struct phase PHASES[] = {
    {"check", JOB_CHECK, .describe = describe_check},

    {"lang", JOB_LANG, .shared = {"vocabulary"}, .describe = describe_lang},
    {"lang", JOB_GRAPHS, .count = per_shard, .own = {"transcripts"}, .shared = {"lang"}},

    {"features", JOB_FEATURES, .count = per_shard, .own = {"recordings"},
     .describe = describe_features},
    {"features", JOB_NORMALISE, .shared = {"sums"}},

    {"mono", JOB_GMM_SEED, has_no_model, per_shard, .own = {"transcripts", "features", "graphs"},
     .shared = {"speakers", "vocabulary"}, .describe = describe_features},
    {"mono", JOB_GMM_START, has_no_model, .shared = {"seeds", "vocabulary"},
     .describe = describe_features},
    {"mono", JOB_GMM_ACCUMULATE, trains_gmm, per_shard,
     .own = {"transcripts", "features", "graphs"}, .shared = {"speakers", "model"},
     .describe = describe_accumulate, .iterations = mono_iterations},
    {"mono", JOB_GMM_UPDATE, trains_gmm, .shared = {"statistics", "model"},
     .describe = describe_update, .spends = {"statistics"}, .iterations = mono_iterations,
     .replaces = "model"},

    {"egs", JOB_ALIGN, trains_nnet, per_shard, .own = {"transcripts", "features", "graphs"},
     .shared = {"speakers", "model"}, .describe = describe_labels},
    {"egs", JOB_EGS, trains_nnet, egs_jobs, .shared = {"speakers", "model"},
     .describe = describe_egs},

    {"nnet", JOB_NNET_START, trains_nnet, .shared = {"model"}, .describe = describe_nnet_start},
    {"nnet", JOB_NNET_TRAIN, trains_nnet, per_replica, .shared = {"checkpoint"},
     .describe = describe_train, .iterations = schedule_nnet_iterations},
    {"nnet", JOB_NNET_AVERAGE, trains_nnet, .shared = {"replicas", "held_out"},
     .describe = describe_average, .spends = {"replicas"}, .iterations = schedule_nnet_iterations,
     .replaces = "checkpoint"},
    {"nnet", JOB_NNET_ATTACH, trains_nnet, .shared = {"model", "checkpoint"}},

    {"align", JOB_ALIGN, .count = per_shard, .own = {"transcripts", "features", "graphs"},
     .shared = {"speakers", "model"}, .describe = describe_align},

    {"export", JOB_TEXTGRIDS, .count = per_shard, .own = {"transcripts", "alignments"},
     .shared = {"model"}, .describe = describe_export},
    {"export", JOB_EXPORT, .shared = {"tables", "model"}, .describe = describe_export,
     .spends = {"tables"}},
};

const size_t PHASE_COUNT = COUNT_OF(PHASES);
