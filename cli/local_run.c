#include "cli/local_run.h"

#include "base/files/file.h"
#include "base/system/host.h"
#include "cli/display.h"
#include "cli/local_workers.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "coordinator/core/out_locks.h"
#include "coordinator/db/queries.h"
#include "coordinator/server/server.h"
#include "schemas/recipe/recipe.h"
#include "worker/fault_injection.h"

#include <string.h>
#include <unistd.h>

enum { ROUND_WAIT_MS = 100 };

struct local {
    const struct run_options *options;
    const char *how_to_resume;
    struct gpu_choice gpus;
    struct server *server;
    struct local_workers local_workers;
    struct display display;
    json_t *run;
};

static int look_at_run(struct local *l, int64_t id, struct error *err)
{
    json_auto_t *query = wire_message("run");
    json_set_int(query, "run", id);
    json_decref(l->run);
    l->run = queries_answer(coordinator_database(server_core(l->server)), query, err);
    return l->run ? 0 : -1;
}

static int coordinate(struct local *l, const json_t *request, struct error *err)
{
    struct coordinator *core = server_core(l->server);
    for (int64_t id = 0; id == 0 || run_is(l->run, "running");) {
        struct effects effects;
        server_begin(l->server, id ? ROUND_WAIT_MS : 0);
        id = id ? id : coordinator_request(core, request, err);
        bool failed = id < 0 || local_workers_keep(&l->local_workers, core, err);
        if (server_commit(l->server, &effects, err) || failed)
            return -1;
        json_each_item (notice, effects.notices)
            display_notice(&l->display, json_string_value(notice));
        if (look_at_run(l, id, err))
            return -1;
        display_update(&l->display, l->run);
        if (interruption())
            return fail(err, FAULT_LOST, "interrupted; to go on, %s", l->how_to_resume);
    }
    return 0;
}

static int run_in(struct local *l, const char *state, const char *store, json_t *request)
{
    struct error err;
    int32_t workers =
        l->options->workers ? l->options->workers : MIN(host_cores(), LOCAL_WORKERS_MAX);
    json_set_text(request, "backend",
                  json_array_size(l->gpus.gpus) ? run_options_backend(l->options) : "cpu");
    run_options_permit(l->options, request);
    l->local_workers = local_workers_new(workers, l->gpus.gpus);
    l->server =
        server_open(&(struct server_settings){state, store, l->local_workers.address, false}, &err);
    if (l->server)
        terminal_print(stderr, "Back end: %s. Workers: %d.\n", l->gpus.description, workers);
    catch_interruptions();

    bool failed = !l->server || coordinate(l, request, &err);
    local_workers_free(&l->local_workers);
    display_finish(&l->display, l->run);
    if (!failed && run_is(l->run, "done"))
        summary_print(stdout, l->run, l->gpus.description);
    enum exit_status status =
        failed ? report_error(&err) : summary_status(l->run, l->how_to_resume);
    server_close(l->server);
    json_decref(l->run);

    raise_interruption();
    return (int)status;
}

/* `keys` are those of the recipe that the command sets. */
static int check_host(struct local *l, const json_t *keys, const char *place, struct error *err)
{
    struct fault_injection fault_injection;
    if (recipe_check_paths(keys, place, err) ||
        fault_injection_from_environment(&fault_injection, err))
        return -1;
    if (json_get_real(keys, "jobs.megabytes") > (double)host_megabytes())
        return fail(err, FAULT_INPUT, "%s: jobs.megabytes is more than this host's %lld; lower it",
                    place, (long long)host_megabytes());
    if (gpu_choose(l->options->gpu, &l->gpus, err))
        return -1;
    int32_t replicas = (int32_t)recipe_number(keys, "nnet.replicas", 2);
    if (json_get_int(keys, "nnet.sync_minibatches") > 0 && replicas > 1 &&
        json_array_size(l->gpus.gpus) < (size_t)replicas)
        return fail(err, FAULT_INPUT,
                    "%s: nnet.sync_minibatches needs a GPU for each of the %d replicas, and there "
                    "are %zu; set it to 0, or lower nnet.replicas",
                    place, replicas, json_array_size(l->gpus.gpus));
    return 0;
}

static int make_folder(const char *out, struct error *err)
{
    if (folder_make(out, err) == 0)
        return 0;
    err->fault = err->fault == FAULT_SYSTEM ? FAULT_INPUT : err->fault;
    return -1;
}

int local_run(json_t *recipe, const char *place, const struct run_options *options,
              struct error *err)
{
    struct local l = {.options = options, .how_to_resume = "run the same command again"};
    /* A mistyped path is caught before an output folder is made for it. */
    if (run_options_finish(options, recipe, place, err) || check_host(&l, recipe, place, err) ||
        out_check_free(options->out, err) || make_folder(options->out, err)) {
        json_decref(l.gpus.gpus);
        return -1;
    }
    struct file_path out = path_absolute(NULL, options->out);
    json_auto_t *request = wire_message("submit");
    json_object_set(request, "recipe", recipe);
    json_set_text(request, "out", out.text);
    int status = run_in(&l, out.text, NULL, request);
    json_decref(l.gpus.gpus);
    return status;
}

/* A file, or a Kaldi dict folder. */
static bool could_be_lexicon(const char *path)
{
    return (access(path, F_OK) == 0 && !path_exists(path, ".")) ||
           path_exists(path, "lexicon.txt") || path_exists(path, "lexiconp.txt");
}

int local_run_corpus(int argc, char **argv, struct error *err)
{
    bool decodes = strcmp(argv[0], "decode") == 0;
    SCOPED(run_options_free) struct run_options options = {0};
    json_auto_t *recipe = recipe_defaults();
    json_auto_t *given = json_object();
    if (parse_options(argc, argv, err, RECIPE_OPTIONS(&options), WORKERS_OPTION(&options)) ||
        run_options_assign(&options, given, err) ||
        run_options_take_lexicon(argc, argv, 1, options.out ? 2 : 3, "CORPUS LEXICON OUT", given,
                                 err) ||
        (decodes && !(options.model && options.lm) &&
         fail(err, FAULT_INPUT, "decode needs --model FILE and --lm ARPA")) ||
        recipe_set(recipe, decodes ? "test.corpus" : "corpus", argv[optind], argv[0], err))
        return -1;
    json_t *lexicon = json_object_get(given, "lexicon");
    if (lexicon)
        json_object_set(recipe, "lexicon", lexicon);
    if (!options.out) {
        options.out = argv[argc - 1];
        if (!lexicon && could_be_lexicon(options.out))
            return fail(err, FAULT_INPUT, "%s is no output folder; name one after it", options.out);
    }
    return local_run(recipe, argv[0], &options, err);
}

int local_resume(const struct connection *connection, json_t *request,
                 const struct run_options *options, struct error *err)
{
    struct local l = {.options = options,
                      .how_to_resume = "run 'drover resume' on the same folder"};
    /* A coordinator that was given --store uses a folder within it, named by the database's id. */
    const char *store = json_get_text(connection->run_pointer, "store");
    bool is_shared =
        *store && strcmp(path_name(store), json_get_text(connection->run_pointer, "realm")) == 0;
    json_set_text(request, "out", connection->folder);
    int status = check_host(&l, json_object_get(request, "set"), "--set", err)
                     ? -1
                     : run_in(&l, path_parent(connection->database).text,
                              is_shared ? path_parent(store).text : NULL, request);
    json_decref(l.gpus.gpus);
    return status;
}
