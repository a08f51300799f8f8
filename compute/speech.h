/* What a back end does for many utterances at once: features, scores, searches, the sums of
 * adaptation, and refined boundaries. compute/cpu/ is the definition. The rules of
 * compute/backend.h hold.
 *
 * span: neighbouring frames of one recording. An operation takes a list of them, and
 *       `frames_max` is the length of the longest. */
#ifndef DROVER_COMPUTE_SPEECH_H
#define DROVER_COMPUTE_SPEECH_H

#include "base/random.h"
#include "compute/backend.h"

/* A GPU's limits on the FFT's size, and on a frame's width after and before its projection. */
enum { SPEECH_SPECTRUM_MAX = 4096, SPEECH_DIM_MAX = 40, SPEECH_SPLICED_MAX = 320 };
/* The Gaussians of one pdf, and the frames on each side from which a delta is found. */
enum { MIXTURE_MAX = 128, DELTA_REACH = 2 };

#define PRE_EMPHASIS 0.97F
#define DELTA_WEIGHT (3.0F / (DELTA_REACH * (DELTA_REACH + 1) * (2 * DELTA_REACH + 1)))

struct mel_triangle {
    int32_t first, count, weights_at;
};

/* The sum of four uniform numbers is near enough to normal, at a fraction of the cost. */
#define DITHER_DEVIATION (65536 / sqrt(3.0))

HOST_DEVICE static inline float dither_noise(uint64_t seed, uint64_t sample)
{
    struct rng rng = {seed + sample * RNG_STRIDE};
    uint64_t bits = rng_next(&rng);
    int32_t sum =
        (int32_t)((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48));
    return (float)(sum - 2 * 65535);
}

/* Beyond its ends a recording of `count` samples is mirrored. */
HOST_DEVICE static inline int64_t mirrored_sample(int64_t at, int64_t count)
{
    while (at < 0 || at >= count)
        at = at < 0 ? -at - 1 : 2 * count - 1 - at;
    return at;
}

struct audio_span {
    float *samples; /* from `first_sample` to `end_sample`; they may be dithered in place */
    int64_t first_sample, end_sample, sample_count;
    int64_t start; /* the sample at which its first frame starts */
    uint64_t seed;
    int32_t first_row, frames;
    int32_t first_frame, frame_count; /* of its recording */
};

/* The samples around a frame are summed in groups of `factor`, to give window + lag_max points.
 * The frame has a pitch if its first `window` points correlate with those at some lag. A higher
 * pitch also repeats at a multiple of its period. A smooth signal is like itself at every short
 * lag, so the correlation must first have fallen to nothing. */
struct pitch_test {
    int32_t factor, window, lag_min, lag_max;
};

enum { PITCH_POINTS_MAX = 336 };
#define PITCH_CORRELATION_MIN 0.75

HOST_DEVICE static inline int64_t pitch_reach(struct pitch_test test)
{
    return (int64_t)(test.window + test.lag_max) * test.factor;
}

/* For a span's frame. One whose samples reach beyond the recording has no pitch. */
HOST_DEVICE static inline int64_t pitch_first_sample(const struct audio_span *span,
                                                     struct pitch_test test, int32_t frame)
{
    double shift = (double)span->sample_count / span->frame_count;
    return (int64_t)((span->first_frame + frame + 0.5) * shift) - pitch_reach(test) / 2;
}

HOST_DEVICE static inline bool pitch_correlates(float product, float energy, float lagged_energy)
{
    return product > 0 && product * product > PITCH_CORRELATION_MIN * PITCH_CORRELATION_MIN *
                                                  energy * lagged_energy;
}

/* A row for each frame. The energy is measured after pre-emphasis. */
struct feature_rows {
    float *mfcc, *fbank, *log_energy;
    bool *has_pitch; /* NULL if it is not wanted */
};

struct features_op {
    int32_t shift, length, padded; /* in samples */
    int32_t cepstra, mfcc_bins, fbank_bins;
    bool use_energy;
    float dither_scale;
    struct pitch_test pitch;
    const float *window, *dct, *weights;
    const struct mel_triangle *triangles; /* [mfcc_bins + fbank_bins] */
    int32_t frames, span_count;
    const struct audio_span *spans;
};

/* Frames from `first` on, of a source whose edge frames repeat beyond its ends. */
struct frontend_span {
    int32_t first, frames, source_frames;
    const float *mfcc, *fbank, *mfcc_cmvn, *fbank_cmvn;
    const float *fmllr_transform; /* NULL for none */
    float *features;              /* [frames][dim] */
    int16_t *inputs;              /* [frames][input_width] for a network, or NULL */
};

/* The steps of struct frontend in acoustic/model.h. A network's input is `fbank_bins` of the
 * filterbank, `input_features` of the features, and zeros. */
struct frontend_op {
    int32_t cepstra, delta_order, splice_context, dim;
    const float *projection;
    int32_t fbank_bins, input_features, input_width;
    int32_t span_count, frames_max;
    const struct frontend_span *spans;
};

