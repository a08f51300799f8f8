/* What a run that has ended says of itself. `run` is the answer to the query of that name. */
#ifndef DROVER_CLI_SUMMARY_H
#define DROVER_CLI_SUMMARY_H

#include "base/json.h"
#include "cli/arguments.h"

#include <stdio.h>

/* `backend` is NULL for a service's run, which has many, and no jobs.db of its own. */
void summary_print(FILE *stream, const json_t *run, const char *backend);
/* Prints why, unless it is done. `how_to_resume` says how to go on after a failure. */
enum exit_status summary_status(const json_t *run, const char *how_to_resume);
/* Prints each line as a note. */
void summary_print_notes(FILE *stream, const char *lines);

#endif
