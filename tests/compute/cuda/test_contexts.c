/* A back end leaves no context on a GPU other than its own. Each would hold about 500 MB. */
#include "tests/support/backends.h"

#include <dlfcn.h>
#include <pthread.h>

static bool has_context(int ordinal)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*get_state)(int, unsigned *, int *) =
        driver ? dlsym(driver, "cuDevicePrimaryCtxGetState") : NULL;
    unsigned flags = 0;
    int is_active = 0;
    require(get_state && get_state(ordinal, &flags, &is_active) == 0);
    return is_active;
}

static void *close_elsewhere(void *backend)
{
    backend_close(backend);
    return NULL;
}

static void only_the_chosen_gpu_gets_a_context(void **state)
{
    need_gpu();
    int count = backend_cuda_plugin(-1, &test_error)->count(&test_error);
    require(!backend_open_cuda(count, &test_error));
    require(!has_context(0));

    struct backend *last = backend_open_cuda(count - 1, &test_error);
    require(last && has_context(count - 1));
    assert_ok(backend_self_test(last, &test_error));
    pthread_t closer;
    require(pthread_create(&closer, NULL, close_elsewhere, last) == 0);
    pthread_join(closer, NULL);
    backend_stop_cuda(count - 1);
    for (int ordinal = 0; ordinal < count; ordinal++)
        require(!has_context(ordinal));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_chosen_gpu_gets_a_context)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
