#include "cli/connection.h"
#include "cli/terminal.h"

static enum exit_status run_cancel(int argc, char **argv)
{
    static const struct option known[] = {SESSION_OPTIONS, {NULL, 0, NULL, 0}};
    struct session session = {0};
    struct error err;
    bool failed = session_next_option(&session, argc, argv, known, &err) != -1 ||
                  session_open_operand(&session, argc, argv, true, &err) ||
                  session_command(&session, session_request(&session, "cancel"), &err) < 0;
    if (!failed)
        terminal_print(stdout, "Run %lld is cancelled.\n", (long long)session.run);
    return session_close(&session, failed, &err);
}

const struct command CANCEL_COMMAND = {"cancel", "stop a run",
                                       "usage: drover cancel RUN [OPTIONS]\n\n"
                                       "Stops a run and its jobs. What is done is kept, so 'drover "
                                       "resume' can go on with it.\n" RUN_HELP SESSION_HELP
                                       "\nexample: drover cancel 1\n",
                                       run_cancel};
