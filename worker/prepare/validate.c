#include "worker/prepare/validate.h"

#include <string.h>

#include "acoustic/optionals.h"
#include "base/progress.h"
#include "base/settings/optional.h"
#include "base/text.h"
#include "corpus/data_folder.h"
#include "corpus/transcripts/transcript_format.h"
#include "lexicon/g2p/guesses.h"
#include "schemas/recipe/recipe.h"
#include "worker/io/sources.h"
#include "worker/prepare/examples.h"
#include "worker/prepare/start_model.h"

enum { SPEECH_RATE = 16000, TELEPHONE_RATE = 8000 };

void validated_inputs_free(struct validated_inputs *validation)
{
    numbers_free(&validation->numbers);
    vocabulary_free(validation->words);
    lexicon_free(&validation->dictionary);
    lexicon_free(&validation->vocabulary);
    model_free(&validation->model);
    json_decref(validation->features);
    json_decref(validation->optional);
    unknown_words_free(&validation->unknown);
    free(validation->listed.items.items);
    row_choice_free(&validation->rows);
    free(validation->utterances.items);
    free(validation->sources.items);
    lexicon_report_free(&validation->report);
    buffer_free(&validation->remarks);
    arena_free(&validation->arena);
}

void validated_inputs_add_note(struct validated_inputs *validation, const char *note)
{
    if (*note && validation->note_count++ < NOTES_SHOWN)
        validation->first_notes[validation->note_count - 1] = note;
}

void validated_inputs_write_notes(const struct validated_inputs *validation, struct buffer *out)
{
    size_t count = validation->note_count;
    buffer_add_text(out, buffer_text(&validation->remarks));
    for (size_t i = 0; i < MIN(count, (size_t)NOTES_SHOWN); i++)
        buffer_printf(out, "%s\n", validation->first_notes[i]);
    if (count > NOTES_SHOWN)
        buffer_printf(out, "'drover check' lists %zu more notes\n", count - NOTES_SHOWN);
}

/* Turns the item's changes of speaker from places in its text into places among its words. */
static const char *place_speakers(struct validated_inputs *s, const struct corpus_item *item)
{
    SCOPED(buffer_free) struct buffer speakers = {0};
    for (int32_t i = 0, words = 0; i < item->change_count; i++) {
        SCOPED(arena_free) struct arena scratch = {0};
        size_t from = i > 0 ? item->changes[i - 1].offset : 0;
        const char *before =
            arena_strndup(&scratch, item->text + from, item->changes[i].offset - from);
        words += transcript_parse(before, s->words, &scratch).count;
        source_add_speaker(&speakers, words, item->changes[i].name);
    }
    return arena_strdup(&s->arena, buffer_text(&speakers));
}

/* Scoring folds case as most languages do, and knows no optional marks. A reference word that was
 * found in any other way takes the dictionary's spelling, so that it is not counted as an error. */
static void respell_reference(struct validated_inputs *s, const struct transcript *reference)
{
    SCOPED(buffer_free) struct buffer written = {0};
    SCOPED(buffer_free) struct buffer listed = {0};
    for (int32_t i = 0; i < reference->count; i++) {
        const char *text = reference->tokens[i].text;
        struct spelling_match match = spellings_match(
            vocabulary_spellings(s->words), (struct text_span){text, text + strlen(text)});
        const char *name = match.count == 1 ? s->dictionary.words.names[match.words[0]] : text;
        if (strcmp(text_key(text, strlen(text), FOLD_CASE, &written),
                   text_key(name, strlen(name), FOLD_CASE, &listed)) != 0)
            reference->tokens[i].text = name;
    }
}

static void add_utterance(struct validated_inputs *s, struct corpus_item item, bool is_test)
{
    struct utterance u = {.id = item.id,
                          .speaker = item.speaker,
                          .problem = item.problem,
                          .role = item.text || *item.problem ? ROLE_ORDINARY : ROLE_UNLABELLED};
    if (!*u.problem && item.text)
        u.problem = transcript_size_problem(item.text, item.place, item.seconds, &s->arena);
    if (!*u.problem && item.text)
        u.transcript = transcript_parse(item.text, s->words, &s->arena);
    if (is_test)
        respell_reference(s, &u.transcript);
    numbers_spell_out(&s->numbers, &u.transcript, &s->arena);
    if (!*u.problem && u.transcript.count == 0 && !is_test)
        u.problem =
            arena_printf(&s->arena, "%s has no words; write what is said in it", item.place);
    /* A test set's outputs have the words that were recognised. */
    if (!*u.problem && item.change_count > 0 && !is_test)
        item.source.speakers = place_speakers(s, &item);
    if (*u.problem)
        item.source.audio.path = item.source.features.path = "";
    u.seconds = *u.problem ? 0 : item.seconds;
    if (u.seconds > 0 && item.rate > 0 && item.rate < SPEECH_RATE) {
        s->narrow_seconds += u.seconds;
        s->lowest_rate = s->lowest_rate ? MIN(s->lowest_rate, item.rate) : item.rate;
    }
    vector_push(&s->utterances, u);
    vector_push(&s->sources, item.source);
    unknown_words_add(&s->unknown, &u.transcript);
    s->count++;
    s->usable += !*u.problem;
    s->seconds += u.seconds;
    s->longest_seconds = MAX(s->longest_seconds, u.seconds);
    validated_inputs_add_note(s, item.source.note);
}

