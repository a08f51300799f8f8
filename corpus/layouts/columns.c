/* What the cells of a table's head show about its columns. */
#include "corpus/layouts/delimited.h"

#include <ctype.h>
#include <string.h>

enum { UNNAMED_COLUMNS_MAX = 8 };

struct columns columns_new(char separator, int32_t header_line)
{
    struct columns columns = {separator, header_line, .spare_text = -1};
    for (enum field_role role = 0; role < FIELD_OTHER; role++)
        columns.of[role] = -1;
    return columns;
}

int columns_count_recordings(const struct table *table, const struct columns *columns, int column)
{
    SCOPED(cells_free) struct cells cells = {0};
    int count = 0;
    for (int32_t i = columns->header_line; i < table->head_count; i++) {
        cells_split(&cells, table->head[i], columns->separator);
        count += (cells.all.count > 1 || columns->count == 1) &&
                 table->names_recording(table, cells_at(&cells, column));
    }
    return count;
}

static bool is_letter(char c)
{
    return isalpha((unsigned char)c) || (unsigned char)c >= 0x80;
}

/* Three words, or in a script without spaces as many bytes as five characters. */
bool is_like_sentence(const char *text)
{
    int words = 0;
    int other_bytes = 0;
    for (const char *at = text; *at; at++) {
        words += is_letter(*at) && (at == text || at[-1] == ' ');
        other_bytes += (unsigned char)*at >= 0x80;
    }
    return words >= 3 || other_bytes >= 15;
}

bool columns_hold_sentences(const struct table *table, const struct columns *columns, int column)
{
    SCOPED(cells_free) struct cells cells = {0};
    bool holds = false;
    for (int32_t i = columns->header_line; i < table->head_count && !holds; i++) {
        cells_split(&cells, table->head[i], columns->separator);
        holds = is_like_sentence(cells_at(&cells, column));
    }
    return holds;
}

struct column_content {
    size_t weight; /* of its letters, and much more of its spaces */
    size_t digits;
    bool has_spaces, has_points, is_filled;
};

static void add_content(struct column_content *content, const char *cell)
{
    for (const char *at = cell; *at; at++) {
        content->weight += *at == ' ' ? 8 : is_letter(*at);
        content->digits += isdigit((unsigned char)*at) != 0;
        content->has_spaces |= *at == ' ';
        content->has_points |= *at == '.';
        content->is_filled = true;
    }
}

/* Rows of unequal length, or a space after a comma, show separators that belong to the text. */
static int measure(const struct table *table, const struct columns *columns,
                   struct column_content content[UNNAMED_COLUMNS_MAX])
{
    SCOPED(cells_free) struct cells cells = {0};
    size_t count = UNNAMED_COLUMNS_MAX + 1;
    bool is_punctuation = strchr(",;", columns->separator);
    for (int32_t i = columns->header_line; i < table->head_count; i++) {
        const char *spaced = strstr(table->head[i], (char[]){columns->separator, ' ', '\0'});
        cells_split(&cells, table->head[i], columns->separator);
        if (cells.all.count < 2)
            continue;
        if (is_punctuation && spaced &&
            !memchr(table->head[i], '"', (size_t)(spaced - table->head[i])))
            count = 2;
        count = is_punctuation || count > UNNAMED_COLUMNS_MAX ? MIN(count, cells.all.count)
                                                              : MAX(count, cells.all.count);
        for (int column = 0; column < UNNAMED_COLUMNS_MAX; column++)
            add_content(&content[column], cells_at(&cells, column));
    }
    return (int)count;
}

/* Of two texts the normalised one is read: that with fewer digits, or else the later. */
bool columns_choose_by_content(struct table *table, struct columns *columns)
{
    struct column_content content[UNNAMED_COLUMNS_MAX] = {0};
    int file = columns->of[FIELD_FILE];
    columns->count = measure(table, columns, content);
    if (columns->count > UNNAMED_COLUMNS_MAX || file >= columns->count)
        return false;
    size_t most = 0;
    for (int i = 0; i < columns->count; i++)
        most = i == file ? most : MAX(most, content[i].weight);
    int numbers = 0;
    for (int i = 0; i < columns->count; i++) {
        if (i == file || !content[i].is_filled)
            continue;
        numbers += content[i].weight == 0;
        if (2 * content[i].weight >= most) {
            int earlier = columns->of[FIELD_TEXT];
            bool is_better = earlier < 0 || content[i].digits <= content[earlier].digits;
            columns->spare_text = is_better ? earlier : i;
            columns->of[FIELD_TEXT] = is_better ? i : earlier;
        } else if (columns->count == 3 && i > file && !content[i].has_spaces &&
                   !content[i].has_points) {
            columns->of[FIELD_SPEAKER] = i;
        }
    }
    if (columns->count > 2)
        table->columns =
            arena_printf(table->arena, "the text in column %d%s", columns->of[FIELD_TEXT] + 1,
                         columns->of[FIELD_SPEAKER] < 0
                             ? ""
                             : arena_printf(table->arena, ", the speaker in column %d",
                                            columns->of[FIELD_SPEAKER] + 1));
    /* Two columns of numbers may be times, which only a header can say. */
    return columns->of[FIELD_TEXT] >= 0 && numbers < 2;
}
