#include "base/files/file.h"
#include "cli/arguments.h"
#include "cli/output_notes.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "exchange/lang_folder.h"
#include "schemas/recipe/recipe.h"

#include <stdlib.h>

#define UNUSED_KEYS                                                                                \
    "!(lexicon|test.lm|input.encoding|input.lexicon_numbers|phones.*|optional.*.@(probability|"    \
    "phone|label))"

static void print_report(const struct lang_report *report, const char *out)
{
    terminal_print(stdout, "Wrote %s: %d words and %d phones.\n", out, report->words,
                   report->phones);
    if (report->reserved > 0)
        terminal_print(stdout,
                       "Entries left out because words.txt reserves <eps>, #0, <s> and </s>: %d.\n",
                       report->reserved);
    if (report->lm_words.dropped > 0)
        terminal_print(
            stdout,
            "Words of the language model that the lexicon lacks, left out of G: %d (first: %s).\n",
            report->lm_words.dropped, report->lm_words.first_dropped);
    output_notes_print(stdout, report->outputs);

    if (report->lm_words.kept == 0 && path_exists(out, "G.fst"))
        terminal_print(stderr,
                       "note: %s/G.fst is older than words.txt and may not match it; give --lm to "
                       "make it again\n",
                       out);
}

static int run_lang(int argc, char **argv, struct error *err)
{
    struct lang_report report = {0};
    json_t *recipe = recipe_defaults();
    struct run_options options = {0};
    bool failed = parse_options(argc, argv, err, OPTION("lm", .text = &options.lm),
                                OPTION("encoding", .text = &options.encoding),
                                OPTION("set", .list = &options.assignments),
                                OPTION("overwrite", .flag = &options.overwrites)) ||
                  run_options_assign(&options, recipe, err) ||
                  refuse_keys(recipe, UNUSED_KEYS, "a lang folder", err) ||
                  expect_operands(argc, argv, 2, "LEXICON OUT", err) ||
                  recipe_set(recipe, "lexicon", argv[optind], "lang", err) ||
                  (!*argv[optind + 1] && fail(err, FAULT_INPUT, "name the output folder")) ||
                  lang_folder_write(recipe, argv[optind + 1], options.overwrites, &report, err);
    free(options.assignments.items);
    json_decref(recipe);
    if (failed)
        return -1;
    print_report(&report, argv[optind + 1]);
    json_decref(report.outputs);
    return STATUS_DONE;
}

const struct command LANG_COMMAND = {
    "lang", "write a lang folder for Kaldi and OpenFst",
    "usage: drover lang LEXICON OUT [--lm ARPA] [--set KEY=VALUE]...\n\n"
    "Writes words.txt, phones.txt, L.fst, L_disambig.fst, topo, oov.txt and phones/.\n\n"
    "  --lm ARPA        also write G.fst, from a plain or gzipped language model\n"
    "  --encoding NAME  of a lexicon that is not UTF-8 or UTF-16, such as latin1\n"
    "  --overwrite      also replace files that drover did not write, or that were changed since\n"
    "  --set KEY=VALUE  set a recipe key under 'input', 'optional' or 'phones'; may be repeated\n\n"
    "example: drover lang english.dict lang/ --set optional.noise.probability=0\n",
    run_lang};
