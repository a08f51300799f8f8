/* Trains the built-in model of speech sounds (gmm/built_in.h) on aligned recordings, and prints its
 * table. A recording's folder is its speaker, and PHONES is as `drover evaluate` reads it.
 *
 * usage: train_sounds PHONES RECORDING...
 *
 * gmm/built_in_sounds.inc is of EmoDB's reference (docs/benchmarks.md). Its capitals B, D, G, H, L
 * and V are variants of those consonants and not X-SAMPA's, so they were first put in lower case:
 *   awk '$5 ~ /^[BDGHLV]$/ { $5 = tolower($5) } 1' ref/phones.ctm >phones.ctm */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/files/file.h"
#include "corpus/audio/audio.h"
#include "corpus/features/cmvn.h"
#include "corpus/features/features.h"
#include "corpus/labels/timed_labels.h"
#include "gmm/built_in.h"
#include "lexicon/phone_class.h"

enum { DIM = BUILT_IN_ORDERS * BUILT_IN_CEPSTRA, WIDTH = 1 + 2 * DIM, FBANK_BINS = 40 };
enum { FRAMES_PER_SECOND = 100 };
/* A sound's first and last states take a third of it each, but no more than this. */
enum { EDGE_FRAMES_MAX = 4, PAUSE_FRAMES_MIN = 10 };
/* A sound that the corpus lacks takes after its class, by so many frames. */
#define CLASS_FRAMES 100.0

struct recording {
    const struct labelled_utterance *phones;
    int32_t speaker, frames;
    float *mfcc;
};

struct trainer {
    int32_t rate;
    struct extractor *extractor;
    struct workspace space;
    struct audio audio;
    double sums[SOUND_COUNT][BUILT_IN_STATES][WIDTH];
};

/* Start from {0}. */
struct aligned_corpus {
    struct timed_labels labels;
    struct symbols stems, speakers; /* the stems are numbered as the labels' ids */
    VECTOR(struct recording) recordings;
    VECTOR(double) speaker_sums;
    struct arena arena;
};

static void aligned_corpus_free(struct aligned_corpus *c)
{
    timed_labels_free(&c->labels);
    symbols_free(&c->stems);
    symbols_free(&c->speakers);
    free(c->recordings.items);
    free(c->speaker_sums.items);
    arena_free(&c->arena);
}

static int add_recording(struct trainer *t, struct aligned_corpus *c, const char *path,
                         struct error *err)
{
    const char *name = path_name(path);
    int32_t index = symbols_find(
        &c->stems, arena_printf(&c->arena, "%.*s", (int)(path_extension(name) - name), name));
    if (index < 0)
        return 0;
    if (audio_read(&(struct audio_source){.path = path}, t->rate, &t->audio, err))
        return -1;
    size_t frames = (size_t)extractor_frames(t->extractor, t->audio.samples.count);
    struct recording r = {
        &c->labels.utterances.items[index],
        symbols_add(&c->speakers, arena_printf(&c->arena, "%.*s", (int)(name - path), path)),
        (int32_t)frames, arena_new(&c->arena, float, (frames * BUILT_IN_CEPSTRA))};
    SCOPED_FREE float *energy = mem_alloc(frames * (1 + FBANK_BINS), sizeof *energy);
    SCOPED_FREE uint8_t *loudness = mem_alloc(frames, 1);
    struct waveform wave = {t->audio.samples.items, t->audio.samples.count, frames};
    if (extractor_run(t->extractor, &t->space, &wave, 1,
                      (struct feature_rows){r.mfcc, energy + frames, energy, NULL}, err))
        return -1;
    detect_speech(energy, r.frames, loudness);
    size_t length = cmvn_sums_length(BUILT_IN_CEPSTRA);
    while (c->speaker_sums.count < (size_t)c->speakers.count * length)
        vector_push(&c->speaker_sums, 0);
    cmvn_sums_add(c->speaker_sums.items + (size_t)r.speaker * length, r.mfcc, r.frames,
                  BUILT_IN_CEPSTRA, loudness, true);
    vector_push(&c->recordings, r);
    return 0;
}

/* Only the edges that are given count as such, since a pause has none at a recording's ends. */
static void add_segment(struct trainer *t, const float *features, int32_t start, int32_t end,
                        struct phone_sounds sounds, bool has_start, bool has_end)
{
    double edge = MIN((end - start) / 3.0, EDGE_FRAMES_MAX);
    for (int32_t frame = start; frame < end; frame++) {
        int32_t state = has_start && frame + 0.5 - start < edge ? 0
                        : has_end && end - frame - 0.5 < edge   ? 2
                                                                : 1;
        float expanded[WIDTH];
        gmm_expand(features + (size_t)frame * DIM, 1, DIM, expanded);
        double *sums = t->sums[built_in_sound(sounds, state)][state];
        for (int32_t i = 0; i < WIDTH; i++)
            sums[i] += expanded[i];
    }
}

