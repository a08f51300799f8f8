/* MFCC and log mel filterbank features from one spectrum per frame.
 *
 * The definition is Kaldi's, so features can be exchanged: DC removal, pre-emphasis of 0.97, a
 * window (by default Hann's, raised to 0.85), a power spectrum padded to a power of two, triangles
 * on the mel scale, an orthonormal DCT and a lifter of 22. */
#ifndef DROVER_CORPUS_FEATURES_FEATURES_H
#define DROVER_CORPUS_FEATURES_FEATURES_H

#include "compute/workspace.h"

/* Audio, or what a feats.scp holds; see corpus/kaldi/given.h. */
enum feature_source { FROM_AUDIO, FROM_CEPSTRA, FROM_FILTERBANK, FEATURE_SOURCES };

/* What a speaker's MFCC are normalised by. The first is the mean and variance of the audible
 * frames. The others are those of Kaldi's apply-cmvn, which counts every frame. */
enum cmvn_kind { CMVN_AUDIBLE, CMVN_MEAN, CMVN_MEAN_AND_VARIANCE, CMVN_NONE, CMVN_KINDS };

enum window_type { WINDOW_POVEY, WINDOW_HAMMING, WINDOW_HANNING, WINDOW_RECTANGULAR, WINDOW_TYPES };

struct feature_options {
    int32_t sample_rate;
    double frame_shift_ms, frame_length_ms;
    int32_t cepstra, mfcc_bins, fbank_bins;
    double low_hz, high_hz; /* a high_hz of 0 or less counts down from half the sample rate */
    double dither;          /* deviation of the added noise, on the 16-bit scale */
    bool use_energy;        /* log energy in place of C0 */
    /* True: only whole frames, the first from sample 0. False: frame t is centred on the middle of
     * [t, t + 1) shifts, so frame edges are times with no offset. */
    bool snip_edges;
    bool squeeze; /* see corpus/features/squeeze.h */
    enum feature_source source;
    enum cmvn_kind cmvn;
    enum window_type window;
};

struct extractor;

struct extractor *extractor_new(const struct feature_options *options, struct error *err);
void extractor_free(struct extractor *extractor);

int32_t extractor_frames(const struct extractor *extractor, size_t samples);
/* The true shift, which is a whole number of samples. */
double extractor_frame_seconds(const struct extractor *extractor);

const struct feature_options *extractor_options(const struct extractor *extractor);
/* By how much a change of 1 in this cepstrum moves the mel spectrum, as a root mean square. */
double extractor_decibels(const struct extractor *extractor, int32_t cepstrum);

double features_mel(double hz);
/* The top of the highest triangle. */
double features_high_hz(const struct feature_options *options);

#define FEATURES_LIFTER 22.0
/* The factor that a lifter gives a cepstrum. A lifter of 0 is none. */
double features_lifter(double lifter, int32_t cepstrum);

/* Weights [cepstra][bands] that turn a frame's MFCC into its mean log energies in so many bands of
 * equal mel width up to 8 kHz, whatever the options. Beyond the options' frequencies, the spectrum
 * is taken to be flat. Release with free(). */
float *features_band_weights(const struct feature_options *options, int32_t bands);

/* Samples on the 16-bit scale, which may be dithered in place, with noise drawn from the seed. */
struct waveform {
    float *samples;
    size_t count;
    uint64_t seed;
};

/* Opens a workspace for extractor_run(). */
int extractor_open_space(const struct extractor *extractor, struct workspace *space,
                         struct backend *backend, struct error *err);
/* Fills `out`, in host memory, with the frames of one waveform after another. */
int extractor_run(const struct extractor *extractor, struct workspace *space,
                  const struct waveform *waves, size_t count, struct feature_rows out,
                  struct error *err);

/* The same in steps. A GPU is sent each waveform as it is added, while that is still in the cache.
 * The CPU borrows it until the run. */
struct feature_queue {
    const struct extractor *extractor;
    struct workspace *space;
    struct features_op op;
    VECTOR(struct audio_span) spans; /* that have been sent */
    size_t tables_end, rows_done;
};

struct feature_queue feature_queue_start(const struct extractor *extractor,
                                         struct workspace *space);
void feature_queue_free(struct feature_queue *q);
/* `out` has room for all frames since the last run. It may move between calls, with its contents.
 */
int feature_queue_add(struct feature_queue *q, const struct waveform *wave, struct feature_rows out,
                      struct error *err);
int feature_queue_run(struct feature_queue *q, struct feature_rows out, struct error *err);
/* The rows from `first` on. */
struct feature_rows feature_queue_rows(const struct feature_queue *q, struct feature_rows rows,
                                       size_t first);

#endif
