#include "lexicon/lexicon_file.h"

#include "base/files/inputs.h"
#include "base/files/text_file.h"
#include "base/progress.h"
#include "lexicon/reading/columns.h"
#include "lexicon/reading/dict_folder.h"
#include "lexicon/reading/unsplit.h"

#include <string.h>
#include <strings.h>

/* Figures rounded to two places can read 0 or 1, which would close a path. */
#define ROUNDED_AWAY 0.005
#define LEXICON_ENCODING_REMEDY                                                                    \
    TEXT_ENCODING_REMEDY " (for the lexicon alone, input.lexicon_encoding)"

enum {
    FILE_BYTES_MAX = 1 << 30,
    FIELD_BYTES_MAX = 1000,
    PHONES_MAX = 1000,
    PHONE_NAMES_MAX = 20000,
    UNDECODED_SHOWN = 3
};

struct parser {
    struct lexicon *lexicon;
    const struct optionals *optionals;
    struct lexicon_source source;
    struct lexicon_report *report;
    struct dict_folder folder;
    struct column_layout layout;
    int32_t phones_column;
    VECTOR(int32_t) phones;
    struct buffer key;
    int32_t problem_count;
    int32_t lines_with[NUMBERS_WITH_PAUSES + 1];
    int32_t numeral_lines; /* whose first phone looks like a number */
    const struct dictionary_line *first_numeral;
    int32_t undecoded_lines;
};

struct lexicon_source lexicon_source_of(const json_t *recipe)
{
    const char *numbers = json_get_text(recipe, "input.lexicon_numbers");
    const char *own = json_get_text(recipe, "input.lexicon_encoding");
    return (struct lexicon_source){json_get_text(recipe, "lexicon"),
                                   *own ? own : json_get_text(recipe, "input.encoding"),
                                   strlen(numbers) == 1 ? *numbers - '0' : NUMBERS_AUTO};
}

void lexicon_report_free(struct lexicon_report *report)
{
    buffer_free(&report->problems);
    buffer_free(&report->notes);
}

static void add_problem(struct parser *p, const struct dictionary_line *line, const char *what)
{
    struct buffer *problems = &p->report->problems;
    p->problem_count++;
    const char *word = line->fields[0].text;
    buffer_printf(problems, "%s:%d: '%.*s' %s\n", p->source.path, line->number, text_fit(word, 60),
                  word, what);
}

/* The length of a word without the "(2)" that marks a variant. */
static size_t unmarked_length(const char *word)
{
    const char *open = strrchr(word, '(');
    if (!open || open == word)
        return strlen(word);
    size_t digits = strspn(open + 1, "0123456789");
    return digits > 0 && strcmp(open + 1 + digits, ")") == 0 ? (size_t)(open - word) : strlen(word);
}

static const char *parse_numbers(const struct dictionary_line *line, size_t count,
                                 struct pronunciation *entry)
{
    double n[NUMBERS_WITH_PAUSES] = {1};
    for (size_t i = 0; i < count; i++) {
        if (i + 1 >= line->count || !column_number(line->fields[i + 1].text, &n[i]))
            return "lacks a number before its phones; add it, or change input.lexicon_numbers";
    }
    if (!(n[0] >= 0 && n[0] <= 1))
        return "has a probability that is not from 0 to 1; correct it";
    entry->probability = (float)(n[0] > 1e-30 ? n[0] : ROUNDED_AWAY);
    if (count < NUMBERS_WITH_PAUSES)
        return NULL;
    entry->silence = (struct silence_probs){(float)CLAMP(n[1], ROUNDED_AWAY, 1 - ROUNDED_AWAY),
                                            (float)CLAMP(n[2], ROUNDED_AWAY, 1e6),
                                            (float)CLAMP(n[3], ROUNDED_AWAY, 1e6)};
    return n[1] >= 0 && n[1] <= 1 && n[2] >= 0 && n[3] >= 0
               ? NULL
               : "has a silence probability outside 0 to 1, or a factor below 0; correct it";
}

/* A dict folder says which phones are not speech. They become the built-in ones. */
static const char *phone_name(const struct parser *p, const char *word, const char *phone)
{
    if (symbols_find(&p->folder.optional, phone) >= 0)
        return p->optionals->symbols[SYMBOL_SILENCE].phone;
    if (symbols_find(&p->folder.silences, phone) < 0 || optionals_find(p->optionals, phone) >= 0)
        return phone;
    return strcasecmp(word, "<unk>") == 0 || strcasecmp(phone, "spn") == 0
               ? p->optionals->unknown_phone
               : p->optionals->symbols[SYMBOL_NOISE].phone;
}

