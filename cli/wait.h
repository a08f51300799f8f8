/* Following a run to its end. */
#ifndef DROVER_CLI_WAIT_H
#define DROVER_CLI_WAIT_H

#include "cli/connection.h"

#include <stdio.h>

/* Shows its progress, and returns the ended run, or NULL. */
json_t *wait_for_end(struct connection *connection, struct error *err);
/* The same, then prints the summary to `stream`, closes the connection, and gives the run's status.
 */
int wait_and_close(struct connection *connection, FILE *stream, struct error *err);

#endif
