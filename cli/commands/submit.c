#include "base/files/file.h"
#include "cli/display.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "cli/wait.h"
#include "schemas/recipe/recipe.h"

#include <string.h>
#include <unistd.h>

static json_t *request_with(const struct connection *connection, const char *type, json_t *recipe,
                            const char *out, const struct run_options *options)
{
    json_t *request = connection_request(connection, type);
    json_object_set(request, "recipe", recipe);
    json_set_text(request, "out", out);
    json_set_text(request, "backend", run_options_backend(options));
    run_options_permit(options, request);
    return request;
}

/* Only a worker that has read the corpus can tell whether the files in OUT are in the way. Its
 * verdict is awaited for a moment. */
static int await_check(struct connection *connection, struct error *err)
{
    enum { POLLS = 100, POLL_US = 30000 };
    json_auto_t *demand = connection_query(connection, "demand", err);
    bool is_checking = true;
    int status = 0;
    for (int i = 0; is_checking && i < POLLS && json_array_size(json_object_get(demand, "workers"));
         i++) {
        usleep(POLL_US);
        json_auto_t *run = connection_query(connection, "run", err);
        bool is_at_check = strcmp(json_get_text(run, "stage"), "check") == 0;
        is_checking = is_at_check && run_is(run, "running");
        if (is_at_check && !is_checking &&
            strcmp(json_get_text(run, "error_class"), fault_name(FAULT_INPUT)) == 0)
            status = fail(err, FAULT_INPUT, "%s", json_get_text(run, "error"));
    }
    if (is_checking)
        terminal_print(stderr,
                       "note: the output folder holds files, and the run stops if it would lose "
                       "one; 'drover wait %lld' tells\n",
                       (long long)connection->run);
    return status;
}

static int submit(struct connection *connection, json_t *recipe, const struct run_options *options,
                  struct error *err)
{
    json_auto_t *prepared =
        connection_ask(connection,
                       request_with(connection, "prepare", recipe,
                                    path_absolute(NULL, options->out).text, options),
                       err);
    connection->run =
        prepared ? connection_command(connection,
                                      request_with(connection, "submit", recipe,
                                                   json_get_text(prepared, "out"), options),
                                      err)
                 : -1;
    if (connection->run < 0)
        return -1;
    terminal_print(stdout, "%lld\n", (long long)connection->run);
    return json_get_bool(prepared, "has_files") && !options->waits ? await_check(connection, err)
                                                                   : 0;
}

static int run_submit(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    SCOPED(run_options_free) struct run_options options = {0};
    json_auto_t *recipe = recipe_defaults();
    bool failed =
        parse_options(argc, argv, err, RECIPE_OPTIONS(&options), CONNECTION_OPTIONS(&connection),
                      OPTION("wait", .flag = &options.waits)) ||
        expect_operands(argc, argv, 1, "RECIPE --out OUT", err) ||
        (!options.out && fail(err, FAULT_INPUT, "name an output folder with --out OUT")) ||
        (options.gpu.listed &&
         fail(err, FAULT_INPUT, "workers choose their own GPUs; make --gpu auto, yes or no")) ||
        recipe_read_file(recipe, argv[optind], err) ||
        run_options_finish(&options, recipe, argv[optind], err) ||
        connection_open(&connection, NULL, err);
    options.recipe_file = failed ? NULL : argv[optind];
    failed = failed || submit(&connection, recipe, &options, err);
    return !failed && options.waits ? wait_and_close(&connection, stderr, err)
                                    : connection_close(&connection, failed ? -1 : 0);
}

const struct command SUBMIT_COMMAND = {
    "submit", "give a recipe to a coordinator",
    "usage: drover submit RECIPE --out OUT [OPTIONS]\n\n"
    "Prints the run's id. The recipe's paths and OUT are opened on the coordinator's host. The "
    "same\n"
    "recipe and folder again are the same run, which reads the inputs again and redoes only\n"
    "what has changed.\n\n"
    "  --out OUT           the output folder\n"
    "  --corrected DIR     keep the corrected TextGrids there, and learn from them\n"
    "  --start-from FILE   adapt this model.drover, in place of training from nothing\n"
    "  --wait              follow the run, and exit as 'drover wait' does\n"
    "  --gpu auto|yes|no   networks go to GPUs: while a worker has one (default), always, or "
    "never\n" OVERWRITE_HELP INPUT_HELP CONNECTION_HELP
    "\nexample: drover submit recipe.yaml --out out/ --wait\n",
    run_submit};
