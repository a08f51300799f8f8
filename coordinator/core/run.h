/* One running run inside the coordinator: walks its plan, and decides what follows from each job's
 * success or failure. All of it can be loaded again from the database.
 *
 * start: counts a run's submissions and resumptions. Each gives its jobs a fresh allowance of
 * attempts. */
#ifndef DROVER_COORDINATOR_CORE_RUN_H
#define DROVER_COORDINATOR_CORE_RUN_H

#include "coordinator/core/step.h"

struct fleet_gpus {
    int32_t count;
    bool may_use_nccl; /* one worker has them all, or each has a network named for NCCL */
};

struct run {
    int64_t id, start;
    bool has_ended;
    struct error failure; /* set while the jobs beside a failed one run to their end */
    json_t *recipe, *revisions;
    json_t *inputs; /* the paths that the recipe and its revisions name */
    char *out;
    const char *store; /* borrowed; NULL if the disks are not to be looked at */
    enum placement accelerated;
    struct plan plan;
    struct step step;
    json_t *progress;             /* the column of that name */
    json_t *permit;               /* lent to the plan; see struct plan */
    json_t *missing;              /* {DIGEST: true} for artifacts to be made again */
    struct fleet_gpus fleet_gpus; /* kept up to date by the owner until the plan has its `gpus` */
    int64_t *usual_ms;            /* for each phase, how long its jobs last took; or 0 */
    int64_t jobs_to_snapshot;     /* so many more must be passed before the plan is saved again */
    int64_t served_ms;            /* slot time, for sharing fairly */
    bool changed, rewinds;        /* what run_advance() has to do */
};

struct run *run_load(struct database *db, int64_t id);
void run_free(struct run *run);

/* Walks the plan as far as results allow, and makes the next jobs ready. A long walk is left with
 * `changed` set, for the next round. Appends to `obsolete` the digests of artifacts that are done
 * with. */
void run_advance(struct run *run, struct database *db, int64_t now_ms, json_t *obsolete);

/* An attempt that failed, and where. */
struct failed_attempt {
    int64_t attempt, start, worker;
    int32_t slot;
    const json_t *failure;
    const char *log;
};

void run_record_failure(const struct run *run, struct database *db, const struct task *task,
                        const struct failed_attempt *failed, int64_t now_ms);
/* Records it. Returns whether the job will be tried again. */
bool run_task_failed(struct run *run, struct database *db, struct task *task,
                     const struct failed_attempt *failed, int64_t now_ms);
/* Plans the present step again without NCCL, unless the recipe asks for it. None of the step's jobs
 * may be running. */
bool run_give_up_gang(struct run *run, struct database *db, bool for_good);
/* Goes on with a new start, without disturbing the jobs that are running. */
void run_retry(struct run *run, struct database *db);
/* How often a job has failed in this way in the present start. */
int64_t run_count_failures(const struct run *run, struct database *db, int64_t job,
                           enum fault fault);

#endif
