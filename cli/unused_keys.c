#include "cli/unused_keys.h"

#include "base/buffer.h"
#include "cli/terminal.h"
#include "coordinator/plan/hyperparameters.h"
#include "schemas/recipe/recipe.h"

static void print_matching(FILE *stream, const json_t *recipe, const char *pattern,
                           const char *cause)
{
    struct buffer keys = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)recipe, key, value) {
        if (recipe_sets(recipe, key, pattern))
            buffer_printf(&keys, "%s%s", keys.size ? ", " : "", key);
    }
    if (keys.size > 0)
        terminal_print(stream, "note: %s, so these keys had no effect: %s\n", cause,
                       buffer_text(&keys));
    buffer_free(&keys);
}

void unused_keys_print(FILE *stream, const json_t *recipe, const struct facts *facts)
{
    bool trains = !json_object_get(recipe, "model");
    if (*json_get_text(facts->features, "given"))
        print_matching(stream, recipe, RECIPE_AUDIO_KEYS, "the features are those of a feats.scp");
    else
        print_matching(stream, recipe, "input.features",
                       trains ? "the corpus has no feats.scp" : "the model is trained on audio");
    if (trains && !hyper_affords_triphones(&(struct plan){.training.facts = *facts}))
        print_matching(stream, recipe, "@(tri.*|sat.*|phones.word_position)",
                       "under a minute of speech trains monophones alone");
}
