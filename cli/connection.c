#include "cli/connection.h"

#include "base/clock.h"
#include "base/files/file.h"
#include "base/memory.h"
#include "base/system/host.h"
#include "cli/terminal.h"
#include "coordinator/core/out_locks.h"
#include "coordinator/db/queries.h"
#include "coordinator/db/store_gc.h"
#include "coordinator/server/server.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { WAIT_MS = 20000, ID_DIGITS_MAX = 18 };

char *connection_address(const char *given)
{
    given = given ? given : getenv("DROVER_COORDINATOR");
    return wire_address(given && *given ? given : WIRE_DEFAULT_ADDRESS);
}

/* The folder may have been moved, or be mounted elsewhere on this host. Then the path that the run
 * knows leads nowhere, or to the same place. */
static bool is_copy_of(const char *folder, const char *original)
{
    return access(original, F_OK) == 0 && !path_is_same_file(folder, original);
}

static int follow_run_pointer(struct connection *s, struct error *err)
{
    json_auto_t *run = run_pointer_find_run(s->run_pointer);
    const char *out = json_get_text(run ? run : s->run_pointer, "out");
    s->database = run ? mem_strdup(json_get_text(s->run_pointer, "database")) : NULL;
    s->run = json_get_i64(s->run_pointer, "run");
    s->created_ms = json_get_i64(s->run_pointer, "created_ms");
    if (!s->given_address && !getenv("DROVER_COORDINATOR"))
        s->given_address = json_get_text(s->run_pointer, "coordinator");
    if (run && !*out)
        return fail(err, FAULT_INPUT,
                    "%s no longer has the run that wrote %s; it was restored from an older copy, "
                    "so submit the recipe again",
                    s->database, s->folder);
    if (is_copy_of(s->folder, out))
        return fail(err, FAULT_INPUT,
                    "%s has no run of its own: it names run %lld, whose folder is %s; name that "
                    "run, or run or submit a recipe with this folder",
                    s->folder, (long long)s->run, out);
    return 0;
}

static int open_folder(struct connection *s, const char *operand, struct error *err)
{
    s->folder = mem_strdup(path_absolute(NULL, operand).text);
    s->run_pointer = run_pointer_read(s->folder);
    if (s->run_pointer)
        return follow_run_pointer(s, err);
    if (!path_exists(s->folder, "jobs.db"))
        return fail(
            err, FAULT_INPUT,
            "'%s' is neither a run's id nor its output folder; 'drover status' lists the runs",
            operand);
    s->database = mem_printf("%s/jobs.db", s->folder);
    s->is_local = !path_exists(s->folder, SERVER_ADDRESS_FILE);
    if (!s->is_local)
        return 0;
    s->run = QUERY_LATEST_RUN;
    json_auto_t *run = connection_query(s, "run", err);
    s->run = json_get_i64(run, "id");
    return s->run ? 0 : -1;
}

static void on_waiting(const char *trouble)
{
    terminal_print(stderr, "waiting: %s\n", trouble);
}

int connection_open(struct connection *connection, const char *operand, struct error *err)
{
    struct connection *s = connection;
    if (operand && *operand && !operand[strspn(operand, "0123456789")]) {
        s->run = strlen(operand) <= ID_DIGITS_MAX ? strtoll(operand, NULL, 10) : 0;
        if (s->run == 0)
            return fail(err, FAULT_INPUT, "there is no run %s; 'drover status' lists them",
                        operand);
    } else if (operand && open_folder(s, operand, err)) {
        return -1;
    }
    s->address = connection_address(s->given_address);
    s->key = mem_strdup(keys_choose(s->given_key, ROLE_USER).text);
    s->link = (struct link){.address = s->address, .key_path = s->key, .on_waiting = on_waiting};
    return 0;
}

int connection_open_operand(struct connection *connection, int argc, char **argv, bool is_required,
                            struct error *err)
{
    if ((is_required || optind < argc) && expect_operands(argc, argv, 1, "one RUN", err))
        return -1;
    return connection_open(connection, optind < argc ? argv[optind] : NULL, err);
}

int connection_close(struct connection *connection, int status)
{
    link_close(&connection->link, 0);
    json_decref(connection->run_pointer);
    free(connection->folder);
    free(connection->database);
    free(connection->address);
    free(connection->key);
    *connection = (struct connection){0};
    return status;
}

json_t *connection_request(const struct connection *connection, const char *type)
{
    json_t *request = wire_message(type);
    json_set_int(request, "run", connection->run);
    json_object_set_new(request, "nonce", json_sprintf("%016" PRIx64, host_random()));
    if (connection->created_ms)
        json_set_int(request, "created_ms", connection->created_ms);
    if (connection->run_pointer)
        json_set_text(request, "realm", json_get_text(connection->run_pointer, "realm"));
    return request;
}

bool connection_is_unattended(const struct connection *connection)
{
    return connection->database && !database_has_writer(connection->database);
}

static json_t *ask_coordinator(struct connection *s, json_t *request, struct error *err)
{
    return link_ask(&s->link, request, NULL, NULL, s->waits_for_ever ? LINK_FOR_EVER : WAIT_MS,
                    err);
}

static json_t *gc_locally(const struct connection *s, struct error *err)
{
    const char *store = json_get_text(s->run_pointer, "store");
    return store_gc(s->database, *store ? store : path_printf("%s/artifacts", s->folder).text,
                    clock_unix_ms(), err);
}

json_t *connection_ask(struct connection *connection, json_t *request, struct error *err)
{
    struct connection *s = connection;
    if (s->database && (queries_include(request) || wire_is(request, "sweep"))) {
        json_t *answer = queries_include(request) ? queries_answer_at(s->database, request, err)
                                                  : gc_locally(s, err);
        if (answer || !s->run_pointer || err->fault == FAULT_INPUT) {
            json_decref(request);
            return answer;
        }
    }
    json_auto_t *reply = ask_coordinator(s, request, err);
    json_t *answer = json_incref(json_object_get(reply, "answer"));
    if (reply && !answer)
        error_set(err, FAULT_SYSTEM,
                  "the coordinator gave no answer; run the same release of drover everywhere");
    return answer;
}

json_t *connection_query(struct connection *connection, const char *type, struct error *err)
{
    return connection_ask(connection, connection_request(connection, type), err);
}

/* With no coordinator running, this process acts as one for a single round. */
static int64_t command_locally(const struct connection *s, const json_t *request, struct error *err)
{
    struct coordinator *core = coordinator_open(
        &(struct coordinator_settings){.database = s->database, .store = ""}, clock_unix_ms(), err);
    if (!core)
        return -1;
    struct effects effects;
    coordinator_begin(core, clock_unix_ms());
    int64_t run = coordinator_request(core, request, err);
    run = coordinator_commit(core, &effects, err) ? -1 : run;
    coordinator_close(core, clock_unix_ms());
    return run;
}

int64_t connection_command(struct connection *connection, json_t *request, struct error *err)
{
    json_auto_t *owned = request;
    if (connection_is_unattended(connection))
        return command_locally(connection, owned, err);
    if (connection->is_local)
        return fail(err, FAULT_INPUT,
                    "another drover is running in %s; wait for it, or interrupt it",
                    connection->folder);
    json_auto_t *reply = ask_coordinator(connection, json_incref(owned), err);
    return reply ? json_get_i64(reply, "run") : -1;
}
