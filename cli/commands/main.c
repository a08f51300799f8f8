#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/memory.h"
#include "base/version.h"
#include "cli/commands/commands.h"

extern const struct command ALIGN_COMMAND, RUN_COMMAND, CHECK_COMMAND, INIT_COMMAND, SCHEMA_COMMAND,
    VIEW_COMMAND, DECODE_COMMAND, EVALUATE_COMMAND, LANG_COMMAND, LM_COMMAND, G2P_COMMAND,
    PACK_COMMAND, EXPORT_COMMAND, COPY_TABLE_COMMAND, CMD_COMMAND, COORDINATOR_COMMAND,
    WORKER_COMMAND, SUBMIT_COMMAND, STATUS_COMMAND, JOBS_COMMAND, FAILURES_COMMAND, LOGS_COMMAND,
    WAIT_COMMAND, RESUME_COMMAND, CANCEL_COMMAND, GC_COMMAND, SLURM_COMMAND, KEYS_COMMAND,
    DOCTOR_COMMAND, BENCH_COMMAND, LOCAL_WORKER_COMMAND, EXECUTOR_COMMAND, PROBE_COMMAND,
    REFERENCE_COMMAND;

const struct command *const COMMANDS[] = {
    &ALIGN_COMMAND,
    &RUN_COMMAND,
    &CHECK_COMMAND,
    &INIT_COMMAND,
    &SCHEMA_COMMAND,
    &VIEW_COMMAND,
    &DECODE_COMMAND,
    &EVALUATE_COMMAND,
    &LANG_COMMAND,
    &LM_COMMAND,
    &G2P_COMMAND,
    &PACK_COMMAND,
    &EXPORT_COMMAND,
    &COPY_TABLE_COMMAND,
    &CMD_COMMAND,
    &COORDINATOR_COMMAND,
    &WORKER_COMMAND,
    &SUBMIT_COMMAND,
    &STATUS_COMMAND,
    &JOBS_COMMAND,
    &FAILURES_COMMAND,
    &LOGS_COMMAND,
    &WAIT_COMMAND,
    &RESUME_COMMAND,
    &CANCEL_COMMAND,
    &GC_COMMAND,
    &SLURM_COMMAND,
    &KEYS_COMMAND,
    &DOCTOR_COMMAND,
    &BENCH_COMMAND,
    &LOCAL_WORKER_COMMAND,
    &EXECUTOR_COMMAND,
    &PROBE_COMMAND,
    &REFERENCE_COMMAND,
    NULL,
};

static void print_overview(FILE *stream)
{
    fputs("drover trains acoustic models and aligns speech with its transcripts.\n\n"
          "usage: drover COMMAND [ARGUMENTS]\n\n",
          stream);
    for (size_t i = 0; COMMANDS[i]->summary; i++)
        fprintf(stream, "  %-13s%s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\n'drover COMMAND --help' says more, and 'drover --version' gives the version.\n",
          stream);
}

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int dispatch(const struct command *command, int argc, char **argv)
{
    /* The words after `cmd` are another program's. */
    int end = command == &CMD_COMMAND ? MIN(argc, 2) : argc;
    for (int i = 1; i < end && strcmp(argv[i], "--") != 0; i++) {
        if (asks_for_help(argv[i])) {
            fputs(command->help, stdout);
            return STATUS_DONE;
        }
    }
    struct error err;
    int status = command->run(argc, argv, &err);
    return status < 0 ? (int)report_error(&err) : status;
}

int main(int argc, char **argv)
{
    /* Children are started through /proc/self/exe, which would show as "exe" in ps and top. */
    prctl(PR_SET_NAME, "drover");
    /* A reader of the progress that goes away must not end the run. */
    signal(SIGPIPE, SIG_IGN);
    /* An inherited SIG_IGN would hide how children end. */
    signal(SIGCHLD, SIG_DFL);
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_BAD_INPUT;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_overview(stdout);
        return STATUS_DONE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("drover " DROVER_VERSION);
        return STATUS_DONE;
    }
    for (size_t i = 0; COMMANDS[i]; i++) {
        if (strcmp(argv[1], COMMANDS[i]->name) == 0)
            return dispatch(COMMANDS[i], argc - 1, argv + 1);
    }
    struct error err;
    error_set(&err, FAULT_INPUT, "there is no command '%s'; see 'drover --help'", argv[1]);
    return (int)report_error(&err);
}
