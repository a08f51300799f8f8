#include "graph/lm/sentences.h"

#include "base/files/text_file.h"
#include "lexicon/numbers/spelt_out.h"

#include <string.h>
#include <strings.h>

#define UNKNOWN_SPELLING "<unk>"

struct sentence_reader {
    const struct sentence_options *options;
    struct vocabulary *vocabulary;
    struct word_table *table;
    int (*take)(void *context, const int32_t *symbols, size_t count, struct error *);
    void *context;
    VECTOR(int32_t) symbols;
    struct numbers numbers;
};

void word_table_free(struct word_table *table)
{
    symbols_free(&table->words);
    symbols_free(&table->spellings);
    free(table->counts.items);
    *table = (struct word_table){0};
}

const char **word_table_names(const struct word_table *table)
{
    const char **names = mem_alloc((size_t)table->words.count + 1, sizeof *names);
    SCOPED_FREE int64_t *most = mem_alloc((size_t)table->words.count + 1, sizeof *most);
    for (size_t i = 0; i < table->counts.count; i++) {
        struct spelling_count spelling = table->counts.items[i];
        if (spelling.count > most[spelling.symbol]) {
            most[spelling.symbol] = spelling.count;
            names[spelling.symbol] = table->spellings.names[i];
        }
    }
    names[SYMBOL_UNKNOWN_WORD] = UNKNOWN_SPELLING;
    return names;
}

static int32_t symbol_of(struct sentence_reader *r, const char *spelling)
{
    if (strcasecmp(spelling, UNKNOWN_SPELLING) == 0)
        return SYMBOL_UNKNOWN_WORD;
    const char *form = spelling;
    if (r->options->dictionary) {
        int32_t word = vocabulary_use(r->vocabulary, spelling, strlen(spelling));
        if (word == WORD_UNKNOWN)
            return SYMBOL_UNKNOWN_WORD;
        form = vocabulary_lexicon(r->vocabulary)->words.names[word];
    } else if (!r->options->is_verbatim) {
        form = spellings_fold(vocabulary_spellings(r->vocabulary), spelling);
    }
    return symbols_add(&r->table->words, form) + 1;
}

static void add_word(struct sentence_reader *r, const char *spelling)
{
    struct word_table *table = r->table;
    if (*spelling == '<' && (strcasecmp(spelling, "<s>") == 0 || strcasecmp(spelling, "</s>") == 0))
        return;
    size_t number = (size_t)symbols_add(&table->spellings, spelling);
    if (number == table->counts.count)
        vector_push(&table->counts, (struct spelling_count){symbol_of(r, spelling), 0});
    struct spelling_count *known = &table->counts.items[number];
    known->count++;
    table->tokens++;
    table->unknown_tokens += known->symbol == SYMBOL_UNKNOWN_WORD;
    vector_push(&r->symbols, known->symbol);
}

static void add_transcript(struct sentence_reader *r, const char *line)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct transcript transcript = transcript_parse(line, r->vocabulary, &scratch);
    if (r->options->dictionary)
        numbers_spell_out(&r->numbers, &transcript, &scratch);
    const struct alternative *others = transcript.alternatives;
    for (int32_t i = 0, next = 0; i < transcript.count; i++) {
        /* A numeral counts as its likeliest reading, which is the first. */
        struct alternative said = {.first_token = i, .end_token = i + 1};
        for (; next < transcript.alternative_count && others[next].first == i; next++)
            said = others[next].is_reading && !said.is_reading ? others[next] : said;
        for (int32_t at = said.first_token; at < said.end_token; at++) {
            const struct token *t = &transcript.tokens[at];
            if (t->word == WORD_UNKNOWN ||
                t->word >= WORD_FIRST_SYMBOL + r->options->optionals->count)
                add_word(r, t->text);
        }
    }
}

static int take_line(void *context, char *line, struct error *err)
{
    struct sentence_reader *r = context;
    r->symbols.count = 0;
    if (r->options->is_verbatim) {
        for (const char *field; (field = text_next_field(&line));)
            add_word(r, field);
    } else {
        add_transcript(r, line);
    }
    r->table->sentences += r->symbols.count > 0;
    return r->symbols.count > 0 ? r->take(r->context, r->symbols.items, r->symbols.count, err) : 0;
}

int sentences_read(const char *path, const struct sentence_options *options,
                   struct word_table *table,
                   int (*take)(void *context, const int32_t *symbols, size_t count, struct error *),
                   void *context, struct error *err)
{
    const struct lexicon no_words = {0};
    struct sentence_reader r = {
        options,
        vocabulary_new(options->dictionary ? options->dictionary : &no_words, options->optionals,
                       options->language),
        table,
        take,
        context,
        .symbols = {}};
    r.numbers = (struct numbers){.vocabulary = r.vocabulary, .language = options->language};
    symbols_add(&table->words, UNKNOWN_SPELLING);
    int status = text_read_lines(path, options->encoding, take_line, &r, err);
    numbers_free(&r.numbers);
    vocabulary_free(r.vocabulary);
    free(r.symbols.items);
    if (status == 0 && table->tokens == table->unknown_tokens)
        return fail(err, FAULT_INPUT, "%s has no word%s; name a text with a sentence on each line",
                    path, options->dictionary ? " that the lexicon has" : "");
    return status;
}
