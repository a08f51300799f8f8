#include "coordinator/plan/lfmmi_specs.h"

#include "coordinator/plan/hyperparameters.h"
#include "schemas/recipe/recipe.h"

#include <math.h>

/* So many shards, about a hundred hours, are enough for a tree and a phone n-gram. */
enum { SEED_JOBS_MAX = 16, SEED_SHARDS_MAX = 400 };
/* A longer n-gram would learn so little speech by heart, and leave the network little to learn. */
#define BIGRAM_HOURS 1.1
#define HOUR_FRAMES 360000.0

bool plan_is_lfmmi(const struct plan *plan)
{
    return recipe_is_lfmmi(plan->recipe) || plan->training.facts.start_is_lfmmi;
}

static double hours(const struct plan *plan)
{
    return hyper_training_frames(plan) / HOUR_FRAMES;
}

int32_t lfmmi_states(const struct plan *plan)
{
    double usual = MIN(MAX(450 * hours(plan), 400 * sqrt(hours(plan))), 4000);
    return (int32_t)recipe_number(plan->recipe, "lfmmi.states", usual);
}

int32_t lfmmi_seed_jobs(const struct plan *plan)
{
    return MIN(per_shard(plan), SEED_JOBS_MAX);
}

void spec_lfmmi_seed(const struct plan *plan, json_t *spec)
{
    static const enum format parts[] = {FORMAT_TRANSCRIPTS, FORMAT_FEATURES, FORMAT_SPEAKERS,
                                        FORMAT_ADAPTATION, FORMAT_ALIGNMENTS};
    int64_t shards = per_shard(plan);
    int64_t taken = MIN(shards, SEED_SHARDS_MAX);
    for (int64_t at = json_get_int(spec, "shard"); at < taken; at += lfmmi_seed_jobs(plan)) {
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            plan_add_input(plan, spec, parts[i], (int32_t)(at * shards / taken));
    }
}

/* Each history is a state or a few of the denominator, whose size sets a step's cost. */
void spec_lfmmi_start(const struct plan *plan, json_t *spec)
{
    const json_t *recipe = plan->recipe;
    job_spec_set(spec, lfmmi_start, .states = lfmmi_states(plan),
                 .word_position = json_get_bool(recipe, "phones.word_position"),
                 .phone_order = (int32_t)recipe_number(recipe, "lfmmi.phone_order",
                                                       hours(plan) < BIGRAM_HOURS ? 2 : 4),
                 .phone_histories = (int32_t)recipe_number(recipe, "lfmmi.phone_histories",
                                                           MIN(400 * hours(plan), 2000)));
}
