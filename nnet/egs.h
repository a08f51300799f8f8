/* Egs: training examples, each a chunk of labelled frames with its context. */
#ifndef DROVER_NNET_EGS_H
#define DROVER_NNET_EGS_H

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"

struct egs_shape {
    int32_t width;       /* values in a frame, rounded as the network's input is */
    int32_t left, right; /* frames of context */
    int32_t frames;      /* labelled frames in a chunk */
    int32_t classes;
};

/* A view; the arrays belong to a builder, an artifact or a shelf. */
struct egs {
    struct egs_shape shape;
    int32_t count;
    const int16_t *input;  /* [count][left + frames + right][width] */
    const int32_t *labels; /* [count][frames]; -1 where a chunk runs past its utterance */
    bool is_cached;        /* the arrays are in a back end's memory, and serve training alone */
};

struct egs_builder {
    struct egs_shape shape;
    int32_t count;
    VECTOR(int16_t) input;
    VECTOR(int32_t) labels;
};

size_t egs_chunk_values(const struct egs_shape *shape);

/* Adds the chunk of an utterance that starts at frame `first`. `rows` is from nnet_quantise(). */
void egs_add_chunk(struct egs_builder *builder, const int16_t *rows, const int32_t *labels,
                   int32_t frames, int32_t first);
struct egs egs_view(const struct egs_builder *builder);
void egs_builder_free(struct egs_builder *builder);

/* Writes the chunks in a random order. */
void egs_write_shuffled(const struct egs *egs, struct rng *rng, struct buffer *out);
struct egs egs_read(struct reader *in);

#endif
