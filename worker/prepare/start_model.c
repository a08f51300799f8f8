#include "worker/prepare/start_model.h"

#include "schemas/facts.h"
#include "schemas/recipe/recipe.h"

/* Under another objective, the model only aligns the corpus for a new network. */
static bool keeps_network(const struct model *model, const json_t *recipe)
{
    return model->nnet && (model->is_lfmmi || !recipe_is_lfmmi(recipe));
}

static int check_keys(const struct model *model, const json_t *recipe, bool trains_network,
                      struct error *err)
{
    const struct {
        bool holds;
        const char *keys, *reason;
    } rules[] = {{!model_has_gmm(model), "@(map.*|nnet.realignments)", "holds no GMM; drop it"},
                 {keeps_network(model, recipe), "@(nnet.layers|lfmmi.states)",
                  "has a network already; drop it"},
                 {!trains_network, "@(augment.*|egs.*|nnet.*|lfmmi.*)",
                  "holds a GMM alone; drop it, or add a network with final_model=combined"},
                 {!model->is_lfmmi && !recipe_is_lfmmi(recipe), "lfmmi.*",
                  "is not an LF-MMI model; drop it, or set nnet.objective to lf-mmi"}};
    json_each_key (key, recipe) {
        for (size_t i = 0; i < COUNT_OF(rules); i++) {
            if (rules[i].holds && recipe_sets(recipe, key, rules[i].keys))
                return fail(err, FAULT_INPUT, "%s can have no effect: %s %s", key,
                            json_get_text(recipe, "start_from"), rules[i].reason);
        }
    }
    return 0;
}

int start_model_prepare(struct model *model, const json_t *recipe, struct error *err)
{
    enum scorer_kind wanted = scorer_from_name(json_get_text(recipe, "final_model"));
    if (wanted == SCORER_KINDS)
        wanted = recipe_is_lfmmi(recipe) ? SCORER_NNET : model->scorer;
    if (wanted != SCORER_NNET && !model_has_gmm(model))
        return model_check_scorer(model, wanted, json_get_text(recipe, "start_from"), err);
    if (wanted == SCORER_GMM || !model->nnet) {
        nnet_free(model->nnet);
        model->nnet = NULL;
        model->scorer = SCORER_GMM;
    }
    model->features.squeeze &= !recipe_is_lfmmi(recipe);
    model->is_imported = false;
    return check_keys(model, recipe, wanted != SCORER_GMM, err);
}

/* In the form of nnet.layers, for the plan's estimates of memory and disk. */
static json_t *hidden_layers(const struct nnet *net)
{
    json_t *layers = json_array();
    for (int32_t i = 0; i < net->outputs[0]; i++) {
        const struct layer_spec *spec = &net->layers[i].spec;
        json_t *offsets = json_array();
        for (int32_t tap = 0; tap < spec->taps; tap++)
            json_array_append_new(offsets, json_integer(spec->offsets[tap]));
        json_array_append_new(layers, json_pack("{s:o,s:i}", "offsets", offsets, "dim", spec->dim));
    }
    return layers;
}

void start_model_state(const struct model *model, const json_t *recipe, json_t *facts)
{
    json_auto_t *layers = keeps_network(model, recipe) ? hidden_layers(model->nnet) : NULL;
    facts_state(facts, start_layers, layers);
    facts_state(facts, start_scorer, scorer_name(model->scorer));
    facts_state(facts, start_pdfs, model->hmm.pdf_count);
    facts_state(facts, start_has_gmm, model_has_gmm(model));
    facts_state(facts, start_is_lfmmi, model->is_lfmmi);
}
