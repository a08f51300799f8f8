/* Changes to a recording's samples that make it another example of the same speech. */
#ifndef DROVER_CORPUS_AUDIO_PERTURB_H
#define DROVER_CORPUS_AUDIO_PERTURB_H

#include "corpus/audio/audio.h"

#include <stdbool.h>

/* Plays it so many times faster, which moves its pitch and formants too. */
void audio_change_speed(struct audio *audio, double speed);

/* Convolves with a room's impulse response. The response's direct sound is taken as time 0, and the
 * recording keeps its length and its power, so its alignment still holds. */
void audio_reverberate(struct audio *audio, const struct audio *response);
/* Whether these samples have the shape of a response: a peak that then dies away. */
bool audio_is_impulse_response(const struct audio *audio, int32_t rate);

/* `noise` is as long as the recording. Nothing is added where either is silent throughout. */
void audio_add_noise(struct audio *audio, const float *noise, double snr_decibels);

/* Passes it through a telephone line: a band from `low_hz` to `high_hz`, and samples of 8 bits on a
 * logarithmic scale. Nothing is delayed. */
void audio_telephone(struct audio *audio, int32_t rate, double low_hz, double high_hz);

/* The sum of the squares. */
double samples_energy(const float *samples, size_t count);

#endif
