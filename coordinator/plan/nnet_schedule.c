#include "coordinator/plan/nnet_schedule.h"

#include "coordinator/plan/fine_tuning.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/lfmmi_specs.h"
#include "schemas/recipe/recipe.h"

#include <math.h>
#include <string.h>

#define ITERATIONS_MAX 1e6
#define HELD_OUT_FRAMES_MAX 20000.0
#define FINAL_RATE_SHARE 0.05
#define FINE_TUNING_RATE 5e-4
#define FINE_TUNING_FRAMES 1.5e5
#define EPOCH_STEPS_MIN 1000.0
#define WEIGHT_STEPS 30.0
#define MOMENTUM_MIN 0.3
#define MOMENTUM_MAX 0.9
#define TIME_CONSTANTS_PER_AVERAGING 15.0
#define GROUP_FRAMES_MAX 2e6
#define ADAPTED_INPUTS 40
#define USUAL_BINS 40
#define BYPASS 0.66
/* A numerator has four words for each output frame, and some to spare. */
#define NUMERATOR_BYTES_PER_FRAME 7.5
/* With its checkpoint, a training job then reads under 4 GB. */
#define JOB_EGS_BYTES_MAX 3.2e9
/* A further replica needs so many frames to gain more than it costs. */
#define REPLICA_FRAMES_MIN 1e6
/* Only the end of a training is settled enough for its networks to be averaged. */
#define COMBINED_FROM_PROGRESS 0.85
#define LFMMI_LAST_TIER_FRAMES 1e9

enum { LFMMI_GPU_EPOCHS_MAX = 60, LFMMI_CPU_EPOCHS_MAX = 30, LFMMI_TINY_EPOCHS_MAX = 100 };
enum { GROUP_SHARDS_MAX = 16, VALIDATIONS = 16 };
enum { CPU_REPLICAS = 2, CPU_CHUNKS_MAX = 32, CPU_ITERATION_MINIBATCHES = 24 };
/* Two replicas need so many exchanges to train as well as one does, and more need twice that. */
enum { GPU_ITERATIONS_MIN = 3, GPU_EXCHANGES_MIN = 24 };
enum { LEVELLINGS_WANTED = 48, LEVELLING_MINIBATCHES_MIN = 16, LEVELLING_MINIBATCHES_MAX = 32 };

/* It has one position for each `stride` of the layer below. */
struct tier_convolution {
    int32_t reach, stride, filters;
};

/* Network sizes by the amount of speech. For the largest, a realignment would take as long as the
 * training does. */
struct tier {
    double frames_below;
    int32_t dim, chunk_frames, minibatch_chunks, minibatch_chunks_min;
    double epochs, adam_rate, levelling, realignments;
    int32_t reaches[16]; /* of each hidden layer, to either side; 0 ends them */
    int32_t bottleneck;  /* of every layer but the first, or 0 */
    double l2, dropout;
    struct tier_augmentation augmentation;
    /* A stride of 0 ends them. They take the place of the layers that reach under 3 frames. */
    struct tier_convolution convolutions[6];
    double replicas_levelling; /* for several on GPUs; 0 if it is the same */
};

static const struct tier TIERS[] = {
    {1e6, 192, 32, 8, 8, 6, 5e-3, 1.5, 1, {2, 1, 2}, .l2 = 0},
    {1e7, 512, 32, 64, 64, 3, 1.5e-3, 3, 1, {2, 1, 1, 2, 2}, .replicas_levelling = 4.5},
    {INFINITY, 1024, 64, 256, 64, 2, 5e-4, 6, 0, {2, 1, 1, 3, 3, 3}, .l2 = 0},
};

