#include "base/files/file.h"
#include "base/memory.h"
#include "cli/connection.h"
#include "cli/terminal.h"
#include "coordinator/server/server.h"
#include "monitor/monitor.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { FAILED_ROUND_PAUSE_US = 500000 };

/* A round that fails, as on a full disk, has not happened. The service stays up and tries again. */
static void serve(struct server *server)
{
    for (bool was_failing = false; !interruption();) {
        struct error err;
        struct effects effects;
        server_begin(server, HEARTBEAT_MS);
        bool failed = server_commit(server, &effects, &err);
        if (failed && !was_failing)
            terminal_log(err.message);
        if (failed)
            usleep(FAILED_ROUND_PAUSE_US);
        for (size_t i = 0; !failed && i < json_array_size(effects.notices); i++) {
            terminal_log(json_string_value(json_array_get(effects.notices, i)));
            was_failing = false;
        }
        was_failing |= failed;
    }
}

/* ZeroMQ binds to numbers alone. */
static char *listening_address(const char *given)
{
    static const char local[] = "tcp://localhost:";
    SCOPED_FREE char *address = wire_address(given);
    if (strncmp(address, local, strlen(local)) != 0)
        return mem_strdup(address);
    return mem_printf("tcp://127.0.0.1:%s", address + strlen(local));
}

/* The monitor's token is kept in a private file, so that an open page outlives a restart. */
static void find_token(const char *state, char token[MONITOR_TOKEN_CHARS + 1])
{
    int fd = open(path_printf("%s/http-token", state).text,
                  O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    memset(token, 0, MONITOR_TOKEN_CHARS + 1);
    file_read_at(fd, 0, token, MONITOR_TOKEN_CHARS);
    if (strspn(token, "0123456789abcdef") != MONITOR_TOKEN_CHARS) {
        monitor_make_token(token);
        file_write_at(fd, 0, token, MONITOR_TOKEN_CHARS);
    }
    if (fd >= 0)
        close(fd);
}

static int announce_and_serve(struct server *server, const char *state, const char *http,
                              struct error *err)
{
    SCOPED(arena_free) struct arena text = {0};
    char token[MONITOR_TOKEN_CHARS + 1];
    struct monitor *monitor = NULL;
    struct monitor_source source;
    if (http) {
        find_token(state, token);
        source = (struct monitor_source){.database = arena_printf(&text, "%s/jobs.db", state),
                                         .coordinator = server_address(server)};
        monitor = monitor_start(&(struct monitor_settings){http, token, &source, 1}, err);
        if (!monitor)
            return -1;
        terminal_log(arena_printf(&text, "the monitor is at %s", monitor_url(monitor)));
    }
    terminal_log(arena_printf(&text, "listening at %s, with its database in %s",
                              server_address(server), state));
    serve(server);
    monitor_stop(monitor);
    return 0;
}

static int run_coordinator(int argc, char **argv, struct error *err)
{
    struct server_settings given = {.state = "", .address = WIRE_DEFAULT_ADDRESS};
    const char *http = NULL;
    if (parse_options(argc, argv, err, OPTION("state", .text = &given.state),
                      OPTION("store", .text = &given.store), OPTION("http", .text = &http),
                      OPTION("listen", .text = &given.address)) ||
        (!*given.state &&
         fail(err, FAULT_INPUT, "name a folder on a local disk with --state DIR")) ||
        expect_operands(argc, argv, 0, "no operands", err))
        return -1;
    struct file_path state = path_absolute(NULL, given.state);
    struct file_path store = path_absolute(NULL, given.store ? given.store : ".");
    SCOPED_FREE char *address = listening_address(given.address);
    catch_interruptions();
    struct server *server = server_open(
        &(struct server_settings){state.text, given.store ? store.text : NULL, address, true}, err);
    int status = server ? announce_and_serve(server, state.text, http, err) : -1;
    server_close(server);

    return status;
}

const struct command COORDINATOR_COMMAND = {
    "coordinator", "serve runs to workers on any hosts",
    "usage: drover coordinator --state DIR [OPTIONS]\n\n"
    "Keeps the job database, DIR/jobs.db, and hands out jobs. Stopped in any way and started "
    "again, it\n"
    "goes on with its runs. It admits listed keys alone, and makes its owner's at the first "
    "start.\n\n"
    "  --state DIR       a folder on a local disk\n"
    "  --listen ADDR     (default: " WIRE_DEFAULT_ADDRESS "; tcp://*:7710 lets other hosts in)\n"
    "  --http HOST:PORT  serve the web monitor; a PORT alone is on the loopback\n"
    "  --store DIR       where artifacts go, best a folder that workers share (default: in "
    "--state)\n\n"
    "example: drover coordinator --state /var/tmp/drover --listen 'tcp://*:7710'\n",
    run_coordinator};
