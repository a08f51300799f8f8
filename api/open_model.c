#include "api/open_model.h"

#include "acoustic/optionals.h"
#include "api/guard.h"
#include "base/files/file.h"
#include "base/settings/defaults.h"
#include "base/settings/model_names.h"
#include "base/settings/optional.h"
#include "base/version.h"
#include "exchange/model_file.h"
#include "graph/lm/grammar.h"
#include "lexicon/g2p/g2p.h"

#include <unistd.h>

/* The limits of test.lm_weight and test.beam. */
#define SEARCH_SETTING_MAX 1000.0

struct opening {
    const char *name;
    struct drover_options options;
    struct drover_model *model;
};

const char *drover_version(void)
{
    return DROVER_VERSION;
}

static bool is_setting(double value)
{
    return value == 0 || (value >= 1 && value <= SEARCH_SETTING_MAX);
}

static int check_options(const struct opening *o, struct error *err)
{
    const struct drover_options *options = &o->options;
    if (!o->name || !*o->name)
        return fail(err, FAULT_INPUT,
                    "no model is named; give a name such as 'english', or a path");
    if (options->language && *options->language && !text_language_is_known(options->language))
        return fail(err, FAULT_INPUT, "'%s' is no language code; give one such as en, tr or pt-BR",
                    options->language);
    if (!is_setting(options->lm_weight) || !is_setting(options->beam))
        return fail(err, FAULT_INPUT, "lm_weight and beam must be from 1 to %g",
                    SEARCH_SETTING_MAX);
    if ((unsigned)options->device > DROVER_DEVICE_GPU)
        return fail(err, FAULT_INPUT, "%d is no drover_device", (int)options->device);
    return 0;
}

static int read_model(struct drover_model *m, const char *name, struct error *err)
{
    const char *named = model_find_by_name(NULL, name, &m->arena);
    if (!named && !strchr(name, '/') && access(name, F_OK) != 0) {
        SCOPED(buffer_free) struct buffer names = {0};
        model_names_list(&names);
        return fail(err, FAULT_INPUT, "there is no file or model '%s'; the models here are: %s",
                    name, names.size ? buffer_text(&names) : "none");
    }
    if (model_read_file(named ? named : name, &m->acoustic, err) ||
        model_check_scorer(&m->acoustic, m->acoustic.scorer, name, err))
        return -1;
    if (m->acoustic.features.source != FROM_AUDIO)
        return fail(err, FAULT_INPUT,
                    "%s is trained on features from a feats.scp, and cannot take audio; use "
                    "'drover align' with it",
                    name);
    json_auto_t *no_recipe = json_object();
    m->optional = optional_resolve(no_recipe, m->acoustic.optional, name, err);
    if (!m->optional)
        return -1;
    m->optionals =
        optionals_from_json(m->optional, m->acoustic.hmm.phones.names[PHONE_UNKNOWN], &m->arena);
    return 0;
}

static const char *kept_text(struct drover_model *m, const char *text)
{
    return arena_strdup(&m->arena, text ? text : "");
}

static int read_dictionary(struct drover_model *m, const struct opening *o, struct error *err)
{
    m->source = (struct dictionary_source){&m->acoustic,
                                           kept_text(m, o->name),
                                           {kept_text(m, o->options.lexicon), "auto", NUMBERS_AUTO},
                                           kept_text(m, o->options.language),
                                           o->options.letters};
    if (!dictionary_is_given(&m->source) && !m->source.uses_letters)
        return fail(err, FAULT_INPUT,
                    "%s brings no lexicon; name one with the option 'lexicon', or set 'letters' if "
                    "the model was trained so",
                    o->name);
    if (dictionary_read(&m->dictionary, &m->source, &m->optionals, NULL, err))
        return -1;
    m->vocabulary = vocabulary_new(&m->dictionary, &m->optionals, dictionary_language(&m->source));
    if (!m->source.uses_letters && g2p_try(&m->dictionary).is_reliable)
        m->g2p = g2p_new(&m->dictionary);
    return 0;
}

static int compile_graph(struct drover_model *m, const struct drover_options *options,
                         struct error *err)
{
    const struct hmm *hmm = &m->acoustic.hmm;
    SCOPED(arena_free) struct arena scratch = {0};
    struct grammar grammar = {0};
    const char *lacking = "";
    bool failed = grammar_from_arpa(&grammar, options->language_model, m->vocabulary,
                                    &(struct arpa_words){0}, &scratch, err) ||
                  grammar_keep_phones(&grammar.lexicon, &hmm->phones, hmm->first_speech_phone,
                                      &m->graph_lexicon, &lacking, err);
    lexicon_free(&grammar.lexicon);
    if (failed)
        return -1;
    decoding_graph_compile(&m->graph, &m->graph_lexicon, &m->optionals, &grammar.g, hmm);
    struct decoding_weights usual =
        default_decoding_weights(scorer_name(m->acoustic.scorer), m->acoustic.is_lfmmi);
    m->search = (struct recognise_options){
        &m->graph,
        &m->graph_lexicon.words,
        m->acoustic.scorer,
        (float)(options->lm_weight > 0 ? options->lm_weight : usual.lm_weight),
        (float)usual.word_penalty,
        .beam = (float)(options->beam > 0 ? options->beam : DEFAULT_BEAM)};
    return 0;
}

static int open_model(void *context, struct error *err)
{
    struct opening *o = context;
    if (check_options(o, err))
        return -1;
    struct drover_model *m = o->model = mem_alloc(1, sizeof *m);
    m->keeps_poor_fit = o->options.keeps_poor_fit;
    return sessions_open(&m->sessions, o->options.device, err) || read_model(m, o->name, err) ||
           read_dictionary(m, o, err) ||
           (o->options.language_model && compile_graph(m, &o->options, err));
}

struct drover_model *drover_open(const char *model, const struct drover_options *options,
                                 struct drover_error *error)
{
    struct opening opening = {model, options ? *options : (struct drover_options){0}, NULL};
    if (guard_call(open_model, &opening, error))
        return opening.model;
    drover_close(opening.model);
    return NULL;
}

void drover_close(struct drover_model *model)
{
    if (!model)
        return;
    sessions_close(&model->sessions);
    decoding_graph_free(&model->graph);
    lexicon_free(&model->graph_lexicon);
    g2p_free(model->g2p);
    vocabulary_free(model->vocabulary);
    lexicon_free(&model->dictionary);
    json_decref(model->optional);
    model_free(&model->acoustic);
    arena_free(&model->arena);
    free(model);
}
