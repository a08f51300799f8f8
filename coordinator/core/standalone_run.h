/* The record of one call of `drover cmd` with no coordinator. Many calls write to one database at
 * once, so each is its own run and its own worker, and decides for its own tasks, by the
 * coordinator's rules. */
#ifndef DROVER_COORDINATOR_CORE_STANDALONE_RUN_H
#define DROVER_COORDINATOR_CORE_STANDALONE_RUN_H

#include "coordinator/core/run.h"

struct standalone_run {
    struct database *db;
    struct run *run;
    int64_t worker;
};

/* Adds a run whose tasks are ready. The later functions need a transaction of the caller's. */
int standalone_run_open(struct standalone_run *standalone, const char *path, const json_t *recipe,
                        int32_t slots, struct error *err);
void standalone_run_close(struct standalone_run *standalone);

/* Returns the attempt's id. */
int64_t standalone_run_start(struct standalone_run *standalone, struct task *task, int32_t slot);
/* `failure` is NULL after a success.  */
void standalone_run_end(struct standalone_run *standalone, struct task *task, int64_t attempt,
                        const struct error *failure, const char *log);
/* Ends the run, once no task is ready or running; or else cancels it. */
void standalone_run_finish(struct standalone_run *standalone);

#endif
