#include "worker/supervisor.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/system/host.h"
#include "schemas/job_kinds.h"
#include "schemas/wire/link.h"
#include "worker/gang.h"
#include "worker/slot.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { LEAVE_LINGER_MS = 1000, KEY_POLL_MS = 200, BORROWER_MEGABYTES = 4000 };

struct supervisor {
    const struct supervisor_options *options;
    struct link link;
    int signals;
    size_t slot_count;
    struct slot *slots;
    zmq_pollitem_t *items;  /* two for each slot, the signals, and the link's */
    json_t *unacknowledged; /* result messages */
    char database_id[32];   /* of the database that gave its tokens */
    int64_t busy_ms;        /* when it last had a job */
};

static json_t *describe_slot(const struct supervisor *s, size_t index)
{
    const struct slot *slot = &s->slots[index];
    json_t *state =
        json_pack("{s:I,s:I,s:I}", "token", (json_int_t)slot->token, "seen",
                  (json_int_t)slot->newest_token, "progress", (json_int_t)slot->progress_seen);
    if (slot->token && slot->percent_seen)
        json_set_int(state, "percent", slot->percent_seen);
    if (slot->borrows) {
        json_object_set_new(state, "borrows", json_true());
    } else if (slot->gpu >= 0) {
        const json_t *gpu = json_array_get(s->options->gpus, index - (size_t)s->options->cpu_slots);
        json_set_text(state, "gpu", json_get_text(gpu, "name"));
        json_set_int(state, "megabytes", json_get_int(gpu, "megabytes"));
    }
    return state;
}

static void send_report(struct supervisor *s)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *slurm_job = getenv("SLURM_JOB_ID");
    json_t *report = wire_message("report");
    json_set_text(report, "kinds", job_kinds_digest().hex);
    json_set_text(report, "realm", s->database_id);
    json_set_text(report, "host", host);
    json_set_text(report, "slurm_job", slurm_job ? slurm_job : "");
    json_set_int(report, "pid", getpid());
    json_object_set_new(report, "allows_shell", json_boolean(s->options->allows_shell));
    json_object_set_new(report, "has_nccl_network", json_boolean(getenv(NCCL_NETWORK_VARIABLE)));
    json_set_int(report, "megabytes", s->options->megabytes);
    for (size_t i = 0; i < s->slot_count; i++)
        json_array_append_new(json_array_at(report, "slots"), describe_slot(s, i));
    link_send(&s->link, report, NULL);
    json_decref(report);
    for (size_t i = 0; i < json_array_size(s->unacknowledged); i++)
        link_send(&s->link, json_array_get(s->unacknowledged, i), NULL);
}

/* Takes over the outcome, which may be NULL. */
static void send_outcome(struct supervisor *s, json_t *outcome)
{
    if (!outcome)
        return;
    json_t *message = wire_message("result");
    json_set_text(message, "realm", s->database_id);
    json_object_update_new(message, outcome);
    link_send(&s->link, message, NULL);
    json_array_append_new(s->unacknowledged, message);
    s->busy_ms = clock_steady_ms();
}

/* A coordinator with another database knows none of the jobs here, and starts its tokens afresh. */
static void switch_database(struct supervisor *s, const char *database_id)
{
    if (!*database_id || strcmp(database_id, s->database_id) == 0)
        return;
    snprintf(s->database_id, sizeof s->database_id, "%s", database_id);
    json_array_clear(s->unacknowledged);
    for (size_t i = 0; i < s->slot_count; i++) {
        if (s->slots[i].token)
            slot_kill(&s->slots[i]);
        s->slots[i].newest_token = 0;
    }
}

static int handle(struct supervisor *s, json_t *message, struct error *err)
{
    int64_t token = json_get_i64(message, "token");
    size_t index = (size_t)json_get_i64(message, "slot");
    if (wire_is(message, "refuse")) {
        wire_failure_read(json_object_get(message, "failure"), err);
        return -1;
    }
    switch_database(s, json_get_text(message, "realm"));
    json_object_set_new(message, "may_shell", json_boolean(s->options->allows_shell));
    /* Tokens rise, so one that is not the slot's newest is a repeat or has been overtaken. */
    if (wire_is(message, "lease") && index < s->slot_count && token > s->slots[index].newest_token)
        send_outcome(s, slot_run(&s->slots[index], message));
    for (size_t i = 0; wire_is(message, "revoke") && i < s->slot_count; i++) {
        if (token != 0 && s->slots[i].token == token)
            slot_kill(&s->slots[i]);
    }
    for (size_t i = wire_is(message, "ack") ? json_array_size(s->unacknowledged) : 0; i > 0; i--) {
        if (json_get_i64(json_array_get(s->unacknowledged, i - 1), "token") == token)
            json_array_remove(s->unacknowledged, i - 1);
    }
    return 0;
}

