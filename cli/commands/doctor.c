#include "base/system/host.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "cli/terminal.h"
#include "compute/backend.h"
#include "compute/cpu/vector.h"
#include "compute/kernel_cache.h"
#include "worker/gpu/gpu_remedies.h"

#include <sqlite3.h>
#include <unistd.h>
#include <zmq.h>

static json_t *examine_host(void)
{
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    int zmq[3];
    zmq_version(&zmq[0], &zmq[1], &zmq[2]);
    json_t *host = json_pack(
        "{s:s,s:i,s:I,s:s,s:o,s:b}", "drover", DROVER_VERSION, "cores", host_cores(), "megabytes",
        (json_int_t)host_megabytes(), "sqlite", sqlite3_libversion(), "zeromq",
        json_sprintf("%d.%d.%d", zmq[0], zmq[1], zmq[2]), "curve", zmq_has("curve"));
    json_set_text(host, "name", name);
    struct error err;
    vector_prepare_process();
    struct backend *cpu = backend_open_cpu();
    json_set_text(host, "cpu", cpu->device);
    if (backend_self_test(cpu, &err))
        json_set_text(host, "problem", err.message);
    backend_close(cpu);
    SCOPED_FREE char *cache = kernel_cache_folder();
    const char *trouble = cache ? kernel_cache_trouble(cache) : "is turned off";
    json_set_text(host, "kernel_cache", cache ? cache : "");
    json_set_text(host, "kernel_cache_state", trouble ? trouble : "can be written");
    return host;
}

static void print_version(const json_t *cuda, const char *title, const char *key,
                          const char *library, const char *otherwise)
{
    int32_t version = json_get_int(cuda, key);
    const char *file = json_get_text(json_object_get(cuda, "libraries"), library);
    if (version > 0)
        terminal_print(stdout, "%-14sCUDA %d.%d, from %s\n", title, version / 1000,
                       version % 1000 / 10, *file ? file : otherwise);
    else if (*file)
        terminal_print(stdout, "%-14s%s\n", title, file);
}

static void print_gpu(const json_t *gpu)
{
    terminal_print(stdout,
                   "GPU %-10d%s, %s\n%14scompute capability %s, compute mode %s, %d of %d MB "
                   "free\n%14s%s%s%s\n",
                   json_get_int(gpu, "ordinal"), json_get_text(gpu, "name"),
                   json_get_text(gpu, "uuid"), "", json_get_text(gpu, "capability"),
                   json_get_text(gpu, "compute_mode"), json_get_int(gpu, "free_megabytes"),
                   json_get_int(gpu, "megabytes"), "", json_get_text(gpu, "class"),
                   json_object_get(gpu, "problem") ? ": " : "a small product is right",
                   json_get_text(gpu, "problem"));
}

static void print_findings(const json_t *host, const json_t *cuda)
{
    terminal_print(
        stdout,
        "drover        %s, with SQLite %s and ZeroMQ %s%s\nHost          %s: %d cores, %d MB\nCPU  "
        "         %s: %s\nKernel cache  %s%s%s\n",
        json_get_text(host, "drover"), json_get_text(host, "sqlite"), json_get_text(host, "zeromq"),
        json_get_bool(host, "curve") ? "" : ", which lacks CURVE", json_get_text(host, "name"),
        json_get_int(host, "cores"), json_get_int(host, "megabytes"), json_get_text(host, "cpu"),
        json_object_get(host, "problem") ? json_get_text(host, "problem")
                                         : "a small product is right",
        json_get_text(host, "kernel_cache"), *json_get_text(host, "kernel_cache") ? " " : "",
        json_get_text(host, "kernel_cache_state"));
    print_version(cuda, "Driver", "driver", "libcuda", "the driver");
    print_version(cuda, "Runtime", "runtime", "libcudart", "inside the plug-in");
    print_version(cuda, "Plug-in", "cublas_built", "libdrover-cuda", "DROVER_CUDA_PLUGIN");
    print_version(cuda, "cuBLASLt", "cublas", "libcublasLt", "inside the plug-in");
    print_version(cuda, "cuBLAS", "", "libcublas", "");
    const json_t *gpus = json_object_get(cuda, "gpus");
    json_each_item (gpu, gpus)
        print_gpu(gpu);
    if (json_object_get(cuda, "problem"))
        terminal_print(stdout, "GPU           none can be used: %s\n",
                       json_get_text(cuda, "problem"));
    if (json_get_int(cuda, "driver") / 1000 < json_get_int(cuda, "runtime") / 1000)
        terminal_print(stdout, "Cause         the driver is older than the runtime; update it, or "
                               "build drover with an older toolkit\n");
    if (json_object_get(cuda, "remedy"))
        terminal_print(stdout,
                       "Cause         %s\nRemedy        %s, which workers set by themselves\n",
                       json_get_text(cuda, "cause"), json_get_text(cuda, "remedy"));
}

static bool is_sound(const json_t *host, const json_t *cuda)
{
    bool has_driver = json_object_get(json_object_get(cuda, "libraries"), "libcuda");
    bool sound =
        !json_object_get(host, "problem") && !(has_driver && json_object_get(cuda, "problem"));
    const json_t *gpus = json_object_get(cuda, "gpus");
    json_each_item (gpu, gpus)
        sound &= !json_object_get(gpu, "problem");
    return sound;
}

static int run_doctor(int argc, char **argv, struct error *err)
{
    bool wants_json = false;
    if (parse_options(argc, argv, err, OPTION("json", .flag = &wants_json)) ||
        expect_operands(argc, argv, 0, "no operands", err))
        return -1;
    json_t *host = examine_host();
    json_t *cuda = gpu_probe_with_remedies(UINT64_MAX);
    bool sound = is_sound(host, cuda);
    json_auto_t *findings = json_pack("{s:b,s:o,s:o}", "sound", sound, "host", host, "cuda", cuda);
    if (wants_json)
        terminal_print_json(findings);
    else
        print_findings(host, cuda);
    return sound ? STATUS_DONE : STATUS_FAILED;
}

const struct command DOCTOR_COMMAND = {
    "doctor", "check this host and its GPUs",
    "usage: drover doctor [--json]\n\n"
    "Shows the versions and files of the driver, runtime and libraries that really load, the "
    "kernel\n"
    "cache, and each GPU's mode and free memory, and checks a small product on each. If CUDA does "
    "not\n"
    "start, it tries the remedies that workers try, and names the cause.\n\n"
    "Exit status: 0 all is well, or there is no NVIDIA driver; 1 something cannot be used.\n"
    "\nexample: drover doctor\n",
    run_doctor};
