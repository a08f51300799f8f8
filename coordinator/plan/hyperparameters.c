#include "coordinator/plan/hyperparameters.h"

#include "schemas/recipe/recipe.h"

#include <math.h>
#include <string.h>

/* The flat start is annealed: while the acoustic scale is low, each frame is spread over many
 * states, so the models cannot settle on their first guess. Mixtures grow only after that. */
#define ANNEAL_SHARE 0.5
#define ANNEAL_FIRST_SCALE 0.05
#define ANNEAL_LAST_SCALE 0.5
/* Noise, skips and fillers would take too much from models that know nothing yet. */
#define PLAIN_SHARE 0.3
#define GROWTH_END_SHARE 0.85
#define FRAMES_PER_GAUSSIAN 150.0

#define TRIPHONE_FRAMES_MIN 6000.0
#define TRIPHONE_SCALE 0.3
#define FRAMES_MAX 1e11
#define ITERATIONS_MAX 1e6
#define HOUR_FRAMES 360000.0
#define HELD_OUT_FRAMES_MAX 20000.0
#define FINAL_RATE_SHARE 0.05
#define WEIGHT_STEPS 30.0
#define MOMENTUM_MIN 0.3
#define MOMENTUM_MAX 0.9
#define TIME_CONSTANTS_PER_ITERATION 15.0
#define EPOCH_STEPS_MIN 1200.0
#define BATCHED_SECONDS_MIN 7200.0

enum { CUT_INTERVAL = 5, ADAPT_INTERVAL = 3, GROUP_SHARDS_MAX = 16 };

/* Network sizes by the amount of speech. */
static const struct tier {
    double frames_below;
    int32_t dim, wide_layers, minibatch_chunks, minibatch_chunks_min;
    double epochs, adam_rate, levelling;
    double iterations;       /* in each epoch of one replica */
    double shard_frames_min; /* six minibatches or more */
} TIERS[] = {
    {1e6, 192, 1, 8, 8, 6, 5e-3, 1.5, 2, 1500},
    {1e7, 512, 2, 64, 64, 3, 1.5e-3, 3, 2, 12500},
    {INFINITY, 1024, 3, 256, 64, 2, 5e-4, 6, 3, 50000},
};

static double training_frames(const struct plan *plan)
{
    return CLAMP(plan->training.facts.training_frames, 1, FRAMES_MAX);
}

static const struct tier *tier_of(const struct plan *plan)
{
    const struct tier *tier = TIERS;
    while (training_frames(plan) >= tier->frames_below)
        tier++;
    return tier;
}

/* A noise model that has examples is sound from the first pass, so the search can use it at once.
 * It then keeps the phones from learning that noise. */
static double plain_share(const struct plan *plan)
{
    bool is_known = json_object_get(plan->recipe, "optional.noise.examples") &&
                    !json_object_get(plan->recipe, "skippable.words") &&
                    !json_object_get(plan->recipe, "fillers.words");
    return is_known ? 0 : PLAIN_SHARE;
}

struct gmm_pass_settings hyper_mono_pass(const struct plan *plan)
{
    double progress = plan->iteration / json_get_real(plan->recipe, "mono.iterations");
    double annealed = MIN(progress / ANNEAL_SHARE, 1);
    double grown = CLAMP((progress - ANNEAL_SHARE) / (GROWTH_END_SHARE - ANNEAL_SHARE), 0, 1);
    double gaussians = recipe_number(plan->recipe, "mono.gaussians",
                                     MIN(training_frames(plan) / FRAMES_PER_GAUSSIAN, 2000));
    return (struct gmm_pass_settings){
        .acoustic_scale =
            ANNEAL_FIRST_SCALE * pow(ANNEAL_LAST_SCALE / ANNEAL_FIRST_SCALE, annealed),
        .gaussians = (int32_t)(grown * gaussians),
        .plain = progress <= plain_share(plan),
        .refreshes_inputs = (plan->iteration - 1) % CUT_INTERVAL == 0};
}

int32_t hyper_screening_pass(const struct plan *plan)
{
    return 1 + (int32_t)(ANNEAL_SHARE * json_get_real(plan->recipe, "mono.iterations"));
}

