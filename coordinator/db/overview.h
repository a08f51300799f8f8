/* How far a run has got, and how fast its workers are, for `status` and the web monitor. */
#ifndef DROVER_COORDINATOR_DB_OVERVIEW_H
#define DROVER_COORDINATOR_DB_OVERVIEW_H

#include "coordinator/db/database.h"

/* The values of jobs.state, and then NULL. */
extern const char *const JOB_STATES[];

/* Adds to a row of `runs`: `jobs` and `stages` with their counts by state, each stage's `seconds`,
 * the number of `failures`, what its ready jobs need, the latest `metrics`, the stages `ahead`, and
 * the present stage's `share` that is done and `seconds_left`. */
void overview_add(struct database *db, json_t *run);
/* Adds `jobs_a_minute` to rows of `workers`, from the minute before the latest attempt ended. */
void overview_add_pace(struct database *db, json_t *workers);

#endif
