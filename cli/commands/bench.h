/* The benchmarks. Each parses the whole command line, where its name is the one operand. */
#ifndef DROVER_CLI_COMMANDS_BENCH_H
#define DROVER_CLI_COMMANDS_BENCH_H

#include "cli/arguments.h"

int bench_train(int argc, char **argv, struct error *err);

#endif