static int list_corpus(struct validated_inputs *s, const json_t *recipe, bool is_test,
                       struct error *err)
{
    struct corpus_options options = {json_get_text(recipe, is_test ? "test.corpus" : "corpus"),
                                     recipe,
                                     !is_test,
                                     model_is_loaded(&s->model)
                                         ? s->model.features.source != FROM_AUDIO
                                         : json_get_bool(recipe, "input.features"),
                                     .names_max = s->names_max,
                                     .rows = &s->rows};
    s->rows.rows_max = s->names_max;
    int status = corpus_list(&options, &s->arena, &s->listed, err);
    remarks_write(&s->listed.remarks, options.folder, &s->remarks);

    return status;
}

static void read_listed(struct validated_inputs *s, const json_t *recipe, bool is_test)
{
    corpus_read_listed(recipe, &s->arena, &s->listed);
    s->given = s->listed.given;
    for (size_t i = 0; i < s->listed.items.count; i++, progress_tick())
        add_utterance(s, s->listed.items.items[i], is_test);
    s->knows_a_word =
        vocabulary_lexicon(s->words)->words.count > WORD_FIRST_SYMBOL + s->optionals.count;
}

static void mark_skippable(struct validated_inputs *s, const json_t *listed)
{
    struct spellings *spellings = vocabulary_spellings(s->words);
    SCOPED(symbols_free) struct symbols words = {0};
    for (size_t i = 0; i < json_array_size(listed); i++)
        symbols_add(&words,
                    spellings_fold(spellings, json_string_value(json_array_get(listed, i))));
    for (size_t i = 0; listed && i < s->count; i++) {
        const struct transcript *transcript = &s->utterances.items[i].transcript;
        for (int32_t at = 0; at < transcript->count; at++) {
            struct token *token = &transcript->tokens[at];
            token->skippable = json_is_string(listed) ||
                               symbols_find(&words, spellings_fold(spellings, token->text)) >= 0;
        }
    }
}

static int add_fillers(struct validated_inputs *s, const json_t *recipe, struct error *err)
{
    const json_t *listed = json_object_get(recipe, "fillers.words");
    size_t count = json_array_size(listed);
    struct token *fillers = arena_new(&s->arena, struct token, count);
    for (size_t i = 0; i < count; i++) {
        const char *word = json_string_value(json_array_get(listed, i));
        fillers[i] = (struct token){word, .word = vocabulary_use(s->words, word, strlen(word))};
        if (fillers[i].word == WORD_UNKNOWN)
            return fail(err, FAULT_INPUT,
                        "%s lacks the filler '%s'; add it there, or drop it from fillers.words",
                        dictionary_name(&s->source), word);
    }
    for (size_t i = 0; count > 0 && i < s->count; i++) {
        struct transcript *t = &s->utterances.items[i].transcript;
        size_t size = (size_t)transcript_size(t);
        struct token *tokens = arena_new(&s->arena, struct token, size + count);
        for (size_t at = 0; at < size + count; at++)
            tokens[at] = at < size ? t->tokens[at] : fillers[at - size];
        t->tokens = tokens;
        t->filler_count = (int32_t)count;
    }
    return 0;
}

static void mark_long(struct validated_inputs *s, double above_seconds)
{
    for (size_t i = 0; i < s->count; i++) {
        if (s->utterances.items[i].seconds <= above_seconds)
            continue;
        s->utterances.items[i].role = ROLE_LONG;
        s->long_count++;
    }
}

static void guess_unknown(struct validated_inputs *s, const json_t *recipe)
{
    struct guess_options options = {json_get_int(recipe, "g2p.guesses"), s->source.uses_letters,
                                    .adds_phones = !model_is_loaded(&s->model)};
    if (options.most > 0 &&
        !guesses_add(&s->vocabulary, vocabulary_spellings(s->words), &s->unknown, options))
        buffer_printf(&s->report.notes,
                      "%s is too small to guess the pronunciation of other words from\n",
                      dictionary_name(&s->source));
    for (size_t i = 0; i < s->count; i++)
        guesses_adopt(&s->vocabulary, dictionary_is_given(&s->source),
                      &s->utterances.items[i].transcript);
    s->knows_a_word |=
        options.uses_letters && s->vocabulary.phones.count > s->vocabulary.first_speech_phone;
}

