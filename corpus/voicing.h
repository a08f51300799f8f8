/* Finds held sounds: stretches that keep a pitch for longer than a cough or a laugh does. Their
 * length alone would make them look like noise to an HMM. */
#ifndef DROVER_CORPUS_VOICING_H
#define DROVER_CORPUS_VOICING_H

#include <stddef.h>
#include <stdint.h>

/* Raises to HELD the loud frames of such stretches. */
void mark_held(const float *samples, size_t count, int32_t rate, int32_t frames, uint8_t *loudness);

#endif
