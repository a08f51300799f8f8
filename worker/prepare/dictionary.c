#include "worker/prepare/dictionary.h"

#include "exchange/model_lexicon.h"
#include "schemas/recipe/recipe.h"

#include <string.h>

/* With letters as phones, a dictionary starts with only the phones that are not speech. */
static void start_empty(struct lexicon *dictionary, const struct optionals *optionals)
{
    symbols_add(&dictionary->phones, optionals->symbols[SYMBOL_SILENCE].phone);
    symbols_add(&dictionary->phones, optionals->symbols[SYMBOL_NOISE].phone);
    symbols_add(&dictionary->phones, optionals->unknown_phone);
    for (int32_t i = SYMBOLS_BUILT_IN; i < optionals->count; i++)
        symbols_add(&dictionary->phones, optionals->symbols[i].phone);
    dictionary->first_speech_phone = dictionary->phones.count;
}

int dictionary_read(struct lexicon *dictionary, const json_t *recipe, const struct model *model,
                    const struct optionals *optionals, struct lexicon_report *report,
                    struct error *err)
{
    bool has_own = json_object_get(recipe, "lexicon");
    if (!model_is_loaded(model) && has_own)
        return lexicon_read_file(dictionary, lexicon_source_of(recipe), optionals, report, err);
    if (!has_own && !model->lexicon && !json_get_bool(recipe, "g2p.letters"))
        return fail(
            err, FAULT_INPUT,
            "%s brings no lexicon; name one, as in 'drover align CORPUS LEXICON OUT', or add "
            "--letters if the model was trained so",
            recipe_saved_model(recipe));
    if (report)
        report->is_plain = true;
    if (!model_is_loaded(model)) {
        start_empty(dictionary, optionals);
        return 0;
    }
    lexicon_start(dictionary, &model->hmm.phones, model->hmm.first_speech_phone);
    if (model->lexicon && !model_lexicon_read(dictionary, model->lexicon))
        return fail(err, FAULT_INPUT, "the lexicon in %s is malformed; pack the model again",
                    recipe_saved_model(recipe));
    if (!has_own)
        return 0;
    SCOPED(lexicon_free) struct lexicon own = {0};
    int status = lexicon_read_file(&own, lexicon_source_of(recipe), optionals, report, err);
    bool fits = !model->lexicon;
    for (int32_t i = own.first_speech_phone; i < own.phones.count; i++)
        fits &= symbols_find(&model->hmm.phones, own.phones.names[i]) >= 0;
    if (!fits) {
        model_lexicon_merge(dictionary, &own);
        return status;
    }
    lexicon_free(dictionary);
    *dictionary = own;
    own = (struct lexicon){0};
    return status;
}

const char *dictionary_language(const json_t *recipe, const struct model *model)
{
    const char *named = json_get_text(recipe, "language");
    return *named || !model->language ? named : model->language;
}

const char *dictionary_name(const json_t *recipe)
{
    const char *own = json_get_text(recipe, "lexicon");
    return *own ? own : "the model's lexicon";
}
