#include "coordinator/plan/memory_estimate.h"

#include "coordinator/plan/augmentation.h"
#include "coordinator/plan/gmm_specs.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/lfmmi_specs.h"
#include "coordinator/plan/nnet_schedule.h"
#include "coordinator/plan/phases.h"
#include "coordinator/plan/subset.h"
#include "schemas/recipe/recipe.h"

#define EXECUTOR_MEGABYTES 100.0
#define MEGABYTES_PER_AUDIO_SECOND 0.12
#define CLIP_POOLS_MEGABYTES 100.0
#define HCLG_MEGABYTES 1000.0
#define GPU_CONTEXT_MEGABYTES 100.0
#define MEGABYTES_MAX 1e8

struct network_size network_size_of(const struct plan *plan)
{
    json_t *layers = schedule_layers(plan);
    double inputs = schedule_inputs(plan);
    struct network_size size = {0};
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        double dim = json_get_real(layer, "dim");
        double taps = (double)json_array_size(json_object_get(layer, "offsets"));
        double bottleneck = json_get_real(layer, "bottleneck");
        size.weights +=
            bottleneck > 0 ? bottleneck * (inputs + dim) * (taps + 1) / 2 : inputs * dim * taps;
        size.activations += 3 * dim;
        inputs = dim;
    }
    json_decref(layers);
    if (!plan_is_lfmmi(plan)) {
        size.weights += inputs * hyper_tri_states(plan);
        size.activations += hyper_tri_states(plan);
        return size;
    }
    /* Two outputs, with layers a quarter as wide below them, and the forward-backward's numbers for
     * each state of the denominator. All have a third of the frames. */
    double classes = lfmmi_states(plan);
    size.weights += inputs / 4 * (5 * inputs + 2 * classes);
    size.activations +=
        (8 * inputs + 4 * classes + 2 * plan->training.facts.denominator_states) / 3;
    return size;
}

/* Weights with their gradient, optimizer state and copies, and a minibatch's activations. */
static double network_megabytes(const struct plan *plan)
{
    struct network_size size = network_size_of(plan);
    double rows = 1.5 * schedule_minibatch_chunks(plan) * schedule_egs(plan).chunk_frames;
    return (8 * size.weights + rows * size.activations) * sizeof(float) / 1e6;
}

static double egs_megabytes(const struct plan *plan, double shards)
{
    return shards * (double)schedule_egs(plan).shard_frames * schedule_egs_bytes_per_frame(plan) /
           1e6;
}

/* The pools of clips, and the longest recording with its perturbed form and its noise. */
static double augmenting_megabytes(const struct plan *plan)
{
    double pools = corpus_count(&plan->training, FORMAT_CLIPS) * CLIP_POOLS_MEGABYTES;
    double recording = MEGABYTES_PER_AUDIO_SECOND * plan->training.facts.longest_seconds;
    return augment_is_on(plan) ? pools + 2 * recording : 0;
}

static double data_megabytes(const struct plan *plan, const struct phase *phase)
{
    const struct facts *facts = &plan_corpus(plan)->facts;
    if (phase->kind == JOB_HCLG)
        return HCLG_MEGABYTES;
    if (phase->kind == JOB_EGS)
        return egs_megabytes(plan, 2.0 * schedule_egs(plan).parts + 1) + augmenting_megabytes(plan);
    if (phase->kind == JOB_NNET_TRAIN || phase->kind == JOB_NNET_AVERAGE)
        return egs_megabytes(plan, MOMENT_SHARDS);
    if (phase->count != per_shard && phase->count != accumulating_jobs &&
        phase->count != subset_jobs)
        return 0;
    return MEGABYTES_PER_AUDIO_SECOND *
           MAX(facts->seconds / MAX(subset_whole_shards(plan_corpus(plan)), 1),
               phase->on_test_set ? 0 : facts->longest_seconds);
}

struct memory_estimate memory_estimate_of(const struct plan *plan)
{
    const struct phase *phase = &PHASES[plan->phase];
    bool has_network = phase->kind == JOB_NNET_TRAIN || phase->kind == JOB_NNET_AVERAGE ||
                       phase->kind == JOB_NNET_COMBINE;
    double network = has_network ? network_megabytes(plan) : 0;
    double estimate =
        phase->kind == JOB_EMPTY ? 1 : EXECUTOR_MEGABYTES + data_megabytes(plan, phase) + network;
    if (phase->kind == JOB_SHELL)
        estimate = json_get_real(plan->recipe, "shell.megabytes");
    double given = recipe_number(plan->recipe, "jobs.megabytes", 0);
    return (struct memory_estimate){(int32_t)CLAMP(given > 0 ? given : estimate, 1, MEGABYTES_MAX),
                                    (int32_t)MIN(GPU_CONTEXT_MEGABYTES + network, MEGABYTES_MAX),
                                    given > 0};
}
