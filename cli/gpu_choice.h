/* What --gpu decides. */
#ifndef DROVER_CLI_GPU_CHOICE_H
#define DROVER_CLI_GPU_CHOICE_H

#include "base/error.h"
#include "base/json.h"

enum gpu_mode { GPU_AUTO, GPU_YES, GPU_NO };

/* Start from {0}. */
struct gpu_option {
    enum gpu_mode mode;
    bool is_given;
    uint64_t listed; /* a bit for each ordinal, or 0 for all */
};

struct gpu_choice {
    json_t *gpus; /* [{ordinal, name, megabytes, is_shareable}], empty for the CPU; the caller's */
    char description[512]; /* the back end, and the reason for it */
};

/* The parser of --gpu. `value` is a struct gpu_option. */
int gpu_option_parse(const char *text, void *value, struct error *err);
#define GPU_OPTION(place) OPTION("gpu", .parse = gpu_option_parse, .value = (place))
/* Tests the GPUs, and says on standard error what it mended and what it left out. One that is busy
 * is taken only if a GPU was asked for; its jobs then wait. */
int gpu_choose(struct gpu_option option, struct gpu_choice *choice, struct error *err);

#endif