/* With no lexicon, only the words that letters give no phones to are worth reporting. */
static void forget_spelt_words(struct validated_inputs *s)
{
    for (size_t i = 0; i < s->unknown.words.count; i++) {
        struct unknown_word *word = &s->unknown.words.items[i];
        if (guesses_find(&s->vocabulary, word->text) >= 0) {
            s->unknown.tokens -= word->count;
            word->count = 0;
        }
    }
}

/* 16 kHz, unless a fair part of the speech lacks that bandwidth. */
static int32_t choose_rate(const struct validated_inputs *s)
{
    return s->narrow_seconds > 0.2 * s->seconds ? MAX(s->lowest_rate, TELEPHONE_RATE) : SPEECH_RATE;
}

/* Other toolkits cannot squeeze, and one state needs no help with long sounds. */
static int settle_for_lfmmi(json_t *features, struct error *err)
{
    enum { SHIFT_MS_MAX = 15 };
    double shift = json_get_real(features, "frame_shift_ms");
    json_object_set_new(features, "squeeze", json_false());
    if (shift <= SHIFT_MS_MAX)
        return 0;
    return fail(err, FAULT_INPUT,
                "lf-mmi scores one frame in %d, and frames %g ms apart would leave phones none; "
                "use a frame shift of 10 ms, or drop nnet.objective",
                LFMMI_SUBSAMPLING, shift);
}

static int settle_features(struct validated_inputs *s, const json_t *recipe, struct error *err)
{
    if (model_is_loaded(&s->model)) {
        s->features = feature_options_to_json(&s->model.features);
    } else {
        s->features = recipe_section(recipe, "features");
        json_set_int(s->features, "sample_rate",
                     (int64_t)recipe_number(recipe, "features.sample_rate", choose_rate(s)));
    }
    if (s->given.dim > 0 && !model_is_loaded(&s->model)) {
        json_set_text(s->features, "given", s->given.is_filterbank ? "filterbank" : "cepstra");
        json_set_int(s->features, "fbank_bins", s->given.dim);
        json_set_int(s->features, "cepstra",
                     MIN(json_get_int(s->features, "cepstra"), s->given.dim));
        json_set_real(s->features, "frame_shift_ms", s->given.frame_shift_ms);
    }
    if (recipe_is_lfmmi(recipe) && !json_object_get(recipe, "model") &&
        settle_for_lfmmi(s->features, err))
        return -1;
    if (*json_get_text(s->features, "given"))
        return 0;
    int32_t rate = json_get_int(s->features, "sample_rate");
    if (json_object_get(recipe, "start_from") && choose_rate(s) < MIN(rate, SPEECH_RATE))
        buffer_printf(&s->remarks,
                      "%s is for %d Hz, and stays so. Recordings at %d Hz lack its upper "
                      "frequencies, so the new model will suit such recordings best\n",
                      recipe_saved_model(recipe), rate, s->lowest_rate);
    struct feature_options options = feature_options_from(s->features);
    struct extractor *trial = extractor_new(&options, err);
    int status = trial ? 0 : -1;
    extractor_free(trial);
    return status;
}

static int read_model(struct validated_inputs *s, const json_t *recipe, struct error *err)
{
    const char *path = recipe_saved_model(recipe);
    if (!*path || model_is_loaded(&s->model))
        return 0;
    if (model_read_file(path, &s->model, err))
        return -1;
    if (json_object_get(recipe, "start_from"))
        return start_model_prepare(&s->model, recipe, err);
    enum scorer_kind scorer = scorer_from_name(json_get_text(recipe, "final_model"));
    return model_check_scorer(&s->model, scorer == SCORER_KINDS ? s->model.scorer : scorer, path,
                              err);
}

static int settle_optionals(struct validated_inputs *s, const json_t *recipe, struct error *err)
{
    const char *model = recipe_saved_model(recipe);
    const struct symbols *phones = &s->model.hmm.phones;
    s->optional = optional_resolve(recipe, s->model.optional, *model ? model : "the recipe", err);
    if (!s->optional)
        return -1;
    s->optionals = optionals_from_json(
        s->optional,
        *model ? phones->names[PHONE_UNKNOWN] : json_get_text(recipe, "phones.unknown"), &s->arena);
    for (int32_t i = 0; *model && i < s->optionals.count; i++) {
        const struct optional_symbol *symbol = &s->optionals.symbols[i];
        int32_t phone = symbols_find(phones, symbol->phone);
        if (phone < 0 || phone == PHONE_UNKNOWN)
            return fail(err, FAULT_INPUT,
                        "%s has no phone '%s' for optional.%s; train a model with that symbol, or "
                        "name one of this model's phones",
                        model, symbol->phone, symbol->name);
    }
    return 0;
}