static const char *check_fields(const struct parser *p, const struct dictionary_line *line,
                                size_t numbers)
{
    if (line->count <= 1 + numbers)
        return "has no phones; add some after it or drop the line";
    if (p->phones_column == 0 && line->count > 2 && line->fields[line->count - 2].before_tab)
        return "is not in the first column alone; put the word first, and then a tab and its "
               "phones";
    if (p->phones_column > 1 && numbers == 0 && line->count > 2 && line->fields[0].before_tab &&
        line->fields[1].before_tab)
        return "has a column before its phones that is not a number; correct it, or drop the "
               "column";
    if (line->count > 1 + numbers + PHONES_MAX)
        return "has over 1,000 phones; put each entry on a line of its own";
    for (size_t i = 0; i < line->count; i++) {
        if (strlen(line->fields[i].text) > FIELD_BYTES_MAX)
            return "has a word or a phone of over 1,000 bytes; correct the line";
        if (i > numbers && p->source.numbers != 0 && column_is_fraction(line->fields[i].text))
            return "has a number among its phones; put one or four numbers after the word";
    }
    return NULL;
}

/* Names the first few, and then counts the rest. */
static void note_undecoded(struct parser *p, const struct dictionary_line *line)
{
    if (p->undecoded_lines++ < UNDECODED_SHOWN)
        buffer_printf(&p->report->notes, "%s:%d: not %s, so its entry is left out; %s\n",
                      p->source.path, line->number, text_encoding_name(p->source.encoding),
                      LEXICON_ENCODING_REMEDY);
}

static void parse_line(struct parser *p, const struct dictionary_line *line)
{
    if (!line->is_valid) {
        note_undecoded(p, line);
        return;
    }
    const char *word = line->fields[0].text;
    size_t numbers = p->source.numbers == NUMBERS_AUTO ? columns_count(line, p->layout)
                                                       : (size_t)p->source.numbers;
    struct pronunciation entry = {.line = line->number};
    const char *problem = parse_numbers(line, numbers, &entry);
    problem = problem ? problem : check_fields(p, line, numbers);
    if (problem) {
        add_problem(p, line, problem);
        return;
    }
    double value = 0;
    p->lines_with[numbers]++;
    if (column_number(line->fields[1 + numbers].text, &value) && p->numeral_lines++ == 0)
        p->first_numeral = line;
    p->phones.count = 0;
    for (size_t i = 1 + numbers; i < line->count; i++)
        vector_push(&p->phones,
                    symbols_add(&p->lexicon->phones, phone_name(p, word, line->fields[i].text)));
    text_key(word, unmarked_length(word), KEEP_CASE, &p->key);
    entry.length = (int32_t)p->phones.count;
    if (p->key.size > 0)
        lexicon_add(p->lexicon, symbols_add(&p->lexicon->words, p->key.data), p->phones.items,
                    &entry);
}

/* Whether a phone has a part in a word of several phones. */
static bool is_speech(const struct lexicon *lexicon, int32_t phone)
{
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        const struct pronunciation *entry = &lexicon->pronunciations.items[i];
        for (int32_t at = 0; entry->length > 1 && at < entry->length; at++) {
            if (lexicon_phones(lexicon, entry)[at] == phone)
                return true;
        }
    }
    return false;
}

/* Sorted, so that the order of a file's lines does not decide the numbering. */
static void number_phones(struct lexicon *lexicon, const struct optionals *optionals)
{
    SCOPED(symbols_free) struct symbols found = lexicon->phones;
    lexicon->phones = (struct symbols){0};
    for (int32_t i = 0; i < optionals->count; i++) {
        const char *phone = optionals->symbols[i].phone;
        if (i < SYMBOLS_BUILT_IN || !is_speech(lexicon, symbols_find(&found, phone)))
            symbols_add(&lexicon->phones, phone);
        if (i == SYMBOL_NOISE)
            symbols_add(&lexicon->phones, optionals->unknown_phone);
    }
    lexicon->first_speech_phone = lexicon->phones.count;

    size_t count = (size_t)found.count;
    SCOPED_FREE const char **names = mem_copy(found.names, count, sizeof *names);
    qsort(names, count, sizeof *names, compare_strings);
    SCOPED_FREE int32_t *renumbered = mem_alloc(count, sizeof *renumbered);
    for (size_t i = 0; i < count; i++)
        renumbered[symbols_find(&found, names[i])] = symbols_add(&lexicon->phones, names[i]);
    for (size_t i = 0; i < lexicon->phone_ids.count; i++)
        lexicon->phone_ids.items[i] = renumbered[lexicon->phone_ids.items[i]];
}

