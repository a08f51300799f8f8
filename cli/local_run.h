/* A run on this host: this process is the coordinator, and it starts and keeps its own workers. */
#ifndef DROVER_CLI_LOCAL_RUN_H
#define DROVER_CLI_LOCAL_RUN_H

#include "cli/run_options.h"

#define RUN_OPTIONS_HELP                                                                           \
    "  --workers N        worker processes (default: one for each core)\n"                         \
    "  --gpu auto|yes|no  use the GPUs: if there are any (default), or fail, or never; or list "   \
    "them\n" OVERWRITE_HELP INPUT_HELP                                                             \
    "\nThe same command again goes on from where it stopped.\n" EXIT_STATUS_HELP

int run_options_parse(int argc, char **argv, struct run_options *options, struct error *err);

/* Applies the options to the recipe, checks it, and runs it. `place` names the recipe in messages.
 */
enum exit_status local_run(json_t *recipe, const char *place, const struct run_options *options);
/* Obeys a request to resume a run in a database that has no coordinator. */
enum exit_status local_resume(const struct connection *connection, json_t *request,
                              const struct run_options *options);

#endif
