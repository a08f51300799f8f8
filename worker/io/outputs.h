/* A job's files in the run's output folder, under the rules of base/files/manifest.h. Names are
 * relative to it, and listed in schemas/paths.c. They go through the coordinator, unless the worker
 * was told that it shares the folder. The parameters `out` and `stamp` give the folder and the
 * stamp. */
#ifndef DROVER_WORKER_IO_OUTPUTS_H
#define DROVER_WORKER_IO_OUTPUTS_H

#include "base/files/file.h"
#include "base/symbols.h"
#include "worker/job.h"

/* Makes any folder that the file needs. */
int output_write(struct job *job, const char *name, const struct buffer *bytes,
                 enum durability durability);
/* For a file too large to hold. Write to its stream, and commit or abandon it. */
int output_open(struct job *job, const char *name, struct atomic_file *file);
int output_commit(struct job *job, const char *name, struct atomic_file *file,
                  enum durability durability);
/* A file that is absent reads as empty. */
int output_read(struct job *job, const char *name, struct buffer *bytes);

/* reservation_make(), where the folder is. */
json_t *outputs_reserve(struct job *job, const json_t *terms, const struct buffer *entries);
/* Adds the names that manifest_edited() gives, of any `part`. */
int outputs_list_edited(struct job *job, struct symbols *names);
/* For the last job that writes a group: manifest_prune(), with the parameters `other_groups`,
 * `spared` and any `part`. Its report is the fact `outputs`. */
int outputs_prune(struct job *job, const char *groups);

#endif