/* The epochs here are those at the top of a tier; see epochs(). */
// clang-format off
static const struct tier LFMMI_TIERS[] = {
    {4e5, 192, 150, 8, 8, 50, 3e-3, 1.5, 0, {2, 1, 3, 3}, 48,
     0.3, 0.05, {3, 0.1, 1, 1, 1}, {{2, 2, 16}, {1, 2, 32}, {3, 2, 32}}, 0},
    {1e6, 384, 150, 32, 32, 60, 3e-3, 2, 0, {2, 1, 1, 3, 3, 3, 3, 3}, 64,
     0.3, 0.05, {3, 0.1, 2, 2, 1.5}, {{1, 1, 16}, {1, 2, 32}, {1, 2, 64}}, 0},
    {1e7, 768, 150, 128, 128, 60, 3e-3, 3, 0, {2, 1, 1, 1, 3, 3, 3, 3, 3, 3, 3}, 96,
     0.4, 0.07, {5, 0.16, 3, 3, 1.5}, {{2, 1, 32}, {1, 2, 48}, {1, 1, 48}, {1, 2, 96}, {1, 1, 96}}, 0},
    {INFINITY, 1024, 150, 128, 128, 5, 1.5e-3, 3, 0, {2, 1, 1, 1, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3}, 128,
     0.05, 0, {3, 0.1, 2, 2, 1}, {{2, 1, 32}, {1, 2, 48}, {1, 1, 48}, {1, 2, 96}, {1, 1, 96}}, 0},
};
// clang-format on

static const struct tier *tier_of(const struct plan *plan)
{
    const struct tier *tier = plan_is_lfmmi(plan) ? LFMMI_TIERS : TIERS;
    while (hyper_training_frames(plan) >= tier->frames_below)
        tier++;
    return tier;
}

static int32_t gpu_count(const struct plan *plan)
{
    return json_get_int(plan->gpus, "count");
}

static int64_t divide_up(int64_t count, int64_t by)
{
    return (count + by - 1) / by;
}

int32_t schedule_egs_sources(const struct plan *plan)
{
    return corpus_count(&plan->training,
                        recipe_imports(plan->recipe) ? FORMAT_LABELLED : FORMAT_FEATURES);
}

/* Shards are small enough to deal evenly, and to make an iteration of some seconds on a CPU. A
 * minibatch is drawn from one shard, and LF-MMI's are so large that its shards must be too. */
static double wanted_shard_frames(const struct plan *plan)
{
    const struct tier *tier = tier_of(plan);
    double frames = hyper_training_frames(plan);
    double several = plan_is_lfmmi(plan) ? 8.0 * tier->minibatch_chunks * tier->chunk_frames : 0;
    return CLAMP(frames / 128, CLAMP(frames / 16, 1500, MAX(several, 12500)), 400000);
}

struct egs_layout schedule_egs(const struct plan *plan)
{
    double frames = hyper_training_frames(plan);
    int32_t sources = MAX(schedule_egs_sources(plan), 1);
    int32_t groups = (int32_t)CLAMP(ceil(frames / GROUP_FRAMES_MAX),
                                    (double)divide_up(sources, GROUP_SHARDS_MAX), (double)sources);
    double wanted = recipe_number(plan->recipe, "egs.shard_frames", wanted_shard_frames(plan));
    int32_t parts = (int32_t)MAX(lround(frames / groups / wanted), 1);
    int32_t chunk =
        (int32_t)recipe_number(plan->recipe, "egs.chunk_frames", tier_of(plan)->chunk_frames);
    int32_t imported = plan->training.facts.egs_frames;
    return (struct egs_layout){
        groups, parts, imported > 0 ? MIN(imported, chunk) : chunk,
        MAX(llround(frames / groups / parts), 1),
        MIN(json_get_real(plan->recipe, "egs.held_out"), HELD_OUT_FRAMES_MAX * groups / frames)};
}

double schedule_inputs(const struct plan *plan)
{
    return recipe_imports(plan->recipe) ? plan->training.facts.inputs
                                        : json_get_real(plan->recipe, "features.fbank_bins") +
                                              (plan_is_lfmmi(plan) ? 0 : ADAPTED_INPUTS);
}

