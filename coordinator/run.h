/* One run inside the coordinator: keeps the `jobs` table in step with the run's plan, and decides
 * what follows from each job's success or failure. */
#ifndef DROVER_COORDINATOR_RUN_H
#define DROVER_COORDINATOR_RUN_H

#include "base/memory.h"
#include "coordinator/database.h"
#include "coordinator/plan.h"

enum run_state { RUN_RUNNING, RUN_DONE, RUN_FAILED };

/* Others may read these fields. */
struct run {
    int64_t id;
    enum run_state state;
    struct error failure; /* why, if it failed */
    json_t *recipe;
    char *out, *backend;
    struct plan plan;
    json_t *metrics; /* of the latest job that had any */
    const char *metrics_stage;
    VECTOR(int64_t) step;  /* the jobs of the plan's present step */
    size_t jobs_left;      /* those of them that are not done */
    json_t *producers;     /* {DIGEST: job} for the steps walked */
    bool changed, rewinds; /* what run_advance() has to do */
};

/* Starts the run of this recipe and folder, or starts it again. Accelerated jobs need `backend`. */
struct run *run_start(struct database *db, json_t *recipe, const char *out, const char *backend,
                      int64_t now_ms);
void run_free(struct run *run);

/* Walks the plan as far as results allow, and makes the next jobs ready. Appends to `spent` the
 * digests of artifacts to delete once this is committed. */
void run_advance(struct run *run, struct database *db, int64_t now_ms, json_t *spent);

void run_job_done(struct run *run, struct database *db, int64_t job, const json_t *result);
/* Records the failure of an attempt. Returns whether the job will be tried again. */
bool run_job_failed(struct run *run, struct database *db, int64_t job, int64_t attempt,
                    const json_t *failure, int64_t now_ms);

/* How often a job has failed in this way since the run was last started. */
int64_t run_count_failures(const struct run *run, struct database *db, int64_t job,
                           enum fault fault);

#endif
