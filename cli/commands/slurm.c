/* Keeps as many workers in Slurm's queue as the waiting jobs call for. Slurm holds all the state,
 * under the batch jobs' name, so this command can be restarted at any time. */
#include "base/clock.h"
#include "base/digest.h"
#include "base/files/file.h"
#include "base/system/host.h"
#include "base/system/process.h"
#include "cli/connection.h"
#include "cli/slurm_queue.h"
#include "cli/terminal.h"
#include "schemas/wire/keys.h"

#include <string.h>
#include <unistd.h>

enum {
    POLL_US = 500000,
    /* A shared controller is not to be asked often. */
    QUEUE_INTERVAL_MS = 3000,
    QUIET_QUEUE_INTERVAL_MS = 30000,
    FIRST_BACK_OFF_MS = 5000,
    BACK_OFF_DOUBLINGS_MAX = 7,
    COUNT_MAX = 100000,
};

struct autoscaler {
    struct connection connection;
    struct arena text;
    int32_t cpus, slots, gpus, megabytes, workers_max, idle_seconds;
    const char *logs, *worker_key, *name;
    bool allows_shell, ends_when_idle;
    word_list options, command;

    json_t *queue; /* as slurm_list() last gave it */
    json_t
        *unconnected; /* {ID: true} for those submitted that have not yet reached the coordinator */
    bool has_submitted, has_seen_work;
    int32_t failures;
    int64_t listed_ms, not_before_ms;
    size_t listed_workers;
};

#define say(autoscaler, ...) terminal_log(arena_printf(&(autoscaler)->text, __VA_ARGS__))
#define add_word(autoscaler, list, ...)                                                            \
    vector_push(&(autoscaler)->list, arena_printf(&(autoscaler)->text, __VA_ARGS__))

static int parse(struct autoscaler *k, int argc, char **argv, struct error *err)
{
    const char *partition = NULL;
    const char *time = NULL;
    if (parse_options(argc, argv, err, CONNECTION_OPTIONS(&k->connection),
                      OPTION("partition", .text = &partition), OPTION("time", .text = &time),
                      OPTION("sbatch", .list = &k->options), OPTION("logs", .text = &k->logs),
                      OPTION("worker-key", .text = &k->worker_key),
                      OPTION("allow-shell", .flag = &k->allows_shell),
                      OPTION("exit-when-done", .flag = &k->ends_when_idle),
                      NUMBER_OPTION("gpus", &k->gpus, 0, COUNT_MAX),
                      NUMBER_OPTION("cpus", &k->cpus, 1, COUNT_MAX),
                      NUMBER_OPTION("slots", &k->slots, 0, COUNT_MAX),
                      NUMBER_OPTION("memory", &k->megabytes, 1, INT32_MAX),
                      NUMBER_OPTION("max-workers", &k->workers_max, 1, COUNT_MAX),
                      NUMBER_OPTION("idle", &k->idle_seconds, 1, INT32_MAX)))
        return -1;
    if (partition)
        add_word(k, options, "--partition=%s", partition);
    if (time)
        add_word(k, options, "--time=%s", time);
    k->slots = k->slots < 0 ? k->cpus : k->slots;
    if (k->slots + k->gpus == 0)
        return fail(err, FAULT_INPUT, "with --slots 0 a worker needs --gpus");
    return expect_operands(argc, argv, 0, "no operands", err);
}

static bool is_loopback(const char *address)
{
    return strstr(address, "//127.") || strstr(address, "//localhost:") ||
           strstr(address, "//[::1]");
}

