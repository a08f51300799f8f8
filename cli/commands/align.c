#include "cli/local_run.h"
#include "schemas/recipe/recipe.h"

static enum exit_status run_align(int argc, char **argv)
{
    struct run_options options = {0};
    struct error err;
    json_t *recipe = recipe_defaults();
    bool failed = run_options_parse(argc, argv, &options, &err) ||
                  expect_operands(argc, argv, options.out ? 2 : 3, "CORPUS LEXICON OUT", &err) ||
                  recipe_set(recipe, "corpus", argv[optind], "align", &err) ||
                  recipe_set(recipe, "lexicon", argv[optind + 1], "align", &err);
    if (!failed && !options.out)
        options.out = argv[optind + 2];
    enum exit_status status = failed ? report_error(&err) : local_run(recipe, "align", &options);
    json_decref(recipe);
    free(options.assignments.items);
    return status;
}

const struct command ALIGN_COMMAND = {
    "align", "train on a corpus and align it, or align it with a saved model",
    "usage: drover align CORPUS LEXICON OUT [OPTIONS]\n\n"
    "Trains with the default recipe and aligns the corpus: a folder of recordings, each with a\n"
    ".lab or .txt transcript of the same name. A sub-folder is a speaker.\n\n"
    "  --model FILE       only align, with the model.drover of an earlier run\n" RUN_OPTIONS_HELP
    "\nexample: drover align recordings/ english.dict out/\n",
    run_align};
