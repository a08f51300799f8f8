/* The decoder of messages, and all that takes them in. An input is lines, each a frame. They arrive
 * at a fresh coordinator, from a worker that holds a lease, with a user's rights. Then the run goes
 * on, so that whatever was let in is used. */
#include "base/files/store.h"
#include "coordinator/core/coordinator.h"
#include "coordinator/db/queries.h"
#include "coordinator/server/transfers.h"
#include "schemas/job_kinds.h"
#include "schemas/wire/wire.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/fake_jobs.h"
#include "tests/support/testing.h"

#include <unistd.h>

enum { LINES_MAX = 16, LATER_ROUNDS = 12 };

static const char *const OPENING[] = {
    "{\"type\":\"submit\",\"version\":1,\"out\":\"/o\",\"recipe\":{\"corpus\":\"/"
    "c\",\"lexicon\":\"/l\",\"mono.iterations\":1}}",
    "{\"type\":\"report\",\"version\":1,\"megabytes\":9999,\"slots\":[{},{\"gpu\":\"G\"}]}"};

static const char *const EXAMPLES[] = {
    "{\"type\":\"result\",\"version\":1,\"token\":1,\"log\":\"a\",\"result\":{\"outputs\":{"
    "\"transcripts\":[\"0123456789abcdef0123456789abcdef\"]},"
    "\"facts\":{\"training_frames\":9999,\"seconds\":1,\"long\":1,\"scorer\":\"gmm\"},\"metrics\":{"
    "\"objective\":1.5},\"left_out\":{\"u\":\"why\"}}}",
    "{\"type\":\"result\",\"version\":1,\"token\":1,\"failure\":{\"class\":\"artifact\","
    "\"message\":\"m\",\"missing\":[\"0123456789abcdef0123456789abcdef\"]}}",
    "{\"type\":\"report\",\"version\":1,\"host\":\"h\",\"pid\":1,\"slots\":[{\"token\":1,\"seen\":"
    "1}]}\n{\"type\":\"leave\",\"version\":1}",
    "{\"type\":\"resume\",\"version\":1,\"run\":1,\"stage\":\"mono\",\"iteration\":0,\"set\":{"
    "\"nnet.layers\":[{\"offsets\":[0],\"dim\":8}]}}",
    "{\"type\":\"cancel\",\"version\":1,\"run\":1,\"nonce\":\"n\"}\n{\"type\":\"collect\","
    "\"version\":1,\"run\":1}\n{\"type\":\"resume\",\"version\":1,\"run\":1}",
    "{\"type\":\"status\",\"run\":1}\n{\"type\":\"jobs\",\"after\":0,\"stage\":\"check\"}\n{"
    "\"type\":\"logs\",\"job\":1}\n{\"type\":\"demand\"}\n{\"type\":\"failures\"}",
    "{\"type\":\"put\",\"output\":\"words.ctm\",\"stamp\":\"a000000000000000\",\"offset\":0,"
    "\"bytes\":0}\n{\"type\":\"get\","
    "\"digest\":\"0123456789abcdef0123456789abcdef\"}\n{\"type\":\"has\",\"digests\":[]}\n{"
    "\"type\":\"read\",\"size\":9}"};

static const char *database, *store;
static json_t *permissions;

/* The first argument is the folder of inputs. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    database = scratch("jobs.db");
    store = scratch("store");
    permissions = json_pack("{s:[s],s:s}", "inputs", store, "out", scratch("out"));
    assert_ok(store_prepare(store, &test_error));
    for (size_t i = 0; *argc > 2 && i < COUNT_OF(EXAMPLES); i++)
        write_text(arena_printf(&test_arena, "%s/example-%zu", (*argv)[1], i), EXAMPLES[i]);
    return 0;
}

static void take(struct coordinator *core, json_t *message, const struct buffer *payload)
{
    struct buffer answer = {0};
    json_t *reply = wire_reply(message);
    json_set_text(message, "kinds", job_kinds_digest().hex);
    json_set_text(message, "realm", coordinator_database_id(core));
    if (transfers_include(message))
        transfer_serve(
            &(struct transfer){store, permissions, message, payload, reply, &answer, &test_error});
    else if (queries_include(message))
        json_decref(queries_answer_at(database, message, &test_error));
    else
        coordinator_receive(core, "peer", ROLE_USER, message);
    json_decref(reply);
    buffer_free(&answer);
}

/* Appends the results of any jobs that the round gave out. No message may make a commit fail. */
static void commit(struct coordinator *core, json_t *results)
{
    struct effects effects;
    assert_ok(coordinator_commit(core, &effects, &test_error));
    for (size_t i = 0; i < json_array_size(effects.messages); i++) {
        const json_t *lease = json_array_get(json_array_get(effects.messages, i), 1);
        if (!wire_is(lease, "lease"))
            continue;
        json_t *spec = json_object_get(lease, "spec");
        json_t *made = json_object();
        json_object_del(spec, "inputs");
        json_t *result = wire_message("result");
        json_object_update_new(result, fake_job_run(spec, made));
        json_set_int(result, "token", json_get_i64(lease, "token"));
        json_array_append_new(results, result);
        json_decref(made);
    }
}

static void deliver(struct coordinator *core, const void *frame, size_t bytes, json_t *results)
{
    struct buffer payload = {0};
    json_t *message = wire_decode(frame, bytes, &payload);
    coordinator_begin(core, 1);
    if (message)
        take(core, message, &payload);
    commit(core, results);
    json_decref(message);
    buffer_free(&payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct coordinator *core = coordinator_open(
        &(struct coordinator_settings){.database = database, .store = store, .is_service = true}, 1,
        &test_error);
    assert_ok(core == NULL);
    json_t *results = json_array();
    for (size_t i = 0; i < COUNT_OF(OPENING); i++)
        deliver(core, OPENING[i], strlen(OPENING[i]), results);
    for (size_t at = 0, lines = 0; at < size && lines < LINES_MAX; lines++) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        size_t bytes = end ? (size_t)(end - data) - at : size - at;
        deliver(core, data + at, bytes, results);
        at += bytes + 1;
    }
    for (size_t i = 0; i < LATER_ROUNDS && i < json_array_size(results); i++) {
        coordinator_begin(core, 1);
        take(core, json_array_get(results, i), NULL);
        commit(core, results);
    }
    json_decref(results);
    coordinator_close(core, 1);
    unlink(database);
    return 0;
}
