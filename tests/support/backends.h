/* One test body, run on each back end. The body finds its back end in *state. */
#ifndef DROVER_TESTS_SUPPORT_BACKENDS_H
#define DROVER_TESTS_SUPPORT_BACKENDS_H

#include "compute/backend.h"
#include "tests/support/testing.h"

#define ON_EACH_BACKEND(test)                                                                      \
    {#test " (cpu)", test, open_cpu, close_backend, NULL},                                         \
    {                                                                                              \
#test " (cuda)", test, open_cuda, close_backend, NULL                                      \
    }

int open_cpu(void **state);
int open_cuda(void **state);
int close_backend(void **state);

/* Skips the test, saying why, if there is no GPU. With DROVER_TEST_GPU=required it fails. */
void need_gpu(void);
/* The test's back end, or a skip. */
struct backend *backend_of(void **state);
bool is_cuda(const struct backend *backend);

/* |values - expected| / |expected|, over whole vectors. */
double relative_error(const float *values, const double *expected, size_t count);

#endif
