/* The jobs of a run's present step, as the scheduler holds them. Every change of state is written
 * to the `jobs` table too. */
#ifndef DROVER_COORDINATOR_CORE_STEP_H
#define DROVER_COORDINATOR_CORE_STEP_H

#include "base/memory.h"
#include "coordinator/db/database.h"
#include "coordinator/plan/memory_estimate.h"

enum task_state { TASK_WAITING, TASK_READY, TASK_RUNNING, TASK_DONE, TASK_FAILED, TASK_STATES };

/* Where a job may run. ON_ANY takes a GPU while there is a sound one. */
enum placement { ON_CPU, ON_GPU, ON_ANY };

struct task {
    int64_t job, not_before_ms;
    int64_t failed_on; /* the worker of the last attempt that failed, or 0 */
    int32_t shard, megabytes;
    int32_t leases; /* 2 while a backup attempt runs */
    int32_t backups;
    enum task_state state;
};

/* A condition on a row of `jobs`. What could not be read may be readable later, so such a result
 * lasts only until its own run reads the inputs again. */
#define STEP_MET_READ_ERROR "(json_extract(result, '$.facts.unread') IS NOT NULL)"

enum { GANG_ID_CHARS = 256 };

/* Start from {0}. */
struct step {
    bool is_open;
    VECTOR(int64_t) jobs;      /* in the order of the specs; two alike are one job */
    VECTOR(struct task) tasks; /* each job once */
    size_t counts[TASK_STATES];
    size_t first_ready; /* no task before this one is ready */
    enum placement placement;
    struct memory_estimate memory;
    bool borrows, needs_shell, writes_outputs;
    bool wants_gang, is_gang;        /* the former even if the run may use no GPU */
    int64_t timed_ms, timed_jobs;    /* summed over the jobs that have been seen to succeed */
    size_t running_max;              /* 0 for no limit */
    char gang_id[GANG_ID_CHARS + 1]; /* of the present attempt, once its first rank has told it */
};

const char *placement_name(enum placement placement);
/* False for an unknown name. */
bool placement_from_name(const char *name, enum placement *placement);

/* Finds or adds the rows for the plan's step. A new row takes over the result of another run's job
 * with the same key, unless that depends on when the job ran. A result that promised one of the
 * digests in `missing` is forgotten, and the digest is taken out. False if the step is too large.
 */
bool step_open(struct step *step, struct database *db, int64_t run, const struct plan *plan,
               enum placement accelerated, json_t *missing);
void step_close(struct step *step);

void step_set_state(struct step *step, struct database *db, struct task *task,
                    enum task_state state);
/* Moves every task in one state to another. */
void step_move_all(struct step *step, struct database *db, enum task_state from,
                   enum task_state to);
void step_start_task(struct step *step, struct database *db, struct task *task);
void step_finish_task(struct step *step, struct database *db, struct task *task,
                      const json_t *result);

#endif
