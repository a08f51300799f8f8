#include "cli/connection.h"
#include "cli/display.h"
#include "cli/terminal.h"

/* A local run's folder also holds the runs that its newest one replaced. */
static int collect(struct connection *connection, struct error *err)
{
    int64_t newest = connection->run;
    if (!connection->is_local)
        return connection_command(connection, connection_request(connection, "collect"), err) < 0
                   ? -1
                   : 0;
    connection->run = 0;
    json_auto_t *status = connection_query(connection, "status", err);
    const json_t *runs = json_object_get(status, "runs");
    bool failed = !status;
    for (size_t i = 0; i < json_array_size(runs) && !failed; i++) {
        const json_t *run = json_array_get(runs, i);
        connection->run = json_get_i64(run, "id");
        if (connection->run == newest && !run_is(run, "done") && !run_is(run, "cancelled"))
            terminal_print(stderr, "note: the newest run is not finished, so it keeps its "
                                   "artifacts; cancel it to free them\n");
        else
            failed =
                connection_command(connection, connection_request(connection, "collect"), err) < 0;
    }
    return failed ? -1 : 0;
}

static int run_gc(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    bool failed = parse_options(argc, argv, err, QUERY_OPTIONS(&connection)) ||
                  connection_open_operand(&connection, argc, argv, false, err) ||
                  collect(&connection, err);
    json_auto_t *freed = failed ? NULL : connection_query(&connection, "sweep", err);
    if (freed && connection.wants_json)
        terminal_print_json(freed);
    else if (freed)
        terminal_print(stdout, "Freed %.1f MB in %d artifacts. The store still holds %.1f MB.\n",
                       json_get_real(freed, "bytes") / 1e6, json_get_int(freed, "artifacts"),
                       json_get_real(freed, "kept_bytes") / 1e6);
    return connection_close(&connection, freed ? 0 : -1);
}

const struct command GC_COMMAND = {
    "gc", "free the artifacts of finished runs",
    "usage: drover gc [RUN] [--json] [OPTIONS]\n\n"
    "Deletes the features, egs and checkpoints of a run that has stopped, or of all that are done "
    "or\n"
    "cancelled, unless another run has them too. Outputs and the job database stay.\n" RUN_HELP
        CONNECTION_HELP "\nexample: drover gc out/\n",
    run_gc};
