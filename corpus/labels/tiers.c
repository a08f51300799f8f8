#include "corpus/labels/tiers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

int interval_compare(const void *left, const void *right)
{
    const struct interval *a = left;
    const struct interval *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->end > b->end) - (a->end < b->end);
}

bool tier_is_called(const char *name, const char *kind)
{
    size_t length = strlen(name);
    size_t at = length - MIN(length, strlen(kind));
    return strcasecmp(name + at, kind) == 0 &&
           (at == 0 || (at >= 3 && strncmp(name + at - 3, " - ", 3) == 0));
}

void tier_close_slivers(struct tier *tier, const char *pause, double seconds)
{
    int32_t count = 0;
    for (int32_t i = 0; i < tier->count; i++) {
        struct interval next = tier->intervals[i];
        struct interval *last = count > 0 ? &tier->intervals[count - 1] : NULL;
        double reached = last ? last->end : 0;
        if (!*next.label || (strcmp(next.label, pause) == 0 &&
                             next.end - MAX(next.start, reached) < SLIVER_SECONDS))
            continue;
        if (next.start > reached && next.start - reached < SLIVER_SECONDS)
            *(last ? &last->end : &next.start) = last ? next.start : 0;
        tier->intervals[count++] = next;
    }
    tier->count = count;
    if (count > 0 && seconds - tier->intervals[count - 1].end < SLIVER_SECONDS)
        tier->intervals[count - 1].end = seconds;
}

static void add_quoted(struct buffer *out, const char *text, const char *after)
{
    buffer_add_text(out, "\"");
    for (; *text; text++)
        buffer_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_add_text(out, "\"");
    buffer_add_text(out, after);
}

/* A number that is not negative, in units of 10^-decimals. printf() was most of the time of an
 * export. */
static void add_fixed(struct buffer *out, const char *before, long long units, int decimals,
                      bool trims)
{
    enum { BASE = 10 };
    char text[48];
    char *first = text + sizeof text;
    for (; trims && decimals > 0 && units % BASE == 0; decimals--)
        units /= BASE;
    for (int place = 0; place <= decimals || units > 0; place++, units /= BASE) {
        if (place == decimals && place > 0)
            *--first = '.';
        *--first = (char)('0' + units % BASE);
    }
    buffer_add_text(out, before);
    buffer_add(out, first, (size_t)(text + sizeof text - first));
}

/* A nanosecond keeps apart any two samples. */
static long long nanoseconds(double seconds)
{
    return llround(CLAMP(seconds, 0, 1e9) * 1e9);
}

static void add_time(struct buffer *out, const char *before, long long time)
{
    add_fixed(out, before, time, 9, true);
}

/* With `out` NULL, the interval is only counted. */
static void add_interval(struct buffer *out, int32_t *count, long long *from, long long to,
                         const char *label)
{
    if (to <= *from)
        return;
    ++*count;
    if (out) {
        add_fixed(out, "        intervals [", *count, 0, false);
        add_time(out, "]:\n            xmin = ", *from);
        add_time(out, " \n            xmax = ", to);
        buffer_add_text(out, " \n            text = ");
        add_quoted(out, label, " \n");
    }
    *from = to;
}

static int32_t add_intervals(struct buffer *out, const struct tier *tier, long long end)
{
    /* A shorter gap is rounding. A label of no length takes a little time from a neighbour. */
    enum { GAP_NS_MIN = 1000, LABEL_NS_MIN = 10000 };
    long long latest = end; /* that leaves room for the labels still to come */
    for (int32_t i = 0; i < tier->count; i++)
        latest -= *tier->intervals[i].label ? LABEL_NS_MIN : 0;
    int32_t count = 0;
    long long reached = 0;
    for (const struct interval *at = tier->intervals; at < tier->intervals + tier->count; at++) {
        long long least = *at->label ? LABEL_NS_MIN : 0;
        long long until = nanoseconds(at->end);
        if (nanoseconds(at->start) >= reached + GAP_NS_MIN)
            add_interval(out, &count, &reached, MIN(nanoseconds(at->start), latest), "");
        latest += least;
        until = until + GAP_NS_MIN > end ? end : MAX(until, reached + least);
        add_interval(out, &count, &reached, MIN(until, latest), at->label);
    }
    add_interval(out, &count, &reached, end, "");
    return count;
}

static void add_points(struct buffer *out, const struct tier *tier)
{
    buffer_printf(out, " \n        points: size = %d \n", tier->count);
    for (int32_t i = 0; i < tier->count; i++) {
        add_fixed(out, "        points [", i + 1, 0, false);
        add_time(out, "]:\n            number = ", nanoseconds(tier->intervals[i].start));
        buffer_add_text(out, " \n            mark = ");
        add_quoted(out, tier->intervals[i].label, " \n");
    }
}

