/* Slurm's own commands, for the batch jobs that bear one name. */
#ifndef DROVER_CLI_SLURM_QUEUE_H
#define DROVER_CLI_SLURM_QUEUE_H

#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"

typedef VECTOR(char *) word_list;

/* A new {ID: whether it is still pending}, or NULL. */
json_t *slurm_list(const char *name, struct error *err);
/* Submits `command` with sbatch's `options`, and returns the id as a new string, or NULL. */
char *slurm_submit(const char *name, const word_list *options, const word_list *command,
                   struct error *err);
int slurm_cancel_pending(const char *name, struct error *err);

#endif
