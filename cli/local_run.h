/* A run on this host: this process is the coordinator, and it starts and keeps its own workers. */
#ifndef DROVER_CLI_LOCAL_RUN_H
#define DROVER_CLI_LOCAL_RUN_H

#include "base/json.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/gpu_choice.h"

/* Start from {0}; release with free(assignments.items). */
struct run_options {
    const char *out, *model, *lm;
    int32_t workers; /* 0: one for each core */
    enum gpu_mode gpu;
    VECTOR(char *) assignments;
};

#define RUN_OPTIONS_HELP                                                                           \
    "  --workers N        worker processes (default: one for each core)\n"                         \
    "  --gpu auto|yes|no  use the GPUs: if there are any (default), or fail, or never\n"           \
    "  --set KEY=VALUE    set a recipe key; may be repeated\n"                                     \
    "\nThe same command again goes on from where it stopped.\n"                                    \
    "Exit status: 0 done; 1 failed; 2 wrong usage or input; 3 done, but some utterances were\n"    \
    "left out.\n"

int run_options_parse(int argc, char **argv, struct run_options *options, struct error *err);

/* Applies the options to the recipe, checks it, and runs it. `place` names the recipe in messages.
 */
enum exit_status local_run(json_t *recipe, const char *place, const struct run_options *options);

#endif
