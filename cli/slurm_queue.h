/* Slurm's own commands, for the batch jobs that bear one name.
 *
 * jobs: {ID: CLUSTER}, in which the local cluster is "". */
#ifndef DROVER_CLI_SLURM_QUEUE_H
#define DROVER_CLI_SLURM_QUEUE_H

#include "base/json.h"
#include "cli/arguments.h"

/* Unsets the variables that would filter or reshape what these commands do, and those of a Slurm
 * job around this process, which the workers would take for their own. */
void slurm_clean_environment(void);

/* The jobs that are still in the queue, as a new object, or NULL: those of that name on the
 * clusters that sbatch's `options` choose, and those of `known`, which may be NULL, whatever their
 * name. */
json_t *slurm_list(const char *name, const word_list *options, json_t *known, struct error *err);
/* Submits `command` with sbatch's `options`, and adds it to `jobs`. Returns the id as a new string,
 * or NULL. */
char *slurm_submit(const char *name, const word_list *options, const word_list *command,
                   json_t *jobs, struct error *err);
int slurm_cancel_pending(const char *name, json_t *jobs, struct error *err);

#endif
