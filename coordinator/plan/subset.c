#include "coordinator/plan/subset.h"

#include "schemas/recipe/recipe.h"

#include <math.h>
#include <stdio.h>

/* The key, among a corpus's artifacts, of those that are set aside. */
#define WHOLE "whole"
#define WHOLE_HOURS_MAX 6.0
#define MONO_HOURS 3.0
#define SHARD_SECONDS_MAX 900.0
/* The smallest stage has enough shards for a workstation's cores. A shard has about so many
 * sources, and never so many that its job reads gigabytes. */
enum { STAGE_SHARDS_MIN = 16, SOURCES_WANTED = 4, SOURCES_MAX = 64 };

static double corpus_hours(const struct plan *plan)
{
    return plan->training.facts.seconds / 3600;
}

/* Monophones have too few parameters to gain from more speech. The later stages' models grow with
 * the corpus, and their speech with a small power of it. */
static double stage_hours(const struct plan *plan, const char *stage)
{
    double hours = corpus_hours(plan);
    double automatic = hours;
    if (hours > WHOLE_HOURS_MAX)
        automatic = stage[0] == 'm' ? MONO_HOURS
                                    : WHOLE_HOURS_MAX *
                                          pow(hours / WHOLE_HOURS_MAX, stage[0] == 't' ? 0.2 : 0.4);
    char key[16];
    snprintf(key, sizeof key, "%s.hours", stage);
    return MIN(recipe_number(plan->recipe, key, automatic), hours);
}

static double least_hours(const struct plan *plan)
{
    return fmin(stage_hours(plan, "mono"),
                fmin(stage_hours(plan, "tri"), stage_hours(plan, "sat")));
}

static double most_hours(const struct plan *plan)
{
    return fmax(stage_hours(plan, "mono"),
                fmax(stage_hours(plan, "tri"), stage_hours(plan, "sat")));
}

bool subset_is_used(const struct plan *plan)
{
    return !*recipe_saved_model(plan->recipe) && least_hours(plan) < corpus_hours(plan);
}

int32_t subset_whole_shards(const struct corpus_state *corpus)
{
    const struct corpus_state whole = {.artifacts = json_object_get(corpus->artifacts, WHOLE)};
    return corpus_count(whole.artifacts ? &whole : corpus, FORMAT_TRANSCRIPTS);
}

struct subset_layout subset_layout(const struct plan *plan)
{
    const struct facts *facts = &plan->training.facts;
    double sources = MAX(subset_whole_shards(&plan->training) - facts->example_shards, 1);
    double share = most_hours(plan) / corpus_hours(plan);
    double shard_seconds =
        recipe_number(plan->recipe, "jobs.shard_seconds",
                      MIN(least_hours(plan) * 3600 / STAGE_SHARDS_MIN, SHARD_SECONDS_MAX));
    double shards = MIN(ceil(share * facts->seconds / shard_seconds), 2 * sources);
    double parts = MAX(round(shards * SOURCES_WANTED / sources), 1);
    /* A long recording can be neither shared among parts nor taken in part. */
    if (facts->long_utterances > 0) {
        shards = MIN(shards, MAX(share * sources, STAGE_SHARDS_MIN));
        parts = 1;
    }
    double lanes = CLAMP(ceil(shards / parts), ceil(sources / SOURCES_MAX), sources);
    return (struct subset_layout){(int32_t)sources, (int32_t)lanes, (int32_t)parts, share};
}

/* Neighbouring sources share speakers, so the first few lanes must lie apart: the even ones come
 * before the odd ones, and so again within each half. */
int32_t subset_first_source(struct subset_layout layout, int32_t shard)
{
    int32_t lane = 0;
    for (int32_t count = layout.lanes, at = shard % count, bit = 1; count > 1; bit *= 2) {
        int32_t evens = (count + 1) / 2;
        bool is_odd = at >= evens;
        lane += is_odd ? bit : 0;
        at -= is_odd ? evens : 0;
        count = is_odd ? count - evens : evens;
    }
    return lane;
}

static int32_t gathered_shards(const struct plan *plan, const char *stage)
{
    struct subset_layout layout = subset_layout(plan);
    int32_t all = layout.lanes * layout.parts;
    int32_t wanted = (int32_t)lround(all * stage_hours(plan, stage) / most_hours(plan));
    return CLAMP(wanted, plan->training.facts.long_utterances ? MIN(STAGE_SHARDS_MIN, all) : 1,
                 all);
}

int32_t subset_stage_shards(const struct plan *plan, const char *stage)
{
    return subset_is_used(plan) ? plan->training.facts.example_shards + gathered_shards(plan, stage)
                                : subset_whole_shards(&plan->training);
}

double subset_stage_frames(const struct plan *plan, const char *stage)
{
    if (!subset_is_used(plan))
        return plan->training.facts.training_frames;
    struct subset_layout layout = subset_layout(plan);
    return plan->training.facts.subset_frames * gathered_shards(plan, stage) / layout.lanes /
           layout.parts;
}

void subset_open(struct corpus_state *corpus, json_t *made)
{
    json_t *whole = json_object();
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        const char *name = format_name(format);
        json_t *own = corpus_artifacts(corpus, format);
        if (!own || !(FORMATS[format].traits & PER_SHARD))
            continue;
        json_object_set(whole, name, own);
        json_object_del(corpus->artifacts, name);
        for (int32_t i = 0; json_object_get(made, name) && i < corpus->facts.example_shards; i++)
            json_array_insert(json_object_get(made, name), 0,
                              json_array_get(own, json_array_size(own) - 1 - (size_t)i));
    }
    json_object_set_new(corpus->artifacts, WHOLE, whole);
}

void subset_close(struct corpus_state *corpus)
{
    json_t *whole = json_incref(json_object_get(corpus->artifacts, WHOLE));
    if (!whole)
        return;
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        if (FORMATS[format].traits & PER_SHARD)
            json_object_del(corpus->artifacts, format_name(format));
    }
    json_object_del(corpus->artifacts, WHOLE);
    json_object_update_new(corpus->artifacts, whole);
    if (corpus->facts.training_frames > 0)
        facts_state(corpus->stated, training_frames, corpus->facts.corpus_frames);
    corpus->facts = facts_read(corpus->stated);
}
