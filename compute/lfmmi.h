/* The lattice-free MMI objective (Povey and others, Interspeech 2016), as a back-end operation.
 *
 * state:       a phone in its context, in either graph. Its first frame is scored by its entry pdf,
 *              and any further frames by its loop pdf. Staying and leaving are equally likely,
 * which scales all paths alike, so neither has a weight. score:       the network's output for a
 * pdf, within +-LFMMI_SCORE_MAX. It stands for a log likelihood, and has no softmax. denominator:
 * the graph of all phone sequences, which all chunks share. numerator:   the graph of what was said
 * in one chunk, in which each state has a window of frames. leak:        between frames, this share
 * of the denominator's probability is added once more, spread as the initial probabilities are. So
 * any state can follow any other. Frames are output frames here. */
#ifndef DROVER_COMPUTE_LFMMI_H
#define DROVER_COMPUTE_LFMMI_H

#include "compute/backend.h"

#define LFMMI_SCORE_MAX 30.0F

struct denominator_state {
    int32_t entry_pdf, loop_pdf;
};

struct denominator_arc {
    int32_t from, to;
    float probability; /* the CUDA back end may round it to bfloat16 */
};

/* In host memory. Every state is final. */
struct denominator_graph {
    int32_t state_count, arc_count;
    struct denominator_state *states;
    struct denominator_arc *arcs; /* sorted by `from` */
    int32_t *first_arc;           /* [state_count + 1] */
    float *initial;               /* [state_count]; of being there before a chunk's first frame */
};

/* A chunk's supervision is these words, and then NUMERATOR_STATE_WORDS for each state that it has
 * room for. Frames from its length on count for nothing. */
enum { NUMERATOR_LENGTH, NUMERATOR_STATE_COUNT, NUMERATOR_HEADER_WORDS };
enum { NUMERATOR_STATE_WORDS = 4, NUMERATOR_REACH = 16 };

struct numerator_state {
    uint16_t entry_pdf, loop_pdf;
    uint16_t first_frame, end_frame; /* its window, which may be empty */
    uint32_t predecessors;           /* bit k, below NUMERATOR_REACH: the state k + 1 before it */
    /* Log probabilities in bfloat16: of entering it, and of being there before the first frame. */
    uint16_t weight, initial;
};

HOST_DEVICE static inline int32_t numerator_states_max(int32_t frames)
{
    return frames + NUMERATOR_REACH;
}

/* A chunk's words are `stride` apart. */
HOST_DEVICE static inline struct numerator_state numerator_state_at(const int32_t *words,
                                                                    size_t stride, int32_t index)
{
    int32_t own[NUMERATOR_STATE_WORDS];
    for (int32_t i = 0; i < NUMERATOR_STATE_WORDS; i++)
        own[i] =
            words[(size_t)(NUMERATOR_HEADER_WORDS + index * NUMERATOR_STATE_WORDS + i) * stride];
    struct numerator_state state;
    memcpy(&state, own, sizeof state);
    return state;
}

HOST_DEVICE static inline float lfmmi_score(float output)
{
    /* A NaN passes, so that a diverged network is noticed. */
    return output > LFMMI_SCORE_MAX    ? LFMMI_SCORE_MAX
           : output < -LFMMI_SCORE_MAX ? -LFMMI_SCORE_MAX
                                       : output;
}

struct lfmmi_shape {
    const struct denominator_graph *graph; /* borrowed until close() */
    int32_t chunks, frames, classes;
};

/* The regulariser's target gives each of these pdfs a share of every frame, whatever was said. So
 * they come to stand for any sound. */
struct broad_pdfs {
    int32_t first, count;
    float share;
};

/* The loss is this sum over the frames, divided by the rows of an output:
 *     log denominator - log numerator
 *   + l2 / 2 |output|^2 + range_penalty |output - score|^2
 *   + regulariser_weight cross-entropy(lfmmi_target(), the regulariser's softmax)
 * The scores' limits and the posteriors are taken as constants. */
struct lfmmi_op {
    struct softmax_op output;
    struct softmax_op regulariser; /* of the same shape; z is NULL for none */
    const int32_t *supervision;    /* [words][chunks] */
    float leak, l2, range_penalty, regulariser_weight;
    struct broad_pdfs broad;
    /* [2]. The first gains log numerator - log denominator, and the chance that both graphs pick
     * the same pdf. The second gains the regulariser's expected log probability. */
    struct objective_totals *totals;
};

HOST_DEVICE static inline float lfmmi_penalty_gradient(const struct lfmmi_op *op, float output)
{
    return op->l2 * output + 2 * op->range_penalty * (output - lfmmi_score(output));
}

/* From a pdf's posterior in the numerator. */
HOST_DEVICE static inline float lfmmi_target(struct broad_pdfs broad, int32_t pdf, float posterior)
{
    bool is_broad = pdf >= broad.first && pdf < broad.first + broad.count;
    return (1 - (float)broad.count * broad.share) * posterior + (is_broad ? broad.share : 0);
}

/* A denominator on a back end, with all the room that compute() needs. */
struct lfmmi_workspace;

struct lfmmi_ops {
    /* What open() takes from alloc(). */
    size_t (*bytes)(struct backend *b, const struct lfmmi_shape *shape);
    struct lfmmi_workspace *(*open)(struct backend *b, const struct lfmmi_shape *shape);
    void (*close)(struct backend *b, struct lfmmi_workspace *workspace);
    /* Replaces each output's z with the loss's gradient, and sets its bias's. A chunk whose
     * numerator has no path counts for nothing. */
    void (*compute)(struct backend *b, struct lfmmi_workspace *workspace,
                    const struct lfmmi_op *op);
};

#endif
