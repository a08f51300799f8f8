#include "gmm/algebra.h"

#include "base/memory.h"

#include <lapack.h>
#include <stdlib.h>

/* LAPACK is column-major, so it sees transposes, and our lower triangle as its upper. */
enum { WORK_BLOCK = 64 };

bool algebra_invert_definite(double *matrix, int32_t size)
{
    lapack_int status = 0;
    LAPACK_dpotrf("U", &size, matrix, &size, &status);
    if (status == 0)
        LAPACK_dpotri("U", &size, matrix, &size, &status);
    for (int32_t i = 0; i < size; i++) {
        for (int32_t j = 0; j < i; j++)
            matrix[j * size + i] = matrix[i * size + j];
    }
    return status == 0;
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
