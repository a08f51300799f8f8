/* The two processes of a worker. */
#include <string.h>

#include "cli/commands.h"
#include "cli/gpu_choice.h"
#include "schemas/wire.h"
#include "worker/executor.h"
#include "worker/supervisor.h"

static int parse_gpus(char *list, int32_t *gpus, int32_t *count, struct error *err)
{
    for (*count = 0; list && *count < GPUS_MAX; ++*count) {
        if (parse_whole_number("--gpu", strsep(&list, ","), 0, GPUS_MAX - 1, &gpus[*count], err))
            return -1;
    }
    return 0;
}

static int parse(int argc, char **argv, struct supervisor_options *options, int32_t *gpus,
                 struct error *err)
{
    static const struct option known[] = {
        {"coordinator", required_argument, NULL, 'c'}, {"store", required_argument, NULL, 'd'},
        {"name", required_argument, NULL, 'n'},        {"slots", required_argument, NULL, 's'},
        {"gpu", required_argument, NULL, 'g'},         {NULL, 0, NULL, 0}};
    *options = (struct supervisor_options){.cpu_slots = 1, .gpus = gpus};
    for (int option = 0; option != -1;) {
        option = next_option(argc, argv, known, err);
        if (option == 'c')
            options->coordinator = optarg;
        else if (option == 'd')
            options->store = optarg;
        else if (option == 'n')
            options->name = optarg;
        else if (option == '?' ||
                 (option == 'g' && parse_gpus(optarg, gpus, &options->gpu_count, err)) ||
                 (option == 's' &&
                  parse_whole_number("--slots", optarg, 0, WIRE_SLOTS_MAX - GPUS_MAX,
                                     &options->cpu_slots, err)))
            return -1;
    }
    return 0;
}

static enum exit_status refuse(const char *command)
{
    struct error err;
    error_set(&err, FAULT_INPUT, "'drover %s' is started by 'drover run' and 'drover align'",
              command);
    return report_error(&err);
}

static enum exit_status run_worker(int argc, char **argv)
{
    struct supervisor_options options;
    int32_t gpus[GPUS_MAX];
    struct error err;
    if (parse(argc, argv, &options, gpus, &err))
        return report_error(&err);
    if (!options.coordinator || !options.store || !options.name)
        return refuse(argv[0]);
    return supervisor_main(&options, &err) ? report_error(&err) : STATUS_DONE;
}

static enum exit_status run_executor(int argc, char **argv)
{
    struct supervisor_options options;
    int32_t gpus[GPUS_MAX] = {-1};
    struct error err;
    if (parse(argc, argv, &options, gpus, &err))
        return report_error(&err);
    if (!options.store)
        return refuse(argv[0]);
    return executor_main(options.store, gpus[0], &err) ? report_error(&err) : STATUS_DONE;
}

const struct command WORKER_COMMAND = {"worker", NULL, "Started by 'drover run'.\n", run_worker};
const struct command EXECUTOR_COMMAND = {"executor", NULL, "Started by a worker.\n", run_executor};
