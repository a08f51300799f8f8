#include "corpus/features/typical_speech.h"

#include <math.h>

/* The prior's weights, in frames. A microphone moves the mean much more than the variance.
 * These, and what else depends on scarcity, were chosen on words and phrases cut from LibriSpeech's
 * dev-clean and from EmoDB, and on short telephone prompts: clean, in noise and beside a cough. */
#define MEAN_FRAMES 30.0
#define VARIANCE_FRAMES 120.0
#define AMPLE_FRAMES 500.0

/* The tables average the means and deviations that cmvn_from_sums() gives for the audible frames of
 * one utterance from each of LibriSpeech's 40 dev-clean speakers (CC BY 4.0). These utterances are
 * among those that the English model is trained on, and in no test set. The units are natural logs
 * of energy, and the first two are for bands of equal mel width. */
enum { BANDS = 20, LOW_HZ = 20, HIGH_HZ = 8000 };
static const double LEVELS[BANDS] = {-2.4, -0.2, 0.1, 0.8, 0.7, 0.1, -0.2, -0.1, 0.2, 0.6,
                                     0.8,  0.9,  1.0, 1.3, 1.2, 1.1, 0.7,  0.3,  0.2, -0.6};
static const double DEVIATIONS[BANDS] = {2.0, 3.1, 3.1, 3.2, 3.3, 3.2, 3.0, 2.9, 2.8, 2.7,
                                         2.7, 2.6, 2.6, 2.6, 2.5, 2.6, 2.6, 2.8, 2.7, 2.6};
/* How much each cepstrum moves the mel spectrum, as a root mean square. */
static const double CEPSTRAL_DEVIATIONS[] = {1.80, 1.53, 0.73, 0.64, 0.51, 0.39, 0.36,
                                             0.31, 0.27, 0.25, 0.22, 0.21, 0.18};

/* A table's value at the middle of one of so many triangles. */
static double value_at(const double table[BANDS], const struct feature_options *o, int32_t bin,
                       int32_t bins)
{
    double low = features_mel(o->low_hz);
    double mel = low + (features_mel(features_high_hz(o)) - low) * (bin + 1) / (bins + 1);
    double share = (mel - features_mel(LOW_HZ)) / (features_mel(HIGH_HZ) - features_mel(LOW_HZ));
    double place = CLAMP(share * BANDS - 0.5, 0, BANDS - 1);
    int32_t band = MIN((int32_t)place, BANDS - 2);
    return table[band] + (place - band) * (table[band + 1] - table[band]);
}

static double cepstral_mean(const struct feature_options *o, int32_t cepstrum)
{
    double sum = 0;
    for (int32_t bin = 0; bin < o->mfcc_bins; bin++)
        sum += value_at(LEVELS, o, bin, o->mfcc_bins) *
               cos(M_PI / o->mfcc_bins * (bin + 0.5) * cepstrum);
    return sum * sqrt(2.0 / o->mfcc_bins) * features_lifter(FEATURES_LIFTER, cepstrum);
}

/* Beyond the table, it falls as 1 / cepstrum. */
static double cepstral_deviation(const struct feature_options *o, int32_t cepstrum)
{
    int32_t last = (int32_t)COUNT_OF(CEPSTRAL_DEVIATIONS) - 1;
    double deviation = cepstrum <= last ? CEPSTRAL_DEVIATIONS[cepstrum]
                                        : CEPSTRAL_DEVIATIONS[last] * last / cepstrum;
    if (cepstrum == 0 && o->use_energy)
        return deviation;
    return deviation * sqrt(o->mfcc_bins) * features_lifter(FEATURES_LIFTER, cepstrum);
}

double typical_speech_scarcity(const struct feature_options *options, double frames)
{
    bool applies = options->source == FROM_AUDIO && options->cmvn == CMVN_AUDIBLE && frames > 0;
    return applies ? MAX(1 - frames / AMPLE_FRAMES, 0) : 0;
}

static double share_of(double prior_frames, double frames)
{
    double faded = prior_frames * (1 - frames / AMPLE_FRAMES);
    return faded / (faded + frames);
}

static void pull(float *own_mean, float *own_scale, double frames, double mean, double deviation)
{
    double variance = 1 / ((double)*own_scale * *own_scale);
    variance += share_of(VARIANCE_FRAMES, frames) * (deviation * deviation - variance);
    *own_mean += (float)(share_of(MEAN_FRAMES, frames) * (mean - *own_mean));
    *own_scale = (float)(1 / sqrt(variance));
}

void typical_speech_smooth(const struct feature_options *options, double frames, float *mfcc_cmvn,
                           float *fbank_cmvn)
{
    const struct feature_options *o = options;
    if (typical_speech_scarcity(o, frames) == 0)
        return;
    for (int32_t c = 0; c < o->cepstra; c++)
        pull(&mfcc_cmvn[c], &mfcc_cmvn[o->cepstra + c], frames,
             c == 0 ? mfcc_cmvn[0] : cepstral_mean(o, c), cepstral_deviation(o, c));
    int32_t bins = o->fbank_bins;
    double level = 0;
    for (int32_t bin = 0; bin < bins; bin++)
        level += (fbank_cmvn[bin] - value_at(LEVELS, o, bin, bins)) / bins;
    for (int32_t bin = 0; bin < bins; bin++)
        pull(&fbank_cmvn[bin], &fbank_cmvn[bins + bin], frames,
             level + value_at(LEVELS, o, bin, bins), value_at(DEVIATIONS, o, bin, bins));
}
