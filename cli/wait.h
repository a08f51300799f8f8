/* Following a run to its end. */
#ifndef DROVER_CLI_WAIT_H
#define DROVER_CLI_WAIT_H

#include "cli/connection.h"

#include <stdio.h>

/* Shows the run's progress, and returns the ended run, or NULL. */
json_t *wait_for_end(struct connection *connection, struct error *err);
/* Also prints the summary to `stream`, closes the connection, and returns as a command does. */
int wait_and_close(struct connection *connection, FILE *stream, struct error *err);

#endif
