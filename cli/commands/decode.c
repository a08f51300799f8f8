#include "cli/local_run.h"
#include "schemas/recipe/recipe.h"

#include <stdlib.h>

static enum exit_status run_decode(int argc, char **argv)
{
    struct run_options options = {0};
    struct error err;
    json_t *recipe = recipe_defaults();
    bool failed = run_options_parse(argc, argv, &options, &err) ||
                  expect_operands(argc, argv, options.out ? 2 : 3, "CORPUS LEXICON OUT", &err) ||
                  (!(options.model && options.lm) &&
                   fail(&err, FAULT_INPUT, "decode needs --model FILE and --lm ARPA")) ||
                  recipe_set(recipe, "test.corpus", argv[optind], "decode", &err) ||
                  recipe_set(recipe, "lexicon", argv[optind + 1], "decode", &err);
    if (!failed && !options.out)
        options.out = argv[optind + 2];
    enum exit_status status = failed ? report_error(&err) : local_run(recipe, "decode", &options);
    json_decref(recipe);
    free(options.assignments.items);
    return status;
}

const struct command DECODE_COMMAND = {
    "decode", "recognise recordings with a saved model and a language model",
    "usage: drover decode CORPUS LEXICON OUT --model FILE --lm ARPA [OPTIONS]\n\n"
    "Writes OUT/decode/hyp.txt and words.ctm. Recordings that have a transcript are scored\n"
    "against it, in wer.json. A sub-folder is a speaker, whom the model adapts to.\n\n"
    "  --model FILE       the model.drover of an earlier run\n"
    "  --lm ARPA          a language model, plain or gzipped\n" RUN_OPTIONS_HELP
    "\nexample: drover decode test/ english.dict decoded/ --model out/model.drover --lm "
    "news.arpa.gz\n",
    run_decode};
