#include "nnet/egs.h"

#include "compute/cpu/vector.h"
#include "nnet/nnet.h"

#include <pthread.h>
#include <string.h>

size_t egs_chunk_values(const struct egs_shape *shape)
{
    return (size_t)(shape->left + shape->frames + shape->right) * (size_t)shape->width;
}

/* Looking the codes up is quicker than taking roots. Values that differ in their last three bits
 * alone share an entry. */
enum { CODE_SHIFT = 3 };
static int8_t codes_by_value[(UINT16_MAX >> CODE_SHIFT) + 1];

static void fill_codes(void)
{
    for (size_t i = 0; i < COUNT_OF(codes_by_value); i++) {
        double value = (int16_t)(i << CODE_SHIFT) + ((1 << CODE_SHIFT) - 1) / 2.0;
        codes_by_value[i] = (int8_t)copysign(MIN(round(sqrt(fabs(value) / 2)), INT8_MAX), value);
    }
}

void egs_compress(const int16_t *values, size_t count, int8_t *codes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_codes);
    for (size_t i = 0; i < count; i++)
        codes[i] = codes_by_value[(uint16_t)values[i] >> CODE_SHIFT];
}

VECTORISED void egs_expand(const int8_t *restrict codes, size_t count, int16_t *restrict values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = input_of_code(codes[i]);
}

int32_t egs_chunk_start(const struct egs_shape *shape, int32_t frames, int32_t first)
{
    return MAX(0, MIN(first, frames - shape->frames));
}

int32_t egs_add_chunk(struct egs_builder *builder, const int16_t *rows, int32_t frames,
                      int32_t first)
{
    const struct egs_shape *shape = &builder->shape;
    int32_t start = egs_chunk_start(shape, frames, first);
    size_t values = egs_chunk_values(shape);
    vector_reserve(&builder->input, builder->input.count + values);
    for (int32_t t = start - shape->left; t < start + shape->frames + shape->right; t++) {
        egs_compress(rows + (size_t)CLAMP(t, 0, frames - 1) * (size_t)shape->width,
                     (size_t)shape->width, builder->input.items + builder->input.count);
        builder->input.count += (size_t)shape->width;
    }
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
    char *target = buffer_extend(out, (size_t)count * row_bytes);
    for (size_t i = 0; i < (size_t)count; i++)
        memcpy(target + i * row_bytes, (const char *)rows + (size_t)order[i] * row_bytes,
               row_bytes);
}

void egs_write(const struct egs *egs, const int32_t *indices, int32_t count, struct buffer *out)
{
    const struct egs_shape *shape = &egs->shape;
    const int32_t header[] = {shape->width,  shape->left,    shape->right,
                              shape->frames, shape->classes, count};
    buffer_add(out, header, sizeof header);
    put_rows(out, egs->input, egs_chunk_values(shape) * sizeof *egs->input, indices, count);
    put_rows(out, egs->supervision, (size_t)egs->supervision_size * sizeof(int32_t), indices,
             count);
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
