/* Who a coordinator listens to, and what it lets them touch. */
#include "base/clock.h"
#include "base/random.h"
#include "schemas/job_kinds.h"
#include "schemas/wire/keys.h"
#include "schemas/wire/link.h"
#include "tests/support/service.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ANSWER_MS = 20000, SILENCE_MS = 1500 };

static const char *add_key(const char *name, const char *role)
{
    const char *path = scratch("%s.key", name);
    drover_exits(0, "keys", "add", name, "--role", role, "--out", path);
    return path;
}

static void keys_are_private_and_each_has_its_role(void **state)
{
    struct service s = service_start("roles");
    struct stat info;
    require(stat(scratch("keys/user.key"), &info) == 0 && (info.st_mode & 077) == 0);
    require(stat(scratch("keys"), &info) == 0 && (info.st_mode & 077) == 0);
    const char *guest = add_key("guest", "user");
    const char *node = add_key("node", "worker");
    const char *recipe = write_text(scratch("r.yaml"), "corpus: .\nlexicon: r.yaml\n");
    assert_contains(drover_exits(0, "keys"), "guest");
    assert_contains(drover_exits(2, "keys", "add", "guest", "--out", scratch("other")),
                    "there is a key named");
    assert_contains(drover_exits(1, "submit", recipe, "--out", scratch("by-node"), "--key", node),
                    "can only take jobs");
    require(access(scratch("by-node"), F_OK) != 0);
    drover_exits(0, "submit", recipe, "--out", scratch("by-guest"), "--key", guest, "--set",
                 "jobs.megabytes=9999999");
    assert_contains(drover_exits(1, "cancel", "1", "--key", node), "can only take jobs");
    assert_string_equal(query_text(s.state, "SELECT group_concat(state) FROM runs"), "running");

    pid_t worker = worker_start(&s, "worker", "--slots", "1", "--key", node);
    assert_contains(drover_exits(0, "status"), "as much memory as jobs.megabytes");
    drover_exits(0, "keys", "revoke", "node");
    drover_exits(0, "keys", "revoke", "guest");
    assert_int_equal(program_wait(worker), 1);
    assert_contains(read_text(output_file(s.state, "worker")), "revoked");
    assert_contains(drover_exits(1, "status", "--key", guest), "does not admit the key");
    assert_contains(drover_exits(1, "worker", "--gpu", "no", "--files", "shared", "--key", node),
                    "does not admit the key");
    assert_int_equal(query_number(s.state, "SELECT count(*) FROM workers"), 1);
    service_stop(&s);
}

static void clients_wait_for_the_keys_and_the_coordinator(void **state)
{
    struct service s = service_start("late");
    service_stop(&s);
    setenv("DROVER_KEYS", scratch("late-keys"), 1);
    pid_t client = program_start(scratch("client.log"), ARGUMENTS("status"));
    await_text(scratch("client.log"), "there is no key at");
    service_restart(&s);
    assert_int_equal(program_wait(client), 0);
    service_stop(&s);
}

/* The next message of a type, as a new reference, or NULL. */
static json_t *await_message(struct link *link, const char *type, json_t *repeated, int64_t wait_ms)
{
    for (int64_t deadline_ms = clock_steady_ms() + wait_ms; clock_steady_ms() < deadline_ms;
         usleep(20000)) {
        assert_ok(link_maintain(link, &test_error) < 0);
        link_send(link, repeated, NULL);
        for (json_t *message = NULL; (message = link_receive(link, NULL)); json_decref(message)) {
            if (wire_is(message, type))
                return message;
        }
    }
    return NULL;
}

