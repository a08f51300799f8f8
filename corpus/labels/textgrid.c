#include "corpus/labels/textgrid.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Both forms are one series of numbers and quoted strings; all else in them is comment. */
struct scanner {
    const char *text, *at;
    struct arena *arena;
    bool failed;
};

static bool starts_value(const char *at)
{
    return *at == '"' || isdigit((unsigned char)at[*at == '-' || *at == '+' || *at == '.']);
}

static void skip_comment(struct scanner *s)
{
    while (*s->at && !starts_value(s->at)) {
        const char *stops = *s->at == '!' ? "\n" : *s->at == '[' ? "]\n" : NULL;
        s->at += stops ? strcspn(s->at, stops) : 1;
    }
}

static double scan_number(struct scanner *s)
{
    if (s->failed)
        return 0;
    skip_comment(s);
    char *end = NULL;
    double value = strtod(s->at, &end);
    s->failed = end == s->at || !isfinite(value);
    s->at = end;
    return s->failed ? 0 : value;
}

/* Every item takes several bytes, which bounds what is allocated. */
static int32_t scan_count(struct scanner *s)
{
    double count = scan_number(s);
    s->failed |= count < 0 || count > INT32_MAX || strnlen(s->at, (size_t)count) < (size_t)count;
    return s->failed ? 0 : (int32_t)count;
}

static const char *scan_string(struct scanner *s)
{
    if (!s->failed)
        skip_comment(s);
    s->failed |= *s->at != '"';
    if (s->failed)
        return "";
    const char *end = s->at + 1;
    while (*end && (*end != '"' || end[1] == '"'))
        end += *end == '"' ? 2 : 1;
    char *text = arena_alloc(s->arena, (size_t)(end - s->at), 1);
    char *out = text;
    for (const char *at = s->at + 1; at < end; at += *at == '"' ? 2 : 1)
        *out++ = *at;
    s->failed = !*end;
    s->at = *end ? end + 1 : s->at;
    return text;
}

static void scan_tier(struct scanner *s, struct textgrid *grid)
{
    bool has_intervals = strcmp(scan_string(s), "IntervalTier") == 0;
    struct tier tier = {.name = scan_string(s), .has_points = !has_intervals};
    scan_number(s);
    scan_number(s);
    tier.count = scan_count(s);
    tier.intervals = arena_new(s->arena, struct interval, tier.count);
    for (int32_t i = 0; i < tier.count && !s->failed; i++) {
        tier.intervals[i].start = scan_number(s);
        tier.intervals[i].end = has_intervals ? scan_number(s) : tier.intervals[i].start;
        tier.intervals[i].label = scan_string(s);
    }
    for (int32_t i = 1; i < tier.count && !s->failed; i++) {
        if (tier.intervals[i].start < tier.intervals[i - 1].start) {
            qsort(tier.intervals, (size_t)tier.count, sizeof *tier.intervals, interval_compare);
            break;
        }
    }
    grid->tiers[grid->count++] = tier;
}

int textgrid_parse(const char *text, const char *path, struct arena *arena, struct textgrid *grid,
                   struct error *err)
{
    struct scanner s = {text, text, arena, false};
    if (strncmp(scan_string(&s), "ooTextFile", strlen("ooTextFile")) != 0 ||
        strcmp(scan_string(&s), "TextGrid") != 0)
        return fail(err, FAULT_INPUT,
                    "%s is not a TextGrid in text form; save it from Praat as a text file", path);
    double start = scan_number(&s);
    double end = scan_number(&s);
    int32_t count = strstr(s.at, "<exists>") ? scan_count(&s) : 0;
    *grid = (struct textgrid){arena_new(arena, struct tier, count), 0, start, end};
    for (int32_t i = 0; i < count && !s.failed; i++)
        scan_tier(&s, grid);
    /* More values mean that a count was not corrected after an edit by hand. */
    if (!s.failed) {
        skip_comment(&s);
        s.failed = *s.at != '\0';
    }
    int line = 1;
    for (const char *at = text; s.failed && at < s.at; at++)
        line += *at == '\n';
    return s.failed
               ? fail(err, FAULT_INPUT,
                      "%s:%d: the TextGrid is malformed or cut short; save it again from Praat",
                      path, line)
               : 0;
}

static void add_string(struct buffer *out, const char *text)
{
    buffer_add_text(out, "\"");
    for (; *text; text++)
        buffer_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_add_text(out, "\"\n");
}

void textgrid_write_short(const struct textgrid *grid, struct buffer *out)
{
    buffer_printf(out, "\"ooTextFile\" \"TextGrid\" %.17g %.17g <exists> %d\n", grid->start,
                  grid->end, grid->count);
    for (const struct tier *tier = grid->tiers; tier - grid->tiers < grid->count; tier++) {
        add_string(out, tier->has_points ? "TextTier" : "IntervalTier");
        add_string(out, tier->name);
        buffer_printf(out, "%.17g %.17g %d\n", grid->start, grid->end, tier->count);
        for (const struct interval *at = tier->intervals; at < tier->intervals + tier->count;
             at++) {
            buffer_printf(out, "%.17g ", at->start);
            if (!tier->has_points)
                buffer_printf(out, "%.17g ", at->end);
            add_string(out, at->label);
        }
    }
}

void textgrid_fit(struct textgrid *grid, double seconds)
{
    const double tolerance = 0.02;
    if (fabs(grid->start) < tolerance || fabs(grid->end - grid->start - seconds) > tolerance)
        return;
    for (struct tier *tier = grid->tiers; tier < grid->tiers + grid->count; tier++) {
        for (int32_t i = 0; i < tier->count; i++) {
            tier->intervals[i].start -= grid->start;
            tier->intervals[i].end -= grid->start;
        }
    }
    grid->end -= grid->start;
    grid->start = 0;
}
