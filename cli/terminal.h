/* Text for people. */
#ifndef DROVER_CLI_TERMINAL_H
#define DROVER_CLI_TERMINAL_H

#include "base/json.h"
#include <stdio.h>

/* fprintf(), but control characters other than newline and tab are shown as "?", so that a file
 * name or a word cannot drive the terminal. */
void terminal_print(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));

enum tone { TONE_PLAIN = 0, TONE_BOLD = 1, TONE_RED = 31 };

/* For what is printed next. It does nothing unless the stream is a terminal and NO_COLOR is unset
 * or empty. */
void terminal_tone(FILE *stream, enum tone tone);
/* Whether it is a terminal that can move its cursor. */
bool terminal_is_capable(FILE *stream);

struct short_text {
    char text[32];
};

/* "4.2 s", "3 min 05 s" or "2 h 10 min". */
struct short_text duration_text(double seconds);

/* Seconds since 1970 as a local date and time. */
struct short_text time_text(double seconds);
/* A line on standard error that starts with the time, for commands that run for long. */
void terminal_log(const char *news);
/* One line on standard output, in ASCII. */
void terminal_print_json(const json_t *value);

#endif