double schedule_egs_bytes_per_frame(const struct plan *plan)
{
    json_t *layers = schedule_layers(plan);
    double context = 0;
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *offsets = json_object_get(json_array_get(layers, i), "offsets");
        context += json_number_value(json_array_get(offsets, json_array_size(offsets) - 1)) -
                   json_number_value(json_array_get(offsets, 0));
    }
    json_decref(layers);
    bool is_lfmmi = plan_is_lfmmi(plan);
    return schedule_inputs(plan) * (1 + context / schedule_egs(plan).chunk_frames) +
           (is_lfmmi ? NUMERATOR_BYTES_PER_FRAME : sizeof(int32_t));
}

static json_t *add_layer(json_t *layers, int32_t left, int32_t right, int32_t dim)
{
    json_t *offsets = json_array();
    for (int32_t offset = -left; offset <= right; offset++) {
        if (json_array_size(layers) == 0 || offset == -left || offset == 0 || offset == right)
            json_array_append_new(offsets, json_integer(offset));
    }
    json_t *layer = json_pack("{s:o,s:i}", "offsets", offsets, "dim", dim);
    json_array_append_new(layers, layer);
    return layer;
}

/* Returns how many of the tier's other layers they stand for. Cepstra have no neighbouring bands to
 * convolve, and a fine filterbank is first brought down to the usual one's height. */
static int32_t add_convolutions(const struct plan *plan, json_t *layers)
{
    const struct tier *tier = tier_of(plan);
    const json_t *features = plan->training.facts.features;
    int32_t bins = json_get_int(features, "fbank_bins");
    if (tier->convolutions[0].stride == 0 || bins == 0 ||
        strcmp(json_get_text(features, "given"), "cepstra") == 0)
        return 0;
    int32_t height = (int32_t)divide_up(bins, MAX(bins / USUAL_BINS, 1));
    for (const struct tier_convolution *c = tier->convolutions; c->stride > 0; c++) {
        height = (int32_t)divide_up(height, c->stride);
        json_t *layer = add_layer(layers, c->reach, c->reach, height * c->filters);
        json_set_int(layer, "height", height);
        if (c > tier->convolutions && c->stride == 1 && c->filters == c[-1].filters)
            json_set_real(layer, "bypass", BYPASS);
    }
    add_layer(layers, 0, 0, tier->dim);
    int32_t replaced = 0;
    while (tier->reaches[replaced] < 3)
        replaced++;
    return replaced;
}

json_t *schedule_layers(const struct plan *plan)
{
    json_t *given = fine_tunes_network(plan) ? plan->training.facts.start_layers
                                             : json_object_get(plan->recipe, "nnet.layers");
    if (json_is_array(given))
        return json_incref(given);
    const struct tier *tier = tier_of(plan);
    /* Kaldi's egs have a context of their own, which the lower layers get first. */
    bool is_bounded = plan->training.facts.egs_frames > 0;
    int32_t spare[] = {is_bounded ? plan->training.facts.egs_left : INT32_MAX,
                       is_bounded ? plan->training.facts.egs_right : INT32_MAX};
    json_t *layers = json_array();
    for (int32_t i = add_convolutions(plan, layers); tier->reaches[i] > 0; i++) {
        int32_t left = CLAMP(spare[0], 0, tier->reaches[i]);
        int32_t right = CLAMP(spare[1], 0, tier->reaches[i]);
        spare[0] -= left;
        spare[1] -= right;
        json_t *layer = add_layer(layers, left, right, tier->dim);
        if (i > 0 && tier->bottleneck > 0) {
            json_set_int(layer, "bottleneck", tier->bottleneck);
            json_set_real(layer, "bypass", BYPASS);
        }
    }
    return layers;
}

int32_t schedule_replicas(const struct plan *plan)
{
    double gpus = gpu_count(plan);
    double useful = MAX(floor(hyper_training_frames(plan) / REPLICA_FRAMES_MIN), 2);
    return (int32_t)recipe_number(plan->recipe, "nnet.replicas",
                                  gpus > 0 ? MIN(gpus, useful) : CPU_REPLICAS);
}

/* A large minibatch suits a GPU, but is halved where a replica's share of the speech would give too
 * few steps. */
