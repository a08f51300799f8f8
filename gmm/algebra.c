#include "gmm/algebra.h"

#include "base/memory.h"
#include "compute/cpu/blas.h"
#include "compute/cpu/vector.h"

#include <stdlib.h>
#include <string.h>

/* LAPACK is column-major, so it sees transposes, and our lower triangle as its upper. */
enum { WORK_BLOCK = 64 };

typedef double lanes __attribute__((vector_size(32), aligned(8), may_alias));
enum { LANES = sizeof(lanes) / sizeof(double) };

/* By Gauss-Jordan, which needs no pivoting here. Rows are `width` whole vectors long. */
VECTORISED static bool invert_rows(double *matrix, int32_t size, int32_t width)
{
    for (int32_t k = 0; k < size; k++) {
        double *pivot = matrix + k * width * LANES;
        if (!(pivot[k] > 0))
            return false;
        double scale = 1 / pivot[k];
        for (int32_t i = 0; i < size; i++) {
            double *row = matrix + i * width * LANES;
            double factor = row[k] * scale;
            if (i == k)
                continue;
            for (int32_t j = 0; j < width; j++)
                ((lanes *)row)[j] -= factor * ((const lanes *)pivot)[j];
            row[k] = -factor;
        }
        for (int32_t j = 0; j < size; j++)
            pivot[j] *= scale;
        pivot[k] = scale;
    }
    return true;
}

/* LAPACK's calls cost several times as much at these sizes. */
bool algebra_invert_definite(double *matrix, int32_t size)
{
    int32_t width = (size + LANES - 1) / LANES;
    int32_t stride = width * LANES;
    double *block = mem_alloc((size_t)size * (size_t)stride + LANES, sizeof *block);
    double *rows = block + -(uintptr_t)block % sizeof(lanes) / sizeof *block;
    for (int32_t i = 0; i < size; i++) {
        for (int32_t j = 0; j <= i; j++)
            rows[i * stride + j] = rows[j * stride + i] = matrix[i * size + j];
    }
    bool is_definite = invert_rows(rows, size, width);
    for (int32_t i = 0; i < size; i++)
        memcpy(matrix + i * size, rows + i * stride, (size_t)size * sizeof *rows);
    free(block);
    return is_definite;
}

bool algebra_eigenvectors(double *a, double *b, int32_t size)
{
    lapack_int status = 0;
    lapack_int work_size = WORK_BLOCK * size;
    double *values = mem_alloc((size_t)size + (size_t)work_size, sizeof *values);
    /* Fortran takes the lengths of the two strings last. */
    blas()->dsygv(&(lapack_int){1}, "V", "U", &size, a, &size, b, &size, values, values + size,
                  &work_size, &status, 1, 1);
    free(values);
    return status == 0;
}
