/* What must hold of a recipe as a whole. */
#include "base/memory.h"
#include "base/settings/model_names.h"
#include "base/settings/optional.h"
#include "schemas/recipe/recipe.h"
#include "schemas/recipe/recipe_keys.h"
#include "schemas/recipe/test_sets.h"

#include <string.h>
#include <unistd.h>

static int require(const json_t *recipe, const char *name, const char *place, struct error *err)
{
    if (json_object_get(recipe, name))
        return 0;
    return fail(err, FAULT_INPUT, "%s: no %s is named; add a line '%s: PATH'", place, name, name);
}

bool recipe_imports(const json_t *recipe)
{
    return json_object_get(recipe, "kaldi.egs") || json_object_get(recipe, "kaldi.features") ||
           json_object_get(recipe, "kaldi.alignments");
}

bool recipe_is_lfmmi(const json_t *recipe)
{
    return strcmp(json_get_text(recipe, "nnet.objective"), "lf-mmi") == 0;
}

bool recipe_needs_lexicon(const json_t *recipe)
{
    return !*recipe_saved_model(recipe) && !json_get_bool(recipe, "g2p.letters");
}

static int validate_import(const json_t *recipe, const char *place, struct error *err)
{
    static const char *const others[] = {"corpus",      "model",          "start_from",
                                         "test.corpus", "kaldi.features", "kaldi.alignments"};
    bool has_egs = json_object_get(recipe, "kaldi.egs");
    for (size_t i = 0; i < COUNT_OF(others) - (has_egs ? 0 : 2); i++) {
        if (json_object_get(recipe, others[i]))
            return fail(err, FAULT_INPUT, "%s: %s does not go with %s; drop one", place, others[i],
                        has_egs ? "kaldi.egs" : "kaldi.features");
    }
    if (test_set_count(recipe) > 0)
        return fail(err, FAULT_INPUT, "%s: tests do not go with Kaldi's tables; drop one", place);
    return !has_egs && (require(recipe, "kaldi.features", place, err) ||
                        require(recipe, "kaldi.alignments", place, err))
               ? -1
               : 0;
}

int recipe_validate(const json_t *recipe, const char *place, struct error *err)
{
    if (recipe_imports(recipe))
        return validate_import(recipe, place, err);
    bool tests = test_set_count(recipe) > 0 || json_object_get(recipe, "test.lm");
    bool has_model = json_object_get(recipe, "model") != NULL;
    if (has_model && json_object_get(recipe, "start_from"))
        return fail(err, FAULT_INPUT,
                    "%s: model is used as it is, and start_from is trained further; drop one",
                    place);
    if ((!(tests && has_model) && require(recipe, "corpus", place, err)) ||
        (recipe_needs_lexicon(recipe) && require(recipe, "lexicon", place, err)) ||
        test_sets_validate(recipe, place, err))
        return -1;
    if (tests && json_get_bool(recipe, "g2p.letters") && !json_object_get(recipe, "lexicon"))
        return fail(
            err, FAULT_INPUT,
            "%s: decoding needs a lexicon; 'drover g2p --letters WORDS' makes one of letters",
            place);
    if (json_is_string(json_object_get(recipe, "fillers.words")))
        return fail(err, FAULT_INPUT, "%s: fillers.words cannot be all; list them, as in [uh, um]",
                    place);
    if (json_get_real(recipe, "augment.snr_low") > json_get_real(recipe, "augment.snr_high"))
        return fail(err, FAULT_INPUT, "%s: augment.snr_low is above augment.snr_high; %s", place,
                    "lower the one or raise the other");
    if (*recipe_saved_model(recipe))
        return 0; /* the model has a say in the optional symbols */
    json_auto_t *symbols = optional_resolve(recipe, NULL, place, err);
    return symbols ? 0 : -1;
}

int recipe_check_paths(const json_t *recipe, const char *place, struct error *err)
{
    json_each_key (name, recipe) {
        const char *path = json_get_text(recipe, name);
        if (recipe_key_find(name)->type != KEY_PATH || access(path, R_OK) == 0)
            continue;
        error_set_errno(err, FAULT_INPUT, "%s: check the path of the %s; cannot open %s", place,
                        name, path);
        if (path != recipe_saved_model(recipe))
            return -1;
        SCOPED(buffer_free) struct buffer names = {0};
        SCOPED_FREE char *cause = mem_strdup(err->message);
        model_names_list(&names);
        return fail(err, FAULT_INPUT, "%s. Models that have a name: %s", cause,
                    names.size ? names.data : "none");
    }
    return 0;
}
