/* One run owns an output folder at a time.
 *
 * While a run is running, its coordinator holds a lock on a file in the folder, which works
 * whatever path or link leads there. A service also leaves a run pointer (OUTPUT_RUN_POINTER)
 * there: {coordinator, database, store, realm, run, created_ms, out}. It lets commands find the run
 * from the folder, and keeps other runs out while the coordinator is down. `created_ms` is there
 * because a database restored from a backup gives the same ids to other runs. */
#ifndef DROVER_COORDINATOR_CORE_OUT_LOCKS_H
#define DROVER_COORDINATOR_CORE_OUT_LOCKS_H

#include "coordinator/db/database.h"

struct out_locks;

/* The folder's run pointer as a new object, or NULL. */
json_t *run_pointer_read(const char *folder);
/* The {state, out} of the run that a run pointer names, as a new object; {} if the database has no
 * such run. NULL if this host has no such database. */
json_t *run_pointer_find_run(const json_t *run_pointer);
/* Fails if a submitted run is using the folder. Changes nothing. */
int out_check_free(const char *out, struct error *err);

struct out_locks *out_locks_new(const char *database, const char *database_id, const char *store);
/* Sets a service's address, once it is known. */
void out_locks_set_address(struct out_locks *locks, const char *address);

/* With `locks` NULL, all of these do nothing. */
void out_locks_free(struct out_locks *locks);
/* For a run that is to start: makes the folder its own, unless another that is running has it. */
int out_locks_acquire(struct out_locks *locks, struct database *db, int64_t run, const char *out,
                      struct error *err);
/* For a run that was running when its coordinator stopped: fails if the folder has been given to
 * another since. */
int out_locks_reacquire(struct out_locks *locks, struct database *db, int64_t run, const char *out,
                        struct error *err);
/* With `run` 0, releases the locks of all runs. */
void out_locks_release(struct out_locks *locks, int64_t run);

#endif
