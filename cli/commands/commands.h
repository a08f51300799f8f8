/* The table of commands, for main() and for the man page. */
#ifndef DROVER_CLI_COMMANDS_COMMANDS_H
#define DROVER_CLI_COMMANDS_COMMANDS_H

#include "cli/arguments.h"

/* In the order of `drover --help`, then those with no summary, and then NULL. */
extern const struct command *const COMMANDS[];

/* `drover bench train`, which has a file of its own. */
int bench_train(int argc, char **argv, struct error *err);

#endif
