/* Tests the GPUs in a child process, so that the caller holds no CUDA context, and survives a crash
 * or a hang. The report is
 *
 *   {driver, runtime, cublas, cublas_built, libraries: {NAME: FILE}, problem, hung,
 *    gpus: [{ordinal, name, uuid, capability, compute_mode, megabytes, free_megabytes, class,
 * problem}]}
 *
 * with no `problem` where all is well. */
#ifndef DROVER_WORKER_GPU_GPU_PROBE_H
#define DROVER_WORKER_GPU_GPU_PROBE_H

#include "base/error.h"
#include "base/json.h"

enum { GPUS_MAX = 64 };

/* `chosen` has a bit for each ordinal to try. A new report. */
json_t *gpu_probe(uint64_t chosen);

/* The child process: `drover probe-gpus MASK`. */
#define GPU_PROBE_COMMAND "probe-gpus"
int gpu_probe_main(int argc, char **argv, struct error *err);

#endif
