#include "acoustic/optionals.h"
#include "base/files/text_file.h"
#include "base/settings/optional.h"
#include "cli/arguments.h"
#include "cli/single_output.h"
#include "cli/terminal.h"
#include "graph/lm/arpa_writer.h"
#include "graph/lm/perplexity.h"
#include "lexicon/lexicon_file.h"
#include "schemas/recipe/recipe.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

struct lm_command {
    const char *text_path, *out_path, *held_out_path, *lexicon_path;
    int32_t megabytes;
    bool overwrites;
    struct kneser_ney_options model;
    struct sentence_options reading;

    struct lexicon dictionary;
    struct word_table words;
    struct held_out held_out;
    struct arpa_writer writer;
};

static void lm_command_free(struct lm_command *c)
{
    lexicon_free(&c->dictionary);
    word_table_free(&c->words);
    held_out_free(&c->held_out);
    arpa_writer_free(&c->writer);
}

static int parse_thresholds(const char *text, void *value, struct error *err)
{
    int64_t *thresholds = value;
    const char *at = text;
    for (int i = 0; i < NGRAM_ORDER_MAX && isdigit((unsigned char)*at); i++) {
        char *end = NULL;
        thresholds[i] = strtoll(at, &end, 10);
        if (i == 0 ? thresholds[i] > 0 : thresholds[i] < thresholds[i - 1])
            break;
        if (!*end)
            return 0;
        at = end + (*end == ',');
    }
    return fail(err, FAULT_INPUT,
                "--prune '%s': give a count for each order, starting with 0 and never falling, as "
                "in --prune 0,1,2",
                text);
}

static int parse_arguments(struct lm_command *c, int argc, char **argv, struct error *err)
{
    if (parse_options(argc, argv, err, NUMBER_OPTION("order", &c->model.order, 1, NGRAM_ORDER_MAX),
                      OPTION("prune", .parse = parse_thresholds, .value = c->model.prune),
                      OPTION("lexicon", .text = &c->lexicon_path),
                      OPTION("held-out", .text = &c->held_out_path),
                      OPTION("verbatim", .flag = &c->reading.is_verbatim),
                      OPTION("encoding", .text = &c->reading.encoding),
                      OPTION("language", .text = &c->reading.language),
                      NUMBER_OPTION("megabytes", &c->megabytes, 1, INT32_MAX),
                      OPTION("overwrite", .flag = &c->overwrites)) ||
        expect_operands(argc, argv, 2, "TEXT OUT.arpa", err))
        return -1;
    c->text_path = argv[optind];
    c->out_path = argv[optind + 1];
    if (!*c->out_path)
        return fail(err, FAULT_INPUT, "name the output file");
    const char *inputs[] = {c->text_path, c->held_out_path, c->lexicon_path};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        if (inputs[i] && single_output_spare(c->out_path, inputs[i], err))
            return -1;
    }
    return 0;
}

static int add_sentence(void *context, const int32_t *symbols, size_t count, struct error *err)
{
    return kneser_ney_add(context, symbols, count, err);
}

static void take_distribution(void *context, const struct ngram_distribution *distribution)
{
    struct lm_command *c = context;
    arpa_writer_add(&c->writer, distribution);
    if (c->held_out_path)
        held_out_add(&c->held_out, distribution);
}

static int estimate(struct lm_command *c, const struct atomic_file *out, struct error *err)
{
    /* The counts go beside the model, since /tmp is often memory. */
    const char *temporary = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    struct file_path beside = path_parent(out->temporary.text);
    size_t bytes = (size_t)c->megabytes * 1000000;
    c->model.limits = (struct sorter_limits){bytes, *out->temporary.text ? beside.text : temporary};
    /* The estimator has let go of half of its memory by the time that the writer needs any. */
    c->writer = arpa_writer_begin(c->model.order,
                                  (struct sorter_limits){bytes / 2, c->model.limits.folder});
    struct kneser_ney *kn = kneser_ney_new(&c->model);
    int status = sentences_read(c->text_path, &c->reading, &c->words, add_sentence, kn, err);
    if (status == 0 && c->held_out_path)
        held_out_prepare(&c->held_out, &c->words, c->model.order);
    status = status ? -1 : kneser_ney_estimate(kn, c->words.words.count, take_distribution, c, err);
    kneser_ney_free(kn);
    if (status)
        return -1;
    SCOPED_FREE const char **names = word_table_names(&c->words);
    return arpa_writer_finish(&c->writer, names, fileno(out->stream), c->out_path, err);
}