static void send_plain_bytes(const struct service *s, struct rng *rng)
{
    struct sockaddr_in place = {.sin_family = AF_INET,
                                .sin_port =
                                    htons((uint16_t)strtol(strrchr(s->address, ':') + 1, NULL, 10)),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
    uint64_t bytes[64];
    for (size_t i = 0; i < COUNT_OF(bytes); i++)
        bytes[i] = rng_next(rng);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(fd >= 0 && connect(fd, (struct sockaddr *)&place, sizeof place) == 0);
    send(fd, bytes, (size_t)rng_below(rng, sizeof bytes), MSG_NOSIGNAL);
    close(fd);
}

static void garbage_and_other_versions_stop_nothing(void **state)
{
    struct service s = service_start("garbage");
    struct rng rng = {1};
    json_t *query = json_pack("{s:s,s:i,s:i}", "type", "status", "version", WIRE_VERSION, "id", 1);
    struct link keyless = {.address = s.address};
    assert_null(await_message(&keyless, "reply", query, SILENCE_MS));
    link_close(&keyless, 0);
    for (int i = 0; i < 50; i++)
        send_plain_bytes(&s, &rng);

    struct link link = {.address = s.address, .key_path = scratch("keys/user.key")};
    json_set_int(query, "version", WIRE_VERSION + 1);
    json_t *refusal = await_message(&link, "refuse", query, ANSWER_MS);
    assert_contains(json_get_text(json_object_get(refusal, "failure"), "message"),
                    "run the same release");
    for (int i = 0; i < 2000; i++) {
        char text[] = "{\"type\":\"result\",\"version\":1,\"token\":1,\"id\":7,\"result\":{"
                      "\"outputs\":{\"a\":[1]}}}";
        text[rng_below(&rng, sizeof text)] = (char)rng_next(&rng);
        zmq_send(link.socket, text, sizeof text - (size_t)rng_below(&rng, 3),
                 ZMQ_DONTWAIT | (i % 7 ? 0 : ZMQ_SNDMORE));
    }
    char *huge = mem_alloc(WIRE_MESSAGE_BYTES_MAX + 1, 1);
    zmq_send(link.socket, huge, WIRE_MESSAGE_BYTES_MAX + 1, ZMQ_DONTWAIT);
    link_close(&link, ANSWER_MS);
    assert_contains(drover_exits(0, "status"), "There are no runs");
    free(huge);
    json_decref(refusal);
    json_decref(query);
    service_stop(&s);
}

/* Whether a transfer is served. */
static bool is_served(struct link *link, const json_t *lease, const char *type, const char *field,
                      const char *name)
{
    struct buffer path = {0};
    json_t *request = wire_message(type);
    json_set_text(request, "worker", link->name);
    json_set_int(request, "token", json_get_i64(lease, "token"));
    json_set_text(request, "stamp", "a000000000000000");
    if (field)
        json_set_text(request, field, name);
    else
        buffer_add_text(&path, name);
    json_t *reply = link_ask(link, request, &path, NULL, ANSWER_MS, &test_error);
    bool served = reply != NULL;
    json_decref(reply);
    buffer_free(&path);
    return served;
}

static void a_worker_touches_its_runs_files_alone(void **state)
{
    struct service s = service_start("paths");
    const char *inside = write_text(scratch("data/corpus/a.lab"), "a");
    const char *beside = write_text(scratch("data/corpus2"), "private");
    write_text(scratch("data/lexicon"), "a a");
    drover_exits(0, "submit",
                 write_text(scratch("data/r.yaml"), "corpus: corpus\nlexicon: lexicon\n"), "--out",
                 scratch("data/out"));
    const char *output = write_text(scratch("data/out/words.ctm"), "kept");
    struct link link = {.address = s.address, .key_path = scratch("keys/worker.key")};
    json_t *report = wire_message("report");
    json_object_update_new(report, json_pack("{s:s,s:i,s:[{}]}", "kinds", job_kinds_digest().hex,
                                             "megabytes", 1000, "slots"));
    json_t *lease = await_message(&link, "lease", report, ANSWER_MS);
    require(is_served(&link, lease, "read", NULL, inside));
    require(!is_served(&link, NULL, "read", NULL, inside));
    require(!is_served(&link, lease, "read", NULL, beside));
    require(!is_served(&link, lease, "read", NULL, scratch("data/corpus/../corpus2")));
    require(!is_served(&link, lease, "list", NULL, scratch("data")));
    require(!is_served(&link, lease, "get", "digest", "../jobs.db"));
    require(!is_served(&link, lease, "put", "output", "../corpus2"));
    require(!is_served(&link, lease, "put", "output", "words.ctm"));
    require(!is_served(&link, lease, "prune", "groups", "a"));
    assert_string_equal(read_text(output), "kept");
    json_decref(lease);
    json_decref(report);
    link_close(&link, 0);
    service_stop(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_private_and_each_has_its_role),
        cmocka_unit_test(clients_wait_for_the_keys_and_the_coordinator),
        cmocka_unit_test(garbage_and_other_versions_stop_nothing),
        cmocka_unit_test(a_worker_touches_its_runs_files_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
