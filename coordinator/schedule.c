#include "coordinator/schedule.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "schemas/recipe.h"

/* The flat start is annealed: while the acoustic scale is low, each frame is spread over many
 * states, so the models cannot settle on their first guess. Mixtures grow only after that. */
#define ANNEAL_SHARE 0.5
#define ANNEAL_FIRST_SCALE 0.05
#define ANNEAL_LAST_SCALE 0.5
#define GROWTH_END_SHARE 0.85
#define FRAMES_PER_GAUSSIAN 150.0

#define HELD_OUT_FRAMES_MAX 20000.0
#define FINAL_RATE_SHARE 0.05

enum { GROUP_SHARDS_MAX = 16 };

/* Network sizes by the amount of speech. */
static const struct tier {
    double frames_below;
    int32_t dim, wide_layers, minibatch_chunks;
    double epochs, adam_rate;
} TIERS[] = {
    {1e6, 256, 1, 16, 4, 2e-3},
    {1e7, 512, 2, 64, 3, 1.5e-3},
    {INFINITY, 1024, 3, 256, 2, 1e-3},
};

static double training_frames(const struct plan *plan)
{
    return MAX(json_get_real(plan->facts, "training_frames"), 1);
}

static const struct tier *tier_of(const struct plan *plan)
{
    const struct tier *tier = TIERS;
    while (training_frames(plan) >= tier->frames_below)
        tier++;
    return tier;
}

struct mono_pass schedule_mono_pass(const struct plan *plan)
{
    double progress = plan->iteration / json_get_real(plan->recipe, "mono.iterations");
    double annealed = MIN(progress / ANNEAL_SHARE, 1);
    double grown = CLAMP((progress - ANNEAL_SHARE) / (GROWTH_END_SHARE - ANNEAL_SHARE), 0, 1);
    double gaussians = recipe_number(plan->recipe, "mono.gaussians",
                                     MIN(training_frames(plan) / FRAMES_PER_GAUSSIAN, 2000));
    return (struct mono_pass){ANNEAL_FIRST_SCALE *
                                  pow(ANNEAL_LAST_SCALE / ANNEAL_FIRST_SCALE, annealed),
                              (int32_t)(grown * gaussians), progress > ANNEAL_SHARE};
}

struct egs_layout schedule_egs(const struct plan *plan)
{
    double frames = training_frames(plan);
    int32_t replicas = json_get_int(plan->recipe, "nnet.replicas");
    int32_t shards = (int32_t)json_array_size(json_object_get(plan->artifacts, "features"));
    int32_t groups = MAX((shards + GROUP_SHARDS_MAX - 1) / GROUP_SHARDS_MAX, 1);
    /* At least two averagings an epoch, where that leaves each replica a fair number of steps. */
    double shard_frames = recipe_number(plan->recipe, "egs.shard_frames",
                                        CLAMP(frames / (2 * replicas), 5000, 400000));
    return (struct egs_layout){
        groups, (int32_t)MAX(lround(frames / groups / shard_frames), 1),
        MIN(json_get_real(plan->recipe, "egs.held_out"), HELD_OUT_FRAMES_MAX * groups / frames)};
}

json_t *schedule_layers(const struct plan *plan)
{
    json_t *given = json_object_get(plan->recipe, "nnet.layers");
    if (json_is_array(given))
        return json_incref(given);
    const struct tier *tier = tier_of(plan);
    json_t *layers = json_pack("[{s:[iiiii],s:i}]", "offsets", -2, -1, 0, 1, 2, "dim", tier->dim);
    for (int32_t i = 0; i < 2 * tier->wide_layers; i++) {
        int gap = i < tier->wide_layers ? 1 : 2;
        json_array_append_new(
            layers, json_pack("{s:[iii],s:i}", "offsets", -gap, 0, gap, "dim", tier->dim));
    }
    return layers;
}

int32_t schedule_minibatch_chunks(const struct plan *plan)
{
    return (int32_t)recipe_number(plan->recipe, "nnet.minibatch_chunks",
                                  tier_of(plan)->minibatch_chunks);
}

int32_t schedule_nnet_iterations(const struct plan *plan)
{
    /* A very small corpus needs more epochs to get the same number of steps. */
    double epochs = MAX(tier_of(plan)->epochs, MIN(3e5 / training_frames(plan), 20));
    struct egs_layout egs = schedule_egs(plan);
    double shards = recipe_number(plan->recipe, "nnet.epochs", epochs) * egs.groups * egs.parts;
    return (int32_t)ceil(shards / json_get_real(plan->recipe, "nnet.replicas") /
                         json_get_real(plan->recipe, "nnet.shards_per_iteration"));
}

double schedule_learning_rate(const struct plan *plan, double progress)
{
    bool adam = strcmp(json_get_text(plan->recipe, "nnet.optimizer"), "adam") == 0;
    double first =
        recipe_number(plan->recipe, "nnet.learning_rate", adam ? tier_of(plan)->adam_rate : 0.05);
    return first * (1 - (1 - FINAL_RATE_SHARE) * progress);
}