static void print_report(const struct lm_command *c, FILE *stream)
{
    terminal_print(stream, "Read %" PRId64 " words in %" PRId64 " sentences.\n", c->words.tokens,
                   c->words.sentences);
    if (c->lexicon_path)
        terminal_print(stream, "Words that the lexicon lacks, counted as <unk>: %" PRId64 ".\n",
                       c->words.unknown_tokens);
    terminal_print(stream, "Wrote %s:", c->out_path);
    for (int32_t order = 1; order <= c->model.order; order++)
        terminal_print(stream, " %" PRId64 " %d-grams%s", c->writer.counts[order], order,
                       order < c->model.order ? "," : ".\n");
    if (!c->held_out_path)
        return;
    struct perplexity p = held_out_perplexity(&c->held_out);
    terminal_print(stream,
                   "Perplexity of %s: %.3f, or %.3f with the %" PRId64 " of its %" PRId64
                   " words that are unknown.\n",
                   c->held_out_path, p.of_known, p.of_all, p.unknown_tokens,
                   c->held_out.table.tokens);
}

static int run_lm(int argc, char **argv, struct error *err)
{
    SCOPED(lm_command_free)
    struct lm_command c = {
        .megabytes = 1000, .model.order = 3, .reading = {.encoding = "auto", .language = ""}};
    json_auto_t *recipe = recipe_defaults();
    if (parse_arguments(&c, argc, argv, err) ||
        recipe_set(recipe, "input.encoding", c.reading.encoding, "--encoding", err) ||
        (*c.reading.language &&
         recipe_set(recipe, "language", c.reading.language, "--language", err)) ||
        (c.lexicon_path && recipe_set(recipe, "lexicon", c.lexicon_path, "--lexicon", err)))
        return -1;
    json_auto_t *optional = optional_resolve(recipe, NULL, "lm", err);
    SCOPED(arena_free) struct arena arena = {0};
    struct optionals optionals =
        optionals_from_json(optional, json_get_text(recipe, "phones.unknown"), &arena);
    c.reading.optionals = &optionals;
    c.reading.dictionary = c.lexicon_path ? &c.dictionary : NULL;
    struct atomic_file out = {0};
    bool failed =
        (c.lexicon_path &&
         lexicon_read_file(&c.dictionary, lexicon_source_of(recipe), &optionals, NULL, err)) ||
        (c.held_out_path && held_out_read(&c.held_out, c.held_out_path, &c.reading, err)) ||
        single_output_open(&out, c.out_path, c.overwrites, err) || estimate(&c, &out, err);
    bool is_stream = !*out.temporary.text;
    if (single_output_close(&out, failed ? -1 : 0, err))
        return -1;
    print_report(&c, is_stream ? stderr : stdout);
    return STATUS_DONE;
}

const struct command LM_COMMAND = {
    "lm", "estimate a language model from text",
    "usage: drover lm TEXT OUT.arpa [OPTIONS]\n\n"
    "Writes an interpolated modified Kneser-Ney model. TEXT has a sentence on each line, and is\n"
    "plain or gzipped. OUT is gzipped if its name ends in .gz. Either may be - for a pipe.\n\n"
    "  --order N        the longest n-grams (default: 3)\n"
    "  --prune 0,A,B    leave out 2-grams seen A times or fewer, and longer ones seen B or fewer\n"
    "  --lexicon FILE   cut the text into this lexicon's words, and count others as <unk>\n"
    "  --held-out TEXT  print the perplexity of this text\n"
    "  --verbatim       take whatever lies between spaces as a word, with its case\n"
    "  --encoding NAME  of the texts and the lexicon, such as latin1 (default: UTF-8)\n"
    "  --language CODE  of the texts, such as tr, for matching case\n"
    "  --megabytes N    memory for n-grams; the rest wait on disk beside OUT (default: 1000)\n"
    "  --overwrite      replace a file that drover did not write, or that was changed since\n\n"
    "example: drover lm news.txt news.arpa.gz --prune 0,1,1 --lexicon english.dict\n",
    run_lm};
