#include "worker/survey.h"

#include <string.h>
#include <sys/stat.h>

#include "base/progress.h"
#include "corpus/audio.h"
#include "corpus/scan.h"
#include "schemas/recipe.h"

enum { SPEECH_RATE = 16000, TELEPHONE_RATE = 8000 };

void survey_free(struct survey *survey)
{
    lexicon_free(&survey->vocabulary);
    model_free(&survey->model);
    json_decref(survey->features);
    free(survey->unknown.items);
    arena_free(&survey->arena);
}

static void inspect(struct survey *s, const struct corpus_entry *entry,
                    struct vocabulary *vocabulary)
{
    struct utterance *u = &s->utterances[s->count];
    struct recording *recording = &s->recordings[s->count++];
    *u = (struct utterance){.id = entry->id, .speaker = entry->speaker, .problem = entry->problem};
    *recording = (struct recording){.path = ""};
    struct audio_header header;
    struct error problem;
    struct stat info = {0};
    if (*u->problem)
        return;
    stat(entry->audio_path, &info);
    if (audio_probe(entry->audio_path, &header, &problem) ||
        transcript_read_file(entry->text_path, vocabulary, &s->arena, &u->transcript, &problem)) {
        u->problem = arena_strdup(&s->arena, problem.message);
        return;
    }
    *recording = (struct recording){entry->audio_path, header.rate, info.st_size,
                                    info.st_ctim.tv_sec * 1000000000 + info.st_ctim.tv_nsec};
    u->seconds = header.seconds;
    s->seconds += header.seconds;
    s->usable++;
}

static int compare_unknown(const void *left, const void *right)
{
    const struct unknown_word *a = left;
    const struct unknown_word *b = right;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : strcmp(a->text, b->text);
}

static void count_unknown(struct survey *s)
{
    struct symbols seen = {0};
    for (size_t i = 0; i < s->count; i++) {
        const struct transcript *transcript = &s->utterances[i].transcript;
        for (const struct token *token = transcript->tokens;
             token && token < transcript->tokens + transcript->count; token++) {
            if (token->word != WORD_UNKNOWN)
                continue;
            size_t index = (size_t)symbols_add(&seen, token->text);
            if (index == s->unknown.count)
                vector_push(&s->unknown, (struct unknown_word){token->text, 0});
            s->unknown.items[index].count++;
            s->unknown_tokens++;
        }
    }
    symbols_free(&seen);
    if (s->unknown.count > 0)
        qsort(s->unknown.items, s->unknown.count, sizeof *s->unknown.items, compare_unknown);
}

/* Copies the words used, with their phones numbered as in `phones`. */
static int adopt_words(struct survey *s, const struct lexicon *used, const struct symbols *phones,
                       const json_t *recipe, struct error *err)
{
    for (int32_t i = 0; i < phones->count; i++)
        symbols_add(&s->vocabulary.phones, phones->names[i]);
    for (size_t i = 0; i < used->pronunciations.count; i++) {
        const struct pronunciation *entry = &used->pronunciations.items[i];
        const char *word = used->words.names[entry->word];
        int32_t *spelled = arena_new(&s->arena, int32_t, entry->length);
        for (int32_t at = 0; at < entry->length; at++) {
            const char *phone = used->phones.names[used->spelled.items[entry->first + at]];
            spelled[at] = symbols_find(phones, phone);
            if (spelled[at] < 0)
                return fail(err, FAULT_INPUT,
                            "%s:%d: '%s' has the phone '%s', which %s does not know; use the "
                            "model's phones, or train a new model",
                            json_get_text(recipe, "lexicon"), entry->line, word, phone,
                            json_get_text(recipe, "model"));
        }
        lexicon_add(&s->vocabulary, symbols_add(&s->vocabulary.words, word), spelled, entry->length,
                    entry->probability, entry->line);
    }
    return 0;
}

/* 16 kHz, unless a fair part of the speech lacks that bandwidth. */
static int32_t choose_rate(const struct survey *s)
{
    int32_t lowest = SPEECH_RATE;
    double narrow_seconds = 0;
    for (size_t i = 0; i < s->count; i++) {
        if (!*s->recordings[i].path || s->recordings[i].rate >= SPEECH_RATE)
            continue;
        lowest = MIN(lowest, s->recordings[i].rate);
        narrow_seconds += s->utterances[i].seconds;
    }
    return narrow_seconds > 0.2 * s->seconds ? MAX(lowest, TELEPHONE_RATE) : SPEECH_RATE;
}

static int settle_features(struct survey *s, const json_t *recipe, struct error *err)
{
    if (s->model.settings) {
        s->features = json_incref(json_object_get(s->model.settings, "features"));
    } else {
        s->features = recipe_section(recipe, "features");
        json_set_int(s->features, "sample_rate",
                     (int64_t)recipe_number(recipe, "features.sample_rate", choose_rate(s)));
    }
    struct feature_options options = feature_options_from(s->features);
    struct extractor *trial = extractor_new(&options, err);
    int status = trial ? 0 : -1;
    extractor_free(trial);
    return status;
}

static int read_model(struct survey *s, const json_t *recipe, struct error *err)
{
    const char *path = json_get_text(recipe, "model");
    if (!*path)
        return 0;
    if (model_read_file(path, &s->model, err))
        return -1;
    if (!s->model.nnet && strcmp(json_get_text(recipe, "final_model"), "nnet") == 0)
        return fail(err, FAULT_INPUT, "%s holds no network; set final_model to gmm or auto", path);
    return 0;
}

static int read_corpus(struct survey *s, const json_t *recipe, const struct lexicon *dictionary,
                       struct error *err)
{
    struct corpus_listing listing;
    if (corpus_scan(json_get_text(recipe, "corpus"), json_get_text(recipe, "lexicon"), &s->arena,
                    &listing, err))
        return -1;
    s->utterances = arena_new(&s->arena, struct utterance, listing.count);
    s->recordings = arena_new(&s->arena, struct recording, listing.count);
    struct vocabulary *vocabulary = vocabulary_new(dictionary);
    for (size_t i = 0; i < listing.count; i++) {
        inspect(s, &listing.entries[i], vocabulary);
        progress_tick();
    }
    count_unknown(s);
    int status =
        adopt_words(s, vocabulary_lexicon(vocabulary),
                    s->model.settings ? &s->model.hmm.phones : &dictionary->phones, recipe, err);
    vocabulary_free(vocabulary);
    if (status == 0 && s->unknown.count > 0 && s->vocabulary.words.count == WORDS_BUILT_IN &&
        !s->model.settings)
        return fail(
            err, FAULT_INPUT,
            "%s has none of the corpus's words, such as '%s'; use a lexicon of its language",
            json_get_text(recipe, "lexicon"), s->unknown.items[0].text);
    return status;
}

int survey_run(const json_t *recipe, struct survey *survey, struct error *err)
{
    struct lexicon dictionary = {0};
    bool failed = lexicon_read_file(&dictionary, json_get_text(recipe, "lexicon"), err) ||
                  read_model(survey, recipe, err) ||
                  read_corpus(survey, recipe, &dictionary, err) ||
                  settle_features(survey, recipe, err);
    lexicon_free(&dictionary);
    return failed ? -1 : 0;
}
