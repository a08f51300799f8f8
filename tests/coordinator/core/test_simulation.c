/* The real core and a real database, in a world made from a seed. For a stormy spell, messages are
 * lost, late and repeated; workers die and freeze; jobs fail; commits fail; the coordinator crashes
 * before and after committing; and users cancel and resume. DROVER_SEEDS sets the number of worlds.
 */
#include "base/random.h"
#include "coordinator/core/coordinator.h"
#include "schemas/job_kinds.h"
#include "schemas/wire/wire.h"
#include "tests/support/fake_jobs.h"
#include "tests/support/testing.h"

#include <errno.h>
#include <unistd.h>

enum { SEEDS = 300, WORKERS = 3, SLOTS = 2, RUNS = 2, STORM_MS = 300000, DEADLINE_MS = 7200000 };

struct letter {
    int64_t due_ms;
    bool is_for_core;
    char peer[WIRE_NAME_BYTES];
    json_t *message;
};

struct player {
    char name[WIRE_NAME_BYTES];
    int64_t wakes_ms, reported_ms;
    json_t *unacknowledged;
    struct {
        json_t *lease;
        int64_t seen, ends_ms;
    } slots[SLOTS];
};

struct world {
    struct rng rng;
    int64_t now_ms, storm_ends_ms, restarts_ms;
    bool loses_artifacts;
    const char *path;
    struct coordinator *core;
    char realm[32];
    VECTOR(struct letter) post;
    struct player players[WORKERS];
    json_t *store;
    json_t *tokens; /* {TOKEN: the worker and job that it was for} */
    bool all_done;
    int requests;
};

static struct {
    int64_t jobs, crashes, failed_commits, lost_messages, overtaken;
} totals;

/* SQLite's own calls end here, which makes the worlds quick, and lets a commit fail. */
static bool disk_fails;

__attribute__((visibility("default"))) int fdatasync(int fildes)
{
    errno = EIO;
    return disk_fails ? -1 : 0;
}

__attribute__((visibility("default"))) int fsync(int fd)
{
    return fdatasync(fd);
}

static bool fault_occurs(struct world *w, double chance)
{
    return w->now_ms < w->storm_ends_ms && rng_uniform(&w->rng) < chance;
}

/* Takes over the message. */
static void post(struct world *w, bool is_for_core, const char *peer, json_t *message)
{
    int copies = fault_occurs(w, 0.1) ? 0 : 1 + fault_occurs(w, 0.1);
    totals.lost_messages += copies == 0;
    for (int i = 0; i < copies; i++) {
        struct letter letter = {w->now_ms +
                                    (fault_occurs(w, 0.1) ? rng_below(&w->rng, 2 * LEASE_MS) : 0),
                                is_for_core, "", json_incref(message)};
        snprintf(letter.peer, sizeof letter.peer, "%s", peer);
        vector_push(&w->post, letter);
    }
    json_decref(message);
}

static void drop_job(struct player *p, int slot)
{
    json_decref(p->slots[slot].lease);
    p->slots[slot].lease = NULL;
}

static void free_player(struct player *p)
{
    for (int i = 0; i < SLOTS; i++)
        drop_job(p, i);
    json_decref(p->unacknowledged);
}

static void replace_player(struct world *w, struct player *p)
{
    free_player(p);
    *p = (struct player){.wakes_ms = w->now_ms + rng_below(&w->rng, 5000),
                         .unacknowledged = json_object()};
    snprintf(p->name, sizeof p->name, "w%d", rng_below(&w->rng, INT32_MAX));
}

static const char *token_name(const json_t *message)
{
    static char name[32];
    snprintf(name, sizeof name, "%lld", (long long)json_get_i64(message, "token"));
    return name;
}

static void player_receive(struct world *w, struct player *p, json_t *message)
{
    int64_t token = json_get_i64(message, "token");
    int slot = json_get_int(message, "slot");
    if (wire_is(message, "lease") && token > p->slots[slot].seen) {
        drop_job(p, slot);
        p->slots[slot].lease = json_incref(message);
        p->slots[slot].seen = token;
        p->slots[slot].ends_ms =
            w->now_ms + rng_below(&w->rng, fault_occurs(w, 0.03) ? 2 * LEASE_MS : 500);
    }
    for (int i = 0; wire_is(message, "revoke") && i < SLOTS; i++) {
        if (json_get_i64(p->slots[i].lease, "token") == token)
            drop_job(p, i);
    }
    if (wire_is(message, "ack"))
        json_object_del(p->unacknowledged, token_name(message));
    require(!wire_is(message, "refuse"));
}

