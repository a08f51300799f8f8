/* The folder in which CUDA keeps compiled kernels. If it cannot be written, or is locked over NFS,
 * cuBLAS fails to start. These act through the environment, so call them before CUDA starts. */
#ifndef DROVER_COMPUTE_KERNEL_CACHE_H
#define DROVER_COMPUTE_KERNEL_CACHE_H

enum { KERNEL_CACHE_PRIVATE = 1, KERNEL_CACHE_OFF };

/* A new string, or NULL if the cache is off. */
char *kernel_cache_folder(void);
/* Why a folder should not be used, or NULL. */
const char *kernel_cache_trouble(const char *folder);
/* 0 changes nothing, and anything past the last remedy is the last. */
void kernel_cache_remedy(int remedy);

#endif
