#include "corpus/audio/perturb.h"

#include "compute/cpu/vector.h"

#include <math.h>
#include <soxr.h>
#include <string.h>

/* The direct sound is the first sample with this share of the highest one's size. A reflection may
 * be the highest. */
#define DIRECT_SHARE 0.5F
/* Up to this long after the direct sound, a response has at least so many times the power that it
 * has later. In a church whose sound takes 8 s to fall by 60 dB, the ratio over 2 s is 4. */
#define EARLY_SECONDS 0.25
#define EARLY_RATIO 2.5
/* Before the direct sound it has little energy, which tells it from most coughs and words. */
#define ONSET_SECONDS 0.01
#define BEFORE_SHARE 0.25

double samples_energy(const float *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)samples[i] * samples[i];
    return sum;
}

void audio_change_speed(struct audio *audio, double speed)
{
    size_t count = (size_t)ceil((double)audio->samples.count / speed);
    float *changed = mem_alloc(count, sizeof *changed);
    soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    soxr_oneshot(speed, 1, 1, audio->samples.items, audio->samples.count, NULL, changed, count,
                 NULL, NULL, &quality, NULL);
    free(audio->samples.items);
    audio->samples.items = changed;
    audio->samples.count = audio->samples.capacity = count;
    audio->seconds /= speed;
}

/* Two passes of one pole, the second backwards, so that the phase stays. */
static void cut_below(float *samples, size_t count, double cycles_per_sample)
{
    float pole = (float)exp(-2 * M_PI * cycles_per_sample);
    for (int pass = 0; pass < 2; pass++) {
        float mean = 0;
        for (size_t i = 0; i < count; i++) {
            float *sample = &samples[pass ? count - 1 - i : i];
            mean = pole * mean + (1 - pole) * *sample;
            *sample -= mean;
        }
    }
}

/* G.711 has 16 steps in each octave above a least level. Samples are on the 16-bit scale. */
static void quantise_as_mu_law(float *samples, size_t count)
{
    enum { BIAS = 132, STEPS = 16 };
    for (size_t i = 0; i < count; i++) {
        int octave = 0;
        float fraction = frexpf(fabsf(samples[i]) + BIAS, &octave);
        float middle = (floorf(fraction * 2 * STEPS) + 0.5F) / (2 * STEPS);
        samples[i] = copysignf(ldexpf(middle, octave) - BIAS, samples[i]);
    }
}

void audio_telephone(struct audio *audio, int32_t rate, double low_hz, double high_hz)
{
    /* The resampler passes this share of the band below half of its lower rate. */
    static const double PASSED = 0.95;
    size_t count = audio->samples.count;
    double ratio = MAX(rate * PASSED / (2 * high_hz), 1.0);
    double seconds = audio->seconds;
    cut_below(audio->samples.items, count, low_hz / rate);
    audio_change_speed(audio, ratio);
    quantise_as_mu_law(audio->samples.items, audio->samples.count);
    audio_change_speed(audio, 1 / ratio);
    audio->samples.count = MIN(audio->samples.count, count);
    audio->seconds = seconds;
}

static size_t direct_sound_of(const struct audio *response)
{
    const float *samples = response->samples.items;
    float peak = 0;
    for (size_t i = 0; i < response->samples.count; i++)
        peak = MAX(peak, fabsf(samples[i]));
    size_t at = 0;
    while (at < response->samples.count && fabsf(samples[at]) < DIRECT_SHARE * peak)
        at++;
    return at;
}

bool audio_is_impulse_response(const struct audio *audio, int32_t rate)
{
    size_t direct = direct_sound_of(audio);
    size_t onset = direct - MIN(direct, (size_t)(ONSET_SECONDS * rate));
    size_t early_end = MIN(direct + (size_t)(EARLY_SECONDS * rate), audio->samples.count);
    double whole = samples_energy(audio->samples.items, audio->samples.count);
    double early = samples_energy(audio->samples.items, early_end);
    double late_seconds = (double)(audio->samples.count - early_end) / rate;
    return whole > 0 && samples_energy(audio->samples.items, onset) <= BEFORE_SHARE * whole &&
           early * late_seconds >= EARLY_RATIO * EARLY_SECONDS * (whole - early);
}

/* A complex signal whose size is a power of two. */
struct signal {
    float *re, *im;
};

