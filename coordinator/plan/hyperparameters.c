#include "coordinator/plan/hyperparameters.h"

#include "coordinator/plan/fine_tuning.h"
#include "coordinator/plan/subset.h"
#include "schemas/recipe/recipe.h"

#include <math.h>
#include <string.h>

/* The flat start is annealed: while the acoustic scale is low, each frame is spread over many
 * states, so the models cannot settle on their first guess. Mixtures grow only after that. */
#define ANNEAL_SHARE 0.5
#define ANNEAL_FIRST_SCALE 0.05
#define ANNEAL_LAST_SCALE 0.5
/* Skips and fillers would take too much from models that know little yet. Noise comes sooner, or
 * the phones would learn it. */
#define PLAIN_SHARE 0.3
#define NOISELESS_SHARE 0.04
#define GROWTH_END_SHARE 0.85
#define FRAMES_PER_GAUSSIAN 150.0

#define TRIPHONE_FRAMES_MIN 6000.0
#define REALIGNING_FRAMES_MIN 180000.0
#define FRAMES_PER_STATE_MIN 300.0
#define TRIPHONE_SCALE 0.3
#define ADAPTED_SCALE 1.0
/* A GMM that is the final model grows with its speech, where that makes it larger. */
#define FINAL_FRAMES_PER_STATE 950.0
#define FINAL_FRAMES_PER_GAUSSIAN 100.0
#define WIDE_SPLICE_FRAMES_MIN 720000.0
#define FRAMES_MAX 1e11
#define HOUR_FRAMES 360000.0
#define BATCHED_SECONDS_MIN 7200.0

enum { CUT_INTERVAL = 5, ADAPT_INTERVAL = 3 };

double hyper_training_frames(const struct plan *plan)
{
    return CLAMP(plan->training.facts.training_frames, 1, FRAMES_MAX);
}

/* A noise model that has examples is sound from the first pass, so the search can use it at once.
 * It then keeps the phones from learning that noise. */
static double plain_share(const struct plan *plan)
{
    if (json_object_get(plan->recipe, "skippable.words") ||
        json_object_get(plan->recipe, "fillers.words"))
        return PLAIN_SHARE;
    return json_object_get(plan->recipe, "optional.noise.examples") ? 0 : NOISELESS_SHARE;
}

struct gmm_pass_settings hyper_mono_pass(const struct plan *plan)
{
    double progress = plan->iteration / json_get_real(plan->recipe, "mono.iterations");
    double annealed = MIN(progress / ANNEAL_SHARE, 1);
    double grown = CLAMP((progress - ANNEAL_SHARE) / (GROWTH_END_SHARE - ANNEAL_SHARE), 0, 1);
    double gaussians = recipe_number(plan->recipe, "mono.gaussians",
                                     MIN(hyper_training_frames(plan) / FRAMES_PER_GAUSSIAN, 2000));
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
    return subset_stage_frames(plan, "tri") >= TRIPHONE_FRAMES_MIN;
}

/* Beside a network, a larger GMM would only slow the aligning. */
static double final_gmm_frames(const struct plan *plan, const char *stage)
{
    return strcmp(hyper_final_scorer(plan), "gmm") == 0 ? subset_stage_frames(plan, stage) : 0;
}

int32_t hyper_splice_context(const struct plan *plan)
{
    return final_gmm_frames(plan, "tri") >= WIDE_SPLICE_FRAMES_MIN ? 4 : 3;
}

/* States and Gaussians grow more slowly than the speech: an hour gets about 400 states and 4,000
 * Gaussians, and a hundred hours ten and sixteen times that. The states are also the network's
 * classes, so they follow the whole corpus as far as the subset can train them. */
int32_t hyper_tri_states(const struct plan *plan)
{
    if (starts_from_model(plan))
        return plan->training.facts.start_pdfs;
    double frames = MAX(hyper_training_frames(plan), plan->training.facts.corpus_frames);
    double most =
        subset_is_used(plan) ? subset_stage_frames(plan, "tri") / FRAMES_PER_STATE_MIN : INFINITY;
    double states = fmax(400 * sqrt(frames / HOUR_FRAMES),
                         final_gmm_frames(plan, "tri") / FINAL_FRAMES_PER_STATE);
    return (int32_t)recipe_number(plan->recipe, "tri.states", CLAMP(fmin(states, most), 0, 6000));
}

