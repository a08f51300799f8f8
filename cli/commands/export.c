#include "base/settings/defaults.h"
#include "cli/arguments.h"
#include "cli/output_notes.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "exchange/model_folder.h"
#include "schemas/formats.h"
#include "schemas/paths.h"
#include "schemas/recipe/recipe.h"
#include "worker/prepare/validate.h"

#define UNUSED_KEYS                                                                                \
    "!(test.@(lm|lm_weight|word_penalty|beam)|language|input.@(encoding|lexicon_*)|"               \
    "optional.*.@(probability|phone))"

static int make_files(const json_t *recipe, struct folder_files *files,
                      struct model_folder_report *report, struct error *err)
{
    SCOPED(validated_inputs_free) struct validated_inputs inputs = {0};
    const char *path = json_get_text(recipe, "model");
    struct decoding_weights usual = default_decoding_weights("nnet", true);
    struct model_folder_options options = {
        &inputs.model,
        &inputs.optionals,
        .lm = json_get_text(recipe, "test.lm"),
        (float)recipe_number(recipe, "test.lm_weight", usual.lm_weight),
        (float)recipe_number(recipe, "test.word_penalty", usual.word_penalty),
        (float)json_get_real(recipe, "test.beam"),
        &FORMATS[FORMAT_HCLG].header};
    if (!*options.lm)
        return fail(err, FAULT_INPUT,
                    "the folder's graph needs a language model; add --lm ARPA, which 'drover lm' "
                    "makes from text");
    if (model_read_file(path, &inputs.model, err) ||
        model_folder_check_model(&inputs.model, path, err) ||
        validate_test_begin(recipe, &inputs, err))
        return -1;
    options.dictionary = inputs.words;
    return model_folder_make(&options, files, report, err);
}

static void print_report(const struct model_folder_report *report, const char *out)
{
    terminal_print(stdout, "Wrote %s: %d words, in a graph of %d states.\n", out, report->words,
                   report->states);
    if (report->lm_words.dropped > 0)
        terminal_print(
            stdout,
            "Words of the language model that the lexicon lacks, left out: %d (first: %s).\n",
            report->lm_words.dropped, report->lm_words.first_dropped);
    if (report->pronunciations_dropped > 0)
        terminal_print(stdout,
                       "Pronunciations with a phone that the model lacks, such as '%s', left out: "
                       "%d.\n",
                       report->lacking_phone, report->pronunciations_dropped);
}

static int run_model_export(int argc, char **argv, struct error *err)
{
    json_auto_t *recipe = recipe_defaults();
    SCOPED(run_options_free) struct run_options options = {0};
    if (parse_options(argc, argv, err, OPTION("lm", .text = &options.lm),
                      OPTION("encoding", .text = &options.encoding),
                      OPTION("set", .list = &options.assignments),
                      OPTION("overwrite", .flag = &options.overwrites)) ||
        run_options_assign(&options, recipe, err) ||
        refuse_keys(recipe, UNUSED_KEYS, "an exported model", err) ||
        expect_operands(argc, argv, 3, "MODEL LEXICON OUT", err) ||
        recipe_set(recipe, "model", argv[optind], "export", err) ||
        recipe_set(recipe, "lexicon", argv[optind + 1], "export", err))
        return -1;
    const char *out = argv[optind + 2];
    if (!*out)
        return fail(err, FAULT_INPUT, "name the output folder");
    struct model_folder_report report = {0};
    SCOPED(folder_files_free) struct folder_files files = {0};
    if (model_folder_check_folder(out, err) || make_files(recipe, &files, &report, err))
        return -1;
    json_auto_t *inputs = json_array();
    recipe_add_paths(recipe, inputs);
    json_auto_t *outputs =
        folder_files_store(&files, out, GROUP_EXPORT, inputs, options.overwrites, err);
    if (!outputs)
        return -1;
    print_report(&report, out);
    output_notes_print(stdout, outputs, NULL);
    return STATUS_DONE;
}

const struct command EXPORT_COMMAND = {
    "export", "write a model folder for Vosk and Kaldi",
    "usage: drover export MODEL LEXICON OUT --lm ARPA [--set KEY=VALUE]...\n\n"
    "Writes am/, conf/ and graph/, which Vosk and Kaldi's nnet3 programs load as they are. MODEL\n"
    "is the model.drover of a run whose nnet.objective was lf-mmi.\n\n"
    "  --lm ARPA        a language model, plain or gzipped\n"
    "  --encoding NAME  of the lexicon, such as latin1 (default: UTF-8)\n"
    "  --overwrite      also replace files that drover did not write, or that were changed since\n"
    "  --set KEY=VALUE  set test.lm_weight, test.word_penalty, test.beam or a key under\n"
    "                   'optional'; may be repeated\n\n"
    "example: drover export out/model.drover english.dict vosk-model/ --lm news.arpa.gz\n",
    run_model_export};