bool hyper_affords_triphones(const struct plan *plan)
{
    return training_frames(plan) >= TRIPHONE_FRAMES_MIN;
}

/* States and Gaussians grow more slowly than the speech: an hour gets about 400 states and 4,000
 * Gaussians, and a hundred hours ten and sixteen times that. */
int32_t hyper_tri_states(const struct plan *plan)
{
    return (int32_t)recipe_number(plan->recipe, "tri.states",
                                  MIN(400 * sqrt(training_frames(plan) / HOUR_FRAMES), 6000));
}

static double tri_gaussians(const struct plan *plan)
{
    return recipe_number(plan->recipe, "tri.gaussians",
                         MIN(4000 * pow(training_frames(plan) / HOUR_FRAMES, 0.6), 100000));
}

struct gmm_pass_settings hyper_tri_pass(const struct plan *plan)
{
    int32_t count = json_get_int(plan->recipe, "tri.iterations");
    double grown = MIN(plan->iteration / (GROWTH_END_SHARE * count), 1);
    return (struct gmm_pass_settings){.acoustic_scale = TRIPHONE_SCALE,
                                      .gaussians = (int32_t)(grown * tri_gaussians(plan)),
                                      .keeps_alignment = plan->iteration <= count / 2,
                                      .estimates_mllt =
                                          plan->iteration % 2 == 0 && plan->iteration < count};
}

struct gmm_pass_settings hyper_sat_pass(const struct plan *plan)
{
    return (struct gmm_pass_settings){
        .acoustic_scale = TRIPHONE_SCALE,
        .gaussians = (int32_t)recipe_number(plan->recipe, "sat.gaussians", tri_gaussians(plan)),
        .adapted = true,
        .refreshes_inputs = (plan->iteration - 1) % ADAPT_INTERVAL == 0};
}

const char *hyper_final_scorer(const struct plan *plan)
{
    const char *chosen = json_get_text(plan->recipe, "final_model");
    return strcmp(chosen, "auto") != 0 ? chosen : "combined";
}

/* A user lists words that are often left out, whereas few of all words are. A slurred word also
 * fits better when skipped, so with skippable.words=all the evidence must be strong. */
double hyper_skip_probability(const struct plan *plan)
{
    return recipe_number(plan->recipe, "skippable.probability",
                         json_is_string(json_object_get(plan->recipe, "skippable.words")) ? 1e-6
                                                                                          : 0.5);
}

int32_t hyper_egs_sources(const struct plan *plan)
{
    return corpus_count(&plan->training,
                        recipe_imports(plan->recipe) ? FORMAT_LABELLED : FORMAT_FEATURES);
}

struct egs_layout hyper_egs(const struct plan *plan)
{
    double frames = training_frames(plan);
    int32_t replicas = json_get_int(plan->recipe, "nnet.replicas");
    /* Iterations in each epoch. The more replicas there are, the more of their progress comes from
     * block momentum and levelling, which act once an iteration. */
    double iterations = tier_of(plan)->iterations * pow(MIN(replicas, 4), 2);
    int32_t shards = hyper_egs_sources(plan);
    int32_t groups = MAX((shards + GROUP_SHARDS_MAX - 1) / GROUP_SHARDS_MAX, 1);
    double shard_frames = recipe_number(
        plan->recipe, "egs.shard_frames",
        CLAMP(frames / iterations / replicas, tier_of(plan)->shard_frames_min, 400000));
    int32_t parts = plan->trained.egs_parts
                        ? plan->trained.egs_parts
                        : (int32_t)MAX(lround(frames / groups / shard_frames), 1);
    return (struct egs_layout){
        groups, parts,
        MIN(json_get_real(plan->recipe, "egs.held_out"), HELD_OUT_FRAMES_MAX * groups / frames)};
}

double hyper_egs_frames(const struct plan *plan)
{
    struct egs_layout egs = hyper_egs(plan);
    return training_frames(plan) / egs.groups / egs.parts;
}

