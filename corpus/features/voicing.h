/* Finds where a recording has a pitch, and its held sounds: stretches that keep one for longer than
 * a cough or a laugh does. Their length alone would make them look like noise to an HMM. */
#ifndef DROVER_CORPUS_FEATURES_VOICING_H
#define DROVER_CORPUS_FEATURES_VOICING_H

#include "compute/speech.h"

struct pitch_test pitch_test_at(int32_t rate);

/* It has either a recording's samples, of which it tests only the frames that it is asked about, or
 * a back end's answers for all frames. It borrows them. */
struct pitch_detector {
    const float *samples;
    size_t count;
    int32_t rate, frames;
    const bool *has_pitch;
};

bool pitch_is_present(const struct pitch_detector *detector, int32_t frame);
/* If no frame stands out by its level, raises to AUDIBLE those with a pitch: a vowel with no pause
 * around it, or speech in loud noise. A sound whose level never moves is a tone or a hum. */
void pitch_mark_voiced(const struct pitch_detector *detector, const float *log_energy,
                       uint8_t *loudness);

/* Raises to HELD the loud frames of such stretches. */
void pitch_mark_held(const struct pitch_detector *detector, uint8_t *loudness);

#endif
