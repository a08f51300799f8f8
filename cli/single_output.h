/* An output that is one file of the user's naming, under the rule of docs/outputs.md. "-" is
 * standard output. */
#ifndef DROVER_CLI_SINGLE_OUTPUT_H
#define DROVER_CLI_SINGLE_OUTPUT_H

#include "base/files/file.h"

/* Fails if writing `path` would replace `input`, where "-" is standard input. */
int single_output_spare(const char *path, const char *input, struct error *err);
int single_output_open(struct atomic_file *file, const char *path, bool overwrites,
                       struct error *err);
/* Records and commits the file if `status` is 0, or else abandons it. Returns the status then. */
int single_output_close(struct atomic_file *file, int status, struct error *err);

#endif
