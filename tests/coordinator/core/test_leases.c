/* The coordinator's core under a made-up clock, with workers played by the test. */
#include "base/files/file.h"
#include "coordinator/core/coordinator.h"
#include "schemas/job_kinds.h"
#include "schemas/wire/wire.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

struct world {
    const char *folder;
    struct coordinator *coordinator;

    int64_t now_ms;
    struct effects effects;
};

static void commit(struct world *w)
{
    assert_ok(coordinator_commit(w->coordinator, &w->effects, &test_error));
}

static void open_world(struct world *w)
{
    assert_ok(folder_make(w->folder, &test_error));
    w->coordinator = coordinator_open(
        &(struct coordinator_settings){
            .database = output_file(w->folder, "jobs.db"), .store = "/store", .is_service = true},
        w->now_ms, &test_error);
    assert_ok(w->coordinator == NULL);
}

/* The token in the last round's message of this type to this worker, or 0. */
static int64_t token_sent(const struct world *w, const char *worker, const char *type)
{
    for (size_t i = 0; i < json_array_size(w->effects.messages); i++) {
        const json_t *pair = json_array_get(w->effects.messages, i);
        if (strcmp(json_string_value(json_array_get(pair, 0)), worker) == 0 &&
            wire_is(json_array_get(pair, 1), type))
            return json_get_i64(json_array_get(pair, 1), "token");
    }
    return 0;
}

