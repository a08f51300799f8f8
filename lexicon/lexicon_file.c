/* Reads a dictionary in the forms of Kaldi, the Montreal Forced Aligner, CMUdict and Sphinx. */
#include "lexicon/lexicon.h"

#include <string.h>

#include "base/progress.h"
#include "base/text.h"

enum { FILE_BYTES_MAX = 1 << 30, PROBLEMS_SHOWN = 20, NUMBER_COLUMNS_MAX = 4 };

struct line {
    int32_t number;
    size_t first, count; /* in the parser's fields */
};

struct parser {
    struct lexicon *lexicon;
    const struct optionals *optionals;
    const char *path;
    VECTOR(char *) fields;
    VECTOR(struct line) lines;
    VECTOR(int32_t) phones;
    struct buffer key, problems;
    int problem_count;
};

static void add_problem(struct parser *p, int32_t line, const char *word, const char *what)
{
    if (p->problem_count++ >= PROBLEMS_SHOWN)
        return;
    buffer_printf(&p->problems, "%s%s:%d: '", p->problems.size ? "\n" : "", p->path, line);
    char *shown = mem_printf("%.60s", word);
    text_add_repaired(&p->problems, shown);
    free(shown);
    buffer_printf(&p->problems, "' %s", what);
}

static void split_line(struct parser *p, char *text, int32_t number)
{
    struct line line = {number, p->fields.count, 0};
    bool valid = text_is_valid(text);
    for (char *field = text_next_field(&text); field; field = text_next_field(&text)) {
        if ((line.count == 0 && strncmp(field, ";;;", 3) == 0) ||
            (line.count > 1 && strcmp(field, "#") == 0))
            break;
        vector_push(&p->fields, field);
        line.count++;
    }
    if (line.count > 0 && !valid)
        add_problem(p, number, p->fields.items[line.first], "is not UTF-8; save the file as UTF-8");
    else if (line.count > 0)
        vector_push(&p->lines, line);
}

static bool parse_number(const char *field, double *value)
{
    char *end = NULL;
    *value = strtod(field, &end);
    return !field[strspn(field, "0123456789.eE+-")] && end != field && !*end;
}

/* Whole numbers are phones in some alphabets ("eux 2"). So a bare 1 is a probability only in a file
 * where every line has a number there. */
static bool every_line_has_probability(const struct parser *p)
{
    for (size_t i = 0; i < p->lines.count; i++) {
        const struct line *line = &p->lines.items[i];
        double value = 0;
        if (line->count > 1 &&
            (!parse_number(p->fields.items[line->first + 1], &value) || value > 1))
            return false;
    }
    return true;
}

static bool is_fraction(const char *field)
{
    double value = 0;
    return parse_number(field, &value) && strpbrk(field, ".eE");
}

/* None, a probability, or that and three figures about silence. */
static size_t count_numbers(char *const *fields, size_t count, bool always)
{
    double value = 0;
    size_t numbers = 0;
    bool fractions_later = false;
    while (numbers < MIN(count, (size_t)NUMBER_COLUMNS_MAX) &&
           parse_number(fields[numbers], &value)) {
        fractions_later |= numbers > 0 && is_fraction(fields[numbers]);
        numbers++;
    }
    if (numbers == NUMBER_COLUMNS_MAX && fractions_later)
        return numbers;
    return numbers > 0 && (always || is_fraction(fields[0]));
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

/* Returns whether the three figures are usable. */
static bool parse_pausing(char *const *fields, struct pausing *pausing)
{
    double after = strtod(fields[0], NULL);
    double paused = strtod(fields[1], NULL);
    double unpaused = strtod(fields[2], NULL);
    /* Figures rounded to two places can read 0 or 1, which would close a path. */
    *pausing = (struct pausing){(float)CLAMP(after, 0.005, 0.995), (float)CLAMP(paused, 0.005, 1e6),
                                (float)CLAMP(unpaused, 0.005, 1e6)};
    return after >= 0 && after <= 1 && paused >= 0 && unpaused >= 0;
}

static void parse_line(struct parser *p, const struct line *line, bool always_probability)
{
    char *const *fields = p->fields.items + line->first;
    size_t numbers = count_numbers(fields + 1, line->count - 1, always_probability);
    double probability = numbers ? strtod(fields[1], NULL) : 1;
    struct pronunciation entry = {.probability = (float)probability, .line = line->number};
    const char *problem = NULL;
    p->phones.count = 0;
    for (size_t i = 1 + numbers; i < line->count; i++) {
        if (is_fraction(fields[i]))
            problem = "has a number among its phones; put one or four numbers after the word";
        vector_push(&p->phones, symbols_add(&p->lexicon->phones, fields[i]));
    }
    if (p->phones.count == 0)
        problem = "has no phones; add some after it or drop the line";
    else if (!(probability > 0 && probability <= 1))
        problem = "has a probability that is not above 0 and at most 1; correct it";
    else if (numbers == NUMBER_COLUMNS_MAX && !parse_pausing(fields + 2, &entry.pausing))
        problem = "has a silence probability outside 0 to 1, or a factor below 0; correct it";
    if (problem) {
        add_problem(p, line->number, fields[0], problem);
        return;
    }
    text_key(fields[0], unmarked_length(fields[0]), KEEP_CASE, &p->key);
    entry.length = (int32_t)p->phones.count;
    lexicon_add(p->lexicon, symbols_add(&p->lexicon->words, buffer_text(&p->key)), p->phones.items,
                &entry);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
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
    struct symbols found = lexicon->phones;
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
    const char **names =
        memcpy(mem_alloc(count, sizeof *names), found.names, count * sizeof *names);
    qsort(names, count, sizeof *names, compare_names);
    int32_t *renumbered = mem_alloc(count, sizeof *renumbered);
    for (size_t i = 0; i < count; i++)
        renumbered[symbols_find(&found, names[i])] = symbols_add(&lexicon->phones, names[i]);
    for (size_t i = 0; i < lexicon->spelled.count; i++)
        lexicon->spelled.items[i] = renumbered[lexicon->spelled.items[i]];
    free(renumbered);
    free(names);
    symbols_free(&found);
}

static int parse(struct parser *p, char *text, struct error *err)
{

    int32_t number = 0;
    for (char *line = text_next_line(&text); line; line = text_next_line(&text))
        split_line(p, line, ++number);
    bool always_probability = every_line_has_probability(p);
    for (size_t i = 0; i < p->lines.count; i++) {
        parse_line(p, &p->lines.items[i], always_probability);
        progress_tick();
    }
    if (p->problem_count > PROBLEMS_SHOWN)
        buffer_printf(&p->problems, "\n%s: and %d more bad lines", p->path,
                      p->problem_count - PROBLEMS_SHOWN);
    if (p->problem_count > 0)
        return fail(err, FAULT_INPUT, "%s", buffer_text(&p->problems));
    if (p->lexicon->words.count == 0)
        return fail(err, FAULT_INPUT, "%s has no entries; each line needs a word, then its phones",
                    p->path);
    number_phones(p->lexicon, p->optionals);
    return 0;
}

int lexicon_read_file(struct lexicon *lexicon, const char *path, const struct optionals *optionals,
                      struct error *err)
{
    struct parser p = {.lexicon = lexicon, .optionals = optionals, .path = path};
    struct buffer text = {0};
    int status = text_read_file(path, FILE_BYTES_MAX, &text, err) ? -1 : parse(&p, text.data, err);
    buffer_free(&text);
    buffer_free(&p.key);
    buffer_free(&p.problems);
    free(p.fields.items);
    free(p.lines.items);
    free(p.phones.items);
    return status;
}
