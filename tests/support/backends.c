#include "tests/support/backends.h"

int open_cpu(void **state)
{
    *state = backend_open_cpu();
    return 0;
}

int open_cuda(void **state)
{
    *state = backend_open_cuda(0, &test_error);
    return 0;
}

int close_backend(void **state)
{
    backend_close(*state);
    return 0;
}

static _Noreturn void skip_without_gpu(void)
{
    const char *setting = getenv("DROVER_TEST_GPU");
    if (setting && strcmp(setting, "required") == 0)
        fail_test("a GPU is required: %s", test_error.message);
    print_message("skipped, since it needs a GPU: %s\n", test_error.message);
    skip();
    abort();
}

void need_gpu(void)
{
    const struct backend_plugin *plugin = backend_cuda_plugin(-1, &test_error);
    if (!plugin || plugin->count(&test_error) < 1)
        skip_without_gpu();
}

struct backend *backend_of(void **state)
{
    if (!*state)
        skip_without_gpu();
    return *state;
}

bool is_cuda(const struct backend *backend)
{
    return strcmp(backend->ops->name, "cuda") == 0;
}

double relative_error(const float *values, const double *expected, size_t count)
{
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        error += (values[i] - expected[i]) * (values[i] - expected[i]);
        size += expected[i] * expected[i];
    }
    return sqrt(error / size);
}