json_t *hyper_layers(const struct plan *plan)
{
    json_t *given = json_object_get(plan->recipe, "nnet.layers");
    if (json_is_array(given))
        return json_incref(given);
    const struct tier *tier = tier_of(plan);
    /* Kaldi's egs have a context of their own, which the lower layers get first. */
    bool is_bounded = plan->training.facts.egs_frames > 0;
    int32_t spare[] = {is_bounded ? plan->training.facts.egs_left : INT32_MAX,
                       is_bounded ? plan->training.facts.egs_right : INT32_MAX};
    json_t *layers = json_array();
    for (int32_t i = 0; i <= 2 * tier->wide_layers; i++) {
        int32_t reach = i > 0 && i <= tier->wide_layers ? 1 : 2;
        int32_t left = CLAMP(spare[0], 0, reach);
        int32_t right = CLAMP(spare[1], 0, reach);
        json_t *offsets = json_array();
        for (int32_t offset = -left; offset <= right; offset++) {
            if (i == 0 || offset == -left || offset == 0 || offset == right)
                json_array_append_new(offsets, json_integer(offset));
        }
        spare[0] -= left;
        spare[1] -= right;
        json_array_append_new(layers, json_pack("{s:o,s:i}", "offsets", offsets, "dim", tier->dim));
    }
    return layers;
}

/* A large minibatch suits a GPU, but is halved where a replica's share of the speech would give too
 * few steps. */
int32_t hyper_minibatch_chunks(const struct plan *plan)
{
    double share = training_frames(plan) / json_get_real(plan->recipe, "nnet.replicas") /
                   json_get_real(plan->recipe, "egs.chunk_frames");
    int32_t chunks = tier_of(plan)->minibatch_chunks;
    while (chunks > tier_of(plan)->minibatch_chunks_min && share / chunks < EPOCH_STEPS_MIN)
        chunks /= 2;
    return (int32_t)recipe_number(plan->recipe, "nnet.minibatch_chunks", chunks);
}

static int64_t iteration_shards(const struct plan *plan)
{
    return json_get_i64(plan->recipe, "nnet.replicas") *
           json_get_i64(plan->recipe, "nnet.shards_per_iteration");
}

int32_t hyper_nnet_iterations(const struct plan *plan)
{
    /* A very small corpus needs more epochs to get the same number of steps. */
    double epochs = MAX(tier_of(plan)->epochs, MIN(3e5 / training_frames(plan), 20));
    struct egs_layout egs = hyper_egs(plan);
    double shards = recipe_number(plan->recipe, "nnet.epochs", epochs) * egs.groups * egs.parts;
    double left = MAX(shards - (double)plan->trained.shards, 0);
    return (int32_t)MIN(plan->trained.iterations + ceil(left / (double)iteration_shards(plan)),
                        ITERATIONS_MAX);
}

/* The shards that the whole training takes, if its settings stay as they are now. */
static int64_t total_shards(const struct plan *plan)
{
    int64_t iterations_left = hyper_nnet_iterations(plan) - plan->trained.iterations;
    return MAX(plan->trained.shards + iterations_left * iteration_shards(plan), 1);
}

int64_t hyper_first_shard(const struct plan *plan, int32_t replica)
{
    return plan->trained.shards + replica * json_get_i64(plan->recipe, "nnet.shards_per_iteration");
}

double hyper_progress_before(const struct plan *plan)
{
    return (double)plan->trained.shards / (double)total_shards(plan);
}

double hyper_progress_after(const struct plan *plan)
{
    return (double)(plan->trained.shards + iteration_shards(plan)) / (double)total_shards(plan);
}

/* Realignments divide the training into periods of equal length. A revision that makes it longer
 * does not bring back a period that is over. */
static int32_t period_at(const struct plan *plan, int64_t shards)
{
    int64_t periods = json_get_int(plan->recipe, "nnet.realignments") + 1;
    return MAX((int32_t)(shards * periods / total_shards(plan)), plan->trained.period);
}

bool hyper_realigns_before(const struct plan *plan)
{
    return period_at(plan, plan->trained.shards) > plan->trained.period;
}

bool hyper_realigns_after(const struct plan *plan)
{
    int64_t shards = plan->trained.shards + iteration_shards(plan);
    return shards < total_shards(plan) &&
           period_at(plan, shards) > period_at(plan, plan->trained.shards);
}

