#include "compute/kernel_cache.h"

#include "base/files/file.h"
#include "base/memory.h"
#include "base/system/host.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *kernel_cache_folder(void)
{
    const char *off = getenv("CUDA_CACHE_DISABLE");
    const char *chosen = getenv("CUDA_CACHE_PATH");
    if (off && strcmp(off, "1") == 0)
        return NULL;
    return chosen && *chosen ? mem_strdup(chosen) : host_home_path(".nv/ComputeCache");
}

const char *kernel_cache_trouble(const char *folder)
{
    /* CUDA makes what is missing, so the nearest part that exists decides. */
    struct file_path path = path_printf("%s", folder);
    struct stat info = {0};
    while (stat(path.text, &info) != 0 && strlen(path.text) > 1)
        path = path_parent(path.text);
    return !S_ISDIR(info.st_mode) || access(path.text, W_OK | X_OK) != 0 ? "cannot be written"
           : host_network_file_system(path.text)
               ? "is on a network file system, where its locks can hang"
               : NULL;
}

void kernel_cache_remedy(int remedy)
{
    struct error unusable;
    char *folder = remedy == KERNEL_CACHE_PRIVATE ? host_private_folder("cuda", &unusable) : NULL;
    if (folder)
        setenv("CUDA_CACHE_PATH", folder, 1);
    else if (remedy > 0)
        setenv("CUDA_CACHE_DISABLE", "1", 1);
    free(folder);
}
