#include "compute/cpu/blas.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_NOT_LOADED = 127 };

static struct blas loaded;

static void *need(void *found)
{
    if (found)
        return found;
    fprintf(stderr, "drover: cannot load OpenBLAS (%s); install it, or raise 'ulimit -v'\n",
            dlerror());
    _exit(EXIT_NOT_LOADED);
}

#define FUNCTION(library, name) ((__typeof__(name) *)need(dlsym(library, #name)))

/* OpenBLAS reads its variables as it is loaded. The user's own value is put back afterwards, for
 * the programs that this process starts. */
static void *open_library(void)
{
    static const char threads[] = "OPENBLAS_NUM_THREADS";
    const char *given = getenv(threads);
    char *kept = given ? mem_strdup(given) : NULL;
    setenv(threads, "1", 1);
    void *library = need(dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL));
    if (kept)
        setenv(threads, kept, 1);
    else
        unsetenv(threads);
    free(kept);
    return library;
}

static void load(void)
{
    void *library = open_library();
#ifdef __x86_64__
    /* OpenBLAS takes a processor newer than itself for a Pentium 4, and is several times slower. */
    static const char core[] = "OPENBLAS_CORETYPE";
    if (strcmp(FUNCTION(library, openblas_get_corename)(), "Prescott") == 0 && !getenv(core) &&
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        dlclose(library);
        setenv(core, __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell", 1);
        library = open_library();
        unsetenv(core);
    }
#endif
    /* A build for OpenMP obeys this call alone. */
    FUNCTION(library, openblas_set_num_threads)(1);
    loaded = (struct blas){FUNCTION(library, cblas_sgemm), need(dlsym(library, "dsygv_")),
                           FUNCTION(library, openblas_get_corename)()};
}

const struct blas *blas(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &loaded;
}