static void finish_job(struct world *w, struct player *p, int slot)
{
    static const char *const faults[] = {"crashed",   "stalled",  "out-of-memory", "disk-full",
                                         "gpu-fault", "gpu-busy", "diverged"};
    const json_t *lease = p->slots[slot].lease;
    json_t *message = wire_message("result");
    json_object_update_new(message, fault_occurs(w, 0.08)
                                        ? json_pack("{s:{s:s}}", "failure", "class",
                                                    faults[rng_below(&w->rng, COUNT_OF(faults))])
                                        : fake_job_run(json_object_get(lease, "spec"), w->store));
    json_set_text(message, "realm", w->realm);
    json_set_int(message, "token", json_get_i64(lease, "token"));
    json_set_int(json_object_get(message, "result"), "by", json_get_i64(lease, "token"));
    json_object_set(p->unacknowledged, token_name(lease), message);
    post(w, true, p->name, message);
    drop_job(p, slot);
}

static void send_report(struct world *w, struct player *p)
{
    json_t *report = wire_message("report");
    json_set_text(report, "kinds", job_kinds_digest().hex);
    json_set_text(report, "realm", w->realm);
    json_set_int(report, "megabytes", 4000);
    for (int i = 0; i < SLOTS; i++)
        json_array_append_new(json_array_at(report, "slots"),
                              json_pack("{s:I,s:I,s:s}", "token",
                                        (json_int_t)json_get_i64(p->slots[i].lease, "token"),
                                        "seen", (json_int_t)p->slots[i].seen, "gpu",
                                        p == w->players && i == 1 ? "G" : ""));
    post(w, true, p->name, report);
    const char *token = NULL;
    json_t *result = NULL;
    json_object_foreach (p->unacknowledged, token, result)
        post(w, true, p->name, json_incref(result));
    p->reported_ms = w->now_ms;
}

static void play(struct world *w, struct player *p)
{
    if (fault_occurs(w, 0.005)) {
        if (fault_occurs(w, 0.5))
            post(w, true, p->name, wire_message("leave"));
        replace_player(w, p);
    }
    if (fault_occurs(w, 0.003))
        p->wakes_ms = w->now_ms + rng_below(&w->rng, 2 * LEASE_MS);
    if (w->now_ms < p->wakes_ms)
        return;
    for (int i = 0; i < SLOTS; i++) {
        if (p->slots[i].lease && w->now_ms >= p->slots[i].ends_ms)
            finish_job(w, p, i);
    }
    if (w->now_ms >= p->reported_ms + HEARTBEAT_MS)
        send_report(w, p);
}

static void deliver(struct world *w, bool to_core)
{
    size_t kept = 0;
    for (size_t i = 0; i < w->post.count; i++) {
        struct letter letter = w->post.items[i];
        if (letter.is_for_core != to_core || letter.due_ms > w->now_ms) {
            w->post.items[kept++] = letter;
            continue;
        }
        if (to_core && w->core)
            coordinator_receive(w->core, letter.peer, *letter.peer == 'u' ? ROLE_USER : ROLE_WORKER,
                                letter.message);
        for (struct player *p = w->players; !to_core && p < w->players + WORKERS; p++) {
            if (strcmp(p->name, letter.peer) == 0 && w->now_ms >= p->wakes_ms)
                player_receive(w, p, letter.message);
        }
        json_decref(letter.message);
    }
    w->post.count = kept;
}

static void crash(struct world *w)
{
    coordinator_close(w->core, w->now_ms);
    w->core = NULL;
    w->restarts_ms = w->now_ms + rng_below(&w->rng, fault_occurs(w, 0.2) ? 2 * LEASE_MS : 3000);
    totals.crashes++;
}

