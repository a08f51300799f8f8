#include "cli/local_run.h"
#include "schemas/recipe/recipe.h"

static int run_recipe(int argc, char **argv, struct error *err)
{
    SCOPED(run_options_free) struct run_options options = {0};
    json_auto_t *recipe = recipe_defaults();
    bool failed =
        parse_options(argc, argv, err, RECIPE_OPTIONS(&options), WORKERS_OPTION(&options)) ||
        expect_operands(argc, argv, 1, "RECIPE --out OUT", err) ||
        (!options.out && fail(err, FAULT_INPUT, "name an output folder with --out OUT")) ||
        recipe_read_file(recipe, argv[optind], err);
    options.recipe_file = failed ? NULL : argv[optind];
    return failed ? -1 : local_run(recipe, argv[optind], &options, err);
}

const struct command RUN_COMMAND = {
    "run", "run a recipe",
    "usage: drover run RECIPE --out OUT [OPTIONS]\n\n"
    "Runs a YAML recipe, with a coordinator and workers on this host.\n\n"
    "  --out OUT          the output folder\n"
    "  --corrected DIR    keep the corrected TextGrids there, and learn from them\n"
    "  --start-from FILE  adapt this model.drover, in place of training from "
    "nothing\n" RUN_OPTIONS_HELP
    "\nexample: drover run recipe.yaml --out out/ --set nnet.replicas=4\n",
    run_recipe};
