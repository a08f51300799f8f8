#include "cli/wait.h"

#include "base/memory.h"
#include "cli/display.h"
#include "cli/summary.h"

#include <unistd.h>

enum { POLL_US_MIN = 20000, POLL_US_MAX = 250000 };

json_t *wait_for_end(struct connection *connection, struct error *err)
{
    struct display display = {0};
    connection->waits_for_ever = true;
    json_t *run = NULL;
    for (useconds_t pause_us = POLL_US_MIN;; pause_us = MIN(pause_us + pause_us / 8, POLL_US_MAX)) {
        bool is_abandoned = connection->is_local && connection_is_unattended(connection);
        run = connection_query(connection, "run", err);
        display_update(&display, run);
        if (!run_is(run, "running"))
            break;
        connection->created_ms = json_get_i64(run, "created_ms");
        json_decref(run);
        run = NULL;
        if (is_abandoned) {
            error_set(err, FAULT_LOST,
                      "the run in %s was interrupted; 'drover resume' goes on with it",
                      connection->folder);
            break;
        }
        usleep(pause_us);
    }
    display_finish(&display, run);
    return run;
}

int wait_and_close(struct connection *connection, FILE *stream, struct error *err)
{
    json_auto_t *run = wait_for_end(connection, err);
    SCOPED_FREE char *how_to_resume =
        connection->folder ? mem_strdup("run 'drover resume' on the same folder")
                           : mem_printf("run 'drover resume %lld'", (long long)connection->run);
    if (run_is(run, "done"))
        summary_print(stream, run, NULL);
    return connection_close(connection, run ? (int)summary_status(run, how_to_resume) : -1);
}
