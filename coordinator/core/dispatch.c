/* Which free slot gets which ready job. */
#include "coordinator/core/core.h"

enum {
    /* A slot is offered the first few ready jobs, and takes one whose shard it has seen lately. */
    CANDIDATES_MAX = 32,
    /* A job that failed waits this long for another worker, if there is one. */
    AVOID_MS = 60000,
    BACKUP_INTERVAL_MS = 50,
};

/* What the fleet has of one kind of slot. */
struct supply {
    size_t slots, workers; /* usable slots, and the workers that have one */
    size_t slow_workers;
    int64_t megabytes, gpu_megabytes; /* the most that one of them has */
};

struct dispatch {
    struct coordinator *c;
    struct supply supply[2];        /* CPU, GPU */
    const struct run *waiting_gang; /* free GPUs are kept for it, from runs behind it */
};

static void count_supply(struct dispatch *d)
{
    for (size_t i = 0; i < d->c->workers.count; i++) {
        const struct worker *worker = d->c->workers.items[i];
        bool has[2] = {false, false};
        for (size_t s = 0; s < worker->slot_count; s++) {
            const struct slot *slot = &worker->slots[s];
            struct supply *supply = &d->supply[slot->is_gpu];
            if (slot_is_set_aside(slot, d->c->now_ms))
                continue;
            supply->workers += !has[slot->is_gpu];
            supply->slow_workers += !has[slot->is_gpu] && worker_is_slow(worker, d->c->now_ms);
            has[slot->is_gpu] = true;
            supply->slots++;
            supply->megabytes = MAX(supply->megabytes, worker->megabytes);
            supply->gpu_megabytes = MAX(supply->gpu_megabytes, slot->gpu_megabytes);
        }
    }
}

static bool suits_step(const struct dispatch *d, const struct slot *slot, const struct step *step)
{
    const struct supply *gpus = &d->supply[true];
    if (!slot->is_gpu)
        return step->placement == ON_CPU || (step->placement == ON_ANY && gpus->workers == 0) ||
               (step->borrows && slot->can_borrow);
    /* With no other GPU, the job is tried again here, so that its run fails and does not hang. */
    if (slot_is_set_aside(slot, d->c->now_ms))
        return step->placement == ON_GPU && gpus->slots < (step->is_gang ? step->tasks.count : 1);
    return step->placement != ON_CPU && d->c->now_ms >= slot->backoff_until_ms &&
           slot->gpu_megabytes >= MIN(step->memory.gpu_megabytes, gpus->gpu_megabytes);
}

static bool suits_task(const struct dispatch *d, const struct worker *worker,
                       const struct slot *slot, const struct step *step, const struct task *task)
{
    const struct supply *supply = &d->supply[slot->is_gpu];
    int64_t needed = MAX(MIN(task->megabytes, supply->megabytes),
                         step->memory.is_firm ? step->memory.megabytes : 0);
    /* The other workers may not run commands. */
    bool avoids = task->failed_on == worker->id && !step->needs_shell && supply->workers > 1 &&
                  d->c->now_ms < task->not_before_ms + AVOID_MS && needed < supply->megabytes;
    /* No backup could take such a job from a slow worker. */
    avoids |= step->writes_outputs && worker_is_slow(worker, d->c->now_ms) &&
              supply->workers > supply->slow_workers && !step->memory.is_firm &&
              needed < supply->megabytes;
    return d->c->now_ms >= task->not_before_ms && !avoids &&
           worker->reserved_megabytes + needed <= worker->megabytes;
}

static int64_t shard_name(const struct run *run, const struct task *task)
{
    return run->id << 32 | (uint32_t)task->shard;
}

static bool is_warm(const struct slot *slot, int64_t shard)
{
    bool warm = false;
    for (size_t i = 0; i < WARM_SHARDS; i++)
        warm |= slot->warm[i] == shard;
    return warm;
}

