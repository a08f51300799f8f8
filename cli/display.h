/* A run's progress on standard error. A terminal gets one line for each stage, redrawn in place;
 * anything else gets a plain line for each iteration. `run` is the answer to the query of that
 * name. */
#ifndef DROVER_CLI_DISPLAY_H
#define DROVER_CLI_DISPLAY_H

#include "base/json.h"
#include "base/progress.h"

/* Start from {0}. */
struct display {
    bool line_open, has_told_disk;
    double drawn; /* seconds on the steady clock */
    char stage[32];
    int32_t iteration;
    struct countdown pace; /* of the stage */
    char figures[128];
    int notices;
};

void display_update(struct display *display, const json_t *run);
void display_notice(struct display *display, const char *text);
/* Ends the line of progress. `run` may be NULL. */
void display_finish(struct display *display, const json_t *run);

bool run_is(const json_t *run, const char *state);

#endif
