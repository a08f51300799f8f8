/* Workers that are alive, and far slower than the rest.
 *
 * A job that is overdue gets a backup attempt on another worker's idle slot, with a token of its
 * own. The first success ends the job, and the other attempt is revoked. Artifacts are named by
 * their content, so whatever that one still stores does no harm. Jobs with other effects get no
 * backup: commands, gangs, and those that write the outputs.
 *
 * A worker that was clearly overtaken, or was late with several jobs in a row, counts as slow for a
 * while. It gets the jobs that no other slot is free for, and those are overdue at once. None of
 * this is stored. */
#include "coordinator/core/core.h"
#include "coordinator/plan/phases.h"

enum { BACKUPS_MAX = 2, SLOW_FACTOR = 3, SLACK_MS = 2000, SLOW_FOR_MS = 600000 };
/* Jobs that are too short to become overdue still add up. */
enum { LATE_SLACK_MS = 50, LATE_JOBS_MAX = 3 };

bool worker_is_slow(const struct worker *worker, int64_t now_ms)
{
    return now_ms < worker->slow_until_ms;
}

/* A recording is never split between shards, so a long one makes its job long. */
static double longest_share(const struct plan *plan)
{
    const struct facts *facts = &plan_corpus(plan)->facts;
    return CLAMP(facts->longest_seconds * per_shard(plan) / MAX(facts->seconds, 1), 1, 1e4);
}

int64_t straggler_due_ms(const struct worker *worker, const struct lease *lease, int64_t now_ms)
{
    const struct run *run = lease->run;
    if (!run || lease->task->leases > 1 || lease->task->backups >= BACKUPS_MAX ||
        run->step.counts[TASK_READY] > 0 || run->step.is_gang || run->step.needs_shell ||
        run->step.writes_outputs)
        return INT64_MAX;
    if (worker_is_slow(worker, now_ms))
        return lease->granted_ms;
    double usual_ms = (double)run->usual_ms[run->plan.phase] * longest_share(&run->plan);
    return usual_ms > 0 ? lease->granted_ms + (int64_t)(SLOW_FACTOR * usual_ms) + SLACK_MS
                        : INT64_MAX;
}

/* The first jobs of a step to end are its shortest, so half of them must have. */
void straggler_note_success(struct worker *worker, const struct lease *lease, int64_t now_ms)
{
    struct step *step = &lease->run->step;
    if (worker_is_slow(worker, now_ms))
        return;
    int64_t taken_ms = MAX(now_ms - lease->granted_ms, 1);
    if (step->timed_jobs > 0 && 2 * step->counts[TASK_DONE] > step->tasks.count &&
        !step->needs_shell && !step->writes_outputs) {
        double usual_ms = (double)step->timed_ms / (double)step->timed_jobs;
        bool is_late = (double)taken_ms >
                       SLOW_FACTOR * usual_ms * longest_share(&lease->run->plan) + LATE_SLACK_MS;
        worker->late_jobs = is_late ? worker->late_jobs + 1 : 0;
    }
    if (worker->late_jobs == LATE_JOBS_MAX) {
        worker->late_jobs = 0;
        worker->slow_until_ms = now_ms + SLOW_FOR_MS;
    }
    step->timed_ms += taken_ms;
    step->timed_jobs++;
    if (2 * step->counts[TASK_DONE] >= step->tasks.count)
        lease->run->usual_ms[lease->run->plan.phase] = step->timed_ms / step->timed_jobs;
}

bool straggler_judge(struct worker *winner, const struct lease *won, struct worker *loser,
                     const struct lease *lost, int64_t now_ms)
{
    int64_t winner_ms = now_ms - won->granted_ms;
    int64_t loser_ms = now_ms - lost->granted_ms;
    if (winner_ms < SLOW_FACTOR * loser_ms)
        winner->slow_until_ms = 0;
    if (worker_is_slow(loser, now_ms) || loser_ms < SLOW_FACTOR * winner_ms)
        return false;
    loser->slow_until_ms = now_ms + SLOW_FOR_MS;
    return true;
}
