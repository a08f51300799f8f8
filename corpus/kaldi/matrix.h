/* Kaldi's matrices and vectors of integers, in archives.
 *
 * FM, DM   rows, columns, and the values by rows; FV and DV are one row
 * CM2, CM3 least value, range, rows, columns, and steps of 16 or 8 bits by rows
 * CM       that header, four percentiles of each column in steps of 16 bits, and by columns a byte
 *          for each value: 0, 64, 192 and 255 are the percentiles, with straight lines between
 * text     "[", a line for each row, "]"; integers are the rest of the line */
#ifndef DROVER_CORPUS_KALDI_MATRIX_H
#define DROVER_CORPUS_KALDI_MATRIX_H

#include "corpus/kaldi/ark.h"

enum { MATRIX_COLUMNS_MAX = 1 << 16, MATRIX_VALUES_MAX = 1 << 30 };

/* Start from {0}, and use again for the next. */
struct matrix {
    int32_t rows, columns;
    VECTOR(float) values;
    struct buffer raw;
};

typedef VECTOR(int32_t) integers;

void matrix_free(struct matrix *matrix);
bool matrix_is_finite(const struct matrix *matrix);

/* These follow ark_begin_object(). After a failure the result is empty. */
bool ark_holds_matrix(struct ark *ark);
void matrix_read(struct ark *ark, struct matrix *matrix);
void integers_read(struct ark *ark, integers *vector);

enum matrix_form { FORM_BINARY, FORM_TEXT, FORM_CM, FORM_CM2, FORM_CM3 };

/* These write what follows an entry's key. An empty or non-finite matrix is not compressed. */
void matrix_write(struct buffer *out, const float *values, int32_t rows, int32_t columns,
                  enum matrix_form form);
void integers_write(struct buffer *out, const int32_t *values, int32_t count,
                    enum matrix_form form);
/* The byte values that stand for CM's four percentiles. */
extern const int32_t PERCENTILE_BYTES[4];

#endif
