/* What a command says of the files that were already in its output folder. */
#ifndef DROVER_CLI_OUTPUT_NOTES_H
#define DROVER_CLI_OUTPUT_NOTES_H

#include "base/json.h"

#include <stdio.h>

/* Each report is from manifest_prune(), or NULL. `later` is an array of them, one for each test
 * set. */
void output_notes_print(FILE *stream, const json_t *report, const json_t *later);

#endif
