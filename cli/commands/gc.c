#include "cli/connection.h"
#include "cli/display.h"
#include "cli/terminal.h"

/* A local run's folder also holds the runs that its newest one replaced. */
static int collect(struct session *session, struct error *err)
{
    int64_t newest = session->run;
    if (!session->is_local)
        return session_command(session, session_request(session, "collect"), err) < 0 ? -1 : 0;
    session->run = 0;
    json_t *status = session_ask(session, session_request(session, "status"), err);
    const json_t *runs = json_object_get(status, "runs");
    bool failed = !status;
    for (size_t i = 0; i < json_array_size(runs) && !failed; i++) {
        const json_t *run = json_array_get(runs, i);
        session->run = json_get_i64(run, "id");
        if (session->run == newest && !run_is(run, "done") && !run_is(run, "cancelled"))
            terminal_print(stderr, "note: the newest run is not finished, so it keeps its "
                                   "artifacts; cancel it to free them\n");
        else
            failed = session_command(session, session_request(session, "collect"), err) < 0;
    }
    json_decref(status);
    return failed ? -1 : 0;
}

static enum exit_status run_gc(int argc, char **argv)
{
    static const struct option known[] = {SESSION_OPTIONS, JSON_OPTION, {NULL, 0, NULL, 0}};
    struct session session = {0};
    struct error err;
    bool failed = session_next_option(&session, argc, argv, known, &err) != -1 ||
                  session_open_operand(&session, argc, argv, false, &err) ||
                  collect(&session, &err);
    json_t *freed = failed ? NULL : session_ask(&session, session_request(&session, "sweep"), &err);
    if (freed && session.wants_json)
        terminal_print_json(freed);
    else if (freed)
        terminal_print(stdout, "Freed %.1f MB in %d artifacts. The store still holds %.1f MB.\n",
                       json_get_real(freed, "bytes") / 1e6, json_get_int(freed, "artifacts"),
                       json_get_real(freed, "kept_bytes") / 1e6);
    enum exit_status status = session_close(&session, !freed, &err);
    json_decref(freed);
    return status;
}

const struct command GC_COMMAND = {
    "gc", "free the artifacts of finished runs",
    "usage: drover gc [RUN] [--json] [OPTIONS]\n\n"
    "Deletes the features, egs and checkpoints of a run that has stopped, or of all that are done "
    "or\n"
    "cancelled, unless another run has them too. Outputs and the job database stay.\n" RUN_HELP
        SESSION_HELP "\nexample: drover gc out/\n",
    run_gc};