struct nnet_progress hyper_after_iteration(const struct plan *plan)
{
    return (struct nnet_progress){.egs_parts = plan->trained.egs_parts,
                                  .iterations = plan->iteration,
                                  .shards = plan->trained.shards + iteration_shards(plan),
                                  .replicas = json_get_int(plan->recipe, "nnet.replicas"),
                                  .period = period_at(plan, plan->trained.shards)};
}

bool hyper_uses_adam(const struct plan *plan)
{
    return strcmp(json_get_text(plan->recipe, "nnet.optimizer"), "adam") == 0;
}

double hyper_learning_rate(const struct plan *plan, double progress)
{
    bool adam = hyper_uses_adam(plan);
    double first =
        recipe_number(plan->recipe, "nnet.learning_rate", adam ? tier_of(plan)->adam_rate : 0.05);
    double last = recipe_number(plan->recipe, "nnet.final_learning_rate", FINAL_RATE_SHARE * first);
    const char *schedule = json_get_text(plan->recipe, "nnet.schedule");
    if (strcmp(schedule, "exponential") == 0)
        return first * pow(last / first, progress);
    if (strcmp(schedule, "cosine") == 0)
        progress = (1 - cos(M_PI * progress)) / 2;
    return strcmp(schedule, "constant") == 0 ? first : first + (last - first) * progress;
}

/* Batch norm's statistics are those without dropout, so it must be gone by the end. */
double hyper_dropout(const struct plan *plan, double progress)
{
    return json_get_real(plan->recipe, "nnet.dropout") * MIN(1, 3 * (1 - progress));
}

/* Adam moves every weight by about the rate. Weights of only a few such steps are forgotten at
 * once, and each replica then learns other units, whose mean is of little use. */
double hyper_weight_range(const struct plan *plan)
{
    return hyper_uses_adam(plan)
               ? WEIGHT_STEPS * MIN(hyper_learning_rate(plan, 0), tier_of(plan)->adam_rate)
               : 0;
}

/* The mean of N replicas has taken 1 / N of the steps, with less noise in them. This makes its
 * change longer by N to the power 3 / 4. */
static double block_momentum(const struct plan *plan)
{
    return recipe_number(plan->recipe, "nnet.block_momentum",
                         1 - pow(json_get_real(plan->recipe, "nnet.replicas"), -0.75));
}

/* The last iteration's mean is left as it is, since no training follows to mend an overshoot. */
static bool is_last_iteration(const struct plan *plan)
{
    return plan->iteration == hyper_nnet_iterations(plan);
}

double hyper_block_momentum(const struct plan *plan)
{
    return is_last_iteration(plan) ? 0 : block_momentum(plan);
}

/* A small corpus gets a lower gain, or the network overfits it. */
double hyper_levelling(const struct plan *plan)
{
    return is_last_iteration(plan)
               ? 1
               : recipe_number(plan->recipe, "nnet.levelling", tier_of(plan)->levelling);
}

/* Adam's momentum and block momentum overshoot together if their time constants are alike, so
 * Adam's is kept to a small part of an iteration. */
double hyper_momentum(const struct plan *plan)
{
    double steps = hyper_egs_frames(plan) *
                   json_get_real(plan->recipe, "nnet.shards_per_iteration") /
                   hyper_minibatch_chunks(plan) / json_get_real(plan->recipe, "egs.chunk_frames");
    return recipe_number(
        plan->recipe, "nnet.momentum",
        hyper_uses_adam(plan) && block_momentum(plan) > 0
            ? CLAMP(1 - TIME_CONSTANTS_PER_ITERATION / steps, MOMENTUM_MIN, MOMENTUM_MAX)
            : MOMENTUM_MAX);
}

/* Only the end of a training is settled enough for its networks to be averaged. */
int32_t hyper_combined(const struct plan *plan)
{
    return MIN(json_get_int(plan->recipe, "nnet.combine"), (hyper_nnet_iterations(plan) + 1) / 2);
}

/* Each executor that shares a GPU takes some time to start on it. */
bool hyper_batches(const struct plan *plan)
{
    const char *chosen = json_get_text(plan->recipe, "gpu.batches");
    return strcmp(chosen, "always") == 0 ||
           (strcmp(chosen, "auto") == 0 && plan->training.facts.seconds >= BATCHED_SECONDS_MIN);
}