int32_t schedule_minibatch_chunks(const struct plan *plan)
{
    double share =
        hyper_training_frames(plan) / schedule_replicas(plan) / schedule_egs(plan).chunk_frames;
    int32_t chunks = tier_of(plan)->minibatch_chunks;
    while (chunks > tier_of(plan)->minibatch_chunks_min && share / chunks < EPOCH_STEPS_MIN)
        chunks /= 2;
    return (int32_t)recipe_number(plan->recipe, "nnet.minibatch_chunks",
                                  gpu_count(plan) > 0 ? chunks : MIN(chunks, CPU_CHUNKS_MAX));
}

/* The mean of N replicas has taken 1 / N of the steps, with less noise in them. This makes its
 * change longer by N to the power 3 / 4. */
double schedule_block_momentum(const struct plan *plan)
{
    return recipe_number(plan->recipe, "nnet.block_momentum",
                         1 - pow(schedule_replicas(plan), -0.75));
}

/* A new LF-MMI network goes on learning from perturbed speech for many epochs, and the less speech
 * there is, the more. A CPU would take days over as many as a GPU gets. */
static double lfmmi_epochs(const struct plan *plan)
{
    const struct tier *tier = tier_of(plan);
    double frames = hyper_training_frames(plan);
    double count =
        tier->epochs * pow(MAX(MIN(tier->frames_below, LFMMI_LAST_TIER_FRAMES) / frames, 1), 0.6);
    return MIN(count, tier == LFMMI_TIERS   ? LFMMI_TINY_EPOCHS_MAX
                      : gpu_count(plan) > 0 ? LFMMI_GPU_EPOCHS_MAX
                                            : LFMMI_CPU_EPOCHS_MAX);
}

static double epochs(const struct plan *plan)
{
    if (fine_tunes_network(plan))
        return recipe_number(plan->recipe, "nnet.epochs",
                             CLAMP(FINE_TUNING_FRAMES / hyper_training_frames(plan), 3, 10));
    double usual = plan_is_lfmmi(plan) ? lfmmi_epochs(plan) : tier_of(plan)->epochs;
    /* A very small corpus needs more epochs to get the same number of steps. */
    return recipe_number(plan->recipe, "nnet.epochs",
                         MAX(usual, MIN(3e5 / hyper_training_frames(plan), 20)));
}

bool schedule_nccl_is_optional(const struct plan *plan)
{
    return json_is_string(json_object_get(plan->recipe, "nnet.sync_minibatches"));
}

static bool nccl_is_usable(const struct plan *plan)
{
    bool is_usable =
        json_get_bool(plan->gpus, "nccl") && schedule_replicas(plan) <= gpu_count(plan);
    const json_t *gaps = json_object_get(plan->gpus, "nccl_gaps");
    for (size_t i = 0; i < json_array_size(gaps); i++)
        is_usable &=
            plan->trained.iterations + 1 < json_get_int(json_array_get(gaps, i), "first") ||
            plan->trained.iterations + 1 > json_get_int(json_array_get(gaps, i), "last");
    return is_usable;
}

static double minibatch_frames(const struct plan *plan)
{
    return (double)schedule_minibatch_chunks(plan) * schedule_egs(plan).chunk_frames;
}

int32_t schedule_levelling_minibatches(const struct plan *plan)
{
    double steps = epochs(plan) * hyper_training_frames(plan) / schedule_replicas(plan) /
                   minibatch_frames(plan);
    return (int32_t)CLAMP(steps / LEVELLINGS_WANTED, LEVELLING_MINIBATCHES_MIN,
                          LEVELLING_MINIBATCHES_MAX);
}

/* A small corpus gets a lower gain, or the network overfits it. Replicas take fewer steps than one
 * network, and their mean has less noise in its weak directions, so they can take a higher one. */
double schedule_levelling(const struct plan *plan)
{
    const struct tier *tier = tier_of(plan);
    bool has_replicas = gpu_count(plan) > 0 && schedule_replicas(plan) > 1;
    double usual = MAX(tier->levelling, has_replicas ? tier->replicas_levelling : 0);
    return recipe_number(plan->recipe, "nnet.levelling", fine_tunes_network(plan) ? 1 : usual);
}

