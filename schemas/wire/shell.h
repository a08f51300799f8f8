/* What `drover cmd` asks for, and the recipe of the run that does it.
 *
 * request: {command, log, folder, name, environment, nonce} as text, and {first, tasks, threads,
 * gpus, megabytes, running_max, attempts} as numbers. An array `picked` names the only tasks to
 * run. */
#ifndef DROVER_SCHEMAS_WIRE_SHELL_H
#define DROVER_SCHEMAS_WIRE_SHELL_H

#include "schemas/job_kinds.h"

enum { SHELL_TASKS_MAX = 100000, SHELL_ATTEMPTS_MAX = 100 };

/* A new object with those keys under `shell`, each within its bounds. */
json_t *shell_recipe(const json_t *request);
/* The number that replaces the array's name in one of the recipe's `shell.tasks`, from index 0. */
int64_t shell_task_number(const json_t *recipe, int32_t index);
/* Borrows from the recipe. */
struct shell_params shell_params_of(const json_t *recipe, int32_t task);

#endif
