/* A run's progress on standard error, and its closing summary on standard output. A terminal gets
 * one line for each stage, redrawn in place; anything else gets a plain line for each iteration. */
#ifndef DROVER_CLI_DISPLAY_H
#define DROVER_CLI_DISPLAY_H

#include "coordinator/run.h"

struct display {
    bool on_terminal, line_open;
    double started, stage_started, drawn; /* seconds on the steady clock */
    const char *stage;
    int32_t iteration;
    double first_share; /* of the stage that was already done when it was first seen */
    char figures[128];
    int notices;
};

void display_start(struct display *display);
void display_update(struct display *display, const struct run *run);
void display_notice(struct display *display, const char *text);
/* Ends the line of progress. Prints the summary if the run is done. */
void display_finish(struct display *display, const struct run *run, const char *backend);

#endif
