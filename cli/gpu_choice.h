/* What --gpu decides. */
#ifndef DROVER_CLI_GPU_CHOICE_H
#define DROVER_CLI_GPU_CHOICE_H

#include <stdint.h>

#include "base/error.h"

enum gpu_mode { GPU_AUTO, GPU_YES, GPU_NO };
enum { GPUS_MAX = 64 };

struct gpu_choice {
    int32_t count; /* 0: the CPU */
    int32_t ordinals[GPUS_MAX];
    char description[512]; /* the back end, and the reason for it */
};

int gpu_mode_parse(const char *text, enum gpu_mode *mode, struct error *err);
/* Tries the GPUs in a child process, so that the caller holds no CUDA context. */
int gpu_choose(enum gpu_mode mode, struct gpu_choice *choice, struct error *err);

#endif
