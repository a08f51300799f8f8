/* Small dense matrices, row-major and square. Each function works in place, and
 * returns false if its matrix is singular. */
#ifndef DROVER_GMM_ALGEBRA_H
#define DROVER_GMM_ALGEBRA_H

#include <stdbool.h>
#include <stdint.h>

/* Reads the lower triangle of a positive definite matrix, and fills both. */
bool algebra_invert_definite(double *matrix, int32_t size);
/* Solves a v = lambda b v, for symmetric `a` and positive definite `b`. The rows of `a` become the
 * vectors, by rising lambda and scaled so that v b v = 1; `b` is overwritten. */
bool algebra_eigenvectors(double *a, double *b, int32_t size);

#endif