static int settle_sources(struct validated_inputs *s, const json_t *recipe, struct error *err)
{
    s->source = (struct dictionary_source){
        &s->model, recipe_saved_model(recipe), lexicon_source_of(recipe),
        json_get_text(recipe, "language"), json_get_bool(recipe, "g2p.letters")};
    return read_model(s, recipe, err) || settle_optionals(s, recipe, err) ? -1 : 0;
}

static int begin(struct validated_inputs *s, const json_t *recipe, struct error *err)
{
    if (settle_sources(s, recipe, err))
        return -1;
    if (dictionary_read(&s->dictionary, &s->source, &s->optionals, &s->report, err) &&
        !(s->passes_bad_lines && s->report.problems.size > 0))
        return -1;
    s->numbers.language = dictionary_language(&s->source);
    s->numbers.vocabulary = s->words =
        vocabulary_new(&s->dictionary, &s->optionals, s->numbers.language);
    return 0;
}

/* Only a data folder is listed by what the model takes. */
int validate_list(const json_t *recipe, struct validated_inputs *validation, struct error *err)
{
    if (!json_object_get(recipe, "corpus"))
        return 0;
    if (is_data_folder(json_get_text(recipe, "corpus")) && read_model(validation, recipe, err))
        return -1;
    return list_corpus(validation, recipe, false, err);
}

int validate_listed(const json_t *recipe, struct validated_inputs *validation, struct error *err)
{
    if (begin(validation, recipe, err))
        return -1;
    read_listed(validation, recipe, false);
    mark_skippable(validation, json_object_get(recipe, "skippable.words"));
    mark_long(validation, json_get_real(recipe, "cut.above_seconds"));
    if (add_fillers(validation, recipe, err) ||
        dictionary_adopt_words(&validation->vocabulary, vocabulary_lexicon(validation->words),
                               &validation->source, err))
        return -1;
    guess_unknown(validation, recipe);
    return 0;
}

int validate_whole(const json_t *recipe, struct validated_inputs *validation, struct error *err)
{
    if (!validation->optional && settle_sources(validation, recipe, err))
        return -1;
    if (!dictionary_is_given(&validation->source))
        forget_spelt_words(validation);
    unknown_words_sort(&validation->unknown);
    if (!validation->knows_a_word && validation->unknown.tokens > 0 &&
        !json_object_get(recipe, "model") && validation->report.problems.size == 0)
        return fail(
            err, FAULT_INPUT,
            "%s has none of the corpus's words, such as '%s'; use a lexicon of its language",
            dictionary_name(&validation->source), validation->unknown.words.items[0].text);
    return settle_features(validation, recipe, err) ||
                   (!json_object_get(recipe, "model") && examples_add(validation, err)) ||
                   augment_clips_add(validation, recipe, err)
               ? -1
               : 0;
}

int validate_inputs(const json_t *recipe, struct validated_inputs *validation, struct error *err)
{
    return validate_list(recipe, validation, err) || validate_listed(recipe, validation, err) ||
                   validate_whole(recipe, validation, err)
               ? -1
               : 0;
}

int validate_test_begin(const json_t *recipe, struct validated_inputs *validation,
                        struct error *err)
{
    return begin(validation, recipe, err);
}

int validate_test_list(const json_t *recipe, struct validated_inputs *validation, struct error *err)
{
    return list_corpus(validation, recipe, true, err);
}

void validate_test_listed(const json_t *recipe, struct validated_inputs *validation)
{
    read_listed(validation, recipe, true);
    for (size_t i = 0; i < validation->count; i++) {
        const struct utterance *u = &validation->utterances.items[i];
        if (u->role == ROLE_UNLABELLED)
            remarks_add(&validation->listed.remarks, REMARK_UNSCORED, u->id, &validation->arena);
    }
}

void validate_note_unscored(struct validated_inputs *validation, size_t usable)
{
    struct remarks *remarks = &validation->listed.remarks;
    if (remarks->counts[REMARK_UNSCORED] >= usable)
        remarks->counts[REMARK_UNSCORED] = 0;
    buffer_clear(&validation->remarks);
    remarks_write(remarks, validation->listed.folder, &validation->remarks);
}
