#include "corpus/kaldi/matrix.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

const int32_t PERCENTILE_BYTES[4] = {0, 64, 192, 255};

void matrix_free(struct matrix *matrix)
{
    free(matrix->values.items);
    buffer_free(&matrix->raw);
    *matrix = (struct matrix){0};
}

bool matrix_is_finite(const struct matrix *matrix)
{
    bool finite = true;
    for (size_t i = 0; i < matrix->values.count; i++)
        finite &= isfinite(matrix->values.items[i]) != 0;
    return finite;
}

/* Reads the bytes of a matrix of this size, and makes room for its values. False on failure. */
static bool take(struct ark *ark, struct matrix *m, size_t extra_bytes, size_t value_bytes)
{
    if (m->rows < 0 || m->columns < 0 || m->columns > MATRIX_COLUMNS_MAX ||
        (int64_t)m->rows * m->columns > MATRIX_VALUES_MAX)
        ark_fail(ark, "claims %d rows of %d columns, which is beyond the limit; check the file",
                 m->rows, m->columns);
    size_t count = ark->failed ? 0 : (size_t)m->rows * (size_t)m->columns;
    ark_bytes(ark, extra_bytes + count * value_bytes, &m->raw);
    m->values.count = ark->failed ? 0 : count;
    vector_reserve(&m->values, m->values.count + 1);
    return m->values.count > 0;
}

static void read_plain(struct ark *ark, struct matrix *m, bool is_double, bool is_vector)
{
    m->rows = is_vector ? 1 : ark_int(ark, INT32_MIN, INT32_MAX);
    m->columns = ark_int(ark, INT32_MIN, INT32_MAX);
    if (!take(ark, m, 0, is_double ? sizeof(double) : sizeof(float)))
        return;
    for (size_t i = 0; is_double && i < m->values.count; i++)
        m->values.items[i] = (float)((const double *)m->raw.data)[i];
    if (!is_double)
        memcpy(m->values.items, m->raw.data, m->raw.size);
}

static void expand_columns(struct matrix *m, float least, float range)
{
    const uint16_t *steps = (const uint16_t *)m->raw.data;
    const uint8_t *bytes = (const uint8_t *)(steps + 4 * (size_t)m->columns);
    for (size_t column = 0; column < (size_t)m->columns; column++, steps += 4) {
        float percentiles[4];
        for (int i = 0; i < 4; i++)
            percentiles[i] = least + range / UINT16_MAX * (float)steps[i];
        for (size_t row = 0; row < (size_t)m->rows; row++, bytes++) {
            int part = (*bytes > PERCENTILE_BYTES[1]) + (*bytes > PERCENTILE_BYTES[2]);
            m->values.items[row * (size_t)m->columns + column] =
                percentiles[part] +
                (percentiles[part + 1] - percentiles[part]) *
                    (float)(*bytes - PERCENTILE_BYTES[part]) /
                    (float)(PERCENTILE_BYTES[part + 1] - PERCENTILE_BYTES[part]);
        }
    }
}

static void read_compressed(struct ark *ark, struct matrix *m, enum matrix_form form)
{
    struct {
        float least, range;
        int32_t rows, columns;
    } header = {0};
    ark_bytes(ark, sizeof header, &m->raw);
    if (!ark->failed)
        memcpy(&header, m->raw.data, sizeof header);
    m->rows = header.rows;
    m->columns = header.columns;
    /* Kaldi writes one more field for an empty one. */
    size_t extra = m->columns == 0   ? sizeof(int32_t)
                   : form == FORM_CM ? 4 * sizeof(uint16_t) * (size_t)MAX(m->columns, 0)
                                     : 0;
    if (!take(ark, m, extra, form == FORM_CM2 ? 2 : 1))
        return;
    if (form == FORM_CM)
        expand_columns(m, header.least, header.range);
    float step = header.range / (float)(form == FORM_CM2 ? UINT16_MAX : UINT8_MAX);
    for (size_t i = 0; form != FORM_CM && i < m->values.count; i++)
        m->values.items[i] =
            header.least + step * (float)(form == FORM_CM2 ? ((const uint16_t *)m->raw.data)[i]
                                                           : ((const uint8_t *)m->raw.data)[i]);
}

static void end_row(struct ark *ark, struct matrix *m)
{
    int32_t length = (int32_t)(m->values.count - (size_t)m->rows * (size_t)m->columns);
    if (length > 0 && m->rows > 0 && length != m->columns)
        ark_fail(ark, "has a row of %d values after rows of %d; correct it", length, m->columns);
    if (length > MATRIX_COLUMNS_MAX)
        ark_fail(ark, "has a row of over %d values; put each row on a line", MATRIX_COLUMNS_MAX);
    m->columns = length > 0 ? length : m->columns;
    m->rows += length > 0;
}

static void read_text(struct ark *ark, struct matrix *m)
{
    if (ark_peek(ark) == '[')
        ark_byte(ark);
    else
        ark_expect(ark, "[");
    for (bool is_closed = false; !is_closed && !ark->failed;) {
        int next = ark_peek_on_line(ark);
        is_closed = next == ']';
        if (next == '\n' || next == ']') {
            ark_byte(ark);
        } else {
            ark_token(ark);
            is_closed = ark->token.size > 0 && ark->token.data[ark->token.size - 1] == ']';
            if (is_closed)
                ark->token.data[--ark->token.size] = '\0';
            vector_push(&m->values, ark_parse_float(ark, buffer_text(&ark->token)));
        }
        if (next == '\n' || is_closed)
            end_row(ark, m);
        if (m->values.count > MATRIX_VALUES_MAX)
            ark_fail(ark, "has more values than the limit; split it");
    }
}

bool ark_holds_matrix(struct ark *ark)
{
    int next = ark_peek_on_line(ark);
    return ark->is_binary ? next != sizeof(int32_t) : next == '[';
}

void matrix_read(struct ark *ark, struct matrix *matrix)
{
    matrix->rows = matrix->columns = 0;
    matrix->values.count = 0;
    if (ark->is_binary && !ark_holds_matrix(ark))
        ark_fail(ark, "holds integers, and not a matrix; name a table of features");
    const char *kind = ark->is_binary ? ark_token(ark) : "";
    if (!ark->is_binary)
        read_text(ark, matrix);
    else if (strlen(kind) == 2 && strchr("FD", kind[0]) && strchr("MV", kind[1]))
        read_plain(ark, matrix, kind[0] == 'D', kind[1] == 'V');
    else if (strcmp(kind, "CM") == 0 || strcmp(kind, "CM2") == 0 || strcmp(kind, "CM3") == 0)
        read_compressed(ark, matrix, !kind[2] ? FORM_CM : kind[2] == '2' ? FORM_CM2 : FORM_CM3);
    else
        ark_fail(ark, "is of the kind '%.*s', and not a matrix; check what kind of table this is",
                 text_fit(kind, 40), kind);
    if (ark->failed || matrix->values.count == 0) {
        matrix->rows = matrix->columns = 0;
        matrix->values.count = 0;
    }
}

void integers_read(struct ark *ark, integers *vector)
{
    vector->count = 0;
    if (ark_holds_matrix(ark))
        ark_fail(ark, "does not hold integers; name a table of alignments");
    int32_t count = ark->is_binary ? ark_int(ark, 0, MATRIX_VALUES_MAX) : MATRIX_VALUES_MAX;
    while (vector->count < (size_t)count && !ark->failed &&
           (ark->is_binary || ark_peek_on_line(ark) != '\n'))
        vector_push(vector, ark_int(ark, INT32_MIN, INT32_MAX));
    vector->count = ark->failed ? 0 : vector->count;
}
