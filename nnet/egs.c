#include "nnet/egs.h"

#include "nnet/nnet.h"

size_t egs_chunk_values(const struct egs_shape *shape)
{
    return (size_t)(shape->left + shape->frames + shape->right) * (size_t)shape->width;
}

void egs_add_chunk(struct egs_builder *builder, const int16_t *rows, const int32_t *labels,
                   int32_t frames, int32_t first)
{
    const struct egs_shape *shape = &builder->shape;
    /* A last chunk moves back to end with the utterance, so that the network sees real frames. The
     * frames that it then shares with the chunk before it go unlabelled. */
    int32_t start = MAX(0, MIN(first, frames - shape->frames));
    size_t values = egs_chunk_values(shape);
    vector_reserve(&builder->input, builder->input.count + values);
    nnet_copy_frames(rows, frames, shape->width, start - shape->left,
                     shape->left + shape->frames + shape->right,
                     builder->input.items + builder->input.count);
    builder->input.count += values;
    for (int32_t t = start; t < start + shape->frames; t++)
        vector_push(&builder->labels, t >= first && t < frames ? labels[t] : -1);
    builder->count++;
}

struct egs egs_view(const struct egs_builder *builder)
{
    return (struct egs){builder->shape, builder->count, builder->input.items, builder->labels.items,
                        false};
}

void egs_builder_free(struct egs_builder *builder)
{
    free(builder->input.items);
    free(builder->labels.items);
    *builder = (struct egs_builder){0};
}

static void put_rows(struct buffer *out, const void *rows, size_t row_bytes, const int32_t *order,
                     int32_t count)
{
    put_array(out, NULL, 0, 1);
    for (int32_t i = 0; i < count; i++)
        buffer_add(out, (const char *)rows + (size_t)order[i] * row_bytes, row_bytes);
}

void egs_write_shuffled(const struct egs *egs, struct rng *rng, struct buffer *out)
{
    const struct egs_shape *shape = &egs->shape;
    const int32_t header[] = {shape->width,  shape->left,    shape->right,
                              shape->frames, shape->classes, egs->count};
    buffer_add(out, header, sizeof header);
    int32_t *order = mem_alloc((size_t)egs->count, sizeof *order);
    rng_permutation(rng, order, egs->count);
    put_rows(out, egs->input, egs_chunk_values(shape) * sizeof *egs->input, order, egs->count);
    put_rows(out, egs->labels, (size_t)shape->frames * sizeof *egs->labels, order, egs->count);
    free(order);
}

struct egs egs_read(struct reader *in)
{
    enum { CONTEXT_MAX = NNET_HIDDEN_MAX * NNET_OFFSET_MAX };
    struct egs egs = {0};
    egs.shape.width = get_bounded(in, 1, NNET_DIM_MAX);
    egs.shape.left = get_bounded(in, -CONTEXT_MAX, CONTEXT_MAX);
    egs.shape.right = get_bounded(in, -egs.shape.left, CONTEXT_MAX);
    egs.shape.frames = get_bounded(in, 1, 1 << 16);
    egs.shape.classes = get_bounded(in, 1, NNET_DIM_MAX);
    egs.count = get_count(in);
    size_t label_count = (size_t)egs.count * (size_t)egs.shape.frames;
    egs.input = get_array(in, (size_t)egs.count, egs_chunk_values(&egs.shape) * sizeof *egs.input);
    egs.labels = get_array(in, label_count, sizeof *egs.labels);
    int32_t least = -1;
    int32_t most = -1;
    for (size_t i = 0; egs.labels && i < label_count; i++) {
        least = MIN(least, egs.labels[i]);
        most = MAX(most, egs.labels[i]);
    }
    reader_require(in, least == -1 && most < egs.shape.classes);
    return egs;
}
