/* A .lab or .txt transcript: the words of the whole recording. Its lines may start with times, as
 * Whisper's and those of other transcription tools do. */
#include "base/files/file.h"
#include "base/text.h"
#include "corpus/transcripts/markup.h"
#include "corpus/transcripts/passages.h"
#include "corpus/transcripts/time_stamp.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

/* Whether what stands in round brackets at the end of a line is an utterance's id. "(1984)" and
 * "(B52)" are words. */
static bool is_id(const char *id, size_t length, const char *path)
{
    enum { DIGITS_MIN = 3, BYTES_MIN = 6 };
    size_t digits = 0;
    size_t letters = 0;
    for (size_t i = 0; i < length; i++) {
        digits += isdigit((unsigned char)id[i]) != 0;
        letters += isalpha((unsigned char)id[i]) != 0;
    }
    const char *name = path_name(path);
    return memchr(id, '_', length) ||
           (letters > 0 && digits >= DIGITS_MIN && length >= BYTES_MIN) ||
           (strncmp(name, id, length) == 0 && name + length == path_extension(name));
}

/* Sphinx and sclite end a line with "(ID)". */
static void drop_id(char *line, const char *path)
{
    char *open = strrchr(line, '(');
    size_t length = open ? strcspn(open + 1, ")" BLANKS) : 0;
    if (!open || open[length + 1] != ')' || open[length + 2 + strspn(open + length + 2, BLANKS)])
        return;
    const char *sentence_end = strcasestr(line, "</s>");
    if ((sentence_end && sentence_end < open) ||
        (open > line && strchr(BLANKS, open[-1]) && is_id(open + 1, length, path)))
        *open = '\0';
}

/* Sphinx names a word's pronunciation as in "THE(2)". */
static void blank_variants(char *line)
{
    for (char *at = strchr(line, '('); at; at = strchr(at + 1, '(')) {
        size_t digits = strspn(at + 1, DIGITS);
        if (at > line && at[-1] != ' ' && digits > 0 && at[digits + 1] == ')')
            memset(at, ' ', digits + 2);
    }
}

/* TIMIT's one line starts with the numbers of its first and last sample, as in "0 46797 She had".
 * The second must be the recording's length at a usual rate. After another number than 0 it must
 * not be round, since "2 50000 dollar cars" may fit by chance. */
static char *skip_sample_numbers(char *line, double seconds)
{
    static const double RATES[] = {8000, 11025, 16000, 20000, 22050, 24000, 32000, 44100, 48000};
    const double tolerance = 0.03;
    char *at = line;
    double samples[2];
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        samples[i] = strtod(at, NULL);
        size_t digits = strspn(at, DIGITS);
        size_t blanks = strspn(at + digits, BLANKS);
        if (digits == 0 || blanks == 0)
            return line;
        at += digits + blanks;
    }
    if (samples[0] > samples[1] / 10 || (samples[0] > 0 && fmod(samples[1], 100) == 0))
        return line;
    for (size_t i = 0; i < COUNT_OF(RATES); i++) {
        if (fabs(samples[1] / RATES[i] - seconds) < tolerance * seconds)
            return at;
    }
    return line;
}

/* Two columns of times, as in Audacity's labels. Two whole numbers need tabs, or they are words. */
static const char *parse_columns(const char *line, double *start, double *end)
{
    const char *second = time_stamp_parse(line, start);
    const char *after =
        second && *second && strchr(BLANKS, *second) ? time_stamp_parse(second + 1, end) : NULL;
    return after && *end >= *start && (*second == '\t' || line[strspn(line, DIGITS)] == '.') ? after
                                                                                             : NULL;
}

/* The end of the times that start a line without brackets, or NULL. `is_sure` tells them from a
 * time of day or a number. */
