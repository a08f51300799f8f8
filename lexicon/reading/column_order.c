#include "lexicon/reading/column_order.h"

#include "base/files/cells.h"
#include "base/symbols.h"
#include "base/text.h"
#include "lexicon/lexicon_file.h"

#include <fnmatch.h>
#include <string.h>

#define SEPARATORS "\t,;"
#define WORD_NAMES "word?(s)|headword|spelling|orthography|grapheme?(s)|token"
#define PHONES_NAMES                                                                               \
    "phone?(s)|phoneme?(s)|pron|pronunciation?(s)|?(phonetic?(?))transcription|phonetic?(s)|ipa|"  \
    "arpabet|?(x?(-))sampa"
#define NUMBER_NAMES "p|weight|*prob*|*silence*|*correction*"

enum { HEADER_LINE_MAX = 10, SAMPLE_BYTES = 16384 };

/* Columns count from 0. */
struct order {
    char separator;
    int32_t header_line; /* 0 for none */
    int word, phones, count;
    int numbers[NUMBERS_WITH_PAUSES], number_count;
};

static bool is_named(const char *cell, const char *pattern)
{
    enum { NAME_BYTES_MAX = 60 };
    return strlen(cell) <= NAME_BYTES_MAX &&
           fnmatch(pattern, cell, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool read_header(const struct cells *cells, struct order *o)
{
    o->word = o->phones = -1;
    for (int i = 0; i < (int)cells->all.count; i++) {
        const char *cell = cells_at(cells, i);
        o->count = *cell ? i + 1 : o->count;
        if (o->word < 0 && is_named(cell, "@(" WORD_NAMES ")"))
            o->word = i;
        else if (o->phones < 0 && is_named(cell, "@(" PHONES_NAMES ")"))
            o->phones = i;
        else if (o->number_count < NUMBERS_WITH_PAUSES && is_named(cell, "@(" NUMBER_NAMES ")"))
            o->numbers[o->number_count++] = i;
    }
    return o->word >= 0 && o->phones >= 0;
}

static bool find_header(const char *sample, char separator, struct order *o)
{
    SCOPED(cells_free) struct cells cells = {0};
    SCOPED_FREE char *copy = mem_strdup(sample);
    char *rest = copy;
    const char *line = NULL;
    for (int32_t number = 1; number <= HEADER_LINE_MAX && (line = text_next_line(&rest));
         number++) {
        cells_split(&cells, line, separator);
        *o = (struct order){separator, .header_line = number};
        if (read_header(&cells, o))
            return true;
    }
    return false;
}

/* "K AE T<tab>cat" has the shape of "cat K AE T<tab>noun". But in the first, most lines start with
 * what is a later phone in some line. */
static bool has_phones_first(const char *sample, char separator)
{
    SCOPED(cells_free) struct cells cells = {0};
    SCOPED(symbols_free) struct symbols later = {0};
    SCOPED(arena_free) struct arena arena = {0};
    const char **firsts = arena_new(&arena, const char *, strlen(sample) + 1);
    size_t count = 0;
    size_t lines = 0;
    char *rest = arena_strdup(&arena, sample);
    for (const char *line = NULL; (line = text_next_line(&rest));) {
        lines += *line != '\0';
        if (!strchr(line, separator))
            continue;
        cells_split(&cells, line, separator);
        const char *word = cells_at(&cells, 1);
        char *phones = arena_strdup(&arena, cells_at(&cells, 0));
        const char *first = text_next_field(&phones);
        if (!first || !*word || strchr(word, ' ') || *cells_at(&cells, 2))
            continue;
        firsts[count++] = first;
        for (const char *phone = NULL; (phone = text_next_field(&phones));)
            symbols_add(&later, phone);
    }
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        known += symbols_find(&later, firsts[i]) >= 0;
    return 2 * known > lines;
}

static bool find_order(const struct buffer *text, struct order *o)
{
    SCOPED(arena_free) struct arena arena = {0};
    const char *sample =
        arena_strndup(&arena, buffer_text(text), MIN(text->size, (size_t)SAMPLE_BYTES));
    for (const char *separator = SEPARATORS; *separator; separator++) {
        if (find_header(sample, *separator, o))
            return true;
    }
    for (const char *separator = SEPARATORS; *separator; separator++) {
        *o = (struct order){*separator, .word = 1, .phones = 0, .count = 2};
        if (has_phones_first(sample, *separator))
            return true;
    }
    return false;
}

/* Phones in the last column may run on into further cells. */
static void put_row(const struct cells *cells, const struct order *o, struct buffer *out)
{
    buffer_add_text(out, cells_at(cells, o->word));
    for (int i = 0; i < o->number_count; i++)
        buffer_printf(out, "\t%s", cells_at(cells, o->numbers[i]));
    buffer_printf(out, "\t%s", cells_at(cells, o->phones));
    for (int i = o->count; o->phones == o->count - 1 && i < (int)cells->all.count; i++)
        buffer_printf(out, "\t%s", cells_at(cells, i));
}

bool column_order_apply(struct buffer *text, struct dictionary_lines *lines)
{
    struct order o;
    if (!find_order(text, &o))
        return false;
    lines->has_more_columns = o.count > 2 + o.number_count;
    SCOPED(cells_free) struct cells cells = {0};
    SCOPED(buffer_free) struct buffer given = *text;
    *text = (struct buffer){0};
    char *rest = given.data;
    int32_t number = 1;
    for (const char *line = NULL; (line = text_next_line(&rest)); number++) {
        cells_split(&cells, line, o.separator);
        bool has_word = *cells_at(&cells, o.word);
        bool is_entry = has_word && *cells_at(&cells, o.phones);
        if (number == o.header_line || (number < o.header_line && !is_entry))
            lines->headings += line[strspn(line, SEPARATORS " ")] != '\0';
        else if (cells.all.count < 2 || cells.all.count > COLUMNS_MAX)
            buffer_add_text(text, line);
        else if (has_word)
            put_row(&cells, &o, text);
        buffer_add_text(text, "\n");
    }
    return true;
}