int32_t schedule_sync_minibatches(const struct plan *plan)
{
    if (schedule_replicas(plan) == 1)
        return 0;
    return (int32_t)recipe_number(plan->recipe, "nnet.sync_minibatches",
                                  nccl_is_usable(plan) ? schedule_levelling_minibatches(plan) : 0);
}

/* SGD's steps are on another scale than Adam's, for which the tiers' values hold. */
double schedule_l2(const struct plan *plan)
{
    return recipe_number(plan->recipe, "nnet.l2", schedule_uses_adam(plan) ? tier_of(plan)->l2 : 0);
}

struct tier_augmentation schedule_augmentation(const struct plan *plan)
{
    return tier_of(plan)->augmentation;
}

bool schedule_uses_adam(const struct plan *plan)
{
    return strcmp(json_get_text(plan->recipe, "nnet.optimizer"), "adam") == 0;
}

/* Adam moves every weight by about the rate. Weights of only a few such steps are forgotten at
 * once, and each replica then learns other units, whose mean is of little use. */
double schedule_weight_range(const struct plan *plan)
{
    return schedule_uses_adam(plan)
               ? WEIGHT_STEPS * MIN(schedule_learning_rate(plan, 0), tier_of(plan)->adam_rate)
               : 0;
}

double schedule_learning_rate(const struct plan *plan, double progress)
{
    bool adam = schedule_uses_adam(plan);
    double adam_rate = fine_tunes_network(plan) ? FINE_TUNING_RATE : tier_of(plan)->adam_rate;
    double first = recipe_number(plan->recipe, "nnet.learning_rate", adam ? adam_rate : 0.05);
    double last = recipe_number(plan->recipe, "nnet.final_learning_rate", FINAL_RATE_SHARE * first);
    const char *schedule = json_get_text(plan->recipe, "nnet.schedule");
    if (strcmp(schedule, "exponential") == 0)
        return first * pow(last / first, progress);
    if (strcmp(schedule, "cosine") == 0)
        progress = (1 - cos(M_PI * progress)) / 2;
    return strcmp(schedule, "constant") == 0 ? first : first + (last - first) * progress;
}

/* Batch norm's statistics are those without dropout, so it must be gone by the end. */
double schedule_dropout(const struct plan *plan, double progress)
{
    return recipe_number(plan->recipe, "nnet.dropout", tier_of(plan)->dropout) *
           MIN(1, 3 * (1 - progress));
}

int64_t schedule_periods(const struct plan *plan)
{
    if (recipe_imports(plan->recipe))
        return 1;
    return 1 + (int64_t)recipe_number(plan->recipe, "nnet.realignments",
                                      fine_tunes_network(plan) ? 0 : tier_of(plan)->realignments);
}

static int64_t wanted_shards(const struct plan *plan)
{
    struct egs_layout egs = schedule_egs(plan);
    return MAX((int64_t)ceil(epochs(plan) * egs.groups * egs.parts),
               (int64_t)schedule_replicas(plan));
}

static bool uses_store(const struct plan *plan)
{
    return schedule_replicas(plan) > 1 && schedule_sync_minibatches(plan) == 0;
}

/* The most that a replica takes in an iteration. A checkpoint costs a GPU as much as a million
 * frames do, and a CPU a few hundred. */
static int64_t replica_shards_max(const struct plan *plan)
{
    int64_t total = wanted_shards(plan);
    int64_t iterations =
        uses_store(plan) ? GPU_EXCHANGES_MIN << (schedule_replicas(plan) > 2) : GPU_ITERATIONS_MIN;
    iterations = divide_up(iterations, schedule_periods(plan)) * schedule_periods(plan);
    double fitting = JOB_EGS_BYTES_MAX / schedule_egs_bytes_per_frame(plan) /
                     (double)schedule_egs(plan).shard_frames;
    double on_gpu =
        CLAMP(fitting, 1, (double)divide_up(total, iterations * schedule_replicas(plan)));
    double on_cpu = round(CPU_ITERATION_MINIBATCHES * minibatch_frames(plan) /
                          (double)schedule_egs(plan).shard_frames);
    return (int64_t)recipe_number(plan->recipe, "nnet.shards_per_iteration",
                                  gpu_count(plan) > 0 ? on_gpu : CLAMP(on_cpu, 1, on_gpu));
}

