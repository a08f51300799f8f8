/* Reading recordings through libsndfile, or else FFmpeg. Every failure is FAULT_UTTERANCE. */
#ifndef DROVER_CORPUS_AUDIO_AUDIO_H
#define DROVER_CORPUS_AUDIO_AUDIO_H

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>

enum { AUDIO_RATE_MIN = 1000, AUDIO_RATE_MAX = 768000, AUDIO_HOURS_MAX = 24 };

/* All but `path` may be left 0. */
struct audio_source {
    const char *path;
    bool is_command;    /* `path` is a shell command that writes the recording */
    const char *folder; /* to run it in */
    int64_t offset;     /* of a WAV file within an archive */
    int32_t channel;    /* from 1, or 0 to mix them; a file with one gives that */
    double start, end;  /* in seconds; an end of 0 is the recording's */
};

/* Describes the whole recording, whatever part the source names. */
struct audio_header {
    int32_t rate, channels;
    double seconds;
    const char *note;     /* a phrase to follow its name, or NULL */
    int64_t bytes, stamp; /* size and change time, to detect edits */
};

/* Start from {0}, and use again for the next recording. */
struct audio {
    VECTOR(float) samples; /* mono, on the 16-bit scale */
    double seconds;
};

int audio_probe(const struct audio_source *source, struct audio_header *header, struct error *err);
/* Resamples to `rate`. */
int audio_read(const struct audio_source *source, int32_t rate, struct audio *audio,
               struct error *err);

/* Samples that a caller holds, from -1 to 1. A frame has one for each channel. */
struct audio_samples {
    const float *values;
    size_t frames;
    int32_t rate, channels;
};

/* Takes the samples so far, whenever there are at least `samples`. It must leave a few of the last
 * in `audio`, which reading goes on from. A failure ends the reading. */
struct audio_sink {
    size_t samples;
    int (*take)(void *context, struct audio *audio, struct error *err);
    void *context;
};

/* Reads many segments of one recording. Where seeking is not exact or not possible, the recording
 * is decoded once and kept. Start from {0}, and release with free(whole.samples.items). */
struct audio_slicer {
    struct audio_source held; /* its strings are borrowed */
    struct audio whole;
    const struct audio_sink *sink; /* for what is not kept, or NULL */
};

int audio_slice(struct audio_slicer *slicer, const struct audio_source *source, int32_t rate,
                struct audio *audio, struct error *err);

/* Treats samples as it would a floating-point file of them, which `name` stands for in messages.
 * `sink` may be NULL. */
int audio_convert(const struct audio_samples *samples, const char *name, int32_t rate,
                  const struct audio_sink *sink, struct audio *audio, struct error *err);

#endif
