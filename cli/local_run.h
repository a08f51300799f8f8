/* A run on this host: this process is the coordinator, and it starts and keeps its own workers. */
#ifndef DROVER_CLI_LOCAL_RUN_H
#define DROVER_CLI_LOCAL_RUN_H

#include "cli/run_options.h"

#define RUN_OPTIONS_HELP                                                                           \
    "  --workers N        worker processes (default: one for each core)\n"                         \
    "  --gpu auto|yes|no  use the GPUs: if there are any (default), or fail, or never; or list "   \
    "them\n" OVERWRITE_HELP INPUT_HELP                                                             \
    "\nThe same command again goes on from where it stopped.\n" EXIT_STATUS_HELP

/* These return as a command does. The first applies the options to the recipe, checks it, and runs
 * it; `place` names the recipe in messages. */
int local_run(json_t *recipe, const char *place, const struct run_options *options,
              struct error *err);
/* The whole of `drover align` or `drover decode`, which take CORPUS LEXICON OUT. */
int local_run_corpus(int argc, char **argv, struct error *err);
/* Resumes a run whose database has no coordinator. */
int local_resume(const struct connection *connection, json_t *request,
                 const struct run_options *options, struct error *err);

#endif
