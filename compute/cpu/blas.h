/* OpenBLAS, loaded at its first use and kept to one thread.
 *
 * Were it linked, it would take a thread and a buffer for each core before main(), in every
 * command, and raise SIGINT where a limit on processes or address space forbids that. */
#ifndef DROVER_COMPUTE_CPU_BLAS_H
#define DROVER_COMPUTE_CPU_BLAS_H

#include <cblas.h>
#include <lapack.h>

struct blas {
    __typeof__(cblas_sgemm) *sgemm;
    void (*dsygv)(const lapack_int *problem, const char *wanted, const char *triangle,
                  const lapack_int *size, double *a, const lapack_int *lda, double *b,
                  const lapack_int *ldb, double *values, double *work, const lapack_int *work_size,
                  lapack_int *status, size_t wanted_length, size_t triangle_length);
    const char *kernels; /* the processor that they were written for */
};

/* The first call changes the environment for a moment, so make it before starting threads. A
 * missing library is fatal (base/fatal.h), with the status that the system's loader would give. */
const struct blas *blas(void);

#endif
