/* Stands in for both the NVIDIA driver and the CUDA plug-in. Its GPUs are the CPU, and FAKE_GPUS
 * has a letter for each:
 *
 *   g  good                         b  in use while the file FAKE_BUSY exists
 *   c  needs a private cache        f  passes its test, and then faults
 *   n  needs the cache off          s  has memory for small minibatches alone
 *   w  computes wrongly             j  cannot join a gang, until the file FAKE_MENDED exists
 *
 * A gang meets in files below TMPDIR. The file FAKE_STOPS gets a line for each context that ends,
 * and FAKE_LEAVES one for each rank that leaves a gang.
 */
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
        "Fake", "", kinds()[ordinal] == 'b' ? "exclusive" : "default", 9, 0, 700, 8000};
    snprintf(report->uuid, sizeof report->uuid, "GPU-%d", ordinal);
}

static int capability(int ordinal)
{
    return 9;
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
                          float weight, struct objective_totals *totals)
{
    cpu_ops->cross_entropy(b, op, labels, weight, totals);
    has_failed |= kind == 's' && op->rows > SMALL_ROWS;
}

static int finish(struct backend *b, struct error *err)
{
    if (has_failed && kind == 'j')
        return fail(err, FAULT_SYSTEM, "invalid device ordinal");
    if (has_failed)
        return kind == 's' ? fail(err, FAULT_OUT_OF_MEMORY, "out of memory")
                           : fail(err, FAULT_GPU_FAULT, "an illegal memory access");
    return cpu_ops->finish(b, err);
}

static struct {
    char id[GANG_ID_BYTES];
    int32_t rank, ranks, round;
    void (*tick)(void);
} gang;

static int make_id(struct backend *b, char id[GANG_ID_BYTES], struct error *err)
{
    static int made;
    snprintf(id, GANG_ID_BYTES, "gang-%d-%d", (int)getpid(), made++);
    return 0;
}

static void join(struct backend *b, const char id[GANG_ID_BYTES], int32_t rank, int32_t ranks,
                 double deadline_seconds, void (*tick)(void))
{
    memcpy(gang.id, id, GANG_ID_BYTES);
    gang.rank = rank;
    gang.ranks = ranks;
    gang.round = 0;
    gang.tick = tick;
    const char *mended = getenv("FAKE_MENDED");
    has_failed |= kind == 'j' && !(mended && access(mended, F_OK) == 0);
}

static FILE *open_part(int32_t rank, const char *mode)
{
    char *path = mem_printf("%s/%s-%d-%d", getenv("TMPDIR"), gang.id, gang.round, rank);
    FILE *file = fopen(path, mode);
    free(path);
    return file;
}

/* It waits for ever, so only the coordinator can end the wait for a rank that has died. */
static void average(struct backend *b, uint16_t *values, int64_t count)
{
    FILE *own = open_part(gang.rank, "we");
    fwrite(values, sizeof *values, (size_t)count, own);
    fclose(own);
    uint16_t *part = mem_alloc((size_t)count, sizeof *part);
    float *sums = mem_alloc((size_t)count, sizeof *sums);
    for (int32_t rank = 0; rank < gang.ranks; rank++) {
        for (size_t got = 0; got < (size_t)count; usleep(200)) {
            FILE *file = open_part(rank, "re");
            got = file ? fread(part, sizeof *part, (size_t)count, file) : 0;
            if (file)
                fclose(file);
            gang.tick();
        }
        for (int64_t i = 0; i < count; i++)
            sums[i] += float_of_bfloat16(part[i]);
    }
    for (int64_t i = 0; i < count; i++)
        values[i] = bfloat16_of(sums[i] / (float)gang.ranks);
    free(sums);
    free(part);
    gang.round++;
}

static void note(const char *variable, int number)
{
    const char *path = getenv(variable);
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (file) {
        fprintf(file, "%d\n", number);
        fclose(file);
    }
}

static void leave(struct backend *b, bool aborts)
{
    note("FAKE_LEAVES", aborts);
}

static const struct gang_ops GANG_OPS = {make_id, join, average, leave};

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
    fake_ops.gang = &GANG_OPS;
    b->ops = &fake_ops;
    return b;
}

static void stop_gpu(int ordinal)
{
    note("FAKE_STOPS", ordinal);
}

const struct backend_plugin drover_plugin = {BACKEND_ABI,  count_gpus, open_gpu, describe_software,
                                             describe_gpu, capability, stop_gpu};
