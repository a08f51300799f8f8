#include "graph/lm/arpa.h"

#include "base/files/inputs.h"
#include "base/progress.h"
#include "base/symbols.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

enum { ORDER_MAX = 64, READ_BYTES = 4096, LINE_BYTES_MAX = 1 << 20, BEFORE_DATA = -1 };

struct parser {
    const char *path;
    gzFile file;
    struct buffer line;
    long line_number;
    int32_t order; /* of the present section; 0 among the counts */
    bool ended;
    long declared[ORDER_MAX + 1], found[ORDER_MAX + 1];
    struct symbols spellings;
    VECTOR(int32_t) labels;
    struct arpa_words *words;
    struct ngrams *model;
    struct error *err;
};

static bool read_line(struct parser *p)
{
    char block[READ_BYTES];
    buffer_clear(&p->line);
    while (p->line.size < LINE_BYTES_MAX && gzgets(p->file, block, sizeof block)) {
        buffer_add_text(&p->line, block);
        if (strchr(block, '\n') || !*block) {
            buffer_add_text(&p->line, " ");
            break;
        }
    }
    p->line_number++;
    progress_tick();
    return p->line.size > 0;
}

/* Only ASCII space parts the fields: a word may hold any other. */
static int32_t split_fields(char *text, char **fields, int32_t count_max)
{
    int32_t count = 0;
    char *rest = NULL;
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (char *field = strtok_r(text, " \t\r\n", &rest); field && count < count_max;
         field = strtok_r(NULL, " \t\r\n", &rest))
        fields[count++] = field;
    return count;
}

static int bad_line(const struct parser *p, const char *what)
{
    return fail(p->err, FAULT_INPUT, "%s:%ld: %s", p->path, p->line_number, what);
}

static int32_t label_of(struct parser *p, const char *word)
{
    size_t index = (size_t)symbols_add(&p->spellings, word);
    if (index < p->labels.count)
        return p->labels.items[index];
    int32_t label = strcasecmp(word, "<s>") == 0    ? NGRAM_START
                    : strcasecmp(word, "</s>") == 0 ? NGRAM_END
                    : text_is_valid(word)           ? p->words->label(p->words->context, word)
                                                    : 0;
    p->words->kept += label > 0;
    /* Nearly every model lists <unk>, and no lexicon is the worse for lacking it. */
    if (label == 0 && strcasecmp(word, "<unk>") != 0 && p->words->dropped++ == 0)
        snprintf(p->words->first_dropped, sizeof p->words->first_dropped, "%.*s",
                 text_fit(word, sizeof p->words->first_dropped - 1), word);
    vector_push(&p->labels, label);
    return label;
}

static bool parse_cost(const char *field, float *cost)
{
    char *end = NULL;
    *cost = (float)(0 - M_LN10 * strtod(field, &end));
    return !*end && *cost > -INFINITY;
}

static int parse_ngram(struct parser *p, char **fields, int32_t count)
{
    int32_t order = p->order;
    float cost = 0;
    float backoff = 0;
    if (count < order + 1 || count > order + 2)
        return fail(p->err, FAULT_INPUT,
                    "%s:%ld: a %d-gram needs a log probability, %d word%s and at most a back-off "
                    "weight; correct the line",
                    p->path, p->line_number, order, order, order == 1 ? "" : "s");
    if (!parse_cost(fields[0], &cost) ||
        (count == order + 2 && !parse_cost(fields[order + 1], &backoff)))
        return bad_line(p,
                        "a log probability or back-off weight is not a number; correct the line");
    p->found[order]++;
    int32_t labels[ORDER_MAX];
    bool usable = true;
    for (int32_t i = 0; i < order; i++) {
        labels[i] = label_of(p, fields[i + 1]);
        usable &= labels[i] > 0 || (labels[i] == NGRAM_START && i == 0) ||
                  (labels[i] == NGRAM_END && i == order - 1);
    }
    if (usable)
        ngrams_add(p->model, labels, order, cost, backoff);
    return 0;
}

