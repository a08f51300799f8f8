#include "cli/display.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/terminal.h"
#include "coordinator/plan/plan.h"

#define REDRAW_SECONDS 0.1
#define PLAIN_LINE_SECONDS 30.0

enum { NOTICES_MAX = 20 };

static double now(void)
{
    return clock_seconds(CLOCK_MONOTONIC);
}

static void clear_line(struct display *d)
{
    if (d->line_open)
        fputs("\r\033[K", stderr);
    d->line_open = false;
}

static void draw(struct display *d, const char *middle, const char *timing, bool stays)
{
    char line[256];
    snprintf(line, sizeof line, "%-9s%s%s%s", d->stage, middle, d->figures, timing);
    clear_line(d);
    d->line_open = terminal_is_capable(stderr) && !stays;
    struct winsize size = {0};
    if (d->line_open && ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        line[MIN(sizeof line, (size_t)size.ws_col) - 1] = '\0';
    terminal_print(stderr, "%s%s", line, d->line_open ? "" : "\n");
    d->drawn = now();
}

static void close_stage(struct display *d)
{
    char timing[64];
    snprintf(timing, sizeof timing, "done in %s", duration_text(now() - d->pace.started).text);
    if (*d->stage)
        draw(d, "", timing, true);
    d->stage[0] = '\0';
}

static void note_figures(struct display *d, const json_t *metrics)
{
    if (!json_object_get(metrics, "objective"))
        return;
    int length = snprintf(d->figures, sizeof d->figures, "objective %.3f  ",
                          json_get_real(metrics, "objective"));
    if (json_object_get(metrics, "held_out_objective") && length < (int)sizeof d->figures)
        snprintf(d->figures + length, sizeof d->figures - (size_t)length, "held out %.3f  ",
                 json_get_real(metrics, "held_out_objective"));
}

static void draw_progress(struct display *d, struct plan_position at, double done, int32_t jobs,
                          double left)
{
    char middle[64];
    char timing[64] = "";
    if (at.iterations > 0)
        snprintf(middle, sizeof middle, "iteration %d/%d  ", at.iteration, at.iterations);
    else if (jobs == 1 && done > 0)
        snprintf(middle, sizeof middle, "%.0f%%  ", 100 * done);
    else
        snprintf(middle, sizeof middle, "job %d/%d  ", (int32_t)done, jobs);
    /* A stage's set-up steps are quick, so its pace shows only after an iteration. */
    if (left >= 0 && (at.iterations == 0 || at.iteration > 1))
        snprintf(timing, sizeof timing, "%s left", duration_text(left).text);
    draw(d, middle, timing, false);
}

bool run_is(const json_t *run, const char *state)
{
    return strcmp(json_get_text(run, "state"), state) == 0;
}

void display_update(struct display *display, const json_t *run)
{
    struct display *d = display;
    const json_t *progress = json_object_get(run, "progress");
    if (*d->stage && strcmp(d->stage, json_get_text(progress, "metrics_stage")) == 0)
        note_figures(d, json_object_get(progress, "metrics"));
    int32_t jobs = json_get_int(progress, "jobs");
    double done =
        jobs - json_get_int(run, "jobs_left") + json_get_real(progress, "job_percent") / 100;
    if (!run_is(run, "running") || jobs == 0)
        return;
    struct plan_position at = {json_get_text(run, "stage"), json_get_int(run, "iteration"),
                               json_get_int(progress, "iterations"), json_get_int(progress, "step"),
                               json_get_int(progress, "steps")};
    double share = (at.step + done / jobs) / MAX(at.steps, 1);
    if (strcmp(d->stage, at.stage) != 0) {
        close_stage(d);
        snprintf(d->stage, sizeof d->stage, "%s", at.stage);
        d->pace = (struct countdown){.started = now(), .first_share = share};
        d->iteration = 0;
        d->figures[0] = '\0';
        d->drawn = terminal_is_capable(stderr) ? 0 : now();
    }
    if (!d->has_told_disk && json_object_get(progress, "disk")) {
        clear_line(d);
        terminal_print(stderr, "%s\n", json_get_text(progress, "disk"));
        d->has_told_disk = true;
    }
    if (d->iteration == 0 && at.iteration == 1)
        d->pace.first_share = share;
    double left = countdown_update(&d->pace, share, now());
    bool new_iteration = at.iteration > 0 && at.iteration != d->iteration;
    d->iteration = at.iteration;
    if (terminal_is_capable(stderr) ? now() - d->drawn > REDRAW_SECONDS
                                    : new_iteration || now() - d->drawn > PLAIN_LINE_SECONDS)
        draw_progress(d, at, done, jobs, left);
}

void display_notice(struct display *display, const char *text)
{
    if (++display->notices > NOTICES_MAX + 1)
        return;
    clear_line(display);
    terminal_print(stderr, "note: %s\n",
                   display->notices > NOTICES_MAX ? "further retries are listed in jobs.db alone"
                                                  : text);
}

void display_finish(struct display *display, const json_t *run)
{
    if (run_is(run, "done"))
        close_stage(display);
    else if (display->line_open)
        fputs("\n", stderr);
}
