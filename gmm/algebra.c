#include "gmm/algebra.h"

#include "base/memory.h"
#include "compute/cpu/vector.h"

#include <lapack.h>
#include <stdlib.h>

/* LAPACK is column-major, so it sees transposes, and our lower triangle as its upper. */
enum { WORK_BLOCK = 64 };

/* By Gauss-Jordan, which needs no pivoting here. LAPACK's calls cost several times as much at these
 * sizes. */
VECTORISED bool algebra_invert_definite(double *matrix, int32_t size)
{
    for (int32_t i = 0; i < size; i++) {
        for (int32_t j = 0; j < i; j++)
            matrix[j * size + i] = matrix[i * size + j];
    }
    for (int32_t k = 0; k < size; k++) {
        double *pivot = matrix + k * size;
        if (!(pivot[k] > 0))
            return false;
        double scale = 1 / pivot[k];
        for (int32_t i = 0; i < size; i++) {
            double *row = matrix + i * size;
            double factor = row[k] * scale;
            if (i == k)
                continue;
#pragma omp simd
            for (int32_t j = 0; j < size; j++)
                row[j] -= factor * pivot[j];
            row[k] = -factor;
        }
        for (int32_t j = 0; j < size; j++)
            pivot[j] *= scale;
        pivot[k] = scale;
    }
    return true;
}

bool algebra_eigenvectors(double *a, double *b, int32_t size)
{
    lapack_int status = 0;
    lapack_int work_size = WORK_BLOCK * size;
    double *values = mem_alloc((size_t)size + (size_t)work_size, sizeof *values);
    LAPACK_dsygv(&(lapack_int){1}, "V", "U", &size, a, &size, b, &size, values, values + size,
                 &work_size, &status);
    free(values);
    return status == 0;
}