static struct task *choose_task(const struct dispatch *d, const struct worker *worker,
                                const struct slot *slot, struct run *run)
{
    struct step *step = &run->step;
    if (step->counts[TASK_READY] == 0 || step->is_gang || !suits_step(d, slot, step) ||
        (step->needs_shell && !worker->allows_shell) ||
        (step->running_max > 0 && step->counts[TASK_RUNNING] >= step->running_max) ||
        (slot->is_gpu && d->waiting_gang && d->waiting_gang->served_ms <= run->served_ms))
        return NULL;
    while (step->tasks.items[step->first_ready].state != TASK_READY)
        step->first_ready++;
    struct task *first = NULL;
    size_t left = step->counts[TASK_READY];
    for (size_t i = step->first_ready, offered = 0; left > 0 && offered < CANDIDATES_MAX; i++) {
        struct task *task = &step->tasks.items[i];
        left -= task->state == TASK_READY;
        if (task->state != TASK_READY)
            continue;
        bool suits = suits_task(d, worker, slot, step, task);
        if (suits && is_warm(slot, shard_name(run, task)))
            return task;
        first = first || !suits ? first : task;
        /* Jobs that are being retried do not hide those behind them. */
        offered += suits || task->not_before_ms == 0;
    }
    return first;
}

/* The run that holds the fewest slots goes first, and of those the one that has had least time. */
static bool goes_before(const struct run *a, const struct run *b)
{
    size_t held_a = a->step.counts[TASK_RUNNING];
    size_t held_b = b->step.counts[TASK_RUNNING];
    return held_a != held_b ? held_a < held_b : a->served_ms < b->served_ms;
}

static bool fill_slot(const struct dispatch *d, struct worker *worker, struct slot *slot)
{
    struct run *run = NULL;
    struct task *task = NULL;
    for (size_t i = 0; i < d->c->runs.count; i++) {
        struct run *other = d->c->runs.items[i];
        struct task *offer =
            !run || goes_before(other, run) ? choose_task(d, worker, slot, other) : NULL;
        run = offer ? other : run;
        task = offer ? offer : task;
    }
    if (!run)
        return false;
    if (!is_warm(slot, shard_name(run, task)))
        slot->warm[slot->next_warm++ % WARM_SHARDS] = shard_name(run, task);
    lease_grant(d->c, worker, slot, run, task);
    return true;
}

static bool is_listening(const struct dispatch *d, const struct worker *worker)
{
    return worker->has_reported && d->c->now_ms < worker->heard_ms + QUIET_MS;
}

/* Counts the free GPUs that a gang could have. With `grants`, it also leases them. */
static size_t place_gang(const struct dispatch *d, struct run *run, bool grants)
{
    struct step *step = &run->step;
    size_t placed = 0;
    for (size_t i = 0; i < d->c->workers.count; i++) {
        struct worker *worker = d->c->workers.items[i];
        int64_t megabytes = worker->megabytes - worker->reserved_megabytes;
        for (struct slot *slot = worker->slots;
             slot < worker->slots + worker->slot_count && placed < step->tasks.count; slot++) {
            struct task *task = &step->tasks.items[placed];
            if (slot->lease.run || !is_listening(d, worker) || !suits_step(d, slot, step) ||
                d->c->now_ms < task->not_before_ms ||
                (step->memory.is_firm && megabytes < step->memory.megabytes))
                continue;
            megabytes -= step->memory.megabytes;
            placed++;
            if (grants)
                lease_grant(d->c, worker, slot, run, task);
        }
    }
    return placed;
}

