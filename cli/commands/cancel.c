#include "cli/connection.h"
#include "cli/terminal.h"

static int run_cancel(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    bool failed =
        parse_options(argc, argv, err, CONNECTION_OPTIONS(&connection)) ||
        connection_open_operand(&connection, argc, argv, true, err) ||
        connection_command(&connection, connection_request(&connection, "cancel"), err) < 0;
    if (!failed)
        terminal_print(stdout, "Run %lld is cancelled.\n", (long long)connection.run);
    return connection_close(&connection, failed ? -1 : 0);
}

const struct command CANCEL_COMMAND = {"cancel", "stop a run",
                                       "usage: drover cancel RUN [OPTIONS]\n\n"
                                       "Stops a run and its jobs. What is done is kept, so 'drover "
                                       "resume' can go on with it.\n" RUN_HELP CONNECTION_HELP
                                       "\nexample: drover cancel 1\n",
                                       run_cancel};
