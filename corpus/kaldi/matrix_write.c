/* Writes the forms that corpus/kaldi/matrix.h describes. */
#include "corpus/kaldi/matrix.h"

#include <math.h>

struct block {
    const float *values;
    size_t rows, columns;
    float least, range;
};

static void put_sized(struct buffer *out, int32_t value)
{
    *buffer_extend(out, 1) = sizeof value;
    put_i32(out, value);
}

static int32_t step_of(const struct block *b, double value, int32_t steps)
{
    return (int32_t)lround((value - b->least) / b->range * steps);
}

/* The percentiles must rise strictly, so that no line between them is flat. */
static void find_percentiles(const struct block *b, size_t column, double *sorted,
                             uint16_t steps[4])
{
    for (size_t row = 0; row < b->rows; row++)
        sorted[row] = b->values[row * b->columns + column];
    qsort(sorted, b->rows, sizeof *sorted, compare_doubles);
    const size_t places[] = {0, b->rows / 4, 3 * b->rows / 4, b->rows - 1};
    for (int32_t i = 0; i < 4; i++)
        steps[i] = (uint16_t)CLAMP(step_of(b, sorted[places[i]], UINT16_MAX),
                                   i ? steps[i - 1] + 1 : 0, UINT16_MAX - 3 + i);
}

static void put_columns(struct buffer *out, const struct block *b)
{
    SCOPED_FREE uint16_t *steps = mem_alloc(4 * b->columns, sizeof *steps);
    SCOPED_FREE double *sorted = mem_alloc(b->rows, sizeof *sorted);
    for (size_t column = 0; column < b->columns; column++)
        find_percentiles(b, column, sorted, steps + 4 * column);
    buffer_add(out, steps, 4 * b->columns * sizeof *steps);
    uint8_t *bytes = (uint8_t *)buffer_extend(out, b->rows * b->columns);
    for (size_t column = 0; column < b->columns; column++) {
        const uint16_t *p = steps + 4 * column;
        for (size_t row = 0; row < b->rows; row++) {
            double step =
                ((double)b->values[row * b->columns + column] - b->least) / b->range * UINT16_MAX;
            int part = (step > p[1]) + (step > p[2]);
            double share = CLAMP((step - p[part]) / (p[part + 1] - p[part]), 0, 1);
            *bytes++ =
                (uint8_t)(PERCENTILE_BYTES[part] +
                          lround(share * (PERCENTILE_BYTES[part + 1] - PERCENTILE_BYTES[part])));
        }
    }
}

/* Finds the least value and the range. False if the matrix cannot be compressed. */
static bool measure(struct block *b)
{
    float most = -INFINITY;
    bool finite = true;
    b->least = INFINITY;
    for (size_t i = 0; i < b->rows * b->columns; i++) {
        finite &= isfinite(b->values[i]) != 0;
        b->least = MIN(b->least, b->values[i]);
        most = MAX(most, b->values[i]);
    }
    b->range = most > b->least ? most - b->least : 1;
    return finite && isfinite(b->least) && isfinite(b->range);
}

static void put_compressed(struct buffer *out, const struct block *b, enum matrix_form form)
{
    buffer_add_text(out, form == FORM_CM ? "CM " : form == FORM_CM2 ? "CM2 " : "CM3 ");
    buffer_add(out, (float[]){b->least, b->range}, 2 * sizeof(float));
    put_i32(out, (int32_t)b->rows);
    put_i32(out, (int32_t)b->columns);
    if (form == FORM_CM)
        put_columns(out, b);
    for (size_t i = 0; form != FORM_CM && i < b->rows * b->columns; i++) {
        int32_t steps = form == FORM_CM2 ? UINT16_MAX : UINT8_MAX;
        uint16_t step = (uint16_t)MIN(step_of(b, b->values[i], steps), steps);
        buffer_add(out, &step, form == FORM_CM2 ? 2 : 1);
    }
}

void matrix_write(struct buffer *out, const float *values, int32_t rows, int32_t columns,
                  enum matrix_form form)
{
    bool is_empty = rows == 0 || columns == 0;
    struct block b = {values, is_empty ? 0 : (size_t)rows, is_empty ? 0 : (size_t)columns, 0, 0};
    if (form == FORM_TEXT) {
        buffer_add_text(out, " [");
        for (size_t i = 0; i < b.rows * b.columns; i++)
            buffer_printf(out, "%s %.9g", i % b.columns ? "" : "\n ", values[i]);
        buffer_add_text(out, " ]\n");
        return;
    }
    buffer_add(out, "\0B", 2);
    if (form != FORM_BINARY && measure(&b)) {
        put_compressed(out, &b, form);
        return;
    }
    buffer_add_text(out, "FM ");
    put_sized(out, (int32_t)b.rows);
    put_sized(out, (int32_t)b.columns);
    buffer_add(out, values, b.rows * b.columns * sizeof *values);
}

void integers_write(struct buffer *out, const int32_t *values, int32_t count, enum matrix_form form)
{
    if (form != FORM_TEXT) {
        buffer_add(out, "\0B", 2);
        put_sized(out, count);
    }
    for (int32_t i = 0; i < count; i++) {
        if (form == FORM_TEXT)
            buffer_printf(out, "%d ", values[i]);
        else
            put_sized(out, values[i]);
    }
    if (form == FORM_TEXT)
        buffer_add_text(out, "\n");
}
