#include "cli/arguments.h"
#include "cli/run_options.h"
#include "cli/single_output.h"
#include "cli/terminal.h"
#include "exchange/model_lexicon.h"
#include "exchange/model_pack.h"
#include "schemas/recipe/recipe.h"
#include "worker/prepare/validate.h"

#include <string.h>

static int replace_lexicon(struct validated_inputs *inputs, const json_t *recipe, struct error *err)
{
    struct model *model = &inputs->model;
    free(model->lexicon);
    model->lexicon = NULL;
    if (validate_test_begin(recipe, inputs, err))
        return -1;
    SCOPED(lexicon_free) struct lexicon dictionary = {0};
    lexicon_start(&dictionary, &model->hmm.phones, model->hmm.first_speech_phone);
    model_lexicon_merge(&dictionary, &inputs->dictionary);
    struct buffer text = {0};
    size_t left_out = model_lexicon_write(&dictionary, model->hmm.phones.count, &text);
    model->lexicon = text.data;
    if (left_out > 0)
        terminal_print(
            stderr, "note: entries left out for a phone that the model lacks, such as '%s': %zu\n",
            dictionary.phones.names[model->hmm.phones.count], left_out);
    return 0;
}

static int write_pack(struct model *model, const char *path, bool overwrites, struct error *err)
{
    struct atomic_file out = {0};
    SCOPED(buffer_free) struct buffer pack = model_pack(model);
    bool failed = single_output_open(&out, path, overwrites, err) ||
                  (fwrite(pack.data, 1, pack.size, out.stream) < pack.size &&
                   fail_errno(err, FAULT_SYSTEM, "cannot write %s", path));
    if (single_output_close(&out, failed ? -1 : 0, err))
        return -1;
    terminal_print(stderr, "Wrote %s: %.1f MB.\n", path, (double)pack.size / 1e6);
    return STATUS_DONE;
}

static int run_pack(int argc, char **argv, struct error *err)
{
    const char *lexicon = NULL;
    json_auto_t *recipe = recipe_defaults();
    SCOPED(run_options_free) struct run_options options = {0};
    SCOPED(validated_inputs_free) struct validated_inputs inputs = {0};
    if (parse_options(argc, argv, err, OPTION("lexicon", .text = &lexicon),
                      OPTION("language", .text = &options.language),
                      OPTION("encoding", .text = &options.encoding),
                      OPTION("overwrite", .flag = &options.overwrites)) ||
        expect_operands(argc, argv, 2, "MODEL OUT.drover", err) ||
        run_options_assign(&options, recipe, err) ||
        recipe_set(recipe, "model", argv[optind], "pack", err) ||
        (lexicon && recipe_set(recipe, "lexicon", lexicon, "--lexicon", err)))
        return -1;
    const char *model = json_get_text(recipe, "model");
    const char *out = argv[optind + 1];
    if (single_output_spare(out, model, err) ||
        (lexicon && single_output_spare(out, lexicon, err)) ||
        model_read_file(model, &inputs.model, err) ||
        (lexicon && replace_lexicon(&inputs, recipe, err)))
        return -1;
    if (options.language) {
        free(inputs.model.language);
        inputs.model.language = mem_strdup(options.language);
    }
    return write_pack(&inputs.model, out, options.overwrites, err);
}

const struct command PACK_COMMAND = {
    "pack", "make a model small, and give it a lexicon, for others to use",
    "usage: drover pack MODEL OUT.drover [OPTIONS]\n\n"
    "Writes the model at under half its size. In a folder of $DROVER_MODELS, '--model OUT' finds "
    "it.\n\n"
    "  --lexicon FILE   the model brings this lexicon, so that its users need none\n"
    "  --language CODE  and this language, in which numbers are spelt out\n"
    "  --encoding NAME  of the lexicon, such as latin1 (default: UTF-8)\n"
    "  --overwrite      replace a file that drover did not write, or that was changed since\n\n"
    "example: drover pack out/model.drover german.drover --lexicon german.dict --language de\n",
    run_pack};
