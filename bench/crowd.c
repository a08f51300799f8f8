/* Many workers in one process, each with a connection of its own. They beat as real ones do, and
 * answer every lease at once with an empty result. usage: crowd ADDRESS WORKERS SECONDS */
#include "base/clock.h"
#include "base/memory.h"
#include "base/system/host.h"
#include "schemas/job_kinds.h"
#include "schemas/wire/keys.h"
#include "schemas/wire/link.h"

#include <stdio.h>
#include <string.h>

struct member {
    struct link link;
    char database_id[32];
    int64_t seen, beat_ms;
};

static void beat(struct member *m)
{
    json_t *report = wire_message("report");
    json_object_update_new(report,
                           json_pack("{s:s,s:s,s:s,s:i,s:[{s:I}]}", "kinds", job_kinds_digest().hex,
                                     "realm", m->database_id, "host", "crowd", "megabytes", 1000,
                                     "slots", "seen", (json_int_t)m->seen));
    link_send(&m->link, report, NULL);
    json_decref(report);
    m->beat_ms = clock_steady_ms();
}

static void answer(struct member *m)
{
    for (json_t *message = NULL; (message = link_receive(&m->link, NULL)); json_decref(message)) {
        if (*json_get_text(message, "realm"))
            snprintf(m->database_id, sizeof m->database_id, "%s", json_get_text(message, "realm"));
        if (!wire_is(message, "lease"))
            continue;
        m->seen = json_get_i64(message, "token");
        json_t *result = wire_message("result");
        json_object_update_new(result,
                               json_pack("{s:s,s:I,s:{s:{}}}", "realm", m->database_id, "token",
                                         (json_int_t)m->seen, "result", "outputs"));
        link_send(&m->link, result, NULL);
        json_decref(result);
    }
}

static int serve(struct member *members, int count, int64_t end_ms, struct error *err)
{
    while (clock_steady_ms() < end_ms) {
        for (struct member *m = members; m < members + count; m++) {
            int fresh = link_maintain(&m->link, err);
            if (fresh < 0)
                return -1;
            if (fresh || clock_steady_ms() >= m->beat_ms + HEARTBEAT_MS)
                beat(m);
            answer(m);
        }
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: crowd ADDRESS WORKERS SECONDS\n", stderr);
        return 2;
    }
    int count = (int)strtol(argv[2], NULL, 10);
    host_allow_many_files();
    void *context = zmq_ctx_new();
    zmq_ctx_set(context, ZMQ_MAX_SOCKETS, 8 * count);
    struct file_path key = keys_choose(NULL, ROLE_WORKER);
    struct member *members = mem_alloc((size_t)count, sizeof *members);
    for (int i = 0; i < count; i++)
        members[i].link =
            (struct link){.address = argv[1], .key_path = key.text, .context = context};
    struct error err;
    int status = serve(members, count, clock_steady_ms() + 1000 * strtoll(argv[3], NULL, 10), &err);
    if (status != 0)
        fprintf(stderr, "crowd: %s\n", err.message);
    free(members);
    return status != 0;
}
