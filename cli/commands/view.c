#include "cli/connection.h"
#include "cli/terminal.h"
#include "monitor/monitor.h"

#include <unistd.h>

#define USUAL_ADDRESS "127.0.0.1:7711"

enum { POLL_US = 100000 };

static int serve(const struct connection *connection, const char *address, struct error *err)
{
    if (!connection->database)
        return fail(err, FAULT_INPUT,
                    "that run's database is not on this host; name an output folder, or start its "
                    "coordinator with --http");
    char token[MONITOR_TOKEN_CHARS + 1];
    monitor_make_token(token);
    struct monitor_settings settings = {
        .address = address ? address : USUAL_ADDRESS,
        .database = connection->database,
        .token = token,
        .folder = connection->is_local ? connection->folder : NULL,
        .coordinator =
            connection->run_pointer ? json_get_text(connection->run_pointer, "coordinator") : NULL,

        .run = connection->is_local ? 0 : connection->run};
    struct monitor *monitor = monitor_start(&settings, err);
    settings.address = "0";
    monitor = monitor || address ? monitor : monitor_start(&settings, err);
    if (!monitor)
        return -1;
    catch_interruptions();
    terminal_print(stdout, "%s\n", monitor_url(monitor));
    fflush(stdout);
    terminal_print(stderr, "Open that address in a browser. Ctrl-C ends this.\n");
    while (!interruption())
        usleep(POLL_US);
    monitor_stop(monitor);
    return 0;
}

static int run_view(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    const char *address = NULL;
    bool failed = parse_options(argc, argv, err, OPTION("http", .text = &address)) ||
                  expect_operands(argc, argv, 1, "OUT", err) ||
                  connection_open(&connection, argv[optind], err) ||
                  serve(&connection, address, err);
    return connection_close(&connection, failed ? -1 : 0);
}

const struct command VIEW_COMMAND = {
    "view", "show a run in a web browser",
    "usage: drover view OUT [OPTIONS]\n\n"
    "Serves the monitor for a run that is going on or has ended: its progress, jobs, failures and\n"
    "utterances. It prints an address with a token in it, and changes nothing.\n\n"
    "  --http HOST:PORT  (default: " USUAL_ADDRESS
    ", or a free port; a PORT alone is on the loopback)\n\n"
    "example: drover view out/\n",
    run_view};