static void add_notes(struct parser *p, const struct dictionary_lines *lines)
{
    struct buffer *notes = &p->report->notes;
    const char *path = p->source.path;
    if (p->undecoded_lines > UNDECODED_SHOWN)
        buffer_printf(notes, "%s: %d more entries are left out for the same reason\n", path,
                      p->undecoded_lines - UNDECODED_SHOWN);
    if (lines->phrases > 0)
        buffer_printf(
            notes,
            "%s:%d: an entry of several words is left out (lines like it: %d); join them with _\n",
            path, lines->first_phrase, lines->phrases);
    if (lines->headings > 0)
        buffer_printf(notes, "%s: a title or header is left out (lines like it: %d)\n", path,
                      lines->headings);
    if (lines->has_more_columns)
        buffer_printf(notes, "%s: the other columns are left out\n", path);
    if (lines->is_htk)
        buffer_printf(notes, "%s: read as HTK's, without output symbols or closing pauses\n", path);
    if (p->first_numeral)
        buffer_printf(notes,
                      "%s:%d: '%s' is read as starting with a phone that looks like a number "
                      "(lines like it: %d); "
                      "input.lexicon_numbers overrides that\n",
                      path, p->first_numeral->number, p->first_numeral->fields[0].text,
                      p->numeral_lines);
    p->report->is_plain =
        notes->size == 0 && p->lines_with[1] + p->lines_with[NUMBERS_WITH_PAUSES] == 0;
    buffer_printf(
        notes,
        "%s: columns read as phones alone on %d lines, a probability and phones on %d, and four "
        "numbers and phones on %d\n",
        path, p->lines_with[0], p->lines_with[1], p->lines_with[NUMBERS_WITH_PAUSES]);
}

static int fail_with_problems(const struct parser *p, struct error *err)
{
    enum { ROOM = ERROR_MESSAGE_BYTES - 200 };
    const struct buffer *all = &p->report->problems;
    int32_t shown = 0;
    size_t length = 0;
    for (size_t i = 0; i < MIN(all->size, (size_t)ROOM); i++) {
        shown += all->data[i] == '\n';
        length = all->data[i] == '\n' ? i : length;
    }
    if (shown >= p->problem_count)
        return fail(err, FAULT_INPUT, "%.*s", (int)length, all->data);
    return fail(err, FAULT_INPUT, "%.*s\nand %d more bad lines; 'drover check' lists them all",
                (int)length, all->data, p->problem_count - shown);
}

static int parse(struct parser *p, struct buffer *text, struct error *err)
{
    struct dictionary_lines lines = {0};
    dictionary_lines_cut(text, &lines);
    p->phones_column = lines.phones_column;
    p->layout = columns_detect(&lines);
    for (size_t i = 0; i < lines.lines.count; i++, progress_tick())
        parse_line(p, &lines.lines.items[i]);
    add_notes(p, &lines);
    dictionary_lines_free(&lines);
    if (p->lexicon->phones.count > PHONE_NAMES_MAX) {
        buffer_clear(&p->report->problems);
        return fail(err, FAULT_INPUT,
                    "%s has over 20,000 different phones; put spaces between the phones of a word",
                    p->source.path);
    }
    if (p->lexicon->words.count == 0 && p->undecoded_lines > 0)
        return fail(err, FAULT_INPUT, "%.*s", (int)strcspn(p->report->notes.data, "\n"),
                    p->report->notes.data);
    if (p->lexicon->words.count == 0 && p->problem_count == 0)
        return fail(err, FAULT_INPUT, "%s has no entries; each line needs a word, then its phones",
                    p->source.path);
    number_phones(p->lexicon, p->optionals);
    if (unsplit_refuse(p->lexicon, p->source.path, err)) {
        buffer_clear(&p->report->problems);
        return -1;
    }
    return p->problem_count > 0 ? fail_with_problems(p, err) : 0;
}

int lexicon_read_file(struct lexicon *lexicon, struct lexicon_source source,
                      const struct optionals *optionals, struct lexicon_report *report,
                      struct error *err)
{
    SCOPED(lexicon_report_free) struct lexicon_report discarded = {0};
    struct parser p = {.lexicon = lexicon,
                       .optionals = optionals,
                       .source = source,
                       .report = report ? report : &discarded};
    SCOPED(buffer_free) struct buffer text = {0};
    struct input_info info;
    input_inspect(source.path, &info);
    bool failed = (info.is_folder && dict_folder_open(&p.folder, &p.source, FILE_BYTES_MAX, err)) ||
                  text_read_file(p.source.path, source.encoding, FILE_BYTES_MAX, &text, err) ||
                  parse(&p, &text, err);
    buffer_free(&p.key);
    dict_folder_free(&p.folder);
    free(p.phones.items);
    return failed ? -1 : 0;
}