/* Adam's momentum and block momentum overshoot together if their time constants are alike, so
 * Adam's is kept to a small part of the steps between averagings. */
double schedule_momentum(const struct plan *plan)
{
    double steps = uses_store(plan)
                       ? (double)(replica_shards_max(plan) * schedule_egs(plan).shard_frames) /
                             minibatch_frames(plan)
                       : schedule_sync_minibatches(plan);
    return recipe_number(
        plan->recipe, "nnet.momentum",
        schedule_uses_adam(plan) && steps > 0 && schedule_block_momentum(plan) > 0
            ? CLAMP(1 - TIME_CONSTANTS_PER_AVERAGING / steps, MOMENTUM_MIN, MOMENTUM_MAX)
            : MOMENTUM_MAX);
}

/* Sets the iteration's shards and replicas, and `left`. Returns the whole training's shards. */
static int64_t deal_shards(const struct plan *plan, struct nnet_iteration *it)
{
    struct egs_layout egs = schedule_egs(plan);
    int64_t replicas = schedule_replicas(plan);
    it->first_shard = plan->trained.frames / egs.shard_frames;
    /* A revision that cuts the training short still leaves an iteration to end it properly. */
    int64_t total = MAX(wanted_shards(plan), it->first_shard + !plan->trained.can_score);
    int64_t most = replica_shards_max(plan);
    int64_t left = total - it->first_shard;
    int64_t iterations = MAX(divide_up(left, replicas * most), 1);
    bool is_given = json_is_integer(json_object_get(plan->recipe, "nnet.shards_per_iteration"));
    it->shards = MIN(left, replicas * (is_given ? most : divide_up(left, replicas * iterations)));
    it->replicas = (int32_t)CLAMP(it->shards, 1, replicas);
    it->left = (int32_t)MIN(divide_up(left - it->shards, replicas * most), (int64_t)ITERATIONS_MAX);
    it->uses_store = uses_store(plan) && it->replicas > 1;
    return total;
}

struct nnet_iteration schedule_iteration(const struct plan *plan)
{
    const struct nnet_progress *done = &plan->trained;
    struct nnet_iteration it = {0};
    int64_t total = deal_shards(plan, &it);
    int64_t end = it.first_shard + it.shards;
    it.progress_before = (double)it.first_shard / (double)total;
    it.progress_after = (double)end / (double)total;
    /* A revision that makes the training longer does not bring back a period that is over. */
    int32_t period = done->period;
    if (done->can_score)
        period = MAX(period, (int32_t)(it.first_shard * schedule_periods(plan) / total));
    it.realigns_before = period > done->period;
    it.will_score = it.left == 0 || end * schedule_periods(plan) / total > period;
    it.validates = it.will_score || it.first_shard == 0 ||
                   end * VALIDATIONS / total > it.first_shard * VALIDATIONS / total;
    int32_t combined = json_get_int(plan->recipe, "nnet.combine");
    if (combined > 1 && it.left < combined && it.progress_after >= COMBINED_FROM_PROGRESS &&
        (it.left > 0 || corpus_count(&plan->training, FORMAT_SNAPSHOTS) > 0))
        it.snapshots = combined;
    it.after = (struct nnet_progress){.iterations = done->iterations + 1,
                                      .frames = end * schedule_egs(plan).shard_frames,
                                      .replicas = it.replicas,
                                      .period = period,
                                      .can_score = it.will_score};
    return it;
}

int32_t schedule_iterations(const struct plan *plan)
{
    struct nnet_iteration it = {0};
    deal_shards(plan, &it);
    return plan->trained.iterations + (it.shards > 0) + it.left;
}
