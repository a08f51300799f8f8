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
};

/* Writes scratch("NAME/corpus") and scratch("NAME/lexicon.txt"). Ids are "s0/u00" and so on. */
struct speech speech_make(const char *name, int speakers, int utterances_each, uint64_t seed);

/* The mean distance, in seconds, of a words.ctm's boundaries from the truth. Fails the test unless
 * it has the same words. Lines labelled "<noise>" are passed over. */
double speech_boundary_error(const struct speech *speech, const char *ctm_path);

/* `format` is libsndfile's. Samples are interleaved, within -1 to 1. */
const char *write_audio(const char *path, const float *data, size_t frames, int channels, int rate,
                        int format);

#endif
