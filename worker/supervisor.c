#include "worker/supervisor.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/memory.h"
#include "compute/cpu/vector.h"
#include "schemas/wire.h"
#include "worker/slot.h"

struct supervisor {
    struct wire wire;
    int signals;
    size_t slot_count;
    struct slot *slots;
    zmq_pollitem_t *items;
    json_t *unacknowledged; /* result messages */
    int64_t newest_token;
};

static void send_report(struct supervisor *s)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    json_t *report = wire_message("report");
    json_set_text(report, "host", host);
    json_set_int(report, "pid", getpid());
    for (size_t i = 0; i < s->slot_count; i++) {
        const struct slot *slot = &s->slots[i];
        json_array_append_new(json_array_at(report, "slots"),
                              json_pack("{s:s,s:I,s:I}", "backend", slot->gpu < 0 ? "cpu" : "cuda",
                                        "token", (json_int_t)slot->token, "progress",
                                        (json_int_t)slot->progress_seen));
    }
    wire_send(&s->wire, NULL, report);
    json_decref(report);
    for (size_t i = 0; i < json_array_size(s->unacknowledged); i++)
        wire_send(&s->wire, NULL, json_array_get(s->unacknowledged, i));
}

/* Takes over the outcome, which may be NULL. */
static void send_outcome(struct supervisor *s, json_t *outcome)
{
    if (!outcome)
        return;
    json_t *message = wire_message("result");
    json_object_update_new(message, outcome);
    wire_send(&s->wire, NULL, message);
    json_array_append_new(s->unacknowledged, message);
}

static int handle(struct supervisor *s, const json_t *message, struct error *err)
{
    int64_t token = json_get_i64(message, "token");
    size_t index = (size_t)json_get_i64(message, "slot");
    if (wire_is(message, "refuse"))
        return fail(err, FAULT_SYSTEM, "%s", json_get_text(message, "reason"));
    /* Tokens rise, so one that is not the newest is a repeat or has been overtaken. */
    if (wire_is(message, "lease") && token > s->newest_token && index < s->slot_count) {
        s->newest_token = token;
        send_outcome(s, slot_run(&s->slots[index], message));
    }
    for (size_t i = 0; wire_is(message, "revoke") && i < s->slot_count; i++) {
        if (token != 0 && s->slots[i].token == token)
            slot_kill(&s->slots[i]);
    }
    for (size_t i = json_array_size(s->unacknowledged); wire_is(message, "ack") && i > 0; i--) {
        if (json_get_i64(json_array_get(s->unacknowledged, i - 1), "token") == token)
            json_array_remove(s->unacknowledged, i - 1);
    }
    return 0;
}

/* Returns whether the worker was told to stop. */
static bool wait_for_events(struct supervisor *s, int64_t wait_ms)
{
    int count = 0;
    s->items[count++] = (zmq_pollitem_t){NULL, s->signals, ZMQ_POLLIN, 0};
    s->items[count++] = (zmq_pollitem_t){s->wire.socket, 0, ZMQ_POLLIN, 0};
    for (size_t i = 0; i < s->slot_count; i++) {
        const struct slot *slot = &s->slots[i];
        if (!slot->pid)
            continue;
        short events = slot->unsent.size ? ZMQ_POLLIN | ZMQ_POLLOUT : ZMQ_POLLIN;
        s->items[count++] = (zmq_pollitem_t){NULL, slot->channel, events, 0};
        s->items[count++] = (zmq_pollitem_t){NULL, slot->log, ZMQ_POLLIN, 0};
    }
    return zmq_poll(s->items, count, MAX(wait_ms, 0)) > 0 && s->items[0].revents != 0;
}

static int serve(struct supervisor *s, struct error *err)
{
    int64_t last_ms = clock_steady_ms();
    int64_t report_ms = last_ms;
    int status = 0;
    while (status == 0 && !wait_for_events(s, report_ms - last_ms)) {
        int64_t now_ms = clock_steady_ms();
        /* A long gap means that this process was suspended too, and is not held against a job. */
        int64_t elapsed_ms = MIN(now_ms - last_ms, 2 * (int64_t)HEARTBEAT_MS);
        last_ms = now_ms;
        for (size_t i = 0; i < s->slot_count; i++)
            send_outcome(s, slot_service(&s->slots[i], elapsed_ms));
        for (json_t *message = wire_receive(&s->wire, NULL); message;
             message = status == 0 ? wire_receive(&s->wire, NULL) : NULL) {
            status = handle(s, message, err);
            json_decref(message);
        }
        if (now_ms >= report_ms) {
            send_report(s);
            report_ms = now_ms + HEARTBEAT_MS;
        }
    }
    return status;
}

int supervisor_main(const struct supervisor_options *options, struct error *err)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    vector_prepare_environment();

    struct supervisor s = {.signals = signalfd(-1, &stopping, SFD_CLOEXEC),
                           .slot_count = (size_t)options->cpu_slots + (size_t)options->gpu_count,
                           .unacknowledged = json_array()};
    s.slots = mem_alloc(s.slot_count, sizeof *s.slots);
    s.items = mem_alloc(2 + 2 * s.slot_count, sizeof *s.items);
    int status = s.signals < 0 ? fail_errno(err, FAULT_SYSTEM, "cannot watch for signals")
                               : wire_connect(&s.wire, options->coordinator, options->name, err);
    for (int32_t i = 0; i < (int32_t)s.slot_count && status == 0; i++) {
        s.slots[i].store = options->store;
        s.slots[i].gpu = i < options->cpu_slots ? -1 : options->gpus[i - options->cpu_slots];
        status = slot_start(&s.slots[i], err);
    }
    if (status == 0)
        status = serve(&s, err);
    for (size_t i = 0; i < s.slot_count; i++)
        slot_close(&s.slots[i]);
    wire_close(&s.wire);
    close(s.signals);
    json_decref(s.unacknowledged);
    free(s.items);
    free(s.slots);
    return status;
}
