#include "coordinator/plan/revisions.h"

#include "coordinator/plan/phases.h"
#include "schemas/recipe/recipe_keys.h"

#include <string.h>

struct run_place revisions_place(const char *stage, int32_t iteration)
{
    for (size_t i = 0; i < PHASE_COUNT; i++) {
        if (strcmp(PHASES[i].stage, stage) == 0)
            return (struct run_place){(int32_t)i, iteration};
    }
    return (struct run_place){-1, iteration};
}

bool revisions_place_is_before(struct run_place a, struct run_place b)
{
    return a.stage != b.stage ? a.stage < b.stage : a.iteration < b.iteration;
}

static struct run_place place_of_revision(const json_t *revision)
{
    return revisions_place(json_get_text(revision, "stage"), json_get_int(revision, "iteration"));
}

void revisions_override(json_t *revisions, struct run_place from, const json_t *set)
{
    for (size_t i = 0; i < json_array_size(revisions); i++) {
        json_t *revision = json_array_get(revisions, i);
        const char *key = NULL;
        json_t *value = NULL;
        if (revisions_place_is_before(place_of_revision(revision), from))
            continue;
        json_object_foreach ((json_t *)set, key, value)
            json_object_del(json_object_get(revision, "set"), key);
    }
}

int revisions_add(json_t *revisions, const char *stage, int32_t iteration, const json_t *set,
                  struct error *err)
{
    struct run_place from = revisions_place(stage, iteration);
    if (from.stage < 0 || iteration < 0)
        return fail(err, FAULT_INPUT,
                    "there is no stage '%s'; 'drover status' lists a run's stages", stage);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)set, key, value) {
        const struct recipe_key *row = recipe_key_find(key);
        struct key_deadline last = row ? row->deadline : (struct key_deadline){"check", 0};
        if (revisions_place_is_before(revisions_place(last.stage, last.iteration), from))
            return fail(err, FAULT_INPUT,
                        "%s has had its effect by then; use --from %s, or no --from", key,
                        last.stage);
    }
    revisions_override(revisions, from, set);
    json_array_append_new(revisions, json_pack("{s:s,s:i,s:o}", "stage", stage, "iteration",
                                               iteration, "set", json_deep_copy(set)));
    return 0;
}

int32_t revisions_apply(const json_t *revisions, struct run_place reached, json_t *recipe)
{
    int32_t newest = 0;
    for (size_t i = 0; i < json_array_size(revisions); i++) {
        const json_t *revision = json_array_get(revisions, i);
        if (revisions_place_is_before(reached, place_of_revision(revision)))
            continue;
        json_object_update(recipe, json_object_get(revision, "set"));
        newest = (int32_t)i + 1;
    }
    return newest;
}
