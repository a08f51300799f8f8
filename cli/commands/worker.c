/* The two processes of a worker. */
#include "base/files/store.h"
#include "base/system/host.h"
#include "cli/connection.h"
#include "cli/gpu_choice.h"
#include "cli/terminal.h"
#include "schemas/wire/keys.h"
#include "worker/fault_injection.h"
#include "worker/gpu/gpu_probe.h"
#include "worker/jobs/jobs.h"
#include "worker/supervisor.h"

#include <inttypes.h>

enum { CACHE_MEGABYTES = 4096 };

static const char *const FILE_MODES[] = {"auto", "shared", "fetch", NULL};

static int work(struct supervisor_options options, const struct gpu_choice *gpus, struct error *err)
{
    struct executor_settings *e = &options.executor;
    if (options.cpu_slots == 0 && json_array_size(gpus->gpus) == 0)
        return fail(err, FAULT_INPUT, "with --slots 0 a worker needs a GPU, and this one has %s",
                    gpus->description);
    SCOPED_FREE char *cache = e->files == FILES_SHARED ? mem_strdup("")
                              : e->cache ? mem_strdup(path_absolute(NULL, e->cache).text)
                                         : host_private_folder("cache", err);
    if (!cache || (*cache && store_prepare(cache, err)))
        return -1;
    SCOPED_FREE char *address = connection_address(e->coordinator);
    struct file_path key = keys_choose(e->key, ROLE_WORKER);
    SCOPED_FREE char *name = mem_printf("worker-%016" PRIx64, host_random());
    SCOPED_FREE char *news = mem_printf(
        "Slots: %d for the CPU and %zu for GPUs. Memory: %d MB. Back end: %s.", options.cpu_slots,
        json_array_size(gpus->gpus), options.megabytes, gpus->description);
    terminal_log(news);
    *e = (struct executor_settings){address, key.text, name, e->files, cache, e->cache_megabytes};
    options.gpus = gpus->gpus;
    return supervisor_main(&options, err);
}

static int run_worker(int argc, char **argv, struct error *err)
{
    struct supervisor_options options = {.executor = {.cache_megabytes = CACHE_MEGABYTES},
                                         .cpu_slots = MIN(host_cores(), WIRE_SLOTS_MAX - GPUS_MAX),
                                         .megabytes = (int32_t)host_megabytes(),
                                         .log = terminal_log};
    struct gpu_option gpu = {0};
    struct gpu_choice gpus = {0};
    struct fault_injection fault_injection;
    struct executor_settings *e = &options.executor;
    bool failed =
        parse_options(argc, argv, err, OPTION("coordinator", .text = &e->coordinator),
                      OPTION("key", .text = &e->key), OPTION("cache", .text = &e->cache),
                      OPTION("files", .number = (int32_t *)&e->files, .choices = FILE_MODES),
                      GPU_OPTION(&gpu), OPTION("allow-shell", .flag = &options.allows_shell),
                      NUMBER_OPTION("slots", &options.cpu_slots, 0, WIRE_SLOTS_MAX - GPUS_MAX),
                      NUMBER_OPTION("memory", &options.megabytes, 1, INT32_MAX),
                      NUMBER_OPTION("cache-limit", &e->cache_megabytes, 0, INT32_MAX),
                      NUMBER_OPTION("idle-exit", &options.idle_seconds, 0, INT32_MAX)) ||
        expect_operands(argc, argv, 0, "no operands", err) ||
        fault_injection_from_environment(&fault_injection, err) || gpu_choose(gpu, &gpus, err) ||
        work(options, &gpus, err);
    json_decref(gpus.gpus);
    return failed ? -1 : 0;
}

static int run_executor(int argc, char **argv, struct error *err)
{
    return executor_main(argc, argv, JOB_RUNNERS, err);
}

const struct command WORKER_COMMAND = {
    "worker", "take jobs from a coordinator",
    "usage: drover worker [OPTIONS]\n\n"
    "Tests its GPUs, and takes jobs until SIGTERM or Ctrl-C, when it hands them back.\n\n"
    "  --slots N           CPU jobs at once (default: one for each core)\n"
    "  --gpu LIST          ordinals such as 0,1, or no, or auto: all that work (default)\n"
    "  --memory MB         what its jobs may use together (default: all that it is allowed)\n"
    "  --files MODE        auto: use the coordinator's folders where they are shared (default);\n"
    "                      shared: they all are; fetch: none is\n"
    "  --cache DIR         for fetched artifacts (default: below TMPDIR)\n"
    "  --cache-limit MB    (default: 4096)\n"
    "  --allow-shell       run the tasks of 'drover cmd', and commands in a wav.scp, as this user\n"
    "  --idle-exit S       end after so many seconds with no job\n" CONNECTION_HELP
    "\nexample: drover worker --coordinator head:7710 --slots 8 --gpu 0,1\n",
    run_worker};
const struct command EXECUTOR_COMMAND = {"executor", NULL, "Started by a worker.\n", run_executor};
const struct command PROBE_COMMAND = {GPU_PROBE_COMMAND, NULL, "Started by drover itself.\n",
                                      gpu_probe_main};