static int prepare(struct autoscaler *k, const json_t *demand, struct error *err)
{
    const char *address = is_loopback(k->connection.address) ? json_get_text(demand, "address")
                                                             : k->connection.address;
    if (is_loopback(address))
        say(k,
            "note: other hosts cannot reach %s; start the coordinator with --listen 'tcp://*:7710'",
            address);
    k->logs = k->logs ? arena_strdup(&k->text, path_absolute(NULL, k->logs).text)
                      : arena_adopt(&k->text, host_home_path(".cache/drover/slurm"));
    struct file_path key =
        path_absolute(NULL, k->worker_key ? k->worker_key : keys_path("worker.key").text);
    struct key_file readable;
    if (keys_read(key.text, &readable, err) || folder_make(k->logs, err))
        return -1;
    add_word(k, options, "--cpus-per-task=%d", k->cpus);
    if (k->gpus > 0)
        add_word(k, options, "--gres=gpu:%d", k->gpus);
    if (k->megabytes > 0)
        add_word(k, options, "--mem=%dM", k->megabytes);
    /* Workers of another shape, kept by another of these commands, have another name. */
    SCOPED(buffer_free) struct buffer shape = {0};
    for (size_t i = 0; i < k->options.count; i++)
        buffer_printf(&shape, "%s\n", k->options.items[i]);
    k->name = arena_printf(&k->text, "drover-%.8s-%.4s", json_get_text(demand, "realm"),
                           digest_of(shape.data, shape.size).hex);
    add_word(k, options, "--chdir=%s", k->logs);
    add_word(k, options, "--output=%%j.log");
    add_word(k, command, "%s", arena_adopt(&k->text, process_program()));
    add_word(k, command, "worker");
    add_word(k, command, "--coordinator=%s", address);
    add_word(k, command, "--key=%s", key.text);
    add_word(k, command, "--slots=%d", k->slots);
    if (k->allows_shell)
        add_word(k, command, "--allow-shell");
    add_word(k, command, "--gpu=%s", k->gpus ? "yes" : "no");
    add_word(k, command, "--idle-exit=%d", k->idle_seconds);
    say(k, "keeping up to %d workers in the queue as %s; their logs go to %s", k->workers_max,
        k->name, k->logs);
    return 0;
}

/* How many more workers the jobs that no slot has taken could use. */
static int32_t workers_wanted(const struct autoscaler *k, const json_t *demand)
{
    const json_t *kinds = json_object_get(demand, "jobs");
    int32_t ready[2] = {0, 0}; /* for the CPU, and for GPUs */
    json_each_item (kind, kinds) {
        const char *backend = json_get_text(kind, "backend");
        bool on_gpu = strcmp(backend, "cuda") == 0 || (strcmp(backend, "any") == 0 && k->gpus > 0);
        ready[on_gpu] += json_get_int(kind, "ready");
    }
    return MAX(k->slots ? (ready[0] + k->slots - 1) / k->slots : 0,
               k->gpus ? (ready[1] + k->gpus - 1) / k->gpus : 0);
}

static void back_off(struct autoscaler *k, const char *why)
{
    int64_t pause_ms = (int64_t)FIRST_BACK_OFF_MS << MIN(k->failures, BACK_OFF_DOUBLINGS_MAX);
    k->failures++;
    k->not_before_ms = clock_steady_ms() + pause_ms;
    say(k, "%s; trying again in %s", why, duration_text((double)pause_ms / 1000).text);
}

/* Returns how many of the queue's jobs are workers by now. */
static int32_t note_arrivals(struct autoscaler *k, const json_t *workers)
{
    int32_t present = 0;
    json_each_item (worker, workers) {
        const char *id = json_get_text(worker, "slurm_job");
        present += json_object_get(k->queue, id) != NULL;
        if (json_object_del(k->unconnected, id) == 0)
            k->failures = 0;
    }
    return present;
}

static int refresh_queue(struct autoscaler *k, struct error *err)
{
    json_t *queue = slurm_list(k->name, &k->options, k->queue, err);
    if (!queue)
        return -1;
    json_decref(k->queue);
    k->queue = queue;
    const char *id = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(k->unconnected, next, id, value)
    {
        if (json_object_get(queue, id))
            continue;
        back_off(k,
                 arena_printf(&k->text,
                              "Slurm job %s ended before it reached the coordinator; see %s/%s.log",
                              id, k->logs, id));
        json_object_del(k->unconnected, id);
    }
    return 0;
}

