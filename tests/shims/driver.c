/* Stands in for both the NVIDIA driver and the CUDA plug-in. Its GPUs are the CPU, and FAKE_GPUS
 * has a letter for each:
 *
 *   g  good                         b  in use while the file FAKE_BUSY exists
 *   c  needs a private cache        f  passes its test, and then faults
 *   n  needs the cache off          s  has memory for small minibatches alone
 *   w  computes wrongly */
#include "base/memory.h"
#include "compute/backend.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { VERSION = 99000, OLD_VERSION = 98000, TEST_ROWS = 32, SMALL_ROWS = 100 };

static const struct backend_ops *cpu_ops;
static struct backend_ops fake_ops;
static char kind;
static bool has_failed;

static const char *kinds(void)
{
    const char *letters = getenv("FAKE_GPUS");
    return letters ? letters : "";
}

static int count_gpus(struct error *err)
{
    return *kinds() ? (int)strlen(kinds()) : fail(err, FAULT_GPU_INIT, "CUDA finds no GPU");
}

static void describe_software(struct gpu_software *software)
{
    void *library = dlopen("libcublasLt.so.99", RTLD_NOW);
    Dl_info found = {.dli_fname = ""};
    if (library)
        dladdr(dlsym(library, "fake_cublas"), &found);
    *software = (struct gpu_software){
        VERSION, VERSION, strstr(found.dli_fname, "/old/") ? OLD_VERSION : VERSION, VERSION};
}

static void describe_gpu(int ordinal, struct gpu_report *report)
{
    *report = (struct gpu_report){
        "Fake", "", kinds()[ordinal] == 'b' ? "exclusive" : "default", 9, 0, 700, 800};
    snprintf(report->uuid, sizeof report->uuid, "GPU-%d", ordinal);
}

static void product(struct backend *b, const struct product_op *op, const void *left,
                    const void *right, void *out)
{
    cpu_ops->product(b, op, left, right, out);
    if (kind == 'w')
        *(float *)out += 1;
    has_failed |= kind == 'f' && op->m != TEST_ROWS;
}

static void cross_entropy(struct backend *b, const struct softmax_op *op, const int32_t *labels,
                          float *bias_gradient, struct objective_totals *totals)
{
    cpu_ops->cross_entropy(b, op, labels, bias_gradient, totals);
    has_failed |= kind == 's' && op->rows > SMALL_ROWS;
}

static int finish(struct backend *b, struct error *err)
{
    if (has_failed)
        return kind == 's' ? fail(err, FAULT_OUT_OF_MEMORY, "out of memory")
                           : fail(err, FAULT_GPU_FAULT, "an illegal memory access");
    return cpu_ops->finish(b, err);
}

static int start(struct error *err)
{
    struct gpu_software software;
    describe_software(&software);
    const char *busy = getenv("FAKE_BUSY");
    if (kind == 'b' && busy && access(busy, F_OK) == 0)
        return fail(err, FAULT_GPU_BUSY, "the GPU is in exclusive mode, and in use");
    bool cache_is_bad = !getenv("CUDA_CACHE_DISABLE") &&
                        (kind == 'n' || (kind == 'c' && !getenv("CUDA_CACHE_PATH")));
    return cache_is_bad || software.cublas != VERSION
               ? fail(err, FAULT_GPU_INIT, "CUBLAS_STATUS_NOT_INITIALIZED")
               : 0;
}

static struct backend *open_gpu(int ordinal, struct error *err)
{
    kind = kinds()[ordinal];
    has_failed = false;
    if (start(err))
        return NULL;
    struct backend *b = backend_open_cpu();
    cpu_ops = b->ops;
    fake_ops = *cpu_ops;
    fake_ops.product = product;
    fake_ops.cross_entropy = cross_entropy;
    fake_ops.finish = finish;
    b->ops = &fake_ops;
    return b;
}

const struct backend_plugin drover_plugin = {BACKEND_ABI, count_gpus, open_gpu, describe_software,
                                             describe_gpu};