/* A token that has gone out is never used for anything else. */
static void check_lease(struct world *w, const char *peer, const json_t *lease)
{
    json_t *use = json_sprintf("%s %s", peer, job_key(json_object_get(lease, "spec")).hex);
    const json_t *before = json_object_get(w->tokens, token_name(lease));
    require(!before || json_equal(before, use));
    json_object_set_new(w->tokens, token_name(lease), use);
}

static void run_round(struct world *w)
{
    struct effects effects;
    coordinator_begin(w->core, w->now_ms);
    deliver(w, true);
    if (fault_occurs(w, 0.004)) {
        crash(w);
        return;
    }
    disk_fails = fault_occurs(w, 0.02);
    bool failed = coordinator_commit(w->core, &effects, &test_error);
    assert_ok(failed && !disk_fails);
    disk_fails = false;
    totals.failed_commits += failed;
    if (fault_occurs(w, failed ? 0.2 : 0.004))
        crash(w);
    if (failed || !w->core)
        return;
    for (size_t i = 0; i < json_array_size(effects.obsolete); i++)
        json_object_del(w->store, json_string_value(json_array_get(effects.obsolete, i)));
    for (size_t i = 0; i < json_array_size(effects.messages); i++) {
        const char *peer =
            json_string_value(json_array_get(json_array_get(effects.messages, i), 0));
        json_t *message = json_array_get(json_array_get(effects.messages, i), 1);
        if (wire_is(message, "lease"))
            check_lease(w, peer, message);
        post(w, false, peer, json_incref(message));
    }
}

static json_t *request(struct world *w, const char *type, int64_t run)
{
    json_t *message = wire_message(type);
    json_set_int(message, "run", run);
    json_object_set_new(message, "nonce", json_sprintf("%d", ++w->requests));
    return message;
}

/* Where artifacts are lost anyway, both runs have one corpus, and so spend each other's. */
static void submit(struct world *w, int index)
{
    json_t *message = request(w, "submit", 0);
    json_object_set_new(message, "out", json_sprintf("/out%d", index));
    json_object_set_new(message, "recipe",
                        json_pack("{s:o,s:s,s:i,s:i,s:i,s:i,s:i,s:i}", "corpus",
                                  json_sprintf("/corpus%d", w->loses_artifacts ? 0 : index),
                                  "lexicon", "/lexicon", "mono.iterations", 3, "tri.iterations", 1,
                                  "sat.iterations", 1, "nnet.epochs", 1, "nnet.replicas", 2,
                                  "jobs.attempts", 2));
    post(w, true, "user", message);
}

static void act_as_user(struct world *w)
{
    struct database *db = coordinator_database(w->core);
    json_t *runs = sql_rows(db, "SELECT id, state, out FROM runs ORDER BY out");
    bool submitted[RUNS] = {false};
    w->all_done = json_array_size(runs) == RUNS;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        bool is_done = strcmp(json_get_text(run, "state"), "done") == 0;
        bool is_running = strcmp(json_get_text(run, "state"), "running") == 0;
        submitted[json_get_text(run, "out")[strlen("/out")] - '0'] = true;
        w->all_done &= is_done;
        if (!is_done && (!is_running || fault_occurs(w, 0.05)))
            post(w, true, "user",
                 request(w, is_running && fault_occurs(w, 0.5) ? "cancel" : "resume",
                         json_get_i64(run, "id")));
    }
    json_decref(runs);
    for (int i = 0; i < RUNS; i++) {
        if (!submitted[i])
            submit(w, i);
    }
}

static void lose_artifact(struct world *w)
{
    void *at = json_object_iter(w->store);
    for (int32_t steps = rng_below(&w->rng, (int32_t)json_object_size(w->store)); steps > 0;
         steps--)
        at = json_object_iter_next(w->store, at);
    if (at)
        json_object_del(w->store, json_object_iter_key(at));
}

static void tick(struct world *w)
{
    w->now_ms += 100 + rng_below(&w->rng, 800);
    w->all_done = false;
    if (!w->core && w->now_ms >= w->restarts_ms) {
        w->core = coordinator_open(&(struct coordinator_settings){.database = w->path,
                                                                  .store = "/store",
                                                                  .is_service = true},
                                   w->now_ms, &test_error);
        assert_ok(w->core == NULL);
        snprintf(w->realm, sizeof w->realm, "%s", coordinator_database_id(w->core));
    }
    if (w->loses_artifacts && fault_occurs(w, 0.03))
        lose_artifact(w);
    for (int i = 0; i < WORKERS; i++)
        play(w, &w->players[i]);
    if (w->core)
        run_round(w);
    else
        deliver(w, true);
    deliver(w, false);
    if (w->core && rng_below(&w->rng, 8) == 0)
        act_as_user(w);
}

