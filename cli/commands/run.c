#include "cli/local_run.h"
#include "schemas/recipe/recipe.h"

static enum exit_status run_recipe(int argc, char **argv)
{
    struct run_options options = {0};
    struct error err;
    json_t *recipe = recipe_defaults();
    bool failed =
        run_options_parse(argc, argv, &options, &err) ||
        expect_operands(argc, argv, 1, "RECIPE --out OUT", &err) ||
        (!options.out && fail(&err, FAULT_INPUT, "name an output folder with --out OUT")) ||
        recipe_read_file(recipe, argv[optind], &err);
    options.recipe_file = failed ? NULL : argv[optind];
    enum exit_status status =
        failed ? report_error(&err) : local_run(recipe, argv[optind], &options);
    json_decref(recipe);
    free(options.assignments.items);
    return status;
}

const struct command RUN_COMMAND = {
    "run", "run a recipe",
    "usage: drover run RECIPE --out OUT [OPTIONS]\n\n"
    "Runs a YAML recipe, with a coordinator and workers on this host.\n\n"
    "  --out OUT          the output folder\n" RUN_OPTIONS_HELP
    "\nexample: drover run recipe.yaml --out out/ --set nnet.replicas=4\n",
    run_recipe};