static double tri_gaussians(const struct plan *plan, const char *stage)
{
    double hours = MAX(subset_stage_frames(plan, stage), 1) / HOUR_FRAMES;
    double gaussians =
        fmax(4000 * pow(hours, 0.6), final_gmm_frames(plan, stage) / FINAL_FRAMES_PER_GAUSSIAN);
    return recipe_number(plan->recipe, "tri.gaussians", MIN(gaussians, 100000));
}

/* Triphones have no prior, so with little speech they would draw the boundaries away from where the
 * monophones have them. */
static bool keeps_mono_alignment(const struct plan *plan)
{
    return json_get_int(plan->recipe, "tri.iterations") > 0 &&
           MAX(hyper_training_frames(plan), plan->training.facts.corpus_frames) <
               REALIGNING_FRAMES_MIN;
}

struct gmm_pass_settings hyper_tri_pass(const struct plan *plan)
{
    int32_t count = json_get_int(plan->recipe, "tri.iterations");
    double grown = MIN(plan->iteration / (GROWTH_END_SHARE * count), 1);
    return (struct gmm_pass_settings){
        .acoustic_scale = TRIPHONE_SCALE,
        .gaussians = (int32_t)(grown * tri_gaussians(plan, "tri")),
        .keeps_alignment = plan->iteration <= count / 2 || keeps_mono_alignment(plan),
        .estimates_mllt = plan->iteration % 2 == 0 && plan->iteration < count};
}

/* An MLLT outdates the speakers' transforms, so it comes just before they are estimated again. */
struct gmm_pass_settings hyper_sat_pass(const struct plan *plan)
{
    return (struct gmm_pass_settings){
        .acoustic_scale = ADAPTED_SCALE,
        .estimates_mllt = plan->iteration % ADAPT_INTERVAL == 0 &&
                          plan->iteration < json_get_int(plan->recipe, "sat.iterations"),
        .gaussians =
            (int32_t)recipe_number(plan->recipe, "sat.gaussians", tri_gaussians(plan, "sat")),
        .keeps_alignment = keeps_mono_alignment(plan),
        .adapted = true,
        .refreshes_inputs = (plan->iteration - 1) % ADAPT_INTERVAL == 0};
}

const char *hyper_final_scorer(const struct plan *plan)
{
    const char *chosen = json_get_text(plan->recipe, "final_model");
    return strcmp(chosen, "auto") != 0     ? chosen
           : recipe_is_lfmmi(plan->recipe) ? "nnet"
           : starts_from_model(plan)       ? plan->training.facts.start_scorer
                                           : "combined";
}

/* A user lists words that are often left out, whereas few of all words are. A slurred word also
 * fits better when skipped, so with skippable.words=all the evidence must be strong. */
double hyper_skip_probability(const struct plan *plan)
{
    return recipe_number(plan->recipe, "skippable.probability",
                         json_is_string(json_object_get(plan->recipe, "skippable.words")) ? 1e-6
                                                                                          : 0.5);
}

/* Each executor that shares a GPU takes some time to start on it. */
bool hyper_batches(const struct plan *plan)
{
    const char *chosen = json_get_text(plan->recipe, "gpu.batches");
    double seconds = MAX(plan->training.facts.seconds, plan->test.facts.seconds);
    return strcmp(chosen, "always") == 0 ||
           (strcmp(chosen, "auto") == 0 && seconds >= BATCHED_SECONDS_MIN);
}

/* A corpus with so many recordings that it is checked in parts nearly always has enough speech. */
bool hyper_may_batch(const struct plan *plan)
{
    const struct facts *facts = &plan->training.facts;
    return hyper_batches(plan) || (facts->in_parts && facts->seconds == 0 &&
                                   strcmp(json_get_text(plan->recipe, "gpu.batches"), "auto") == 0);
}