#define expect_none(sql)                                                                           \
    (sql_run(db, "SELECT count(*) FROM " sql) == 0                                                 \
         ? (void)0                                                                                 \
         : fail_test("seed %d has rows in %s", seed, sql))

/* Returns the inputs of the first run's last job, on which all its other jobs have a bearing. */
static const char *check_end(const struct world *w, int seed)
{
    struct database *db = coordinator_database(w->core);
    expect_none("attempts WHERE outcome IS NULL");
    expect_none("jobs WHERE state NOT IN ('done', 'cancelled')");
    expect_none("jobs WHERE attempts != (SELECT count(*) FROM attempts WHERE job = jobs.id)");
    expect_none("attempts WHERE outcome NOT IN ('done', 'cancelled') AND id NOT IN (SELECT attempt "
                "FROM failures)");
    expect_none("jobs WHERE state = 'done' AND attempts > 0 AND json_extract(result, '$.by') IS "
                "NOT (SELECT max(id) FROM attempts WHERE job = jobs.id AND outcome = 'done')");
    if (!w->loses_artifacts) {
        expect_none("jobs WHERE (state = 'done') != (SELECT count(*) FROM attempts WHERE job = "
                    "jobs.id AND outcome = 'done')");
        expect_none("failures WHERE class = 'artifact'");
    }
    totals.overtaken += sql_run(db, "SELECT count(*) FROM failures WHERE message LIKE '%backup%'");
    totals.jobs += sql_run(db, "SELECT count(*) FROM jobs");
    sqlite3_stmt *row =
        sql_select(db, "SELECT json_extract(spec, '$.inputs') FROM jobs JOIN runs ON runs.id = run "
                       "WHERE kind = 'export' AND out = '/out0' AND jobs.state = 'done' "
                       "AND shard = 0");
    require(database_next(db, row));
    return arena_strdup(&test_arena, database_text(row, 0));
}

/* Seed 0 has no storm. */
static const char *simulate(int seed)
{
    struct world w = {.rng = rng_stream(1, (uint64_t)seed),
                      .loses_artifacts = seed % 4 == 3,
                      .path = scratch("jobs.db"),
                      .store = json_object(),
                      .tokens = json_object()};
    w.storm_ends_ms = seed ? rng_below(&w.rng, STORM_MS) : 0;
    for (int i = 0; i < WORKERS; i++)
        replace_player(&w, &w.players[i]);
    while (!w.all_done) {
        if (w.now_ms > DEADLINE_MS)
            fail_test("seed %d never ends", seed);
        tick(&w);
    }
    const char *ending = check_end(&w, seed);
    coordinator_close(w.core, w.now_ms);
    require(unlink(w.path) == 0);
    for (size_t i = 0; i < w.post.count; i++)
        json_decref(w.post.items[i].message);
    for (int i = 0; i < WORKERS; i++)
        free_player(&w.players[i]);
    free(w.post.items);
    json_decref(w.store);
    json_decref(w.tokens);
    return ending;
}

static void every_job_commits_once_and_every_run_ends(void **state)
{
    const char *asked = getenv("DROVER_SEEDS");
    int seeds = asked ? (int)strtol(asked, NULL, 10) : SEEDS;
    const char *calm = simulate(0);
    for (int seed = 1; seed <= seeds; seed++) {
        if (strcmp(simulate(seed), calm) != 0)
            fail_test("seed %d ends with other results than a calm run", seed);
    }
    print_message("%d seeds: %lld jobs, %lld crashes, %lld failed commits, %lld lost messages\n",
                  seeds, (long long)totals.jobs, (long long)totals.crashes,
                  (long long)totals.failed_commits, (long long)totals.lost_messages);
    require(totals.crashes > 0 && totals.failed_commits > 0 && totals.overtaken > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_job_commits_once_and_every_run_ends)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