void textgrid_write(struct buffer *out, const struct tier *tiers, int32_t count, double seconds)
{
    long long end = MAX(nanoseconds(seconds), 1);
    add_time(out,
             "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\nxmin = 0 \nxmax = ", end);
    buffer_printf(out, " \ntiers? <exists> \nsize = %d \nitem []: \n", count);
    for (int32_t i = 0; i < count; i++) {
        buffer_printf(out, "    item [%d]:\n        class = \"%s\" \n        name = ", i + 1,
                      tiers[i].has_points ? "TextTier" : "IntervalTier");
        add_quoted(out, tiers[i].name, " \n");
        add_time(out, "        xmin = 0 \n        xmax = ", end);
        if (tiers[i].has_points) {
            add_points(out, &tiers[i]);
        } else {
            buffer_printf(out, " \n        intervals: size = %d \n",
                          add_intervals(NULL, &tiers[i], end));
            add_intervals(out, &tiers[i], end);
        }
    }
}

static void add_escaped(struct buffer *out, const char *text, bool spaces, bool quotes, bool first)
{
    for (const char *at = text; *at;) {
        int32_t code = 0;
        size_t length = text_decode(at, &code);
        bool escape =
            code < ' ' || (code == 0xfffd && length == 1) || (spaces && text_is_space(code)) ||
            (at == text && first) || (quotes && code == '"') ||
            (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]));
        for (; length > 0; length--, at++) {
            if (escape)
                buffer_printf(out, "%%%02X", (unsigned char)*at);
            else
                buffer_add(out, at, 1);
        }
    }
}

long long confidence_thousandths(const struct interval *interval)
{
    return llround(CLAMP(interval->confidence, 0, 1) * 1000);
}

void thousandths_write(struct buffer *out, const char *before, long long thousandths)
{
    add_fixed(out, before, thousandths, 3, false);
}

long long whole_ms(double seconds)
{
    return (long long)floor(fmin(fmax(seconds, 0), INT32_MAX) * 1000 + 1e-6);
}

void ctm_write_id(struct buffer *out, const char *id)
{
    add_escaped(out, id, true, false, *id == ';'); /* ";;" starts a comment */
}

void ctm_write(struct buffer *out, const char *id, int32_t channel, const struct tier *tier)
{
    SCOPED(buffer_free) struct buffer escaped = {0};
    ctm_write_id(&escaped, id);
    add_fixed(&escaped, " ", channel, 0, false);
    for (int32_t i = 0; i < tier->count; i++) {
        const struct interval *interval = &tier->intervals[i];
        if (!*interval->label)
            continue;
        long long start = whole_ms(interval->start);
        buffer_add(out, escaped.data, escaped.size);
        add_fixed(out, " ", start, 3, false);
        add_fixed(out, " ", whole_ms(interval->end) - start, 3, false);
        buffer_add_text(out, " ");
        add_escaped(out, interval->label, true, false, false);
        add_fixed(out, " ", confidence_thousandths(interval), 3, false);
        buffer_add_text(out, "\n");
    }
}

/* To a spreadsheet. A sign by itself is none, nor is SAMPA's "@U". */
static bool is_formula(const char *text)
{
    return text[0] && text[1] && (strchr("=+-", *text) || (*text == '@' && strpbrk(text, "(|!")));
}

void tsv_write_cell(struct buffer *out, const char *text)
{
    add_escaped(out, text, false, true, is_formula(text));
}

void tsv_write_label(struct buffer *out, const char *text)
{
    if (!strchr(text, '"')) {
        tsv_write_cell(out, text);
        return;
    }
    SCOPED(buffer_free) struct buffer escaped = {0};
    add_escaped(&escaped, text, false, false, is_formula(text));
    add_quoted(out, buffer_text(&escaped), "");
}

void file_name_write(struct buffer *out, const char *id)
{
    for (const char *at = id; *at; at++) {
        bool is_like_escape =
            strncmp(at, "%2F", 3) == 0 || strncmp(at, "%2E", 3) == 0 || strncmp(at, "%25", 3) == 0;
        if (*at == '/' || (at == id && *at == '.') || is_like_escape)
            buffer_printf(out, "%%%02X", *at);
        else
            buffer_add(out, at, 1);
    }
}

char *cell_unescape(char *text)
{
    char *out = text;
    for (const char *at = text; *at; out++) {
        bool escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *out = (char)(escape ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += escape ? 3 : 1;
    }
    *out = '\0';
    return text;
}
