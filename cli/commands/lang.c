#include "cli/arguments.h"
#include "cli/output_notes.h"
#include "cli/terminal.h"
#include "exchange/lang_folder.h"
#include "schemas/recipe/recipe.h"

#include <stdlib.h>
#include <unistd.h>

static int check_keys(json_t *recipe, struct error *err)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (recipe, key, value) {
        if (recipe_sets(recipe, key,
                        "!(lexicon|test.lm|input.encoding|input.lexicon_numbers|phones.*|optional.*"
                        ".@(probability|phone|label))"))
            return fail(err, FAULT_INPUT, "--set: %s can have no effect on a lang folder; drop it",
                        key);
    }
    return 0;
}

static int parse_arguments(int argc, char **argv, json_t *recipe, bool *overwrites,
                           struct error *err)
{
    static const struct option known[] = {{"lm", required_argument, NULL, 'l'},
                                          {"encoding", required_argument, NULL, 'e'},
                                          {"set", required_argument, NULL, 's'},
                                          {"overwrite", no_argument, NULL, 'O'},
                                          {NULL, 0, NULL, 0}};
    for (int option = 0; option != -1;) {
        option = next_option(argc, argv, known, err);
        *overwrites |= option == 'O';
        if (option == '?' ||
            (option == 'l' && recipe_set(recipe, "test.lm", optarg, "--lm", err)) ||
            (option == 'e' && recipe_set(recipe, "input.encoding", optarg, "--encoding", err)) ||
            (option == 's' && recipe_assign(recipe, optarg, err)))
            return -1;
    }
    if (check_keys(recipe, err) || expect_operands(argc, argv, 2, "LEXICON OUT", err) ||
        recipe_set(recipe, "lexicon", argv[optind], "lang", err))
        return -1;
    return *argv[optind + 1] ? 0 : fail(err, FAULT_INPUT, "name the output folder");
}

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
    char *g = mem_printf("%s/G.fst", out);
    if (report->lm_words.kept == 0 && access(g, F_OK) == 0)
        terminal_print(
            stderr,
            "note: %s is older than words.txt and may not match it; give --lm to make it again\n",
            g);
    free(g);
}

static enum exit_status run_lang(int argc, char **argv)
{
    struct error err;
    struct lang_report report = {0};
    json_t *recipe = recipe_defaults();
    bool overwrites = false;
    bool failed = parse_arguments(argc, argv, recipe, &overwrites, &err) ||
                  lang_folder_write(recipe, argv[optind + 1], overwrites, &report, &err);
    json_decref(recipe);
    if (failed)
        return report_error(&err);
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
