/* The paths that a message may name. */
#ifndef DROVER_SCHEMAS_PATHS_H
#define DROVER_SCHEMAS_PATHS_H

#include <stdbool.h>

/* Whether `path` is `root`, or lies below it with no hidden or upward step on the way. */
bool path_is_within(const char *path, const char *root);

/* Lists the TextGrids that drover wrote, so that it removes only its own. */
#define OUTPUT_TEXTGRID_LIST ".textgrids"
/* In the output folder of a service's run: {coordinator, database, store, realm, run}. */
#define OUTPUT_SIGNPOST ".drover-run"

/* Whether a job may write this name, which is relative to the run's output folder. */
bool output_name_is_valid(const char *name);

#endif
