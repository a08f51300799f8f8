#include "compute/cpu/vector.h"

#include "compute/cpu/blas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

void vector_prepare_process(void)
{
    blas();
#ifdef __x86_64__
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
#endif
}

void vector_product_nt(int32_t m, int32_t n, int32_t k, const float *a, const float *b, float *out)
{
    blas()->sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1, a, k, b, k, 0, out, n);
}

void vector_product_tn(int32_t m, int32_t n, int32_t k, const float *a, const float *b, float *out)
{
    blas()->sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, m, n, k, 1, a, m, b, n, 0, out, n);
}

panel_row *vector_new_panel(size_t rows, struct arena *arena)
{
    char *block = arena_alloc(arena, rows + PANEL_ROWS + 1, sizeof(panel_row));
    return (panel_row *)(block + -(uintptr_t)block % sizeof(panel_row));
}

typedef float lanes __attribute__((vector_size(32), aligned(4), may_alias));

VECTORISED void vector_product_panel(size_t rows, size_t k, const float *a, const float *panel,
                                     float *out)
{
    enum { HALVES = PANEL_COLUMNS * sizeof(float) / sizeof(lanes) };
    for (size_t first = 0; first < rows; first += PANEL_ROWS) {
        const float *row[PANEL_ROWS];
        lanes sums[PANEL_ROWS][HALVES] = {0};
        for (size_t r = 0; r < PANEL_ROWS; r++)
            row[r] = a + (first + r < rows ? first + r : first) * k;
#pragma GCC unroll 4
        for (size_t i = 0; i < k; i++) {
            for (size_t r = 0; r < PANEL_ROWS; r++) {
                for (size_t half = 0; half < HALVES; half++)
                    sums[r][half] += row[r][i] * ((const lanes *)panel)[i * HALVES + half];
            }
        }
        for (size_t r = 0; r < PANEL_ROWS; r++) {
            for (size_t half = 0; half < HALVES; half++)
                ((lanes *)out)[(first + r) * HALVES + half] = sums[r][half];
        }
    }
}

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

/* In squares of four by four. */
VECTORISED void vector_transpose_panel(const float *const columns[PANEL_COLUMNS], size_t rows,
                                       panel_row *out)
{
    size_t whole = rows - rows % 4;
    for (size_t i = 0; i < whole; i += 4) {
        for (size_t j = 0; j < PANEL_COLUMNS; j += 4) {
            quad a = *(const quad *)(columns[j] + i);
            quad b = *(const quad *)(columns[j + 1] + i);
            quad c = *(const quad *)(columns[j + 2] + i);
            quad d = *(const quad *)(columns[j + 3] + i);
            quad low[] = {{a[0], b[0], a[1], b[1]}, {c[0], d[0], c[1], d[1]}};
            quad high[] = {{a[2], b[2], a[3], b[3]}, {c[2], d[2], c[3], d[3]}};
            *(quad *)&out[i][j] = (quad){low[0][0], low[0][1], low[1][0], low[1][1]};
            *(quad *)&out[i + 1][j] = (quad){low[0][2], low[0][3], low[1][2], low[1][3]};
            *(quad *)&out[i + 2][j] = (quad){high[0][0], high[0][1], high[1][0], high[1][1]};
            *(quad *)&out[i + 3][j] = (quad){high[0][2], high[0][3], high[1][2], high[1][3]};
        }
    }
    for (size_t i = whole; i < rows; i++) {
        for (size_t j = 0; j < PANEL_COLUMNS; j++)
            out[i][j] = columns[j][i];
    }
}

VECTORISED float vector_dot(const float *a, const float *b, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

VECTORISED float vector_max(const float *values, size_t count)
{
    float best = -INFINITY;
#pragma omp simd reduction(max : best)
    for (size_t i = 0; i < count; i++)
        best = values[i] > best ? values[i] : best;
    return best;
}

VECTORISED void vector_add_scaled(double *out, const float *values, float scale, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] += scale * values[i];
}

/* libm's expf and logf are calls, which keep a loop from being vectorised. */
static inline __attribute__((always_inline)) float exp_inline(float x)
{
    /* x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, left in the low bits. */
    x = x < -86.0F ? -86.0F : x;
    float rounded = x * 1.44269504F + 12582912.0F;
    float n = rounded - 12582912.0F;
    float r = x - n * 0.693359375F + n * 2.12194440e-4F;
    float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720));
    float series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)));
    uint32_t bits = 0;
    memcpy(&bits, &rounded, sizeof bits);
    bits = (bits + 127) << 23;
    float power = 0;
    memcpy(&power, &bits, sizeof power);
    return series * power;
}

/* For normal, positive x. */
static inline __attribute__((always_inline)) float log_inline(float x)
{
    /* x = 2^n m with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh((m - 1) / (m + 1)). */
    int32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    int32_t n = (bits - 0x3f3504f3) >> 23;
    bits -= n * (1 << 23);
    float m = 0;
    memcpy(&m, &bits, sizeof m);
    float s = (m - 1) / (m + 1);
    float q = s * s;
    return (float)n * 0.693147181F + 2 * s * (1 + q * (1.0F / 3 + q * (0.2F + q * (1.0F / 7))));
}

VECTORISED float vector_exp(float *values, float shift, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++) {
        values[i] = exp_inline(values[i] - shift);
        sum += values[i];
    }
    return sum;
}

VECTORISED void vector_sum_exp_panel(panel_row *values, size_t rows, const panel_row shifts,
                                     panel_row out)
{
    panel_row sums = {0};
    for (size_t i = 0; i < rows; i++) {
#pragma omp simd
        for (size_t j = 0; j < PANEL_COLUMNS; j++)
            sums[j] += exp_inline(values[i][j] - shifts[j]);
    }
    memcpy(out, sums, sizeof sums);
}

VECTORISED void vector_log(float *values, float least, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = log_inline(values[i] > least ? values[i] : least);
}

VECTORISED void vector_log_sum_rows(float *restrict values, size_t rows, size_t columns,
                                    float *restrict out)
{
    memcpy(out, values, columns * sizeof *out);
    if (rows == 1)
        return;
    for (size_t i = 1; i < rows; i++) {
        const float *row = values + i * columns;
        for (size_t j = 0; j < columns; j++)
            out[j] = row[j] > out[j] ? row[j] : out[j];
    }
    for (size_t j = 0; j < columns; j++)
        values[j] = exp_inline(values[j] - out[j]);
    for (size_t i = 1; i < rows; i++) {
        const float *row = values + i * columns;
#pragma omp simd
        for (size_t j = 0; j < columns; j++)
            values[j] += exp_inline(row[j] - out[j]);
    }
    for (size_t j = 0; j < columns; j++)
        out[j] += log_inline(values[j]);
}