/* Returns whether the worker was told to stop. */
static bool wait_for_events(struct supervisor *s, int64_t wait_ms)
{
    zmq_pollitem_t *item = s->items;
    for (size_t i = 0; i < s->slot_count; i++) {
        const struct slot *slot = &s->slots[i];
        short events = slot->unsent.size ? ZMQ_POLLIN | ZMQ_POLLOUT : ZMQ_POLLIN;
        *item++ = (zmq_pollitem_t){NULL, slot->pid ? slot->channel : -1, events, 0};
        *item++ = (zmq_pollitem_t){NULL, slot->pid ? slot->log : -1, ZMQ_POLLIN, 0};
    }
    *item = (zmq_pollitem_t){NULL, s->signals, ZMQ_POLLIN, 0};
    int count = (int)(item + 1 - s->items) + link_poll_items(&s->link, item + 1);
    wait_ms = s->link.socket ? wait_ms : MIN(wait_ms, KEY_POLL_MS);
    return zmq_poll(s->items, count, MAX(wait_ms, 0)) > 0 && item->revents != 0;
}

static int take_events(struct supervisor *s, struct error *err)
{
    for (size_t i = 0; i < s->slot_count; i++) {
        if (s->items[2 * i].revents || s->items[2 * i + 1].revents)
            send_outcome(s, slot_service(&s->slots[i]));
    }
    int status = 0;
    for (json_t *message = NULL; status == 0 && (message = link_receive(&s->link, NULL));) {
        status = handle(s, message, err);
        json_decref(message);
    }
    return status;
}

static void watch_slots(struct supervisor *s, int64_t elapsed_ms)
{
    for (size_t i = 0; i < s->slot_count; i++) {
        /* A long gap means that this process was suspended too, and is not held against a job. */
        send_outcome(s, slot_watch(&s->slots[i], MIN(elapsed_ms, 2 * (int64_t)HEARTBEAT_MS)));
        if (s->slots[i].token)
            s->busy_ms = clock_steady_ms();
    }
}

static int serve(struct supervisor *s, struct error *err)
{
    int64_t beat_ms = s->busy_ms = clock_steady_ms();
    for (;;) {
        int fresh = link_maintain(&s->link, err);
        if (fresh < 0)
            return -1;
        if (fresh && s->options->log)
            s->options->log("connected to the coordinator");
        int64_t now_ms = clock_steady_ms();
        if (fresh || now_ms >= beat_ms + HEARTBEAT_MS) {
            watch_slots(s, now_ms - beat_ms);
            if (s->options->idle_seconds &&
                now_ms > s->busy_ms + 1000 * (int64_t)s->options->idle_seconds)
                return 0;
            send_report(s);
            beat_ms = now_ms;
        }
        if (wait_for_events(s, beat_ms + HEARTBEAT_MS - now_ms))
            return 0;
        if (take_events(s, err))
            return -1;
    }
}

/* The jobs are killed first, so that none writes after it has been given to another worker. */
static void leave(struct supervisor *s)
{
    for (size_t i = 0; i < s->slot_count; i++) {
        if (s->slots[i].token)
            slot_kill(&s->slots[i]);
    }
    json_t *message = wire_message("leave");
    link_send(&s->link, message, NULL);
    json_decref(message);
    link_close(&s->link, LEAVE_LINGER_MS);
    for (size_t i = 0; i < s->slot_count; i++)
        slot_close(&s->slots[i]);
}

/* CPU slots are spread over the GPUs, as far as each has memory for another context. */
static void assign_gpu(const struct supervisor_options *options, int32_t index, struct slot *slot)
{
    int32_t count = (int32_t)json_array_size(options->gpus);
    int32_t turn = options->first_cpu_slot + index;
    bool is_cpu = index < options->cpu_slots;
    const json_t *gpu = json_array_get(
        options->gpus, (size_t)(is_cpu ? turn % MAX(count, 1) : index - options->cpu_slots));
    slot->borrows = is_cpu && json_get_bool(gpu, "is_shareable") &&
                    turn / MAX(count, 1) + 1 < json_get_int(gpu, "megabytes") / BORROWER_MEGABYTES;
    slot->gpu = is_cpu && !slot->borrows ? -1 : json_get_int(gpu, "ordinal");
}

int supervisor_main(const struct supervisor_options *options, struct error *err)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    host_allow_many_files();

    struct supervisor s = {.options = options,
                           .link = {.address = options->executor.coordinator,
                                    .key_path = options->executor.key,
                                    .on_waiting = options->log},
                           .signals = signalfd(-1, &stopping, SFD_CLOEXEC),
                           .slot_count = (size_t)options->cpu_slots +
                                         (options->lends_only ? 0 : json_array_size(options->gpus)),
                           .unacknowledged = json_array()};
    snprintf(s.link.name, sizeof s.link.name, "%s", options->executor.worker);
    s.slots = mem_alloc(s.slot_count, sizeof *s.slots);
    s.items = mem_alloc(2 * s.slot_count + 1 + LINK_POLL_ITEMS, sizeof *s.items);
    int status = s.signals < 0 ? fail_errno(err, FAULT_SYSTEM, "cannot watch for signals") : 0;
    for (int32_t i = 0; i < (int32_t)s.slot_count && status == 0; i++) {
        s.slots[i].settings = &options->executor;
        assign_gpu(options, i, &s.slots[i]);
        status = slot_start(&s.slots[i], err);
    }
    if (status == 0)
        status = serve(&s, err);
    leave(&s);
    close(s.signals);
    json_decref(s.unacknowledged);
    free(s.items);
    free(s.slots);
    return status;
}
