/* Loads the CUDA plug-in from beside the program, so one build serves hosts without a GPU too. */
#include "compute/backend.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/system/process.h"

enum { BFLOAT_CAPABILITY = 8 };

/* DROVER_CUDA_PLUGIN names another file, such as one built with another toolkit. */
static char *plugin_path(bool plain)
{
    const char *chosen = getenv("DROVER_CUDA_PLUGIN");
    if (!chosen)
        return process_companion(plain ? "libdrover-cuda-plain.so" : "libdrover-cuda.so",
                                 "lib/drover");
    char *path = mem_strdup(chosen);
    const char *suffix = strrchr(path, '.');
    if (!plain || !suffix)
        return path;
    char *other = mem_printf("%.*s-plain%s", (int)(suffix - path), path, suffix);
    free(path);
    return other;
}

static bool is_built(bool plain)
{
    char *path = plugin_path(plain);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

static const struct backend_plugin *open_plugin(const char *path, struct error *err)
{
    if (access(path, F_OK) != 0) {
        error_set(err, FAULT_GPU_INIT, "%s is missing; build drover where nvcc is installed", path);
        return NULL;
    }
    /* Once it is loaded, the plug-in takes this one and not the first that the loader would find.
     */
    const char *cublas = getenv(CUBLAS_VARIABLE);
    void *library = cublas && *cublas && !dlopen(cublas, RTLD_NOW | RTLD_LOCAL)
                        ? NULL
                        : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct backend_plugin *plugin = library ? dlsym(library, "drover_plugin") : NULL;
    if (!plugin) {
        error_set(err, FAULT_GPU_INIT,
                  "cannot load the CUDA plug-in (%s); put the toolkit's lib64 on LD_LIBRARY_PATH",
                  dlerror());
        return NULL;
    }
    if (plugin->abi != BACKEND_ABI) {
        error_set(err, FAULT_GPU_INIT, "%s is from another version of drover; rebuild it", path);
        return NULL;
    }
    return plugin;
}

static const struct backend_plugin *load_plugin(bool plain, struct error *err)
{
    char *path = plugin_path(plain);
    const struct backend_plugin *plugin = open_plugin(path, err);
    free(path);
    return plugin;
}

const struct backend_plugin *backend_cuda_plugin(int ordinal, struct error *err)
{
    /* Asked first, because it is quick and the plug-in pulls in a very large cuBLASLt. */
    if (!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL)) {
        error_set(err, FAULT_GPU_INIT, "no NVIDIA driver is installed");
        return NULL;
    }
    const char *forced = getenv(PLAIN_VARIABLE);
    bool plain = (forced && strcmp(forced, "1") == 0) || (!is_built(false) && is_built(true));
    const struct backend_plugin *plugin = load_plugin(plain, err);
    bool is_old = plugin && !plain && ordinal >= 0 &&
                  plugin->capability(ordinal) < BFLOAT_CAPABILITY && is_built(true);
    return is_old ? load_plugin(true, err) : plugin;
}

void backend_use_one_queue(void)
{
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
}

struct backend *backend_open_cuda(int ordinal, struct error *err)
{
    const struct backend_plugin *plugin = backend_cuda_plugin(ordinal, err);
    return plugin ? plugin->open(ordinal, err) : NULL;
}

void backend_close(struct backend *b)
{
    if (b)
        b->ops->close(b);
}

void backend_stop_cuda(int ordinal)
{
    struct error never_started;
    const struct backend_plugin *plugin = backend_cuda_plugin(ordinal, &never_started);
    if (plugin)
        plugin->stop(ordinal);
}
