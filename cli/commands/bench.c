
#include "base/memory.h"
#include "cli/commands/commands.h"
#include "cli/display.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "cli/wait.h"

#include <string.h>

enum { BENCH_WIDTH = 1000, BENCH_JOBS = 20000, BENCH_JOBS_MAX = 100000000 };

static int bench_jobs(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    int32_t jobs = BENCH_JOBS;
    if (parse_options(argc, argv, err, CONNECTION_OPTIONS(&connection),
                      NUMBER_OPTION("jobs", &jobs, 1, BENCH_JOBS_MAX)) ||
        expect_operands(argc, argv, 1, "train or jobs", err) ||
        connection_open(&connection, NULL, err))
        return connection_close(&connection, -1);
    int32_t width = MIN(jobs, BENCH_WIDTH);
    json_t *request = connection_request(&connection, "drill");
    json_set_int(request, "width", width);
    json_set_int(request, "steps", jobs / width);
    connection.run = connection_command(&connection, request, err);
    json_t *run = connection.run < 0 ? NULL : wait_for_end(&connection, err);
    double seconds = json_get_real(run, "finished_at") - json_get_real(run, "started_at");
    jobs -= jobs % width;
    if (run_is(run, "done"))
        terminal_print(stdout, "%d empty jobs in %s: %.0f a second\n", jobs,
                       duration_text(seconds).text, jobs / MAX(seconds, 1e-3));
    int status =
        connection_close(&connection, run ? (int)summary_status(run, "start another") : -1);
    json_decref(run);
    return status;
}

static int run_bench(int argc, char **argv, struct error *err)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "train") == 0)
            return bench_train(argc, argv, err);
        if (strcmp(argv[i], "jobs") == 0)
            return bench_jobs(argc, argv, err);
    }
    return fail(err, FAULT_INPUT,
                "name the benchmark: 'drover bench train' or 'drover bench jobs'");
}

const struct command BENCH_COMMAND = {
    "bench", "measure the speed of training, or of a coordinator",
    "usage: drover bench train [OPTIONS]\n\n"
    "Times the trainer on random minibatches fed from host memory, with SGD and momentum, and\n"
    "prints the median of five runs. It uses one GPU, or else one core.\n\n"
    "  --net NAME          tdnn-1024, tdnn-256 or tdnnf-768 (default: all). The last is timed\n"
    "                      with cross-entropy and then with LF-MMI.\n"
    "  --gpu auto|yes|no   use a GPU: if there is one (default), or fail, or never\n"
    "  --steps N           minibatches in each run (default: 100 on a GPU, 2 on the CPU)\n"
    "  --inputs N, --outputs N, --chunks N, --adam    to match a recipe's network\n"
    "  --states N          in LF-MMI's denominator graph (default: 6000)\n"
    "  --soak N            then train for N steps, and show that speed and memory hold\n\n"
    "usage: drover bench jobs [OPTIONS]\n\n"
    "Times empty jobs through a running coordinator and its workers. They stay in its database.\n\n"
    "  --jobs N            (default: 20000)\n" CONNECTION_HELP
    "\nexample: drover bench train --net tdnn-1024\n",
    run_bench};
