#include "cli/display.h"
#include "cli/local_run.h"
#include "cli/terminal.h"
#include "cli/wait.h"
#include "schemas/recipe/recipe.h"

#include <string.h>

static int add_place(json_t *request, const char *from, struct error *err)
{
    const char *colon = strchr(from, ':');
    int32_t iteration = 0;
    if (!*from || colon == from ||
        (colon && parse_whole_number("", colon + 1, 0, INT32_MAX - 1, &iteration, err)))
        return fail(err, FAULT_INPUT,
                    "--from is '%s'; write STAGE or STAGE:ITERATION, as in nnet:7", from);
    SCOPED_FREE char *stage = mem_printf("%.*s", (int)strcspn(from, ":"), from);
    json_set_text(request, "stage", stage);
    json_set_int(request, "iteration", iteration);
    return 0;
}

static int fill_request(json_t *request, const struct run_options *options, struct error *err)
{
    json_t *set = json_object();
    json_object_set_new(request, "set", set);
    run_options_permit(options, request);
    if (options->gpu.is_given)
        json_set_text(request, "backend", run_options_backend(options));
    return run_options_assign(options, set, err) ||
                   (options->from && add_place(request, options->from, err))
               ? -1
               : 0;
}

static void say_what_is_kept(const json_t *run, const json_t *request, bool is_running)
{
    const json_t *revisions = json_object_get(run, "revisions");
    const char *stage = json_get_text(request, "stage");
    bool was_collected = json_get_real(run, "collected_at") > 0;
    if (!*json_get_text(run, "out"))
        return;
    terminal_print(stderr, "note: the run keeps its recipe; --set changes a key, and 'drover run' "
                           "or 'submit' reads the file again\n");
    if (*stage && strcmp(stage, "check") != 0 && !was_collected)
        terminal_print(stderr, "note: --from keeps the inputs as they were read; a resume without "
                               "it takes any edits\n");
    else if (is_running)
        terminal_print(stderr, "note: the run is going on, and keeps the inputs as it read them; "
                               "submit it again, or cancel and resume it, to take any edits\n");
    json_each_item (revision, revisions) {
        SCOPED_FREE char *set = json_canonical(json_object_get(revision, "set"));
        if (json_object_size(json_object_get(revision, "set")) > 0)
            terminal_print(stderr,
                           "note: it keeps the revision --from %s:%d, %s; --set overrides that, "
                           "and the first command gives the recipe's own result\n",
                           json_get_text(revision, "stage"), json_get_int(revision, "iteration"),
                           set);
    }
}

/* The coordinator checks keys against each other, and not against the corpus. */
static int check_input_keys(const json_t *run, json_t *set, struct error *err)
{
    if (!json_object_get(set, "input.tiers") && !json_object_get(set, "input.folder"))
        return 0;
    json_auto_t *recipe = json_copy(json_object_get(run, "recipe"));
    json_object_update(recipe, set);
    return refuse_unused_keys(recipe, set, err);
}

static bool changes_settings(const json_t *request)
{
    return *json_get_text(request, "stage") ||
           json_object_size(json_object_get(request, "set")) > 0;
}

/* Resuming reads the inputs again. A run that is done must not be made a failed one because they
 * have been put away, and commands that are done have nothing to read. */
static bool stays_done(struct connection *connection, const json_t *run, bool is_here)
{
    struct error err;
    json_t *recipe = json_object_get(run, "recipe");
    if (!*json_get_text(run, "out"))
        return true;
    bool is_readable = false;
    if (is_here) {
        is_readable = recipe_check_paths(recipe, "the run", &err) == 0;
    } else {
        json_t *request = connection_request(connection, "prepare");
        json_object_set(request, "recipe", recipe);
        json_set_text(request, "out", json_get_text(run, "out"));
        json_auto_t *prepared = connection_ask(connection, request, &err);
        is_readable = prepared != NULL;
    }
    if (!is_readable)
        terminal_print(stderr,
                       "note: the run is already done, and is kept as it is, since its inputs "
                       "cannot be read again (%s)\n",
                       err.message);
    return !is_readable;
}

static int resume(struct connection *connection, const struct run_options *options,
                  struct error *err)
{
    json_auto_t *request = connection_request(connection, "resume");
    json_auto_t *run =
        fill_request(request, options, err) ? NULL : connection_query(connection, "run", err);
    bool failed = !run || check_input_keys(run, json_object_get(request, "set"), err);
    bool is_here = connection->is_local || connection_is_unattended(connection);
    bool is_over = !failed && run_is(run, "done") && !changes_settings(request) &&
                   stays_done(connection, run, is_here);
    if (!failed && !is_over)
        say_what_is_kept(run, request,
                         !is_here && run_is(run, "running") && !changes_settings(request) &&
                             !options->gpu.is_given);
    if (!failed && is_here) {
        int status = is_over ? wait_and_close(connection, stdout, err)
                             : local_resume(connection, request, options, err);
        return connection_close(connection, status);
    }
    failed = failed || (!is_over && connection_command(connection, json_incref(request), err) < 0);
    if (!failed)
        terminal_print(stdout, "%lld\n", (long long)connection->run);
    return !failed && options->waits ? wait_and_close(connection, stderr, err)
                                     : connection_close(connection, failed ? -1 : 0);
}

static int run_resume(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    SCOPED(run_options_free) struct run_options options = {0};
    bool failed =
        parse_options(argc, argv, err, SET_OPTIONS(&options), WORKERS_OPTION(&options),
                      CONNECTION_OPTIONS(&connection), OPTION("from", .text = &options.from),
                      OPTION("wait", .flag = &options.waits)) ||
        connection_open_operand(&connection, argc, argv, true, err) ||
        (connection.run == 0 &&
         fail(err, FAULT_INPUT, "that is a coordinator's folder; name one of its runs"));
    return failed ? connection_close(&connection, -1) : resume(&connection, &options, err);
}

const struct command RESUME_COMMAND = {
    "resume", "go on with a run, or redo it from a stage",
    "usage: drover resume RUN [OPTIONS]\n\n"
    "Reads the inputs again, retries the jobs that failed, and redoes only what has changed. With "
    "no\n"
    "coordinator running, it does the work itself, as 'drover run' does.\n" RUN_HELP
    "  --from STAGE[:N]    rerun from this stage or iteration on, and keep what came before\n"
    "  --set KEY=VALUE     change a recipe key: from there on, or wherever it matters\n"
    "  --gpu auto|yes|no   change where networks run\n"
    "  --overwrite         replace edited outputs, other files and another corpus's results\n"
    "  --wait              follow the run, and exit as 'drover wait' does\n"
    "  --workers N         worker processes, with no coordinator (default: one for each "
    "core)\n" CONNECTION_HELP
    "\nexample: drover resume 3 --from nnet:7 --set nnet.learning_rate=0.001\n",
    run_resume};
