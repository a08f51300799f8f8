/* What a GPU does for many utterances at once: features, scores and searches. The CPU has no such
 * table. Its own code, in corpus/features/features.c, gmm/, acoustic/scores.c and graph/search.c,
 * is the definition. Pointers are to the back end's memory, and the rules of compute/backend.h
 * hold.
 */
#ifndef DROVER_COMPUTE_SPEECH_H
#define DROVER_COMPUTE_SPEECH_H

#include "base/random.h"
#include "compute/backend.h"

enum {
    SPEECH_SPECTRUM_MAX = 4096,
    SPEECH_DIM_MAX = 40,
    SPEECH_TILE_FRAMES = 128,
    SPEECH_FRAMES_MAX = 65535,
    FRONTEND_TILE_FRAMES = 32,
    FRONTEND_SPLICED_MAX = 160
};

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

/* Neighbouring frames of one recording. */
struct features_piece {
    const float *samples; /* from `first_sample` on, as far as the frames reach */
    int64_t first_sample, sample_count, start; /* the last is where its first frame starts */
    uint64_t seed;
    int32_t first_row;
};

/* A row of the result is MFCC, filterbank and log energy. */
struct features_op {
    int32_t shift, length, padded, first_start;
    int32_t cepstra, mfcc_bins, fbank_bins;
    bool use_energy;
    float pre_emphasis, dither_scale;
    const float *window, *dct, *weights;
    const struct mel_triangle *triangles; /* [mfcc_bins + fbank_bins] */
    int32_t frames, piece_count;
    const struct features_piece *pieces;
};

/* Up to FRONTEND_TILE_FRAMES frames with one fMLLR map. Beyond its ends, the source's edge frames
 * repeat. */
struct frontend_tile {
    int32_t first, frames, source_frames;
    const float *mfcc, *fbank, *mfcc_transform, *fbank_transform;
    const float *map; /* NULL for none */
    float *features;  /* for the GMM, or NULL */
    int16_t *inputs;  /* for the network, or NULL */
};

/* As acoustic/frontend.h, for a model with a projection. */
struct frontend_op {
    int32_t reach, cepstra, fbank_bins, dim, input_width, tile_count;
    const float *projection;
    const struct frontend_tile *tiles;
};

/* Up to SPEECH_TILE_FRAMES frames of one piece, and the pdfs to score them with. */
struct score_tile {
    int32_t first_frame, frames, first_pdf, pdf_count;
    int64_t scores_at; /* [frames][pdf_count] */
};

struct mixtures_op {
    int32_t tile_count, dim;
    const struct score_tile *tiles;
    const int32_t *pdfs, *first_gaussian;
    const float *linear;   /* as in gmm/gmm.h */
    const float *features; /* [frames][dim] */
    const uint8_t *held;   /* [frames] */
    int32_t gap_pdfs;      /* these pay the penalty on held frames */
    float held_penalty;
};

/* Turns log likelihoods [frames][pdf_count], in place, into the scores that aligning uses. */
struct combine_op {
    int32_t frames, pdf_count, phone_count, gap_pdfs, noise_pdf;
    float gmm_weight, nnet_weight, held_penalty, noise_handicap;
    const float *log_priors;
    const float *nnet;        /* log posteriors; NULL for none */
    const int32_t *nnet_rows; /* [frames] */
    const int32_t *first_pdf; /* [phone_count + 1] */
    const uint8_t *held;
    float *phone_posteriors; /* the other result, [frames][phone_count] */
};

/* A piece's cells are followed by one more, which ends the ranges of the last. */
struct search_cell {
    int32_t column, phone, first_in, first_out;
    float log_start, log_final;
};

struct search_step {
    int32_t cell; /* the other end, within the piece */
    float log_probability;
};

struct search_piece {
    int32_t first_frame, frames, first_cell, cell_count, column_count;
    int64_t scores_at;
    int64_t lattice_at; /* it takes (frames + 1) cell_count numbers */
};

struct search_op {
    int32_t piece_count, cells_max;
    float scale;
    const struct search_piece *pieces;
    const struct search_cell *cells;
    const struct search_step *ins, *outs;
    const float *scores;
    double *lattice;
};

struct path_frame {
    int32_t cell; /* -1 throughout if there is no path */
    float phone_posterior;
};

struct found_occupancy {
    uint16_t frame, cell;
    float probability;
};

/* Where a piece's occupancies are, by falling frame. `count` is -1 if there was no room for them.
 */
struct found_range {
    int32_t first, count;
};

struct posteriors_op {
    float occupancy_min;
    int32_t capacity;
    struct found_occupancy *occupancies;
    struct found_range *ranges; /* [1 + piece_count], zeroed; the first is that of them all */
    float *visits;              /* for each cell, zeroed */
};

struct point_share {
    int32_t pdf;
    float weight;
};

/* The statistics of gmm/affine.h for fMLLR. A point is a frame, and a group has one map. */
struct adaptation_op {
    int32_t group_count, point_count, dim;
    float share_min;
    const int32_t *first_point; /* [group_count + 1] */
    const int32_t *group_of;    /* [point_count] */
    const int32_t *first_share; /* [point_count + 1] */
    const struct point_share *shares;
    const float *points; /* [point_count][dim] */
    const float *maps;   /* as they are so far */
    const int32_t *first_gaussian;
    const float *linear;
    float *weights; /* room for [point_count][2 dim + 1] */
};

/* For each group and row of its map: the lower triangle of the quadratic, the linear, and the
 * frames. */
HOST_DEVICE static inline int32_t adaptation_row_length(int32_t dim)
{
    return (dim + 1) * (dim + 2) / 2 + dim + 2;
}

struct speech_ops {
    /* The most cells that a piece may have. */
    int32_t (*cells_max)(struct backend *b);
    void (*features)(struct backend *b, const struct features_op *op, float *out);
    void (*frontend)(struct backend *b, const struct frontend_op *op);
    void (*mixtures)(struct backend *b, const struct mixtures_op *op, float *scores);
    void (*combine)(struct backend *b, const struct combine_op *op, float *scores);
    void (*adaptation)(struct backend *b, const struct adaptation_op *op, float *sums);
    /* Both searches are exact. */
    void (*viterbi)(struct backend *b, const struct search_op *op, const float *phone_posteriors,
                    int32_t phone_count, struct path_frame *path);
    void (*posteriors)(struct backend *b, const struct search_op *op,
                       const struct posteriors_op *out);
};

#endif