static int top_up(struct autoscaler *k, const json_t *demand, struct error *err)
{
    const json_t *workers = json_object_get(demand, "workers");
    int32_t coming = (int32_t)json_object_size(k->queue) - note_arrivals(k, workers);
    int32_t wanted = workers_wanted(k, demand);
    bool has_room = wanted > coming && (int32_t)json_object_size(k->queue) < k->workers_max;
    bool may_have_changed = has_room || json_array_size(workers) < k->listed_workers ||
                            json_object_size(k->unconnected) > 0;
    int64_t now_ms = clock_steady_ms();
    if (wanted == 0 || now_ms < k->not_before_ms ||
        (k->queue &&
         now_ms < k->listed_ms + (may_have_changed ? QUEUE_INTERVAL_MS : QUIET_QUEUE_INTERVAL_MS)))
        return 0;
    k->listed_ms = now_ms;
    if (refresh_queue(k, err))
        return -1;
    k->listed_workers = json_array_size(workers);
    int32_t queued = (int32_t)json_object_size(k->queue);
    int32_t more = MIN(wanted - (queued - note_arrivals(k, workers)), k->workers_max - queued);
    for (int32_t i = 0; i < more && now_ms >= k->not_before_ms; i++) {
        SCOPED_FREE char *id = slurm_submit(k->name, &k->options, &k->command, k->queue, err);
        if (!id)
            return -1;
        say(k, "submitted Slurm job %s", id);
        json_object_set_new(k->unconnected, id, json_true());
        k->has_submitted = true;
    }
    return 0;
}

/* Cancels the pending batch jobs. Workers that have started end by themselves. */
static int withdraw(struct autoscaler *k, struct error *err)
{
    if (json_object_size(k->queue) == 0)
        return 0;
    int status = slurm_cancel_pending(k->name, k->queue, err);
    json_object_clear(k->queue);
    json_object_clear(k->unconnected);
    return status;
}

static int scale_workers(struct autoscaler *k, struct error *err)
{
    for (bool done = false; !done && !interruption(); usleep(POLL_US)) {
        json_auto_t *demand = connection_query(&k->connection, "demand", err);
        if (!demand && err->fault == FAULT_LOST)
            continue;
        bool has_work = json_get_int(demand, "runs") > 0;
        bool failed = !demand || (!k->name && prepare(k, demand, err)) ||
                      (has_work ? top_up(k, demand, err) : withdraw(k, err));
        /* Until Slurm has taken one job, the options are more likely at fault than Slurm is. */
        if (failed && (!demand || !k->has_submitted))
            return -1;
        if (failed)
            back_off(k, err->message);
        k->has_seen_work |= has_work;
        done = k->ends_when_idle && k->has_seen_work && !has_work;
    }
    return withdraw(k, err);
}

static int run_slurm(int argc, char **argv, struct error *err)
{
    struct autoscaler k = {.cpus = 4,
                           .slots = -1,
                           .workers_max = 8,
                           .idle_seconds = 120,
                           .unconnected = json_object()};
    slurm_clean_environment();
    catch_interruptions();
    bool failed = parse(&k, argc, argv, err) || connection_open(&k.connection, NULL, err) ||
                  scale_workers(&k, err);
    json_decref(k.queue);
    json_decref(k.unconnected);
    free(k.options.items);
    free(k.command.items);
    arena_free(&k.text);
    return connection_close(&k.connection, failed ? -1 : 0);
}

const struct command SLURM_COMMAND = {
    "slurm", "keep workers running through Slurm",
    "usage: drover slurm [OPTIONS]\n\n"
    "Submits workers while jobs wait, replaces those that end, and withdraws the pending ones when "
    "no\n"
    "run is left. A worker ends once it is idle. The nodes must see this program and the worker's "
    "key.\n\n"
    "  --partition NAME    (default: Slurm's)\n"
    "  --time LIMIT        of each worker, in sbatch's form; its jobs are then handed back\n"
    "  --gpus N            for each worker (default: 0)\n"
    "  --cpus N            for each worker (default: 4)\n"
    "  --slots N           its CPU slots (default: --cpus); 0 keeps it for GPU jobs\n"
    "  --memory MB         for each worker (default: Slurm's)\n"
    "  --max-workers N     (default: 8)\n"
    "  --idle S            a worker ends after so many seconds with no job (default: 120)\n"
    "  --sbatch OPTION     passed on to sbatch; may be repeated\n"
    "  --logs DIR          (default: ~/.cache/drover/slurm)\n"
    "  --allow-shell       as for 'drover worker'\n"
    "  --worker-key FILE   (default: the owner's)\n"
    "  --exit-when-done    end once the runs have\n" CONNECTION_HELP
    "\nexample: drover slurm --partition gpu --gpus 1 --time 4:00:00 --sbatch=--account=speech\n",
    run_slurm};
