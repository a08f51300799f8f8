/* What a finished run says of itself. */
#ifndef DROVER_CLI_SUMMARY_H
#define DROVER_CLI_SUMMARY_H

#include "coordinator/run.h"

void summary_print(const struct run *run, const char *backend, double seconds);

#endif
