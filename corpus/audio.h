/* Reading recordings through libsndfile. Every failure is FAULT_UTTERANCE. */
#ifndef DROVER_CORPUS_AUDIO_H
#define DROVER_CORPUS_AUDIO_H

#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

enum { AUDIO_RATE_MIN = 1000, AUDIO_RATE_MAX = 768000, AUDIO_HOURS_MAX = 24 };

struct audio_header {
    int32_t rate;
    double seconds;
};

struct audio {
    VECTOR(float) samples; /* mono, on the 16-bit scale */
    double seconds;
};

int audio_probe(const char *path, struct audio_header *header, struct error *err);
/* Mixes the channels and resamples to `rate`. Reuses `audio`; release with free(samples.items). */
int audio_read(const char *path, int32_t rate, struct audio *audio, struct error *err);

#endif
