/* What `drover cmd` asks for, and the recipe of the run that does it.
 *
 * request: {command, log, folder, name, environment, nonce} as text, and {first, tasks, threads,
 * gpus, megabytes, running_max, attempts} as numbers. */
#ifndef DROVER_SCHEMAS_SHELL_H
#define DROVER_SCHEMAS_SHELL_H

#include "base/json.h"

enum { SHELL_TASKS_MAX = 100000, SHELL_ATTEMPTS_MAX = 100 };

/* A new object with those keys under `shell`, each within its bounds. */
json_t *shell_recipe(const json_t *request);

#endif
