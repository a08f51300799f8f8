/* `drover cmd` through a coordinator. */
#include "base/clock.h"
#include "base/files/file.h"
#include "base/memory.h"
#include "cli/cmd/cmd_call.h"
#include "cli/connection.h"
#include "cli/display.h"
#include "cli/terminal.h"
#include "worker/shell.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CONNECT_MS = 3000, POLL_US_MIN = 5000, POLL_US_MAX = 500000, PATIENCE_MS = 1000 };

static bool accepts(const struct addrinfo *place)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = -1;
    socklen_t size = sizeof cause;
    if (fd < 0)
        return false;
    if (connect(fd, place->ai_addr, place->ai_addrlen) == 0)
        cause = 0;
    else if (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, CONNECT_MS) > 0)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size);
    close(fd);
    return cause == 0;
}

/* ZeroMQ never says that nobody listens, and a recipe makes this call thousands of times. */
static bool is_listening(const char *address)
{
    if (strncmp(address, "tcp://", strlen("tcp://")) != 0)
        return true;
    const char *host = address + strlen("tcp://");
    const char *port = strrchr(address, ':');
    int bracket = *host == '[';
    SCOPED_FREE char *name =
        mem_printf("%.*s", (int)MAX(port - host - 2 * bracket, 0), host + bracket);
    struct addrinfo *places = NULL;
    bool found = false;
    if (getaddrinfo(name, port + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places) == 0) {
        for (const struct addrinfo *place = places; place && !found; place = place->ai_next)
            found = accepts(place);
        freeaddrinfo(places);
    }
    return found;
}

static bool is_forwarded(const char *name)
{
    static const char of_host[] =
        "@(CUDA_VISIBLE_DEVICES|SLURM*|SSH_*|XDG_RUNTIME_DIR|TMPDIR|HOSTNAME|"
        "DISPLAY|PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|_|[0-9]*|*[!A-Za-z0-9_]*)";
    return *name && fnmatch(of_host, name, FNM_EXTMATCH) != 0;
}

/* The environment may hold secrets, so it goes in a private file, and not in the database. */
static void save_environment(const char *path)
{
    SCOPED(buffer_free) struct buffer text = {0};
    for (char **entry = environ; *entry; entry++) {
        SCOPED_FREE char *name = mem_printf("%.*s", (int)strcspn(*entry, "="), *entry);
        if (is_forwarded(name) && strchr(*entry, '=')) {
            buffer_printf(&text, "export %s=", name);
            shell_quote(&text, strchr(*entry, '=') + 1);
            buffer_add_text(&text, "\n");
        }
    }
    struct error err;
    int fd = folder_make(CMD_FOLDER, &err)
                 ? -1
                 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || file_write_at(fd, 0, text.data, text.size))
        terminal_print(
            stderr, "note: %s cannot be written, so the tasks get the workers' own environment\n",
            path);
    if (fd >= 0)
        close(fd);
}

static void explain_wait(struct connection *connection, bool wants_gpu)
{
    struct error err;
    json_auto_t *demand = connection_query(connection, "demand", &err);
    const json_t *workers = json_object_get(demand, "workers");
    bool has_one = false;
    json_each_item (worker, workers)
        has_one |= json_get_int(worker, "allows_shell") &&
                   json_get_int(worker, wants_gpu ? "gpu_slots" : "cpu_slots");
    if (!has_one)
        terminal_print(stderr,
                       "waiting: run %lld needs a worker%s that was started with --allow-shell\n",
                       (long long)connection->run, wants_gpu ? " with a GPU" : "");
}

/* The run as it ended, or NULL. */
static json_t *follow(struct connection *connection, bool wants_gpu, struct error *err)
{
    int64_t explain_ms = clock_steady_ms() + PATIENCE_MS;
    for (useconds_t pause_us = POLL_US_MIN;; pause_us = MIN(pause_us + pause_us / 8, POLL_US_MAX)) {
        if (interruption())
            connection_command(connection, connection_request(connection, "cancel"), err);
        json_auto_t *run = connection_query(connection, "run", err);
        /* A coordinator that is away is waited for. */
        if (run ? !run_is(run, "running") : err->fault != FAULT_LOST || interruption())
            return json_incref(run);
        if (run && clock_steady_ms() > explain_ms) {
            explain_wait(connection, wants_gpu);
            explain_ms = INT64_MAX;
        }
        usleep(pause_us);
    }
}

static int count_failures(struct connection *connection, struct cmd_outcome *outcome,
                          struct error *err)
{
    json_t *request = connection_request(connection, "jobs");
    json_set_text(request, "state", "failed");
    json_auto_t *jobs = connection_ask(connection, request, err);
    json_auto_t *status = jobs ? connection_query(connection, "status", err) : NULL;
    const json_t *run = json_array_get(json_object_get(status, "runs"), 0);
    outcome->failed = json_get_i64(json_object_get(run, "jobs"), "failed");
    outcome->first_failed = json_get_int(json_array_get(json_object_get(jobs, "rows"), 0), "shard");
    if (run)
        error_set(err, FAULT_CRASHED, "%s",
                  run_is(run, "cancelled") ? "the tasks were cancelled"
                                           : json_get_text(run, "error"));
    return outcome->failed > 0 ? 0 : -1;
}

static int submit(struct connection *connection, const struct cmd_call *call,
                  struct cmd_outcome *outcome, struct error *err)
{
    bool wants_gpu = json_get_int(call->request, "gpus") > 0;
    struct file_path environment =
        path_printf("%s/" CMD_FOLDER "/environment.%s", json_get_text(call->request, "folder"),
                    json_get_text(call->request, "nonce"));
    save_environment(environment.text);
    json_t *request = connection_request(connection, "shell");
    json_object_update(request, call->request);
    json_set_text(request, "environment", environment.text);
    json_set_text(request, "backend", wants_gpu ? "cuda" : "cpu");
    connection->run = connection_command(connection, request, err);
    json_auto_t *run = connection->run < 0 ? NULL : follow(connection, wants_gpu, err);
    int status = !run ? -1 : run_is(run, "done") ? 0 : count_failures(connection, outcome, err);
    unlink(environment.text);
    return status;
}

int cmd_run_remote(const struct cmd_call *call, struct cmd_outcome *outcome, struct error *err)
{
    struct connection connection = {.given_address = call->coordinator, .given_key = call->key};
    const char *named = call->coordinator ? call->coordinator : getenv("DROVER_COORDINATOR");
    bool is_named = named && *named;
    int status = connection_open(&connection, NULL, err);
    /* With no key, a coordinator at the usual address is somebody else's. */
    if (status == 0 && (call->is_local || (!is_named && access(connection.key, R_OK) != 0) ||
                        !is_listening(connection.address)))
        status = 1;
    if (status == 1 && is_named)
        terminal_print(stderr, "note: %s, so the tasks run on this host\n",
                       call->is_local ? "the command is not UTF-8"
                                      : "the coordinator does not answer");
    if (status == 0)
        status = submit(&connection, call, outcome, err);
    return connection_close(&connection, status);
}
