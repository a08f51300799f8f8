/* What is tried when CUDA will not start: a private kernel cache, then none, then each other copy
 * of libcublasLt that is installed. A remedy that helps stays in this process's environment. */
#ifndef DROVER_WORKER_GPU_GPU_REMEDIES_H
#define DROVER_WORKER_GPU_GPU_REMEDIES_H

#include "worker/gpu/gpu_probe.h"

/* gpu_probe()'s report after the remedies. If one helped, it also has `cause` and `remedy`. */
json_t *gpu_probe_with_remedies(uint64_t chosen);

#endif
