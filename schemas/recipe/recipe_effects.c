/* Which keys can have no effect, given the rest of a recipe. */
#include "base/memory.h"
#include "schemas/recipe/recipe.h"
#include "schemas/recipe/test_sets.h"

#include <fnmatch.h>
#include <string.h>

static bool has(const json_t *recipe, const char *key)
{
    return json_object_get(recipe, key) != NULL;
}

static bool is_zero(const json_t *recipe, const char *key)
{
    return recipe_number(recipe, key, 1) == 0;
}

static bool is_text(const json_t *recipe, const char *key, const char *text)
{
    return strcmp(json_get_text(recipe, key), text) == 0;
}

/* `keys` is a pattern for recipe_sets(). The reason comes with its remedy. */
struct rule {
    bool holds;
    const char *keys, *reason;
};

#define IMPORT_REASON "only a network is trained on Kaldi's tables; drop it"

bool recipe_sets(const json_t *recipe, const char *key, const char *pattern)
{
    if (fnmatch(pattern, key, FNM_EXTMATCH) != 0)
        return false;
    json_auto_t *defaults = recipe_defaults();
    const json_t *value = json_object_get(recipe, key);
    bool is_default = has(defaults, key) ? json_equal(value, json_object_get(defaults, key))
                                         : json_is_false(value);
    return !is_default;
}

const char *recipe_why_no_effect(const json_t *recipe, const char *key)
{
    const json_t *r = recipe;
    bool imports = recipe_imports(r);
    /* The model of start_from brings its own objective, which is known only once it is read. */
    bool may_be_lfmmi = recipe_is_lfmmi(r) || has(r, "start_from");
    bool has_clips = has(r, "augment.noise") || has(r, "augment.reverberation");
    const struct rule rules[] = {
        {imports,
         "@(lexicon|language|g2p.*|exact_scores|boundaries.*|corrected|export.*|optional.*|"
         "skippable.*|"
         "fillers.*|pronunciations.*|phones.*|cut.*|transcripts.*|features.*|mono.*|tri.*|sat.*|"
         "test.*|graph.*|gpu.batches|jobs.shard_seconds|input.!(folder|commands))",
         IMPORT_REASON},
        {imports && !is_text(r, "final_model", "nnet"), "final_model", IMPORT_REASON},
        {imports && !is_zero(r, "nnet.realignments"), "nnet.realignments", IMPORT_REASON},
        {imports, "nnet.objective",
         "Kaldi's tables are trained on with cross-entropy; drop it, or name a corpus"},
        {!may_be_lfmmi, "lfmmi.*", "nnet.objective is not lf-mmi; drop it, or set that too"},
        {recipe_is_lfmmi(r) && is_text(r, "final_model", "combined"), "final_model",
         "nnet.objective is lf-mmi, whose model has no GMM; drop one of the two"},
        {recipe_is_lfmmi(r) && !is_zero(r, "nnet.realignments"), "nnet.realignments",
         "nnet.objective is lf-mmi, which moves its own boundaries; drop one of the two"},
        {!imports, "kaldi.pdfs",
         "there are no Kaldi tables; drop it, or name kaldi.egs or kaldi.features"},
        {has(r, "model"),
         "@(seed|features.*|phones.*|pronunciations.*|optional.*.@(examples|estimate)|mono.*|tri.*|"
         "sat.*|augment.*|egs.*|nnet.*)",
         "a saved model is used as it is; drop it, or drop the model to train a new one"},
        {has(r, "start_from"),
         "@(features.*|phones.*|pronunciations.*|optional.*.estimate|mono.*|tri.*|sat.*)",
         "it is for training from nothing; drop it, or drop start_from"},
        {!has(r, "start_from"), "map.*", "no model is adapted; drop it, or name start_from"},
        {!has(r, "corpus"),
         "@(export.kaldi|boundaries.*|corrected|g2p.*|skippable.*|fillers.*|transcripts.*|cut.*)",
         "it is for aligning, and there is only a test set; drop it, or name a corpus"},
        {test_set_count(r) == 0, "@(test.*|graph.*)",
         "there is no test set; drop it, or name test.corpus and test.lm"},
        {is_text(r, "final_model", "gmm"), "@(augment.*|egs.*|nnet.*)",
         "final_model is gmm, so no network is trained; drop one of the two"},
        {is_text(r, "final_model", "gmm"), "exact_scores",
         "final_model is gmm, which scores every frame as it is; drop one of the two"},
        {json_get_bool(r, "input.features") && !*recipe_saved_model(r), RECIPE_AUDIO_KEYS,
         "input.features takes them ready made; drop one of the two"},
        {imports || json_get_bool(r, "input.features"), RECIPE_AUGMENT_AUDIO_KEYS,
         "it needs audio, and the features are ready made; drop it"},
        {!has_clips && is_zero(r, "augment.telephone") &&
             recipe_number(r, "augment.speed", may_be_lfmmi) == 0 &&
             recipe_number(r, "augment.volume", may_be_lfmmi) == 0,
         "augment.copies", "no augmentation is on; drop it, or set augment.speed"},
        {recipe_number(r, "augment.time_masks", may_be_lfmmi) == 0, "augment.time_mask_frames",
         "there are no time masks; drop it, or set augment.time_masks"},
        {recipe_number(r, "augment.frequency_masks", may_be_lfmmi) == 0,
         "augment.frequency_mask_bins",
         "there are no frequency masks; drop it, or set augment.frequency_masks"},
        {!has(r, "augment.noise"), "augment.snr_*",
         "there is no noise; drop it, or name a folder in augment.noise"},
        {!has_clips, "augment.probability",
         "it is for augment.noise and augment.reverberation; drop it, or name one of those"},
        {is_zero(r, "tri.iterations"), "@(tri.states|phones.word_position)",
         "tri.iterations is 0; drop one of the two"},
        {is_zero(r, "tri.iterations") &&
             (is_zero(r, "sat.iterations") || !is_text(r, "sat.gaussians", "auto")),
         "tri.gaussians", "tri.iterations is 0; drop one of the two"},
        {is_zero(r, "sat.iterations"), "sat.gaussians", "sat.iterations is 0; drop one of the two"},
        {json_get_bool(r, "g2p.letters"), "g2p.guesses",
         "letters serve as phones; drop one of the two"},
        {!has(r, "skippable.words"), "skippable.probability",
         "no word may be skipped; drop it, or set skippable.words"},
        {!has(r, "fillers.words"), "fillers.probability",
         "there are no fillers; drop it, or list fillers.words"},
        {is_text(r, "nnet.schedule", "constant"), "nnet.final_learning_rate",
         "nnet.schedule is constant; drop one of the two"},
        {is_zero(r, "nnet.backstitch"), "nnet.backstitch_interval",
         "nnet.backstitch is 0; drop it, or set that too"},
        {json_get_int(r, "nnet.replicas") == 1, "nnet.sync_minibatches",
         "there is one replica; drop it, or raise nnet.replicas"},
        {is_zero(r, "egs.held_out") && json_get_int(r, "nnet.combine") > 1, "nnet.combine",
         "networks are combined by their held-out objective, and egs.held_out is 0; drop one of "
         "the two"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].holds && recipe_sets(r, key, rules[i].keys))
            return rules[i].reason;
    }
    return NULL;
}

int recipe_check_effects(const json_t *recipe, const json_t *keys, const char *place,
                         struct error *err)
{
    json_each_key (key, keys) {
        const char *reason = recipe_why_no_effect(recipe, key);
        if (reason)
            return fail(err, FAULT_INPUT, "%s: %s can have no effect: %s", place, key, reason);
    }
    return 0;
}
