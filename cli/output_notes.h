/* What a command says of the files that were already in its output folder. */
#ifndef DROVER_CLI_OUTPUT_NOTES_H
#define DROVER_CLI_OUTPUT_NOTES_H

#include "base/json.h"

#include <stdio.h>

/* `report` is from manifest_prune(), or NULL. */
void output_notes_print(FILE *stream, const json_t *report);
/* The same for the two reports of a run, either of which may be NULL. */
void output_notes_print_run(FILE *stream, const json_t *aligned, const json_t *decoded);

#endif
