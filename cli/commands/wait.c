#include "cli/wait.h"
#include "cli/run_options.h"

static int run_wait(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    if (parse_options(argc, argv, err, CONNECTION_OPTIONS(&connection)) ||
        connection_open_operand(&connection, argc, argv, true, err))
        return connection_close(&connection, -1);
    return wait_and_close(&connection, stdout, err);
}

const struct command WAIT_COMMAND = {"wait", "follow a run until it ends",
                                     "usage: drover wait RUN [OPTIONS]\n\n"
                                     "Shows a run's progress until it is done, fails, pauses or is "
                                     "cancelled. It outlives a restart of\n"
                                     "the coordinator.\n" RUN_HELP CONNECTION_HELP
                                     "\n" EXIT_STATUS_HELP "\nexample: drover wait 1\n",
                                     run_wait};
