#include "base/files/cells.h"

#include "base/fatal.h"

#include <pthread.h>
#include <string.h>
#include <unicode/uregex.h>

/* One cell and what ends it. This is a pattern for ICU because no CSV library for C is in both
 * Debian and conda-forge. It matches at any place in any text.
 *
 * ICU saves a state for each turn of a greedy or possessive loop, unless the loop is over a set of
 * several characters. Those, and a lazy loop over an atomic group, match a cell of any length in
 * linear time and a few states. */
static const UChar CELL[] = u"[ \t]*"
                            u"(?:\"((?>[^\"]*)(?>\"\"?[^\"]*)*?)(?:\"|\\z)" /* QUOTED */
                            u"|((?:[^,\n]*[^,\n \t])?))"                    /* PLAIN */
                            u"[ \t]*([,\n]|\\z)";                           /* ENDING */
enum group { QUOTED = 1, PLAIN, ENDING };

/* Compiled once. Each struct cells matches with its own clone, so threads share no state. */
static URegularExpression *pattern;
static UErrorCode pattern_status;

static void compile_pattern(void)
{
    pattern = uregex_open(CELL, -1, 0, NULL, &pattern_status);
}

/* With this pattern, ICU can fail only for lack of memory. */
static void require_success(UErrorCode status)
{
    if (U_FAILURE(status))
        fatal(FAULT_OUT_OF_MEMORY, EXIT_OUT_OF_MEMORY, "out of memory");
}

static URegularExpression *matcher_of(struct cells *cells)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!cells->matcher) {
        pthread_once(&once, compile_pattern);
        UErrorCode status = pattern_status;
        cells->matcher = uregex_clone(pattern, &status);
        require_success(status);
    }
    return cells->matcher;
}

/* What the pattern sees in place of a byte. So one pattern serves every separator, the line need
 * not be UTF-8, and the places in a match are those of bytes. */
static UChar stand_in(const struct splitter *s, char byte)
{
    if (byte == s->separator)
        return ',';
    if (byte == s->quote)
        return '"';
    if (byte == '\r' || byte == '\n')
        return '\n';
    return byte == ' ' || (byte == '\t' && s->is_lenient) ? (UChar)byte : 'x';
}

/* Makes one quote of each pair in a quoted cell. False if there is any other quote. */
static bool add_text(struct splitter *s, const char *text, const char *end, bool is_quoted)
{
    bool is_well_formed = true;
    for (const char *quote = NULL; (quote = memchr(text, s->quote, (size_t)(end - text)));) {
        bool is_pair = is_quoted && quote + 1 < end && quote[1] == s->quote;
        buffer_add(&s->cells->text, text, (size_t)(quote + 1 - text));
        text = quote + 1 + is_pair;
        is_well_formed &= is_pair;
    }
    buffer_add(&s->cells->text, text, (size_t)(end - text));
    return is_well_formed;
}

static void list_cells(const struct splitter *s)
{
    struct cells *cells = s->cells;
    cells->all.count = 0;
    for (size_t at = 0, length = 0; at < cells->text.size; at += length + 1) {
        length = strlen(cells->text.data + at);
        if (at + length < cells->text.size && (s->is_lenient || cells->all.count <= COLUMNS_MAX))
            vector_push_pointer(&cells->all, cells->text.data + at);
    }
}

/* Text holds no NUL, so with that as the quote there is none. */
struct splitter splitter_new(struct cells *cells, char separator, char quote)
{
    cells->all.count = 0;
    buffer_clear(&cells->text);
    return (struct splitter){cells, .separator = separator, .quote = quote};
}

bool splitter_feed(struct splitter *s, const char *line)
{
    /* A cell that the last line left open is opened again, by a quote before this one. */
    int32_t shift = s->is_open;
    size_t bytes = strlen(line);
    if (bytes >= INT32_MAX - 1)
        fatal(FAULT_INPUT, EXIT_FAILURE, "a line is over 2 GiB; put each row on a line of its own");
    int32_t length = shift + (int32_t)bytes;
    SCOPED_FREE UChar *subject = mem_resize(NULL, bytes + 1, sizeof *subject);
    subject[0] = '"';
    for (size_t i = 0; i < bytes; i++)
        subject[(size_t)shift + i] = stand_in(s, line[i]);

    URegularExpression *matcher = matcher_of(s->cells);
    UErrorCode status = U_ZERO_ERROR;
    uregex_setText(matcher, subject, length, &status);
    bool follows_separator = false;
    for (int32_t at = 0; at <= length;) {
        uregex_lookingAt(matcher, at, &status);
        enum group group = uregex_start(matcher, QUOTED, &status) >= 0 ? QUOTED : PLAIN;
        int32_t start = uregex_start(matcher, group, &status);
        int32_t end = uregex_end(matcher, group, &status);
        int32_t ending = uregex_start(matcher, ENDING, &status);
        require_success(status);
        if (!add_text(s, line + (start - shift), line + (end - shift), group == QUOTED) &&
            !s->is_lenient)
            return false;
        bool has_separator = ending < length && subject[ending] == ',';
        s->is_open = group == QUOTED && end == length && !s->is_lenient;
        if (s->is_open) {
            buffer_add_text(&s->cells->text, "\n");
        } else if (group == QUOTED || end > start || follows_separator || has_separator) {
            buffer_add(&s->cells->text, "", 1);
            s->is_complete |= !has_separator;
        }
        follows_separator = has_separator;
        at = ending + 1;
    }
    if (s->is_complete)
        list_cells(s);
    return true;
}

bool cells_split_strictly(struct cells *cells, const char *line, char separator, char quote)
{
    struct splitter s = splitter_new(cells, separator, quote);
    return splitter_feed(&s, line) && s.is_complete;
}

void cells_split_leniently(struct cells *cells, const char *line, char separator)
{
    struct splitter s = splitter_new(cells, separator, '"');
    s.is_lenient = true;
    splitter_feed(&s, line);
}

void cells_split(struct cells *cells, const char *line, char separator)
{
    if (!cells_split_strictly(cells, line, separator, '"'))
        cells_split_strictly(cells, line, separator, '\0');
}

const char *cells_at(const struct cells *cells, int column)
{
    return is_index(column, cells->all.count) ? cells->all.items[column] : "";
}

void cells_free(struct cells *cells)
{
    free((void *)cells->all.items);
    buffer_free(&cells->text);
    uregex_close(cells->matcher);
}
