/* A made-up language whose recordings are synthesised, so the true boundaries are known. A phone is
 * noise through two resonances; speakers differ in level and in the scale of their resonances. */
#ifndef DROVER_TESTS_SUPPORT_SPEECH_H
#define DROVER_TESTS_SUPPORT_SPEECH_H

#include <stddef.h>
#include <stdint.h>

struct timed_word {
    const char *id, *word;
    double start, end;
};

struct speech {
    const char *corpus, *lexicon;
    int utterance_count;
    struct timed_word *words; /* in the order of words.ctm */
    size_t word_count;
    struct timed_word *rasps;
    size_t rasp_count;
};

/* Writes scratch("NAME/corpus") and scratch("NAME/lexicon.txt"). Ids are "s0/u00" and so on. */
struct speech speech_make(const char *name, int speakers, int utterances_each, uint64_t seed);

/* The same, with a rasp of 0.4 s between two words of every other utterance, from the first. */
struct speech speech_make_noisy(const char *name, int speakers, int utterances_each, uint64_t seed);
/* The same as the first, with vowels that have a pitch and last up to a second. */
struct speech speech_make_sung(const char *name, int speakers, int utterances_each, uint64_t seed);
/* Writes clips of such rasps into a folder, and returns its path. */
const char *speech_make_rasps(const char *name, int count);
/* One recording, "long", of so many sentences. Before, amid and after them are `untranscribed`
 * sentences that its transcript lacks. */
struct speech speech_make_long(const char *name, int sentences, int untranscribed, uint64_t seed);
/* Writes a model in which the language's words are equally likely, and returns its path. */
const char *speech_make_lm(const char *name);

/* The mean distance, in seconds, of a words.ctm's boundaries from the truth. Fails the test unless
 * it has the same words. Lines labelled "<noise>" are passed over. */
double speech_boundary_error(const struct speech *speech, const char *ctm_path);

/* `format` is libsndfile's. Samples are interleaved, within -1 to 1. */
const char *write_audio(const char *path, const float *data, size_t frames, int channels, int rate,
                        int format);

#endif