/* All of a gang's jobs start together, even any that an earlier attempt finished. */
static void start_gangs(struct dispatch *d)
{
    for (size_t i = 0; i < d->c->runs.count; i++) {
        struct run *run = d->c->runs.items[i];
        struct step *step = &run->step;
        if (!step->wants_gang || step->counts[TASK_READY] == 0 || step->counts[TASK_RUNNING] > 0)
            continue;
        if (d->c->workers.count > 0 &&
            (!step->is_gang || d->supply[true].slots < step->tasks.count))
            core_give_up_gang(d->c, run, false, "there are fewer GPUs than replicas");
        if (!step->is_gang || step->counts[TASK_READY] == 0)
            continue;
        if (place_gang(d, run, false) == step->tasks.count) {
            step->gang_id[0] = '\0';
            place_gang(d, run, true);
        } else if (d->supply[true].slots >= step->tasks.count &&
                   (!d->waiting_gang || run->served_ms < d->waiting_gang->served_ms)) {
            d->waiting_gang = run;
        }
    }
}

static bool fill_one(const struct dispatch *d, struct worker *worker)
{
    if (!is_listening(d, worker))
        return false;
    for (size_t s = 0; s < worker->slot_count && worker->busy_count < worker->slot_count; s++) {
        if (!worker->slots[s].lease.run && fill_slot(d, worker, &worker->slots[s]))
            return true;
    }
    return false;
}

static size_t count_ready(const struct coordinator *c)
{
    size_t ready = 0;
    for (size_t i = 0; i < c->runs.count; i++)
        ready += c->runs.items[i]->step.counts[TASK_READY];
    return ready;
}

/* Each pass gives a worker one job, which spreads a step over the hosts. Returns the jobs left. */
static size_t fill_workers(const struct dispatch *d, bool are_slow, size_t ready)
{
    for (size_t before = 0; ready > 0 && ready != before;) {
        before = ready;
        for (size_t i = 0; i < d->c->workers.count && ready > 0; i++) {
            struct worker *worker = d->c->workers.items[i];
            ready -= worker_is_slow(worker, d->c->now_ms) == are_slow && fill_one(d, worker);
        }
    }
    return ready;
}

static void start_backup(const struct dispatch *d, const struct worker *holder,
                         const struct lease *lease)
{
    const struct step *step = &lease->run->step;
    for (size_t i = 0; i < d->c->workers.count; i++) {
        struct worker *worker = d->c->workers.items[i];
        if (worker == holder || worker->busy_count == worker->slot_count ||
            !is_listening(d, worker) || worker_is_slow(worker, d->c->now_ms))
            continue;
        for (struct slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++) {
            if (!slot->lease.run && !(slot->is_gpu && d->waiting_gang) &&
                suits_step(d, slot, step) && suits_task(d, worker, slot, step, lease->task)) {
                lease->task->backups++;
                lease_grant(d->c, worker, slot, lease->run, lease->task);
                return;
            }
        }
    }
}

/* Returns whether any job is overdue, or soon will be. */
static bool start_backups(const struct dispatch *d)
{
    bool is_pending = false;
    for (size_t i = 0; i < d->c->workers.count; i++) {
        const struct worker *worker = d->c->workers.items[i];
        for (size_t s = 0; s < worker->slot_count && worker->busy_count > 0; s++) {
            int64_t due_ms = straggler_due_ms(worker, &worker->slots[s].lease, d->c->now_ms);
            if (due_ms <= d->c->now_ms)
                start_backup(d, worker, &worker->slots[s].lease);
            is_pending |= due_ms < d->c->now_ms + HEARTBEAT_MS;
        }
    }
    return is_pending;
}

bool dispatch_jobs(struct coordinator *c)
{
    struct dispatch d = {.c = c};
    bool backs_up = c->runs.count > 0 && c->now_ms >= c->backed_up_ms + BACKUP_INTERVAL_MS;
    if (count_ready(c) == 0 && !backs_up)
        return c->runs.count > 0;
    count_supply(&d);
    start_gangs(&d);
    size_t ready = fill_workers(&d, true, fill_workers(&d, false, count_ready(c)));
    c->backed_up_ms = backs_up ? c->now_ms : c->backed_up_ms;
    return !backs_up || start_backups(&d) || ready > 0;
}
