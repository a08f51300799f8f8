/* Dense arithmetic on the CPU, for the CPU back end and for features and Gaussians. */
#ifndef DROVER_COMPUTE_CPU_VECTOR_H
#define DROVER_COMPUTE_CPU_VECTOR_H

#include "base/memory.h"

#include <stddef.h>
#include <stdint.h>

/* Compiles a function for several vector widths; the loader picks the widest that the CPU has.
 * It does so before ThreadSanitizer has started, which would crash. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

/* Makes this process's arithmetic repeatable: one BLAS thread, and denormals taken as zero.
 * Call it before starting threads. */
void vector_prepare_process(void);

/* out[m][n] = a[m][k] b[n][k]^T */
void vector_product_nt(int32_t m, int32_t n, int32_t k, const float *a, const float *b, float *out);

/* out[m][n] = a[k][m]^T b[k][n] */
void vector_product_tn(int32_t m, int32_t n, int32_t k, const float *a, const float *b, float *out);

enum { PANEL_COLUMNS = 16, PANEL_ROWS = 4 };

typedef float panel_row[PANEL_COLUMNS];

/* Zeroed, with each row in one cache line, and with room to round up to PANEL_ROWS. */
panel_row *vector_new_panel(size_t rows, struct arena *arena);

/* out[rows][PANEL_COLUMNS] = a[rows][k] panel[k][PANEL_COLUMNS], for products too small for BLAS to
 * pay. `out` needs room for `rows` rounded up to a multiple of PANEL_ROWS. */
void vector_product_panel(size_t rows, size_t k, const float *a, const float *panel, float *out);

/* out[i][j] = columns[j][i], for i below `rows`. */
void vector_transpose_panel(const float *const columns[PANEL_COLUMNS], size_t rows, panel_row *out);
/* out[j] = the sum over i below `rows` of exp(values[i][j] - shifts[j]) */
void vector_sum_exp_panel(panel_row *values, size_t rows, const panel_row shifts, panel_row out);

float vector_dot(const float *a, const float *b, size_t count);
float vector_max(const float *values, size_t count);
/* out += scale * values */
void vector_add_scaled(double *out, const float *values, float scale, size_t count);
/* values = exp(values - shift), to 2e-7 relative; results under 1e-37 are not accurate.
 * Returns their sum. */
float vector_exp(float *values, float shift, size_t count);
/* values = log(max(values, least)), to 2e-7; `least` must be a normal number. */
void vector_log(float *values, float least, size_t count);

/* out[j] = log(sum over i of exp(values[i][j])). `values` is overwritten. */
void vector_log_sum_rows(float *values, size_t rows, size_t columns, float *out);

#endif
