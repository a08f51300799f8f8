/* The paths that a message may name. */
#ifndef DROVER_SCHEMAS_PATHS_H
#define DROVER_SCHEMAS_PATHS_H

#include "base/json.h"

/* Whether `path` is one of an array of roots, or lies below one with no hidden or upward step on
 * the way. */
bool path_is_within_any(const char *path, const json_t *roots);

/* Lists the TextGrids and archives that drover wrote, so that it removes only its own. */
#define OUTPUT_WRITTEN_LIST ".written"
/* For the monitor, a line for each row of utterances.tsv: the name of its TextGrid, its tier, and
 * its audio's path, offset, channel, start and end. */
#define OUTPUT_SOURCES ".sources"
/* In the output folder of a service's run: {coordinator, database, store, realm, run}. */
#define OUTPUT_SIGNPOST ".drover-run"

/* Whether a job may write this name, which is relative to the run's output folder. */
bool output_name_is_valid(const char *name);

#endif
