/* The arguments of `drover cmd`, which are those of Kaldi's run.pl. */
#ifndef DROVER_CLI_CMD_CMD_CALL_H
#define DROVER_CLI_CMD_CMD_CALL_H

#include "base/error.h"
#include "base/json.h"

/* --pick: by their logs, all tasks, those that have not succeeded, or those that have not ended. */
enum { PICK_ALL, PICK_FAILED, PICK_INCOMPLETE };

struct cmd_call {
    json_t *request; /* as in schemas/wire/shell.h */
    const char *coordinator, *key;
    int pick;
    bool is_local;
};

/* Release the request after a failure too. */
int cmd_call_parse(int argc, char **argv, struct cmd_call *call, struct error *err);

/* How the tasks ended. */
struct cmd_outcome {
    int64_t failed;
    int32_t first_failed; /* that task's number */
};

/* Runs the tasks on this host, and records them in .drover/jobs.db. */
int cmd_run_local(const struct cmd_call *call, struct cmd_outcome *outcome, struct error *err);
/* Runs the tasks through a coordinator. Returns 1, having done nothing, if there is none. */
int cmd_run_remote(const struct cmd_call *call, struct cmd_outcome *outcome, struct error *err);

#define CMD_FOLDER ".drover"

#endif