static void add_phones(struct trainer *t, const struct recording *r, const double *speaker_sums,
                       enum phone_notation notation)
{
    float cmvn[2 * BUILT_IN_CEPSTRA];
    cmvn_from_sums(speaker_sums, speaker_sums, BUILT_IN_CEPSTRA, cmvn);
    SCOPED_FREE float *features = mem_alloc((size_t)r->frames * DIM, sizeof *features);
    cmvn_apply(r->mfcc, r->frames, BUILT_IN_CEPSTRA, cmvn, BUILT_IN_ORDERS, features);
    int32_t before = 0;
    for (size_t i = 0; i < r->phones->intervals.count; i++) {
        const struct interval *phone = &r->phones->intervals.items[i];
        int32_t start = (int32_t)CLAMP(lround(phone->start * FRAMES_PER_SECOND), 0, r->frames);
        int32_t end = (int32_t)CLAMP(lround(phone->end * FRAMES_PER_SECOND), 0, r->frames);
        struct phone_sounds sounds = phone_sounds_guess(phone->label, notation);
        if (start - before >= PAUSE_FRAMES_MIN)
            add_segment(t, features, before, start, (struct phone_sounds){0}, i > 0, true);
        if (sounds.first)
            add_segment(t, features, start, end, sounds, true, true);
        before = end;
    }
    if (r->frames - before >= PAUSE_FRAMES_MIN)
        add_segment(t, features, before, r->frames, (struct phone_sounds){0}, true, false);
}

static int add_corpus(struct trainer *t, const char *phones, char **paths, struct error *err)
{
    SCOPED(aligned_corpus_free) struct aligned_corpus c = {0};
    if (timed_labels_read(phones, TIER_PHONES, &c.labels, err))
        return -1;
    SCOPED(symbols_free) struct symbols names = {0};
    for (int32_t u = 0; u < c.labels.ids.count; u++) {
        if (symbols_add(&c.stems, path_name(c.labels.ids.names[u])) != u)
            return fail(err, FAULT_INPUT, "%s: two recordings are named %s; rename one", phones,
                        path_name(c.labels.ids.names[u]));
        for (size_t i = 0; i < c.labels.utterances.items[u].intervals.count; i++)
            symbols_add(&names, c.labels.utterances.items[u].intervals.items[i].label);
    }
    for (; *paths; paths++) {
        if (add_recording(t, &c, *paths, err))
            return -1;
    }
    if (c.recordings.count == 0)
        return fail(err, FAULT_INPUT, "%s has the phones of none of these recordings", phones);
    enum phone_notation notation = phone_notation_guess(names.names, names.count);
    for (const struct recording *r = c.recordings.items;
         r < c.recordings.items + c.recordings.count; r++)
        add_phones(t, r,
                   c.speaker_sums.items + (size_t)r->speaker * cmvn_sums_length(BUILT_IN_CEPSTRA),
                   notation);
    return 0;
}

static void print_state(const struct trainer *t, int32_t sound, int32_t state)
{
    double pooled[WIDTH] = {0};
    for (int32_t other = 0; other < SOUND_COUNT; other++) {
        for (int32_t i = 0; i < WIDTH && sound_class(other) == sound_class(sound); i++)
            pooled[i] += t->sums[other][state][i];
    }
    double sums[WIDTH];
    for (int32_t i = 0; i < WIDTH; i++)
        sums[i] = t->sums[sound][state][i] + pooled[i] * CLASS_FRAMES / MAX(pooled[0], 1);
    for (int32_t i = 0; i < 2 * DIM; i++) {
        double mean = sums[1 + i % DIM] / sums[0];
        double value = i < DIM ? mean : sqrt(sums[1 + i] / sums[0] - mean * mean);
        long stored = lround(value * BUILT_IN_UNITS[i % DIM / BUILT_IN_CEPSTRA]);
        printf("%s%ld",
               i == 0                 ? "{{"
               : i == DIM             ? "}},{{"
               : i % BUILT_IN_CEPSTRA ? ","
                                      : "},{",
               CLAMP(stored, i < DIM ? INT8_MIN : 1, INT8_MAX));
    }
    printf("}}");
}

static void print_table(const struct trainer *t)
{
    printf("/* %d Hz */ {\n", t->rate);
    for (int32_t sound = 0; sound < SOUND_COUNT; sound++) {
        for (int32_t state = 0; state < BUILT_IN_STATES; state++) {
            printf(state == 0 ? "{{" : " {");
            print_state(t, sound, state);
            printf(state + 1 == BUILT_IN_STATES ? "}},\n" : "},\n");
        }
    }
    printf("},\n");
}

static void trainer_free(struct trainer *t)
{
    free(t->audio.samples.items);
    workspace_close(&t->space);
    extractor_free(t->extractor);
}

/* `paths` ends with a NULL. */
static int train(int32_t rate, const char *phones, char **paths, struct error *err)
{
    const struct feature_options options = {rate, 10,         25,           BUILT_IN_CEPSTRA,
                                            23,   FBANK_BINS, .low_hz = 20, .dither = 1};
    SCOPED(trainer_free) struct trainer t = {rate, .extractor = extractor_new(&options, err)};
    if (!t.extractor || extractor_open_space(t.extractor, &t.space, NULL, err) ||
        add_corpus(&t, phones, paths, err))
        return -1;
    print_table(&t);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: train_sounds PHONES RECORDING...\n", stderr);
        return 2;
    }
    struct error err;
    for (int32_t i = 0; i < BUILT_IN_RATES; i++) {
        if (train(BUILT_IN_HERTZ[i], argv[1], argv + 2, &err)) {
            fprintf(stderr, "%s\n", err.message);
            return 1;
        }
    }
    return 0;
}
