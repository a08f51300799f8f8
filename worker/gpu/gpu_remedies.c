#include "worker/gpu/gpu_remedies.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/symbols.h"
#include "compute/backend.h"
#include "compute/kernel_cache.h"

#include <glob.h>
#include <string.h>

enum { LIBRARIES_TRIED_MAX = 8 };

static const char *const VARIABLES[] = {"CUDA_CACHE_PATH", "CUDA_CACHE_DISABLE", CUBLAS_VARIABLE};

struct search {
    uint64_t chosen;
    json_t *report;
    char *before[COUNT_OF(VARIABLES)];
};

static size_t count_in_class(const json_t *report, const char *class)
{
    const json_t *gpus = json_object_get(report, "gpus");
    size_t count = 0;
    json_each_item (gpu, gpus)
        count += strcmp(json_get_text(gpu, "class"), class) == 0;
    return count;
}

static bool lacks_cublas(const json_t *report)
{
    return strstr(json_get_text(report, "problem"), "libcublas") ||
           json_get_int(report, "cublas") / 1000 != json_get_int(report, "cublas_built") / 1000;
}

static bool needs_remedy(const json_t *report)
{
    return json_get_bool(report, "hung") || lacks_cublas(report) ||
           count_in_class(report, fault_name(FAULT_GPU_INIT)) > 0;
}

static void note_remedy(json_t *report, const char *cause, const char *variable)
{
    SCOPED_FREE char *remedy = mem_printf("%s=%s", variable, getenv(variable));
    json_set_text(report, "cause", cause);
    json_set_text(report, "remedy", remedy);
}

/* Keeps the changed environment if more GPUs work in it. */
static bool try_remedy(struct search *s, const char *cause, const char *variable)
{
    json_auto_t *report = getenv(variable) ? gpu_probe(s->chosen) : NULL;
    if (count_in_class(report, "") > count_in_class(s->report, "")) {
        note_remedy(report, cause, variable);
        json_decref(s->report);
        s->report = json_incref(report);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        if (s->before[i])
            setenv(VARIABLES[i], s->before[i], 1);
        else
            unsetenv(VARIABLES[i]);
    }
    return false;
}

static bool try_caches(struct search *s)
{
    SCOPED_FREE char *folder = kernel_cache_folder();
    SCOPED_FREE char *cause =
        mem_printf("CUDA does not start with its kernel cache in %s", folder ? folder : "");
    bool cured = false;
    for (int remedy = KERNEL_CACHE_PRIVATE; folder && remedy <= KERNEL_CACHE_OFF && !cured;
         remedy++) {
        kernel_cache_remedy(remedy);
        cured = try_remedy(s, cause, VARIABLES[remedy - KERNEL_CACHE_PRIVATE]);
    }
    return cured;
}

static void add_libraries(struct symbols *files, const char *folders, const char *below)
{
    SCOPED_FREE char *list = mem_strdup(folders ? folders : "");
    for (char *rest = list; rest;) {
        const char *folder = strsep(&rest, ":");
        SCOPED_FREE char *pattern = mem_printf("%s%s/libcublasLt.so.*", folder, below);
        glob_t found = {0};
        if (*folder)
            glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            char *file = realpath(found.gl_pathv[i], NULL);
            if (file)
                symbols_add(files, file);
            free(file);
        }
        globfree(&found);
    }
}

static void try_libraries(struct search *s)
{
    const char *loaded = json_get_text(json_object_get(s->report, "libraries"), "libcublasLt");
    SCOPED_FREE char *cause =
        *loaded ? mem_printf("%s does not go with this CUDA toolkit", loaded)
                : mem_strdup("the loader does not find this toolkit's libcublasLt");
    SCOPED(symbols_free) struct symbols files = {0};
    symbols_add(&files, loaded);
    add_libraries(&files, getenv("CUDA_HOME"), "/lib64");
    add_libraries(&files, getenv("CUDA_PATH"), "/lib64");
    add_libraries(&files, getenv("LD_LIBRARY_PATH"), "");
    add_libraries(&files, "/usr/local/cuda*/lib64:/opt/cuda*/lib64:/usr/lib/*-linux-gnu:/usr/lib64",
                  "");
    for (int32_t i = 1; i < MIN(files.count, 1 + LIBRARIES_TRIED_MAX); i++) {
        setenv(CUBLAS_VARIABLE, files.names[i], 1);
        if (try_remedy(s, cause, CUBLAS_VARIABLE))
            break;
    }
}

/* Bypasses a kernel cache that is known to be bad, since it could hang. Returns why, or NULL. */
static char *avoid_bad_cache(void)
{
    SCOPED_FREE char *folder = kernel_cache_folder();
    const char *trouble = folder ? kernel_cache_trouble(folder) : NULL;
    char *cause = trouble ? mem_printf("the kernel cache %s %s", folder, trouble) : NULL;
    if (trouble)
        kernel_cache_remedy(KERNEL_CACHE_PRIVATE);
    return cause;
}

json_t *gpu_probe_with_remedies(uint64_t chosen)
{
    SCOPED_FREE char *avoided = avoid_bad_cache();
    struct search s = {chosen, gpu_probe(chosen), {0}};
    if (avoided && json_get_int(s.report, "driver") > 0)
        note_remedy(s.report, avoided, VARIABLES[getenv("CUDA_CACHE_DISABLE") != NULL]);
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *value = getenv(VARIABLES[i]);
        s.before[i] = value ? mem_strdup(value) : NULL;
    }
    if (needs_remedy(s.report) && (lacks_cublas(s.report) || !try_caches(&s)))
        try_libraries(&s);
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++)
        free(s.before[i]);
    return s.report;
}
