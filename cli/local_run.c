#include "cli/local_run.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/crew.h"
#include "cli/display.h"
#include "cli/terminal.h"
#include "coordinator/server.h"
#include "schemas/recipe.h"
#include "worker/rehearsal.h"

enum { ROUND_WAIT_MS = 100, WORKERS_MAX = 256 };

static volatile sig_atomic_t interrupted;

int run_options_parse(int argc, char **argv, struct run_options *options, struct error *err)
{
    static const struct option known[] = {{"out", required_argument, NULL, 'o'},
                                          {"model", required_argument, NULL, 'm'},
                                          {"workers", required_argument, NULL, 'w'},
                                          {"gpu", required_argument, NULL, 'g'},
                                          {"set", required_argument, NULL, 's'},
                                          {"lm", required_argument, NULL, 'l'},
                                          {NULL, 0, NULL, 0}};
    for (int option = 0; option != -1;) {
        option = next_option(argc, argv, known, err);
        if (option == 'o')
            options->out = optarg;
        else if (option == 'm')
            options->model = optarg;
        else if (option == 'l')
            options->lm = optarg;
        else if (option == 's')
            vector_push(&options->assignments, optarg);
        else if (option == '?' || (option == 'g' && gpu_mode_parse(optarg, &options->gpu, err)) ||
                 (option == 'w' &&
                  parse_whole_number("--workers", optarg, 1, WORKERS_MAX, &options->workers, err)))
            return -1;
    }
    return 0;
}

static int finish_recipe(json_t *recipe, const char *place, const struct run_options *options,
                         struct error *err)
{
    if ((options->model && recipe_set(recipe, "model", options->model, "--model", err)) ||
        (options->lm && recipe_set(recipe, "test.lm", options->lm, "--lm", err)))
        return -1;
    for (size_t i = 0; i < options->assignments.count; i++) {
        if (recipe_assign(recipe, options->assignments.items[i], err))
            return -1;
    }
    /* A mistyped path is caught here, before an output folder is made for it. */
    if (recipe_validate(recipe, place, err) || recipe_check_paths(recipe, place, err))
        return -1;
    if (!*options->out || !text_is_valid(options->out))
        return fail(err, FAULT_INPUT, "name the output folder with a path in UTF-8");
    return 0;
}

static int32_t count_cores(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (int32_t)CLAMP(cores, 1, WORKERS_MAX);
}

static void note_interrupt(int number)
{
    interrupted = number;
}

static int coordinate(struct server *server, struct crew *crew, json_t *recipe, const char *out,
                      struct display *display, const struct run **run, struct error *err)
{
    while (!*run || (*run)->state == RUN_RUNNING) {
        struct effects effects;
        server_begin(server, *run ? ROUND_WAIT_MS : 0);
        if (!*run)
            *run = coordinator_submit(server->coordinator, recipe, out,
                                      crew->gpus->count ? "cuda" : "cpu");
        int crew_status = crew_keep(crew, server->coordinator, err);
        if (server_commit(server, &effects, err) || crew_status)
            return -1;
        for (size_t i = 0; i < json_array_size(effects.notices); i++)
            display_notice(display, json_string_value(json_array_get(effects.notices, i)));
        display_update(display, *run);
        if (interrupted)
            return fail(err, FAULT_LOST, "interrupted; run the same command again to go on");
    }
    *err = (*run)->failure;
    return (*run)->state == RUN_DONE ? 0 : -1;
}

static enum exit_status run_in(const char *out, json_t *recipe, int32_t workers,
                               const struct gpu_choice *gpus)
{
    struct error err;
    struct server server;
    struct crew crew = crew_new(workers, gpus);
    if (server_open(&server, out, crew.address, &err)) {
        crew_free(&crew);
        return report_error(&err);
    }
    crew.store = server.store;
    terminal_print(stderr, "Back end: %s. Workers: %d.\n", gpus->description, workers);
    signal(SIGINT, note_interrupt);
    signal(SIGTERM, note_interrupt);
    struct display display;
    display_start(&display);
    const struct run *run = NULL;
    int failed = coordinate(&server, &crew, recipe, out, &display, &run, &err);
    crew_free(&crew);
    display_finish(&display, failed ? NULL : run, gpus->description);
    enum exit_status status = STATUS_DONE;
    if (failed)
        status = report_error(&err);
    else if (json_get_real(run->plan.facts, "aligned") <
                 json_get_real(run->plan.facts, "utterances") ||
             json_get_real(run->plan.facts, "test_decoded") <
                 json_get_real(run->plan.facts, "test_utterances"))
        status = STATUS_SOME_LEFT_OUT;
    server_close(&server);
    return status;
}

enum exit_status local_run(json_t *recipe, const char *place, const struct run_options *options)
{
    struct error err;
    struct rehearsal rehearsal;
    struct gpu_choice gpus;
    if (finish_recipe(recipe, place, options, &err) ||
        rehearsal_from_environment(&rehearsal, &err) || gpu_choose(options->gpu, &gpus, &err))
        return report_error(&err);
    if (folder_make(options->out, &err)) {
        err.fault = err.fault == FAULT_SYSTEM ? FAULT_INPUT : err.fault;
        return report_error(&err);
    }
    char *out = path_absolute(NULL, options->out);
    enum exit_status status =
        run_in(out, recipe, options->workers ? options->workers : count_cores(), &gpus);
    free(out);
    /* Ending by the signal lets a calling shell stop its script too. */
    if (interrupted) {
        signal(interrupted, SIG_DFL);
        raise(interrupted);
    }
    return status;
}
