#include "exchange/dictionary.h"

#include "exchange/model_lexicon.h"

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

bool dictionary_is_given(const struct dictionary_source *source)
{
    return *source->own.path || source->model->lexicon;
}

int dictionary_read(struct lexicon *dictionary, const struct dictionary_source *source,
                    const struct optionals *optionals, struct lexicon_report *report,
                    struct error *err)
{
    const struct model *model = source->model;
    bool has_own = *source->own.path;
    if (!model_is_loaded(model) && has_own)
        return lexicon_read_file(dictionary, source->own, optionals, report, err);
    if (!dictionary_is_given(source) && !source->uses_letters)
        return fail(
            err, FAULT_INPUT,
            "%s brings no lexicon; name one, as in 'drover align CORPUS LEXICON OUT', or add "
            "--letters if the model was trained so",
            source->model_name);
    if (report)
        report->is_plain = true;
    if (!model_is_loaded(model)) {
        start_empty(dictionary, optionals);
        return 0;
    }
    lexicon_start(dictionary, &model->hmm.phones, model->hmm.first_speech_phone);
    if (model->lexicon && !model_lexicon_read(dictionary, model->lexicon))
        return fail(err, FAULT_INPUT, "the lexicon in %s is malformed; pack the model again",
                    source->model_name);
    if (!has_own)
        return 0;
    SCOPED(lexicon_free) struct lexicon own = {0};
    int status = lexicon_read_file(&own, source->own, optionals, report, err);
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

const char *dictionary_language(const struct dictionary_source *source)
{
    const char *brought = source->model->language;
    return *source->language || !brought ? source->language : brought;
}

const char *dictionary_name(const struct dictionary_source *source)
{
    return *source->own.path ? source->own.path : "the model's lexicon";
}

int dictionary_adopt_words(struct lexicon *adopted, const struct lexicon *used,
                           const struct dictionary_source *source, struct error *err)
{
    const struct model *model = source->model;
    if (model_is_loaded(model))
        lexicon_start(adopted, &model->hmm.phones, model->hmm.first_speech_phone);
    else
        lexicon_start(adopted, &used->phones, used->first_speech_phone);
    for (size_t i = 0; i < used->pronunciations.count; i++) {
        const struct pronunciation *entry = &used->pronunciations.items[i];
        const char *word = used->words.names[entry->word];
        const char *lacking =
            lexicon_copy_entry(adopted, symbols_add(&adopted->words, word), used, entry);
        if (lacking)
            return fail(err, FAULT_INPUT,
                        "%s:%d: '%s' has the phone '%s', which %s does not know; use the model's "
                        "phones, or train a new model",
                        dictionary_name(source), entry->line, word, lacking, source->model_name);
    }
    return 0;
}