/* Entry `span + k` of the twiddles is exp(-i pi k / span), for each power of two `span`. */
static struct signal make_twiddles(size_t size, struct arena *arena)
{
    struct signal w = {arena_new(arena, float, size), arena_new(arena, float, size)};
    for (size_t k = 0; k < size / 2; k++) {
        w.re[size / 2 + k] = (float)cos(2 * M_PI * (double)k / (double)size);
        w.im[size / 2 + k] = (float)-sin(2 * M_PI * (double)k / (double)size);
    }
    for (size_t i = size / 2; i-- > 1;) {
        w.re[i] = w.re[2 * i];
        w.im[i] = w.im[2 * i];
    }
    return w;
}

/* Leaves the bins in bit-reversed order, which a product of spectra does not mind. */
VECTORISED static void transform(struct signal x, struct signal w, size_t size)
{
    for (size_t span = size / 2; span >= 1; span /= 2) {
        for (size_t block = 0; block < size; block += 2 * span) {
#pragma omp simd
            for (size_t k = 0; k < span; k++) {
                size_t a = block + k;
                float re = x.re[a] - x.re[a + span];
                float im = x.im[a] - x.im[a + span];
                x.re[a] += x.re[a + span];
                x.im[a] += x.im[a + span];
                x.re[a + span] = re * w.re[span + k] - im * w.im[span + k];
                x.im[a + span] = re * w.im[span + k] + im * w.re[span + k];
            }
        }
    }
}

/* Undoes transform(), but for a factor of `size`. */
VECTORISED static void transform_back(struct signal x, struct signal w, size_t size)
{
    for (size_t span = 1; span < size; span *= 2) {
        for (size_t block = 0; block < size; block += 2 * span) {
#pragma omp simd
            for (size_t k = 0; k < span; k++) {
                size_t b = block + span + k;
                float re = x.re[b] * w.re[span + k] + x.im[b] * w.im[span + k];
                float im = x.im[b] * w.re[span + k] - x.re[b] * w.im[span + k];
                x.re[b] = x.re[b - span] - re;
                x.im[b] = x.im[b - span] - im;
                x.re[b - span] += re;
                x.im[b - span] += im;
            }
        }
    }
}

static void copy_block(const struct audio *audio, size_t first, size_t count, float *block,
                       size_t size)
{
    first = MIN(first, audio->samples.count);
    count = MIN(count, audio->samples.count - first);
    memcpy(block, audio->samples.items + first, count * sizeof *block);
    memset(block + count, 0, (size - count) * sizeof *block);
}

/* By overlap and add. The response is real, so the real and imaginary parts each carry a block. */
void audio_reverberate(struct audio *audio, const struct audio *response)
{
    SCOPED(arena_free) struct arena arena = {0};
    size_t taps = response->samples.count;
    size_t count = audio->samples.count;
    size_t size = 256;
    while (size < 2 * taps)
        size *= 2;
    size_t step = size - taps;
    struct signal w = make_twiddles(size, &arena);
    struct signal filter = {arena_new(&arena, float, size), arena_new(&arena, float, size)};
    struct signal x = {arena_new(&arena, float, size), arena_new(&arena, float, size)};
    float *sum = arena_new(&arena, float, count + 2 * size);
    copy_block(response, 0, taps, filter.re, size);
    transform(filter, w, size);
    for (size_t first = 0; first < count; first += 2 * step) {
        copy_block(audio, first, step, x.re, size);
        copy_block(audio, first + step, step, x.im, size);
        transform(x, w, size);
        for (size_t i = 0; i < size; i++) {
            float re = x.re[i] * filter.re[i] - x.im[i] * filter.im[i];
            x.im[i] = x.re[i] * filter.im[i] + x.im[i] * filter.re[i];
            x.re[i] = re;
        }
        transform_back(x, w, size);
        for (size_t i = 0; i < size; i++) {
            sum[first + i] += x.re[i];
            sum[first + step + i] += x.im[i];
        }
    }
    sum += direct_sound_of(response);
    double energy = samples_energy(sum, count);
    double gain = energy > 0 ? sqrt(samples_energy(audio->samples.items, count) / energy) : 0;
    for (size_t i = 0; i < count; i++)
        audio->samples.items[i] = (float)(gain * sum[i]);
}

void audio_add_noise(struct audio *audio, const float *noise, double snr_decibels)
{
    size_t count = audio->samples.count;
    double energy = samples_energy(noise, count) * pow(10, snr_decibels / 10);
    double gain = energy > 0 ? sqrt(samples_energy(audio->samples.items, count) / energy) : 0;
    for (size_t i = 0; i < count; i++)
        audio->samples.items[i] += (float)(gain * noise[i]);
}