/* Single quotes in the text stand for double ones. */
static void deliver(struct world *w, int64_t after_ms, const char *worker, const char *text)
{
    char *copy = arena_strdup(&test_arena, text);
    for (char *quote = strchr(copy, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    json_t *message = json_loads(copy, JSON_DECODE_ANY, NULL);
    require(message);
    coordinator_begin(w->coordinator, w->now_ms += after_ms);
    if (wire_is(message, "report") || wire_is(message, "result")) {
        json_set_text(message, "kinds", job_kinds_digest().hex);
        json_set_text(message, "realm", coordinator_database_id(w->coordinator));
    }
    coordinator_receive(w->coordinator, worker,
                        strcmp(worker, "user") == 0 ? ROLE_USER : ROLE_WORKER, message);
    commit(w);
    json_decref(message);
}

#define deliver_f(w, after_ms, peer, ...)                                                          \
    deliver(w, after_ms, peer, arena_printf(&test_arena, __VA_ARGS__))

/* A run of one step of empty jobs. */
static void start_run(struct world *w, int jobs)
{
    deliver_f(w, 1, "user", "{'version':1,'type':'drill','steps':1,'width':%d,'nonce':'%d'}", jobs,
              (int)w->now_ms);
}

static const char *last_refusal(const struct world *w)
{
    const json_t *message = json_array_get(json_array_get(w->effects.messages, 0), 1);
    return json_get_text(json_object_get(message, "failure"), "message");
}

static void report(struct world *w, int64_t after_ms, const char *worker, int64_t token)
{
    deliver_f(w, after_ms, worker,
              "{'version':1,'type':'report','megabytes':1000,'slots':[{'token':%d,'seen':%d}]}",
              (int)token, (int)token);
}

static void answer(struct world *w, const char *worker, int64_t token, const char *outcome)
{
    deliver(w, 1, worker,
            arena_printf(&test_arena, "{'version':1,'type':'result','token':%d,%s}", (int)token,
                         outcome));
}

static const char SUCCESS[] = "'result':{'outputs':{}}";
static const char CRASH[] = "'failure':{'class':'crashed','message':'boom'}";

static void heartbeats_keep_a_lease_and_silence_ends_it(void **state)
{
    struct world w = {.folder = scratch("fence")};
    open_world(&w);
    start_run(&w, 1);
    report(&w, 1, "a", 0);
    int64_t first = token_sent(&w, "a", "lease");
    require(first > 0);
    for (int beat = 0; beat < 5; beat++) {
        report(&w, LEASE_MS / 2, "a", first);
        report(&w, 1, "b", 0);
        assert_int_equal(token_sent(&w, "b", "lease"), 0);
    }
    report(&w, LEASE_MS, "b", 0);
    int64_t second = token_sent(&w, "b", "lease");
    require(second > first);

    /* The first worker comes back: it is told to stop, and its result counts for nothing. */
    report(&w, 1, "a", first);
    assert_int_equal(token_sent(&w, "a", "revoke"), first);
    answer(&w, "a", first, SUCCESS);
    assert_int_equal(token_sent(&w, "a", "ack"), first);
    answer(&w, "a", second, SUCCESS);
    assert_string_equal(query_text(w.folder, "SELECT state FROM jobs WHERE id = 1"), "running");

    answer(&w, "b", second, SUCCESS);
    answer(&w, "b", second, CRASH);
    assert_int_equal(token_sent(&w, "b", "ack"), second);
    assert_string_equal(
        query_text(w.folder, "SELECT group_concat(outcome) FROM attempts WHERE job = 1"),
        "lost,done");
    coordinator_close(w.coordinator, w.now_ms);
}

static void a_lease_that_never_arrived_is_given_again(void **state)
{
    struct world w = {.folder = scratch("dropped")};
    open_world(&w);
    start_run(&w, 1);
    report(&w, 1, "a", 0);
    int64_t first = token_sent(&w, "a", "lease");
    report(&w, 1, "a", 0);
    assert_int_equal(token_sent(&w, "a", "lease"), 0);
    report(&w, 3 * HEARTBEAT_MS, "a", 0);
    assert_int_equal(token_sent(&w, "a", "lease"), first);
    coordinator_close(w.coordinator, w.now_ms);
}

static void crashes_back_off_and_count_but_losses_do_not(void **state)
{
    struct world w = {.folder = scratch("retry")};
    open_world(&w);
    start_run(&w, 1);
    report(&w, 1, "a", 0);
    for (int loss = 0; loss < 5; loss++)
        answer(&w, "a", token_sent(&w, "a", "lease"), "'failure':{'class':'lost'}");
    for (int crash = 0; crash < 3; crash++) {
        assert_string_equal(query_text(w.folder, "SELECT state FROM runs"), "running");
        answer(&w, "a", token_sent(&w, "a", "lease"), CRASH);
        assert_int_equal(token_sent(&w, "a", "lease"), 0);
        report(&w, 5000, "a", 0);
    }
    assert_string_equal(query_text(w.folder, "SELECT state FROM runs"), "failed");
    assert_contains(query_text(w.folder, "SELECT error FROM runs"),
                    "failed 3 times as crashed: boom");

    /* Starting again gives the job a fresh allowance, and no token is used twice. */
    coordinator_close(w.coordinator, w.now_ms);
    open_world(&w);
    deliver(&w, 1, "user", "{'version':1,'type':'resume','run':1}");
    report(&w, 1, "b", 0);
    assert_int_equal(token_sent(&w, "b", "lease"), 9);
    assert_int_equal(query_number(w.folder, "SELECT count(*) FROM runs"), 1);
    coordinator_close(w.coordinator, w.now_ms);
}

static void nonsense_changes_nothing(void **state)
{
    static const char *const messages[] = {"7",
                                           "[]",
                                           "{'version':1}",
                                           "{'version':1,'type':'result'}",
                                           "{'version':1,'type':'report','slots':3}",
                                           "{'version':2,'type':'report','slots':[{}]}"};
    struct world w = {.folder = scratch("nonsense")};
    open_world(&w);
    start_run(&w, 1);
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        deliver(&w, 1, "x", messages[i]);
    assert_contains(last_refusal(&w), "run the same release");
    assert_int_equal(query_number(w.folder, "SELECT count(*) FROM attempts"), 0);
    report(&w, 1, "a", 0);
    answer(&w, "a", token_sent(&w, "a", "lease"), "'result':{'outputs':{'model':['../x']}}");
    assert_string_equal(query_text(w.folder, "SELECT state FROM jobs"), "ready");
    coordinator_close(w.coordinator, w.now_ms);
}

static void a_restart_keeps_the_leases(void **state)
{
    struct world w = {.folder = scratch("restart")};
    open_world(&w);
    start_run(&w, 1);
    report(&w, 1, "a", 0);
    int64_t token = token_sent(&w, "a", "lease");
    coordinator_close(w.coordinator, w.now_ms);
    w.now_ms += 10 * LEASE_MS;
    open_world(&w);
    report(&w, 1, "b", 0);
    assert_int_equal(token_sent(&w, "b", "lease"), 0);
    answer(&w, "a", token, SUCCESS);
    assert_string_equal(query_text(w.folder, "SELECT state FROM runs"), "done");
    assert_int_equal(query_number(w.folder, "SELECT count(*) FROM attempts"), 1);
    coordinator_close(w.coordinator, w.now_ms);
}

static void a_restart_keeps_the_leases_beyond_the_snapshot(void **state)
{
    struct world w = {.folder = scratch("stale")};
    open_world(&w);
    deliver(&w, 1, "user", "{'version':1,'type':'drill','steps':3,'width':1}");
    report(&w, 1, "a", 0);
    answer(&w, "a", token_sent(&w, "a", "lease"), SUCCESS);
    const char *early = query_text(w.folder, "SELECT snapshot FROM plans");
    answer(&w, "a", token_sent(&w, "a", "lease"), SUCCESS);
    int64_t token = token_sent(&w, "a", "lease");
    sql_run(coordinator_database(w.coordinator), "UPDATE plans SET snapshot = ?", SQL_TEXT(early));
    coordinator_close(w.coordinator, w.now_ms);
    open_world(&w);
    answer(&w, "a", token, SUCCESS);
    assert_string_equal(query_text(w.folder, "SELECT state FROM runs"), "done");
    assert_int_equal(query_number(w.folder, "SELECT count(*) FROM attempts"), 3);
    coordinator_close(w.coordinator, w.now_ms);
}

static void runs_share_the_slots_evenly(void **state)
{
    struct world w = {.folder = scratch("fair")};
    open_world(&w);
    start_run(&w, 100);
    start_run(&w, 10);
    start_run(&w, 1);
    deliver(&w, 1, "a",
            "{'version':1,'type':'report','megabytes':1000,'slots':[{},{},{},{},{},{},{}]}");
    assert_string_equal(query_text(w.folder, "SELECT group_concat(n) FROM (SELECT count(*) AS n "
                                             "FROM jobs WHERE state = 'running' GROUP BY run)"),
                        "3,3,1");
    coordinator_close(w.coordinator, w.now_ms);
}

static void a_job_goes_only_where_its_memory_is(void **state)
{
    struct world w = {.folder = scratch("memory")};
    open_world(&w);
    for (int i = 0; i < 2; i++)
        deliver_f(&w, 1, "user",
                  "{'version':1,'type':'submit','out':'/out%d','recipe':{'corpus':'/"
                  "c%d','lexicon':'/l','jobs.megabytes':3000}}",
                  i, i);
    report(&w, 1, "small", 0);
    assert_int_equal(token_sent(&w, "small", "lease"), 0);
    deliver(
        &w, 1, "gpu",
        "{'version':1,'type':'report','megabytes':9000,'slots':[{'gpu':'G','megabytes':9000}]}");
    assert_int_equal(token_sent(&w, "gpu", "lease"), 0);
    deliver(&w, 1, "large", "{'version':1,'type':'report','megabytes':5000,'slots':[{},{}]}");
    require(token_sent(&w, "large", "lease") > 0);
    assert_int_equal(query_number(w.folder, "SELECT count(*) FROM attempts"), 1);
    coordinator_close(w.coordinator, w.now_ms);
}

/* Two steps of two jobs. Worker "b" does its first job at once, and "a" stays at its own. */
static int64_t start_straggler(struct world *w, int64_t *backup)
{
    open_world(w);
    deliver(w, 1, "user", "{'version':1,'type':'drill','steps':2,'width':2}");
    report(w, 1, "a", 0);
    int64_t slow = token_sent(w, "a", "lease");
    report(w, 1, "b", 0);
    answer(w, "b", token_sent(w, "b", "lease"), SUCCESS);
    report(w, HEARTBEAT_MS, "b", 0);
    assert_int_equal(token_sent(w, "b", "lease"), 0);
    report(w, 3 * HEARTBEAT_MS / 2, "a", slow);
    *backup = token_sent(w, "b", "lease");
    require(*backup > slow);
    return slow;
}

static const char *first_outcomes(const struct world *w)
{
    return query_text(w->folder, "SELECT group_concat(coalesce(outcome, 'open')) FROM attempts "
                                 "WHERE job = 1");
}

static void a_slow_worker_is_overtaken_and_then_not_waited_for(void **state)
{
    struct world w = {.folder = scratch("slow")};
    int64_t backup = 0;
    int64_t slow = start_straggler(&w, &backup);
    answer(&w, "b", backup, SUCCESS);
    assert_int_equal(token_sent(&w, "a", "revoke"), slow);
    int64_t next_slow = token_sent(&w, "a", "lease");
    int64_t next = token_sent(&w, "b", "lease");
    require(next > 0 && next_slow > next);
    answer(&w, "a", slow, SUCCESS);
    assert_string_equal(first_outcomes(&w), "stalled,done");

    answer(&w, "b", next, SUCCESS);
    report(&w, 100, "b", 0);
    answer(&w, "b", token_sent(&w, "b", "lease"), SUCCESS);
    assert_string_equal(query_text(w.folder, "SELECT state FROM runs"), "done");
    assert_int_equal(query_number(w.folder, "SELECT count(*) FROM failures"), 1);
    coordinator_close(w.coordinator, w.now_ms);
}

static void a_worker_that_is_always_late_is_not_waited_for(void **state)
{
    struct world w = {.folder = scratch("late")};
    open_world(&w);
    deliver(&w, 1, "user", "{'version':1,'type':'drill','steps':4,'width':2}");
    report(&w, 1, "a", 0);
    int64_t late = token_sent(&w, "a", "lease");
    report(&w, 1, "b", 0);
    for (int step = 0; step < 4; step++) {
        answer(&w, "b", token_sent(&w, "b", "lease"), SUCCESS);
        int64_t backup = token_sent(&w, "b", "lease");
        report(&w, 300, "b", 0);
        assert_int_equal(backup || token_sent(&w, "b", "lease"), step == 3);
        answer(&w, "a", late, SUCCESS);
        late = token_sent(&w, "a", "lease");
    }
    coordinator_close(w.coordinator, w.now_ms);
}

static void either_attempt_may_win_or_fail_across_a_restart(void **state)
{
    static const char *const expected[] = {"done,cancelled", "done,crashed", "cancelled,cancelled"};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct world w = {.folder = scratch("race%zu", i)};
        int64_t backup = 0;
        int64_t slow = start_straggler(&w, &backup);
        coordinator_close(w.coordinator, w.now_ms);
        open_world(&w);
        if (i > 0)
            i == 1 ? answer(&w, "b", backup, CRASH)
                   : deliver(&w, 1, "user", "{'version':1,'type':'cancel','run':1}");
        answer(&w, "a", slow, SUCCESS);
        assert_string_equal(first_outcomes(&w), expected[i]);
        coordinator_close(w.coordinator, w.now_ms);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heartbeats_keep_a_lease_and_silence_ends_it),
        cmocka_unit_test(a_lease_that_never_arrived_is_given_again),
        cmocka_unit_test(crashes_back_off_and_count_but_losses_do_not),
        cmocka_unit_test(a_slow_worker_is_overtaken_and_then_not_waited_for),
        cmocka_unit_test(either_attempt_may_win_or_fail_across_a_restart),
        cmocka_unit_test(a_worker_that_is_always_late_is_not_waited_for),
        cmocka_unit_test(nonsense_changes_nothing),
        cmocka_unit_test(a_restart_keeps_the_leases),
        cmocka_unit_test(a_restart_keeps_the_leases_beyond_the_snapshot),
        cmocka_unit_test(runs_share_the_slots_evenly),
        cmocka_unit_test(a_job_goes_only_where_its_memory_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
