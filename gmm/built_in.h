/* A small model of speech sounds (lexicon/phone_class.h) that is built into the program. Training
 * starts from it, and it gives the monophones their prior (gmm/prior.h).
 *
 * It has one Gaussian for each of a sound's three states, over normalised MFCC with their deltas
 * and delta-deltas, at each of two sample rates. bench/train_sounds.c makes its table. */
#ifndef DROVER_GMM_BUILT_IN_H
#define DROVER_GMM_BUILT_IN_H

#include "gmm/gmm.h"
#include "graph/hmm.h"

enum { BUILT_IN_CEPSTRA = 13, BUILT_IN_ORDERS = 3, BUILT_IN_STATES = 3, BUILT_IN_RATES = 2 };
/* The place of the unknown sound holds the pause. */
enum { BUILT_IN_PAUSE = 0 };

static const int32_t BUILT_IN_HERTZ[BUILT_IN_RATES] = {8000, 16000};
/* What 1 is in the table, for the MFCC, their deltas and their delta-deltas. */
static const double BUILT_IN_UNITS[BUILT_IN_ORDERS] = {25, 100, 250};

struct built_in_state {
    int8_t means[BUILT_IN_ORDERS][BUILT_IN_CEPSTRA], deviations[BUILT_IN_ORDERS][BUILT_IN_CEPSTRA];
};

/* A diphthong's middle is still its first sound, and an affricate's is already its last. */
static inline int32_t built_in_sound(struct phone_sounds sounds, int32_t state)
{
    bool is_first = state == 0 || (state == 1 && sound_class(sounds.first) == PHONE_CLASS_VOWEL);
    return is_first ? sounds.first : sounds.last;
}

/* What the built-in model expects of monophones: rows [pdf_count][gmm_width] as in a GMM's
 * parameters, to release with free(). A variance is 0 where it does not know the phone or the
 * feature. `top_hz` is the highest frequency in the features. */
float *built_in_expect(const struct hmm *hmm, int32_t cepstra, double top_hz, double frame_seconds);

#endif
