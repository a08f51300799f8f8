#include "cli/connection.h"
#include "cli/terminal.h"
#include "monitor/monitor.h"

#include <unistd.h>

#define USUAL_ADDRESS "127.0.0.1:7711"

enum { POLL_US = 100000 };

static int open_source(struct connection *connection, const char *operand,
                       struct monitor_source *source, struct error *err)
{
    if (connection_open(connection, operand, err))
        return -1;
    if (!connection->database)
        return fail(err, FAULT_INPUT,
                    "the database of '%s' is not on this host; name an output folder, or start its "
                    "coordinator with --http",
                    operand);
    *source = (struct monitor_source){.database = connection->database,
                                      .folder = connection->is_local ? connection->folder : NULL,
                                      .coordinator =
                                          json_get_text(connection->run_pointer, "coordinator"),
                                      .run = connection->is_local ? 0 : connection->run};
    return 0;
}

static int serve(const struct monitor_source *sources, size_t count, const char *address,
                 struct error *err)
{
    char token[MONITOR_TOKEN_CHARS + 1];
    monitor_make_token(token);
    struct monitor_settings settings = {address ? address : USUAL_ADDRESS, token, sources, count};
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
    const char *address = NULL;
    if (parse_options(argc, argv, err, OPTION("http", .text = &address)) ||
        (optind == argc && expect_operands(argc, argv, 1, "OUT", err)))
        return -1;
    size_t count = (size_t)(argc - optind);
    SCOPED_FREE struct connection *connections = mem_alloc(count, sizeof *connections);
    SCOPED_FREE struct monitor_source *sources = mem_alloc(count, sizeof *sources);
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++)
        status = open_source(&connections[i], (argv + optind)[i], &sources[i], err);
    if (status == 0)
        status = serve(sources, count, address, err);
    for (size_t i = 0; i < count; i++)
        connection_close(&connections[i], 0);
    return status;
}

const struct command VIEW_COMMAND = {
    "view", "show or compare runs in a web browser",
    "usage: drover view OUT... [OPTIONS]\n\n"
    "Serves the monitor for runs that are going on or have ended: their progress, jobs, failures,\n"
    "utterances and word errors. Several folders are compared. It prints an address with a token\n"
    "in it, and changes nothing.\n\n"
    "  --http HOST:PORT  (default: " USUAL_ADDRESS
    ", or a free port; a PORT alone is on the loopback)\n\n"
    "example: drover view out/ out-deeper/\n",
    run_view};
