/* The subcommands, and what they share. */
#ifndef DROVER_CLI_ARGUMENTS_H
#define DROVER_CLI_ARGUMENTS_H

#include <getopt.h>
#include <stdint.h>

#include "base/error.h"

enum exit_status { STATUS_DONE, STATUS_FAILED, STATUS_BAD_INPUT, STATUS_SOME_LEFT_OUT };

struct command {
    const char *name;
    const char *summary; /* NULL for one that only drover itself starts */
    const char *help;
    /* argv[0] is the command's name. */
    enum exit_status (*run)(int argc, char **argv);
};

extern const struct command ALIGN_COMMAND, RUN_COMMAND, CHECK_COMMAND, DECODE_COMMAND,
    EVALUATE_COMMAND, LANG_COMMAND, COPY_TABLE_COMMAND, CMD_COMMAND, VIEW_COMMAND, INIT_COMMAND,
    SCHEMA_COMMAND, REFERENCE_COMMAND, COORDINATOR_COMMAND, WORKER_COMMAND, SUBMIT_COMMAND,
    STATUS_COMMAND, JOBS_COMMAND, FAILURES_COMMAND, LOGS_COMMAND, WAIT_COMMAND, RESUME_COMMAND,
    CANCEL_COMMAND, GC_COMMAND, SLURM_COMMAND, KEYS_COMMAND, DOCTOR_COMMAND, BENCH_COMMAND,
    LOCAL_WORKER_COMMAND, EXECUTOR_COMMAND, PROBE_COMMAND;

/* Ends with NULL. */
extern const struct command *const COMMANDS[];

/* Prints the error, and returns the status for its class. */
enum exit_status report_error(const struct error *err);

/* getopt_long() with drover's messages: an option's value, -1 at the end, or '?' on an error. */
int next_option(int argc, char **argv, const struct option *options, struct error *err);
int parse_whole_number(const char *option, const char *text, int32_t low, int32_t high,
                       int32_t *value, struct error *err);
/* Checks the number of operands that are left after the options. */
int expect_operands(int argc, char **argv, int count, const char *names, struct error *err);

/* From here on SIGINT and SIGTERM end no process, and interruption() gives the one that came, or 0.
 */
void catch_interruptions(void);
int interruption(void);

#endif
