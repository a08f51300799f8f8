#include "cli/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

void terminal_print(FILE *stream, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return;
    for (char *at = text; *at;) {
        int32_t code = 0;
        size_t bytes = text_decode(at, &code);
        bool control =
            (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code < 0xa0);
        for (; bytes > 0; bytes--, at++)
            *at = (char)(control ? '?' : *at);
    }
    fputs(text, stream);
    fflush(stream);
    free(text);
}

struct short_text duration_text(double seconds)
{
    struct short_text out;
    int whole = (int)MIN(seconds + 0.5, 1e9);
    if (seconds < 59.5)
        snprintf(out.text, sizeof out.text, "%.*f s", seconds < 10 ? 1 : 0, seconds);
    else if (whole < 3600)
        snprintf(out.text, sizeof out.text, "%d min %02d s", whole / 60, whole % 60);
    else
        snprintf(out.text, sizeof out.text, "%d h %02d min", whole / 3600, whole / 60 % 60);
    return out;
}

struct short_text time_text(double seconds)
{
    struct short_text out = {""};
    struct tm parts;
    if (localtime_r(&(time_t){(time_t)seconds}, &parts))
        strftime(out.text, sizeof out.text, "%F %T", &parts);
    return out;
}

void terminal_log(const char *news)
{
    terminal_print(stderr, "%s  %s\n", time_text(clock_seconds(CLOCK_REALTIME)).text, news);
}

void terminal_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13));
    putchar('\n');
    fflush(stdout);
}

bool terminal_is_capable(FILE *stream)
{
    const char *term = getenv("TERM");
    return isatty(fileno(stream)) && !(term && strcmp(term, "dumb") == 0);
}

void terminal_tone(FILE *stream, enum tone tone)
{
    const char *refusal = getenv("NO_COLOR");
    if (terminal_is_capable(stream) && !(refusal && *refusal))
        fprintf(stream, "\033[%dm", (int)tone);
}