/* See gmm/gmm.h. Start from {0}. A back end does not read `parameters`. */
struct gmm {
    int32_t dim, pdf_count;
    int32_t *first;    /* [pdf_count + 1]; a pdf's Gaussians */
    float *parameters; /* [Gaussians][gmm_width]: weight, mean [dim], variance [dim] */
    float *linear;     /* [Gaussians][gmm_width]: what multiplies an expanded frame */
};

HOST_DEVICE static inline size_t gmm_width(int32_t dim)
{
    return 1 + 2 * (size_t)dim;
}

struct score_span {
    int32_t frames, column_count;
    const int32_t *pdfs; /* [column_count], rising; NULL for all */
    const float *features;
    const uint8_t *loudness;
    float *scores; /* the result, [frames][column_count] */
    /* The rest is for combine(). */
    /* A network's, [scored frames][pdf_count], or NULL. The CPU also takes logits. */
    const float *log_posteriors;
    float *scratch;          /* [frames][pdf_count] */
    float *phone_posteriors; /* a second result, [frames][phone_count]; or NULL */
};

struct score_op {
    int32_t span_count, frames_max;
    const struct score_span *spans;
    struct gmm gmm;
    /* On frames of `held_loudness`, the first `gap_pdfs` lose the penalty. */
    int32_t gap_pdfs, held_loudness;
    float held_penalty;
    /* The rest is for combine(). */
    int32_t pdf_count, phone_count, noise_pdf;
    float gmm_weight, nnet_weight, noise_penalty;
    const float *log_priors;
    const int32_t *first_pdf; /* [phone_count + 1] */
    /* The CPU scores each pdf by its one Gaussian in `coarse`, and by its mixture only around the
     * frames where that comes within the beam of the best, or if it is among the first
     * `exact_pdfs`. A GPU scores all mixtures. */
    struct gmm coarse;
    int32_t exact_pdfs;
    float shortlist_beam;
    /* 1 or 2. With 2, the CPU scores only the even frames of a span and interpolates the
     * others, and the network's scores help to choose the shortlist. */
    int32_t period;
};

/* The posterior of a pdf at a frame. In a list, those of one frame are next to one another. */
struct pdf_share {
    int32_t frame, pdf;
    float weight;
};

/* A frame counts for a Gaussian, in the sums of gmm/affine.h, from this weight on. */
#define AFFINE_SHARE_MIN 0.02F

/* Those sums are the frames, the linear terms [dim][dim + 1], and for each of `dim` rows the lower
 * triangle of its quadratic term. */
HOST_DEVICE static inline size_t affine_size(int32_t dim)
{
    return (size_t)dim * ((size_t)dim + 1);
}

HOST_DEVICE static inline int32_t affine_triangle_size(int32_t dim)
{
    return (dim + 1) * (dim + 2) / 2;
}

static inline size_t affine_sums_length(int32_t dim)
{
    return 1 + affine_size(dim) + (size_t)dim * (size_t)affine_triangle_size(dim);
}

/* The frames from which one fMLLR transform is estimated. Each has at least one share. */
struct adaptation_group {
    int32_t frames, share_count;
    const float *features; /* before any transform */
    const struct pdf_share *shares;
    const float *fmllr_transform; /* as it is so far */
    float *scratch;               /* [frames][gmm_width] */
    double *sums;                 /* the result */
};

struct adaptation_op {
    int32_t group_count, shares_max;
    const struct adaptation_group *groups;
    struct gmm gmm;
};

struct trellis;
struct search_op; /* compute/search.h */
struct path_frame;
struct posteriors_sink;
struct beam_op; /* compute/beam_search.h */
struct beam_sink;
struct refiner_op; /* compute/refiner.h */

enum { SEARCH_NO_ROOM = 1 };

struct speech_ops {
    /* The back end computes in the host's memory, and has none of a GPU's limits. */
    bool is_host;
    void (*features)(struct backend *b, const struct features_op *op, struct feature_rows out);
    void (*frontend)(struct backend *b, const struct frontend_op *op);
    /* The GMM's log likelihoods. */
    void (*mixtures)(struct backend *b, const struct score_op *op);
    /* The weighted sum of those and a network's, less the frame's log likelihood under all pdfs. */
    void (*combine)(struct backend *b, const struct score_op *op);
    void (*adaptation)(struct backend *b, const struct adaptation_op *op);
    void (*refiner)(struct backend *b, const struct refiner_op *op);

    /* The scratch that a search takes; more than there can be if the back end cannot make it. */
    size_t (*search_bytes)(struct backend *b, const struct trellis *trellis, int32_t frames);
    /* These two wait for their results. They return 0, -1 for a failure, or SEARCH_NO_ROOM with
     * nothing delivered. `host_path` has the frames of one search after another. */
    int (*viterbi)(struct backend *b, const struct search_op *op, struct path_frame *host_path,
                   struct error *err);
    int (*posteriors)(struct backend *b, const struct search_op *op,
                      const struct posteriors_sink *sink, struct error *err);
    /* This waits too, and returns 0 or -1. The sink must not use the back end. */
    int (*beam_search)(struct backend *b, const struct beam_op *op, const struct beam_sink *sink,
                       struct error *err);
};

#endif
