#include "base/files/file.h"
#include "cli/arguments.h"
#include "cli/output_notes.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "exchange/lang_folder.h"
#include "exchange/model_folder.h"
#include "schemas/paths.h"
#include "schemas/recipe/recipe.h"
#include "worker/prepare/validate.h"

#include <stdlib.h>

#define UNUSED_KEYS                                                                                \
    "!(lexicon|model|test.lm|language|input.encoding|input.lexicon_*|phones.*|optional.*.@("       \
    "probability|"                                                                                 \
    "phone|label))"

static int make_files(const json_t *recipe, struct folder_files *files, struct lang_report *report,
                      struct error *err)
{
    const char *path = json_get_text(recipe, "model");
    SCOPED(validated_inputs_free) struct validated_inputs inputs = {0};
    if ((*path && (model_read_file(path, &inputs.model, err) ||
                   model_folder_check_model(&inputs.model, path, err))) ||
        validate_test_begin(recipe, &inputs, err))
        return -1;
    struct lang_options options = {&inputs.dictionary,
                                   inputs.optionals,
                                   json_get_bool(recipe, "phones.word_position"),
                                   json_get_text(recipe, "test.lm"),
                                   *path ? &inputs.model.hmm : NULL,
                                   json_get_text(recipe, "language")};
    return lang_folder_make(&options, files, report, err);
}

static void print_report(const struct lang_report *report, json_t *outputs, const char *out)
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
    if (report->lacking > 0)
        terminal_print(stdout,
                       "Entries left out because the model lacks one of their phones: %d.\n",
                       report->lacking);
    output_notes_print(stdout, outputs, NULL);

    if (report->lm_words.kept == 0 && path_exists(out, "G.fst"))
        terminal_print(stderr,
                       "note: %s/G.fst is older than words.txt and may not match it; give --lm to "
                       "make it again\n",
                       out);
}

static int run_lang(int argc, char **argv, struct error *err)
{
    struct lang_report report = {0};
    json_auto_t *recipe = recipe_defaults();
    SCOPED(run_options_free) struct run_options options = {0};
    SCOPED(folder_files_free) struct folder_files files = {0};
    bool failed =
        parse_options(argc, argv, err, OPTION("lm", .text = &options.lm),
                      OPTION("model", .text = &options.model),
                      OPTION("encoding", .text = &options.encoding),
                      OPTION("set", .list = &options.assignments),
                      OPTION("overwrite", .flag = &options.overwrites)) ||
        run_options_assign(&options, recipe, err) ||
        refuse_keys(recipe, UNUSED_KEYS, "a lang folder", err) ||
        (options.model && refuse_keys(recipe, "phones.*", "a model's lang folder", err)) ||
        expect_operands(argc, argv, 2, "LEXICON OUT", err) ||
        recipe_set(recipe, "lexicon", argv[optind], "lang", err) ||
        (!*argv[optind + 1] && fail(err, FAULT_INPUT, "name the output folder")) ||
        make_files(recipe, &files, &report, err);
    json_auto_t *inputs = json_array();
    recipe_add_paths(recipe, inputs);
    json_auto_t *outputs = failed ? NULL
                                  : folder_files_store(&files, argv[optind + 1], GROUP_LANG, inputs,
                                                       options.overwrites, err);
    if (!outputs)
        return -1;
    print_report(&report, outputs, argv[optind + 1]);
    return STATUS_DONE;
}

const struct command LANG_COMMAND = {
    "lang", "write a lang folder for Kaldi and OpenFst",
    "usage: drover lang LEXICON OUT [--lm ARPA] [--model FILE] [--set KEY=VALUE]...\n\n"
    "Writes words.txt, phones.txt, L.fst, L_disambig.fst, topo, oov.txt and phones/.\n\n"
    "  --lm ARPA        also write G.fst, from a plain or gzipped language model\n"
    "  --model FILE     number the phones as 'drover export' does for this model\n"
    "  --encoding NAME  of the lexicon, such as latin1 (default: UTF-8)\n"
    "  --overwrite      also replace files that drover did not write, or that were changed since\n"
    "  --set KEY=VALUE  set a recipe key under 'input', 'optional' or 'phones'; may be repeated\n\n"
    "example: drover lang english.dict lang/ --set optional.noise.probability=0\n",
    run_lang};
