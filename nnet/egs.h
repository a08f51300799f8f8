/* Egs: training examples. Each is a chunk of frames with its context, and its supervision: a fixed
 * number of words that only the objective reads (nnet/objective.h). Input values take a byte each;
 * input_of_code() gives their meaning. */
#ifndef DROVER_NNET_EGS_H
#define DROVER_NNET_EGS_H

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"

/* A chunk whose words are all this counts for nothing, under any objective. */
enum { NO_SUPERVISION = -1 };

struct egs_shape {
    int32_t width;       /* values in a frame, rounded as the network's input is */
    int32_t left, right; /* frames of context */
    int32_t frames;      /* in a chunk, without the context */
    int32_t classes;
};

/* A view; the arrays belong to a builder, an artifact or the egs cache. */
struct egs {
    struct egs_shape shape;
    int32_t count, supervision_size;
    const int8_t *input;        /* [count][left + frames + right][width] */
    const int32_t *supervision; /* [count][supervision_size] */
    bool is_cached; /* the arrays are in a back end's memory, and serve training alone */
};

struct egs_builder {
    struct egs_shape shape;
    int32_t count;
    VECTOR(int8_t) input;
    VECTOR(int32_t) supervision;
};

size_t egs_chunk_values(const struct egs_shape *shape);
/* Between the back ends' fixed point and the nearest codes. */
void egs_compress(const int16_t *values, size_t count, int8_t *codes);
void egs_expand(const int8_t *codes, size_t count, int16_t *values);

/* Where an utterance's chunk from frame `first` starts: a last one moves back to end with it. */
int32_t egs_chunk_start(const struct egs_shape *shape, int32_t frames, int32_t first);
/* Adds that chunk's input; `rows` is from nnet_quantise(). Returns its start, for the caller's
 * supervision. */
int32_t egs_add_chunk(struct egs_builder *builder, const int16_t *rows, int32_t frames,
                      int32_t first);
struct egs egs_view(const struct egs_builder *builder);
void egs_builder_free(struct egs_builder *builder);

/* The shape, the count, the input, and to the end the supervision, of the chunks at `indices`. */
void egs_write(const struct egs *egs, const int32_t *indices, int32_t count, struct buffer *out);
struct egs egs_read(struct reader *in);

#endif
