#include "corpus/transcripts/time_stamp.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { WHOLE_DIGITS_MAX = 6, CLOCK_FIELDS_MAX = 3 };

static size_t digits_at(const char *text)
{
    size_t count = 0;
    while (count <= WHOLE_DIGITS_MAX && isdigit((unsigned char)text[count]))
        count++;
    return count;
}

const char *time_stamp_parse(const char *text, double *seconds)
{
    size_t digits = digits_at(text);
    if (digits == 0 || digits > WHOLE_DIGITS_MAX)
        return NULL;
    *seconds = (double)strtol(text, NULL, 10);
    const char *at = text + digits;
    int fields = 1;
    for (; fields < CLOCK_FIELDS_MAX && *at == ':' && digits_at(at + 1) > 0; fields++) {
        *seconds = *seconds * 60 + (double)strtol(at + 1, NULL, 10);
        at += 1 + digits_at(at + 1);
    }
    bool is_clock = fields == CLOCK_FIELDS_MAX;
    bool has_fraction = digits_at(at + (*at != '\0')) > 0 &&
                        (*at == '.' || (fields > 1 && *at == ',') || (is_clock && *at == ':') ||
                         (is_clock && *at == '-' && digits_at(at + 1) == 1));
    double unit = 1;
    for (at += has_fraction; has_fraction && isdigit((unsigned char)*at); at++) {
        unit /= 10;
        *seconds += unit * (*at - '0');
    }
    /* "1990s" is a decade. */
    if (fields == 1 && *at == 's' && (has_fraction || at[-1] != '0' || digits == 1))
        return at + 1;
    return fields > 1 || has_fraction ? at : NULL;
}

const char *time_range_parse(const char *text, double *start, double *end)
{
    static const char *const arrows[] = {"-->", "->", "-", "\u2013", "\u2192"};
    const char *at = time_stamp_parse(text, start);
    /* SubViewer's 0:00:01.500,0:00:03.000 */
    if (at && *at == ',' && memchr(text, ':', (size_t)(at - text)) &&
        memchr(text, '.', (size_t)(at - text)))
        return time_stamp_parse(at + 1, end);
    at = at ? at + strspn(at, " \t") : NULL;
    for (size_t i = 0; at && i < COUNT_OF(arrows); i++) {
        if (strncmp(at, arrows[i], strlen(arrows[i])) == 0) {
            at += strlen(arrows[i]);
            return time_stamp_parse(at + strspn(at, " \t"), end);
        }
    }
    return NULL;
}
