#include "lexicon/reading/columns.h"

#include "lexicon/lexicon_file.h"

#include <string.h>

bool column_number(const char *text, double *value)
{
    char copy[64];
    size_t length = strspn(text, "0123456789.,eE+-");
    if (text[length] || length == 0 || length >= sizeof copy)
        return false;
    memcpy(copy, text, length + 1);
    char *comma = strchr(copy + 1, ',');
    if (comma && comma[1])
        *comma = '.';
    char *end = NULL;
    *value = strtod(copy, &end);
    return end != copy && !*end;
}

bool column_is_fraction(const char *text)
{
    double value = 0;
    return column_number(text, &value) && strpbrk(text, ".,eE");
}

static size_t leading_numbers(const struct dictionary_line *line)
{
    double value = 0;
    size_t count = 0;
    while (count < NUMBERS_WITH_PAUSES && count + 1 < line->count &&
           column_number(line->fields[count + 1].text, &value))
        count++;
    return count;
}

static size_t certain_numbers(const struct dictionary_line *line)
{
    size_t count = leading_numbers(line);
    for (size_t i = 2; count == NUMBERS_WITH_PAUSES && i <= count; i++) {
        if (column_is_fraction(line->fields[i].text))
            return count;
    }
    return count > 0 && column_is_fraction(line->fields[1].text);
}

struct column_layout columns_detect(const struct dictionary_lines *lines)
{
    size_t certain = 0;
    size_t tabbed = 0;
    size_t likely = 0;
    size_t entries = 0;
    size_t gaps[2] = {0, 0}; /* before a last phone: spaces, tabs */
    bool has_one = false;
    for (size_t i = 0; i < lines->lines.count; i++) {
        const struct dictionary_line *line = &lines->lines.items[i];
        size_t numbers = certain_numbers(line);
        double value = 0;
        entries += line->count > 1;
        certain += numbers > 0;
        tabbed += numbers > 0 && line->fields[numbers].before_tab;
        likely += numbers > 0 ||
                  (line->count > 2 && column_number(line->fields[1].text, &value) && value == 1);
        if (line->count > leading_numbers(line) + 2)
            gaps[line->fields[line->count - 2].before_tab]++;
        for (size_t at = MAX(numbers, 1U) + 1; at < line->count; at++)
            has_one |= strcmp(line->fields[at].text, "1") == 0;
    }
    return (struct column_layout){.always = likely == entries,
                                  .often = 2 * certain >= entries && !has_one,
                                  .spaces_phones = gaps[0] > gaps[1],
                                  .tabs_numbers = 2 * tabbed > certain};
}

size_t columns_count(const struct dictionary_line *line, struct column_layout layout)
{
    size_t certain = certain_numbers(line);
    size_t numbers = leading_numbers(line);
    if (layout.spaces_phones && numbers == NUMBERS_WITH_PAUSES && line->fields[numbers].before_tab)
        return numbers;
    if (certain > 0 || numbers == 0 || line->count == 2)
        return certain;
    if (layout.always || (layout.spaces_phones && line->fields[1].before_tab))
        return 1;
    return layout.often && strcmp(line->fields[1].text, "1") == 0 &&
           (line->fields[1].before_tab || !layout.tabs_numbers);
}
