/* Finds where a recording has a pitch, and its held sounds: stretches that keep one for longer than
 * a cough or a laugh does. Their length alone would make them look like noise to an HMM. */
#ifndef DROVER_CORPUS_FEATURES_VOICING_H
#define DROVER_CORPUS_FEATURES_VOICING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pitch_detector {
    const float *samples; /* borrowed */
    size_t count;
    int32_t frames, factor, window, span, rate;
    double shift; /* in samples */
    float *decimated;
};

struct pitch_detector pitch_detector_open(const float *samples, size_t count, int32_t rate,
                                          int32_t frames);
void pitch_detector_close(struct pitch_detector *detector);

bool pitch_is_present(const struct pitch_detector *detector, int32_t frame);
/* If no frame stands out by its level, raises to AUDIBLE those with a pitch: a vowel with no pause
 * around it, or speech in loud noise. A sound whose level never moves is a tone or a hum. */
void pitch_mark_voiced(const struct pitch_detector *detector, const float *log_energy,
                       uint8_t *loudness);

/* Raises to HELD the loud frames of such stretches. */
void pitch_mark_held(const struct pitch_detector *detector, uint8_t *loudness);

#endif
