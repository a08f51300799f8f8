/* Scores and searches a shard's pieces of words, in their order, as many at a time as suit the back
 * end. A piece that a GPU cannot take makes a batch of its own on the CPU. */
#ifndef DROVER_ACOUSTIC_BATCH_H
#define DROVER_ACOUSTIC_BATCH_H

#include "acoustic/scores.h"
#include "gmm/occupancy.h"

/* Frames overlap and are far from independent, so their scores are scaled down to choose a path. */
#define PATH_SCALE 0.3F

struct batch_member {
    const struct utterance *u;
    const struct piece *piece;
    struct trellis trellis;
    size_t first_row; /* in the batch's features or phone posteriors */
};

struct batch {
    struct workspace *space;
    struct arena arena;
    VECTOR(struct batch_member) members;
    size_t frames;
    float
        *rows; /* in the workspace: the features FOR_STATISTICS, and else the phones' posteriors */
    struct search *searches; /* one for each member, with its scores */
    struct search_op op;     /* of those searches */
};

struct batch_options {
    struct scorer_options scorer;
    float acoustic_scale;
    bool uses_plain_graphs, skips_examples;
};

/* Calls `search` with each batch, once it is scored. After SEARCH_NO_ROOM, the same pieces come
 * again in smaller batches. */
int batches_run(const struct batch_options *options,
                int (*search)(void *context, struct batch *batch), void *context,
                struct backend *backend, struct error *err);

/* Takes the posteriors of a piece's pdfs, and its features [frames][dim]. */
struct occupancy_sink {
    void (*take)(void *context, const struct batch_member *member,
                 const struct occupancies *occupancies, const float *features);
    void *context;
    struct pdf_counts *counts; /* [pdf_count] to add to, or NULL */
};

/* Forward-backward, with a scorer FOR_STATISTICS. */
int batches_find_occupancies(const struct batch_options *options, const struct occupancy_sink *sink,
                             struct backend *backend, struct error *err);

#endif
