#include "cli/commands.h"
#include "cli/run_options.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "schemas/recipe/recipe.h"
#include "worker/prepare/validate.h"

static void print_survey(const struct survey *survey)
{
    terminal_print(stdout, "%s%s", buffer_text(&survey->report.problems),
                   buffer_text(&survey->report.notes));
    summary_print_notes(stdout, buffer_text(&survey->remarks));
    for (size_t i = 0; i < survey->count; i++) {
        if (*survey->origins.items[i].note)
            terminal_print(stdout, "note: %s\n", survey->origins.items[i].note);
        if (*survey->utterances.items[i].problem)
            terminal_print(stdout, "%s\n", survey->utterances.items[i].problem);
    }
    if (survey->unknown.words.count > 0)
        terminal_print(stdout, "Words not in the lexicon, with their counts:\n");
    for (size_t i = 0; i < survey->unknown.words.count; i++)
        terminal_print(stdout, "%8lld  %s\n", (long long)survey->unknown.words.items[i].count,
                       survey->unknown.words.items[i].text);
    terminal_print(stdout, "%zu of %zu utterances can be used (%s of audio).\n", survey->usable,
                   survey->count, duration_text(survey->seconds).text);
}

static enum exit_status run_check(int argc, char **argv)
{
    static const struct option known[] = {
        INPUT_OPTIONS, {"model", required_argument, NULL, 'm'}, {NULL, 0, NULL, 0}};
    struct error err;
    struct survey survey = {.passes_bad_lines = true};
    struct run_options options = {0};
    json_t *recipe = recipe_defaults();
    enum exit_status status = STATUS_DONE;
    if (run_options_take(&(struct session){0}, argc, argv, known, &options, &err) ||
        expect_operands(argc, argv, 2, "CORPUS LEXICON", &err) ||
        recipe_set(recipe, "corpus", argv[optind], "check", &err) ||
        recipe_set(recipe, "lexicon", argv[optind + 1], "check", &err) ||
        run_options_assign(&options, recipe, &err) || survey_run(recipe, &survey, &err)) {
        terminal_print(stdout, "%s", buffer_text(&survey.report.problems));
        status = report_error(&err);
    } else {
        print_survey(&survey);
        if (survey.usable < survey.count || survey.bad_clips > 0)
            status = survey.usable > 0 ? STATUS_SOME_LEFT_OUT : STATUS_BAD_INPUT;
        if (survey.report.problems.size > 0) {
            error_set(&err, FAULT_INPUT,
                      "the lexicon has bad lines, which are listed first; mend them");
            status = report_error(&err);
        }
    }
    free(options.assignments.items);
    survey_free(&survey);
    json_decref(recipe);
    return status;
}

const struct command CHECK_COMMAND = {
    "check", "list the problems in a corpus and a lexicon",
    "usage: drover check CORPUS LEXICON [OPTIONS]\n\n"
    "Reads the lexicon, every transcript and the header of every recording, and lists what cannot\n"
    "be used and the words that the lexicon lacks. It writes nothing.\n\n"
    "  --model FILE       check against this model's phones, too\n" INPUT_HELP "\n"
    "Exit status: 0 all can be used; 2 wrong usage or input; 3 some utterances or clips cannot be "
    "used.\n\n"
    "example: drover check recordings/ english.dict\n",
    run_check};
