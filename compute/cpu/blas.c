#include "compute/cpu/blas.h"

#include "base/fatal.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_NOT_LOADED = 127 };

static const char LIBRARY[] = "libopenblas.so.0";

static struct blas loaded;
static struct error problem;

#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* OpenBLAS reads its variables as it is loaded. The user's own value is put back afterwards, for
 * the programs that this process starts. */
static void *open_library(void)
{
    static const char threads[] = "OPENBLAS_NUM_THREADS";
    const char *given = getenv(threads);
    char *kept = given ? strdup(given) : NULL;
    setenv(threads, "1", 1);
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (kept)
        setenv(threads, kept, 1);
    else
        unsetenv(threads);
    free(kept);
    return library;
}

static void *open_for_one_thread(void)
{
    void *library = open_library();
#ifdef __x86_64__
    /* OpenBLAS takes a processor newer than itself for a Pentium 4, and is several times slower. */
    static const char core[] = "OPENBLAS_CORETYPE";
    if (library && strcmp(FUNCTION(library, openblas_get_corename)(), "Prescott") == 0 &&
        !getenv(core) && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        dlclose(library);
        setenv(core, __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell", 1);
        library = open_library();
        unsetenv(core);
    }
#endif
    /* A build for OpenMP obeys this call alone. */
    if (library)
        FUNCTION(library, openblas_set_num_threads)(1);
    return library;
}

static void load(void)
{
    /* A program that uses libdrover may have loaded it already, and its settings then stand. */
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    library = library ? library : open_for_one_thread();
    void *dsygv = library ? dlsym(library, "dsygv_") : NULL;
    if (dsygv)
        loaded = (struct blas){FUNCTION(library, cblas_sgemm), dsygv,
                               FUNCTION(library, openblas_get_corename)()};
    else
        error_set(&problem, FAULT_SYSTEM,
                  "cannot load OpenBLAS (%s); install it, or raise 'ulimit -v'", dlerror());
}

const struct blas *blas(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!loaded.sgemm)
        fatal(problem.fault, EXIT_NOT_LOADED, problem.message);
    return &loaded;
}