static const char *parse_times(const char *line, struct passage *p, bool *is_sure)
{
    const char *end = time_range_parse(line, &p->start, &p->end);
    end = end ? end : parse_columns(line, &p->start, &p->end);
    bool is_pair = end != NULL;
    if (!is_pair) {
        end = time_stamp_parse(line, &(double){0});
        p->start = p->end = NAN;
    }
    if (!end || !strchr(BLANKS ":", *end))
        return NULL;
    size_t length = (size_t)(end - line);
    const char *colon = memchr(line, ':', length);
    const char *finer = colon ? colon + 1 + strspn(colon + 1, DIGITS) : end;
    *is_sure = memchr(line, '>', length) || memchr(line, '\t', length) ||
               (finer < end && strchr(":.,", *finer)) ||
               (*line == '0' && (is_pair || (colon && colon[-1] == '0')));
    return is_pair || colon ? end + (*end == ':') : NULL;
}

/* Meeting tools head a paragraph with a line such as "Ann Lee  0:03" or "[Ann] 10:00:03". */
static char *heading_as_label(char *line, struct arena *arena)
{
    enum { NAME_BYTES_MAX = 60 };
    char *gap = memmem(line, strnlen(line, NAME_BYTES_MAX), "  ", 2);
    char *close = *line == '[' ? memchr(line, ']', strnlen(line, NAME_BYTES_MAX)) : NULL;
    if (close && close[1] == ' ' && !isdigit((unsigned char)line[1]) &&
        strchr(close, ':') != strrchr(close, ':'))
        gap = close + 1;
    const char *time = gap ? gap + strspn(gap, BLANKS) : "";
    const char *end = strchr(time, ':') ? time_stamp_parse(time, &(double){0}) : NULL;
    if (!end || end[strspn(end, BLANKS)])
        return line;
    return arena_printf(arena, "%.*s:\t", (int)(gap - line - (gap[-1] == ':')), line);
}

static void take_times(passage_list *lines)
{
    size_t timed = 0;
    bool is_sure = false;
    for (struct passage *p = lines->items; p < lines->items + lines->count; p++)
        timed += parse_times(p->text, &(struct passage){0}, &is_sure) != NULL;
    bool is_habit = timed > 1 && 3 * timed >= lines->count;
    for (struct passage *p = lines->items; p < lines->items + lines->count; p++) {
        const char *end = parse_times(p->text, p, &is_sure);
        if (end && (is_sure || is_habit))
            p->text += end - p->text;
        else if (*p->text != '[' || !time_range_parse(p->text + 1, &p->start, &p->end))
            p->start = p->end = NAN;
    }
}

/* Lines that all have times are captions. Others are stripped as one text, since a tag may be
 * closed on a later line. */
static void strip_lines(passage_list *lines, struct arena *arena)
{
    bool is_timed = true;
    for (size_t i = 0; i < lines->count; i++)
        is_timed &= !isnan(lines->items[i].start);
    SCOPED(buffer_free) struct buffer joined = {0};
    for (struct passage *p = lines->items; p < lines->items + lines->count; p++) {
        if (is_timed)
            p->text = markup_strip(p->text, MARKUP_CAPTIONS, arena);
        else
            buffer_printf(&joined, "%s\n", p->text);
    }
    if (is_timed)
        return;
    char *text = markup_strip(buffer_text(&joined), MARKUP_PLAIN, arena);
    lines->items[0] = (struct passage){text, NULL, NAN, NAN};
    lines->count = 1;
}

int plain_text_read_turns(struct transcript_file *file, struct error *err)
{
    if (chat_is_in(file->text))
        return chat_read_turns(file, err);
    if (subtitles_are_in(file->text))
        return subtitles_read_turns(file, err);
    if (strncmp(file->text + strspn(file->text, "\n"), "start\tend\t", strlen("start\tend\t")) == 0)
        return whisper_tsv_read_turns(file, err);
    SCOPED_FREE passage_list lines = {0};
    char *rest = arena_strdup(file->arena, file->text);
    for (char *line = NULL; (line = text_next_line(&rest));) {
        line += strspn(line, BLANKS);
        drop_id(line, file->path);
        if (strcasestr(line, "</s>"))
            blank_variants(line);
        if (*line &&
            passages_add(&lines, (struct passage){.text = heading_as_label(line, file->arena)},
                         file->path, err))
            return -1;
    }
    if (lines.count == 1)
        lines.items[0].text = skip_sample_numbers(lines.items[0].text, file->seconds);
    if (lines.count > 0) {
        take_times(&lines);
        strip_lines(&lines, file->arena);
    }
    return passages_make_turns(&lines, file, err);
}