/* "ngram 2=100", with any spaces. */
static int parse_count(struct parser *p, char **fields, int32_t count)
{
    SCOPED(buffer_free) struct buffer joined = {0};
    for (int32_t i = 1; i < count; i++)
        buffer_add_text(&joined, fields[i]);
    char *end = NULL;
    long order = strtol(buffer_text(&joined), &end, 10);
    bool good =
        strcasecmp(fields[0], "ngram") == 0 && order >= 1 && order <= ORDER_MAX && *end == '=';
    if (good)
        p->declared[order] = strtol(end + 1, NULL, 10);
    return good ? 0 : bad_line(p, "expected 'ngram N=COUNT' or '\\1-grams:'; correct the line");
}

static int parse_heading(struct parser *p, const char *heading)
{
    char *end = NULL;
    long order = strtol(heading + 1, &end, 10);
    p->ended = strcasecmp(heading, "\\end\\") == 0;
    if (!p->ended && (order < 1 || order > ORDER_MAX || strcasecmp(end, "-grams:") != 0))
        return bad_line(p,
                        "expected a heading such as '\\2-grams:' or '\\end\\'; correct the line");
    p->order = (int32_t)order;
    return 0;
}

static int parse_line(struct parser *p)
{
    char *fields[ORDER_MAX + 3];
    int32_t count = split_fields(p->line.data, fields, COUNT_OF(fields));
    if (count == 0)
        return 0;
    if (p->order == BEFORE_DATA) {
        p->order = count == 1 && strcasecmp(fields[0], "\\data\\") == 0 ? 0 : BEFORE_DATA;
        return 0;
    }
    if (*fields[0] == '\\')
        return parse_heading(p, fields[0]);
    return p->order == 0 ? parse_count(p, fields, count) : parse_ngram(p, fields, count);
}

/* Counts that are off are common after pruning by hand, and harmless where the end is marked. */
static int check_whole(struct parser *p)
{
    int code = Z_OK;
    const char *cause = gzerror(p->file, &code);
    if (code != Z_OK)
        return fail(p->err, FAULT_INPUT, "cannot read %s; copy it again", cause);
    if (p->order == BEFORE_DATA)
        return fail(
            p->err, FAULT_INPUT,
            "%s has no line '\\data\\'; name a model in the ARPA text format, plain or gzipped",
            p->path);
    for (int order = 1; order <= ORDER_MAX && !p->ended; order++) {
        if (p->found[order] < p->declared[order])
            return fail(
                p->err, FAULT_INPUT,
                "%s is cut short: it has %ld of its %ld %d-grams and no '\\end\\'; copy it again",
                p->path, p->found[order], p->declared[order], order);
    }
    if (p->words->kept == 0)
        return fail(
            p->err, FAULT_INPUT,
            "%s has no word that the lexicon has; use a model and a lexicon of one language",
            p->path);
    return 0;
}

int arpa_read(const char *path, struct arpa_words *words, struct ngrams *model, struct error *err)
{
    const char *local = input_local(path);
    struct parser p = {.path = path,
                       .file = local ? gzopen(local, "rbe") : NULL,
                       .order = BEFORE_DATA,
                       .words = words,
                       .model = model,
                       .err = err};
    if (!p.file)
        return fail_errno(err, FAULT_INPUT, "cannot open the language model %s", path);
    int status = 0;
    while (status == 0 && !p.ended && read_line(&p))
        status = parse_line(&p);
    /* A cut file ends in half a line, and the cut is the thing to report. The checksum of a gzipped
     * one comes after its last line. */
    bool was_last = !read_line(&p);
    while (status == 0 && read_line(&p))
        continue;
    if ((status == 0 || was_last) && check_whole(&p))
        status = -1;
    gzclose(p.file);
    buffer_free(&p.line);
    symbols_free(&p.spellings);
    free(p.labels.items);
    return status;
}
