#include "cli/local_run.h"
#include "cli/terminal.h"
#include "cli/wait.h"

#include <string.h>

static int add_place(json_t *request, const char *from, struct error *err)
{
    const char *colon = strchr(from, ':');
    int32_t iteration = 0;
    if (!*from || colon == from ||
        (colon && parse_whole_number("", colon + 1, 0, INT32_MAX - 1, &iteration, err)))
        return fail(err, FAULT_INPUT,
                    "--from is '%s'; write STAGE or STAGE:ITERATION, as in nnet:7", from);
    char *stage = mem_printf("%.*s", (int)strcspn(from, ":"), from);
    json_set_text(request, "stage", stage);
    json_set_int(request, "iteration", iteration);
    free(stage);
    return 0;
}

static int fill_request(json_t *request, const struct run_options *options, struct error *err)
{
    json_t *set = json_object();
    json_object_set_new(request, "set", set);
    if (options->has_gpu)
        json_set_text(request, "backend", run_options_backend(options));
    return run_options_assign(options, set, err) ||
                   (options->from && add_place(request, options->from, err))
               ? -1
               : 0;
}

static enum exit_status resume(struct session *session, const struct run_options *options)
{
    struct error err;
    json_t *request = session_request(session, "resume");
    bool failed = fill_request(request, options, &err);
    if (!failed && (session->is_local || session_is_unattended(session))) {
        enum exit_status status = local_resume(session, request, options);
        json_decref(request);
        session_close(session, false, &err);
        return status;
    }
    failed = failed || session_command(session, json_incref(request), &err) < 0;
    json_decref(request);
    if (!failed)
        terminal_print(stdout, "%lld\n", (long long)session->run);
    return !failed && options->waits ? wait_and_close(session, stderr)
                                     : session_close(session, failed, &err);
}

static enum exit_status run_resume(int argc, char **argv)
{
    static const struct option known[] = {SET_OPTIONS,    FROM_OPTION,     WAIT_OPTION,
                                          WORKERS_OPTION, SESSION_OPTIONS, {NULL, 0, NULL, 0}};
    struct session session = {0};
    struct run_options options = {0};
    struct error err;
    bool failed = run_options_take(&session, argc, argv, known, &options, &err) ||
                  session_open_operand(&session, argc, argv, true, &err) ||
                  (session.run == 0 &&
                   fail(&err, FAULT_INPUT, "that is a coordinator's folder; name one of its runs"));
    enum exit_status status =
        failed ? session_close(&session, true, &err) : resume(&session, &options);
    free(options.assignments.items);
    return status;
}

const struct command RESUME_COMMAND = {
    "resume", "go on with a run, or redo it from a stage",
    "usage: drover resume RUN [OPTIONS]\n\n"
    "Retries the jobs that failed, keeps all that is done, and goes on. With no coordinator "
    "running,\n"
    "it does the work itself, as 'drover run' does.\n" RUN_HELP
    "  --from STAGE[:N]    rerun from this stage or iteration on, and keep what came before\n"
    "  --set KEY=VALUE     change a recipe key: from there on, or wherever it matters\n"
    "  --gpu auto|yes|no   change where networks run\n"
    "  --wait              follow the run, and exit as 'drover wait' does\n"
    "  --workers N         worker processes, with no coordinator (default: one for each "
    "core)\n" SESSION_HELP
    "\nexample: drover resume 3 --from nnet:7 --set nnet.learning_rate=0.001\n",
    run_resume};
