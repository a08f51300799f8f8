#include "nnet/egs.h"

#include "nnet/nnet.h"

size_t egs_chunk_values(const struct egs_shape *shape)
{
    return (size_t)(shape->left + shape->frames + shape->right) * (size_t)shape->width;
}

int32_t egs_add_chunk(struct egs_builder *builder, const int16_t *rows, int32_t frames,
                      int32_t first)
{
    const struct egs_shape *shape = &builder->shape;
    int32_t start = MAX(0, MIN(first, frames - shape->frames));
    size_t values = egs_chunk_values(shape);
    vector_reserve(&builder->input, builder->input.count + values);
    nnet_copy_frames(rows, frames, shape->width, start - shape->left,
                     shape->left + shape->frames + shape->right,
                     builder->input.items + builder->input.count);
    builder->input.count += values;
    builder->count++;
    return start;
}

struct egs egs_view(const struct egs_builder *builder)
{
    int32_t size = (int32_t)(builder->supervision.count / (size_t)MAX(builder->count, 1));
    return (struct egs){
        builder->shape, builder->count, size, builder->input.items, builder->supervision.items,
        false};
}

void egs_builder_free(struct egs_builder *builder)
{
    free(builder->input.items);
    free(builder->supervision.items);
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
    put_rows(out, egs->supervision, (size_t)egs->supervision_size * sizeof(int32_t), order,
             egs->count);
    free(order);
}

struct egs egs_read(struct reader *in)
{
    enum { CONTEXT_MAX = NNET_LAYERS_MAX * NNET_OFFSET_MAX };
    struct egs egs = {0};
    egs.shape.width = get_bounded(in, 1, NNET_DIM_MAX);
    egs.shape.left = get_bounded(in, -CONTEXT_MAX, CONTEXT_MAX);
    egs.shape.right = get_bounded(in, -egs.shape.left, CONTEXT_MAX);
    egs.shape.frames = get_bounded(in, 1, 1 << 16);
    egs.shape.classes = get_bounded(in, 1, NNET_DIM_MAX);
    egs.count = get_count(in);
    egs.input = get_array(in, (size_t)egs.count, egs_chunk_values(&egs.shape) * sizeof *egs.input);
    size_t words = (in->size - in->position) / sizeof(int32_t);
    egs.supervision_size = (int32_t)MIN(words / (size_t)MAX(egs.count, 1), (size_t)INT32_MAX);
    egs.supervision = get_array(in, words, sizeof(int32_t));
    reader_require(in, words == (size_t)egs.count * (size_t)egs.supervision_size);
    return egs;
}
