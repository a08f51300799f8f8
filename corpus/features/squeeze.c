#include "corpus/features/squeeze.h"

#include "corpus/features/cmvn.h"

#include <math.h>
#include <string.h>

/* The spectrum is stationary where its envelope, averaged over this long before a frame and after
 * it, differs by less than this. Few edges of phones differ so little, and vibrato differs less. */
#define WINDOW_SECONDS 0.05
#define STATIONARY_DECIBELS 5.0F
/* A longer stretch keeps half of this, and a quarter more each time that its length doubles. */
#define STRETCH_SECONDS_MAX 0.08
#define SPOKEN_STRETCH_SECONDS_MAX 0.25
/* A recording that is nothing but a tone must keep room for its transcript. */
#define KEPT_SECONDS_MIN 1.0

enum { ENVELOPE_CEPSTRA = 8 };

struct planner {
    const struct pitch_detector *detector;
    const float *mfcc;
    const uint8_t *loudness;
    int32_t cepstra, window;
    float weights[ENVELOPE_CEPSTRA];
};

static bool is_stationary(const struct planner *p, int32_t t)
{
    if (p->loudness[t] == QUIET)
        return false;
    int32_t count = MIN(p->cepstra, ENVELOPE_CEPSTRA);
    float change[ENVELOPE_CEPSTRA] = {0};
    for (int32_t k = 0; k < p->window; k++) {
        const float *after =
            p->mfcc + (size_t)MIN(t + k, p->detector->frames - 1) * (size_t)p->cepstra;
        const float *before = p->mfcc + (size_t)MAX(t - 1 - k, 0) * (size_t)p->cepstra;
        for (int32_t c = 0; c < count; c++)
            change[c] += p->weights[c] * (after[c] - before[c]);
    }
    float sum = 0;
    for (int32_t c = 0; c < ENVELOPE_CEPSTRA; c++)
        sum += change[c] * change[c];
    return sum < STATIONARY_DECIBELS * STATIONARY_DECIBELS;
}

/* A steady noise must keep its length, by which it is known. */
static bool is_mostly_voiced(const struct pitch_detector *detector, int32_t first, int32_t length)
{
    int voiced = 0;
    for (int32_t quarter = 1; quarter < 4; quarter++)
        voiced += pitch_is_present(detector, first + length / 4 * quarter);
    return voiced >= 2;
}

struct squeeze squeeze_plan(const struct extractor *extractor,
                            const struct pitch_detector *detector, const float *mfcc,
                            const uint8_t *loudness, bool for_recognition, struct arena *arena)
{
    double frame_seconds = extractor_frame_seconds(extractor);
    double longest = MAX(round(STRETCH_SECONDS_MAX / frame_seconds), 4);
    double spared = MAX(longest, for_recognition ? SPOKEN_STRETCH_SECONDS_MAX / frame_seconds : 0);
    struct planner p = {detector, mfcc, loudness, extractor_options(extractor)->cepstra,
                        .window = (int32_t)MAX(lround(WINDOW_SECONDS / frame_seconds), 1)};
    for (int32_t c = 0; c < ENVELOPE_CEPSTRA; c++)
        p.weights[c] = (float)(extractor_decibels(extractor, c) / p.window);

    int32_t *ends = arena_new(arena, int32_t, detector->frames);
    int32_t kept = 0;
    for (int32_t first = 0, end = 0; first < detector->frames; first = end) {
        while (end < detector->frames && is_stationary(&p, end))
            end++;
        end = MAX(end, first + 1);
        int64_t length = end - first;
        int64_t count = (double)length > spared && is_mostly_voiced(detector, first, end - first)
                            ? lround(longest * (2 + log2((double)length / longest)) / 4)
                            : length;
        for (int64_t i = 1; i <= count; i++)
            ends[kept++] = first + (int32_t)(length * i / count);
    }
    return kept < detector->frames && kept * frame_seconds >= KEPT_SECONDS_MIN
               ? (struct squeeze){kept, ends}
               : (struct squeeze){0};
}

static size_t start_of(struct squeeze squeeze, int32_t frame)
{
    return frame > 0 ? (size_t)squeeze.ends[frame - 1] : 0;
}

static size_t length_of(struct squeeze squeeze, int32_t frame)
{
    return (size_t)squeeze.ends[frame] - start_of(squeeze, frame);
}

size_t squeeze_merged_count(struct squeeze squeeze)
{
    size_t count = 0;
    for (int32_t i = 0; i < squeeze.kept; i++)
        count += length_of(squeeze, i) > 1 ? length_of(squeeze, i) : 0;
    return count;
}

void squeeze_rows(struct squeeze squeeze, int32_t dim, float *rows, float *merged)
{
    size_t width = (size_t)dim;
    for (int32_t i = 0; i < squeeze.kept; i++) {
        size_t length = length_of(squeeze, i);
        const float *from = rows + start_of(squeeze, i) * width;
        float *mean = rows + (size_t)i * width;
        if (length == 1) {
            memmove(mean, from, width * sizeof *rows);
            continue;
        }
        memcpy(merged, from, length * width * sizeof *rows);
        memset(mean, 0, width * sizeof *rows);
        for (size_t t = 0; t < length; t++, merged += width) {
            for (size_t c = 0; c < width; c++)
                mean[c] += merged[c] / (float)length;
        }
    }
}

void squeeze_loudness(struct squeeze squeeze, uint8_t *loudness)
{
    for (int32_t i = 0; i < squeeze.kept; i++)
        loudness[i] = loudness[squeeze.ends[i] - 1];
}

const void *squeeze_restore(struct squeeze squeeze, const void *rows, const void *merged,
                            size_t row_bytes, struct arena *arena)
{
    if (squeeze.kept == 0)
        return rows;
    char *out = arena_alloc(arena, start_of(squeeze, squeeze.kept), row_bytes);
    size_t taken = 0;
    for (int32_t i = 0; i < squeeze.kept; i++) {
        for (size_t t = start_of(squeeze, i); t < (size_t)squeeze.ends[i]; t++)
            memcpy(out + t * row_bytes,
                   merged && length_of(squeeze, i) > 1 ? (const char *)merged + taken++ * row_bytes
                                                       : (const char *)rows + (size_t)i * row_bytes,
                   row_bytes);
    }
    return out;
}

double squeeze_place(struct squeeze squeeze, double frame)
{
    if (squeeze.kept == 0)
        return frame;
    int32_t i = (int32_t)CLAMP(frame, 0, squeeze.kept - 1);
    return (double)start_of(squeeze, i) + (frame - i) * (double)length_of(squeeze, i);
}
