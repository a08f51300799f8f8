/* OpenBLAS starts no threads, before main() or after it. */
#include "compute/cpu/vector.h"
#include "tests/support/testing.h"

#include "base/system/kernel_table.h"

#include <dlfcn.h>

static void it_is_loaded_late_and_with_one_thread(void **state)
{
    require(!dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD));
    int64_t threads = kernel_table_number("/proc/self/status", "Threads:");
    setenv("OPENBLAS_NUM_THREADS", "8", 1);
    float product = 0;
    vector_product_nt(1, 1, 2, (float[]){1, 2}, (float[]){3, 4}, &product);
    assert_near(product, 11, 0);
    assert_int_equal(kernel_table_number("/proc/self/status", "Threads:"), threads);
    assert_string_equal(getenv("OPENBLAS_NUM_THREADS"), "8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_is_loaded_late_and_with_one_thread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
