#include "cli/arguments.h"
#include "cli/run_options.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "schemas/recipe/recipe.h"
#include "worker/prepare/validate.h"

#define UNUSED_KEYS                                                                                \
    "!(corpus|lexicon|language|model|final_model|g2p.*|input.*|features.*|fillers.words|phones."   \
    "unknown|"                                                                                     \
    "optional.*.!(estimate)|augment.@(noise|reverberation))"

static void print_validation(const struct validated_inputs *validation)
{
    terminal_print(stdout, "%s%s", buffer_text(&validation->report.problems),
                   buffer_text(&validation->report.notes));
    terminal_print(stdout, "Layout: %s.\n", validation->listed.layout);
    summary_print_notes(stdout, buffer_text(&validation->remarks));
    for (size_t i = 0; i < validation->count; i++) {
        if (*validation->sources.items[i].note)
            terminal_print(stdout, "note: %s\n", validation->sources.items[i].note);
        if (*validation->utterances.items[i].problem)
            terminal_print(stdout, "%s\n", validation->utterances.items[i].problem);
    }
    if (validation->unknown.words.count > 0)
        terminal_print(stdout, "Words not in the lexicon, with their counts:\n");
    for (size_t i = 0; i < validation->unknown.words.count; i++)
        terminal_print(stdout, "%8lld  %s\n", (long long)validation->unknown.words.items[i].count,
                       validation->unknown.words.items[i].text);
    terminal_print(stdout, "%zu of %zu utterances can be used (%s of audio).\n", validation->usable,
                   validation->count, duration_text(validation->seconds).text);
}

static int run_check(int argc, char **argv, struct error *err)
{
    SCOPED(validated_inputs_free) struct validated_inputs validation = {.passes_bad_lines = true};
    SCOPED(run_options_free) struct run_options options = {0};
    json_auto_t *recipe = recipe_defaults();
    int status = STATUS_DONE;
    if (parse_options(argc, argv, err, INPUT_OPTIONS(&options),
                      OPTION("model", .text = &options.model)) ||
        run_options_assign(&options, recipe, err) ||
        run_options_take_lexicon(argc, argv, 1, 2, "CORPUS LEXICON", recipe, err) ||
        recipe_set(recipe, "corpus", argv[optind], "check", err) ||

        refuse_keys(recipe, UNUSED_KEYS, "a check", err) ||
        refuse_unused_keys(recipe, recipe, err) || validate_inputs(recipe, &validation, err)) {
        terminal_print(stdout, "%s", buffer_text(&validation.report.problems));
        status = -1;
    } else {
        print_validation(&validation);
        if (validation.usable < validation.count || validation.bad_clips > 0)
            status = validation.usable > 0 ? STATUS_SOME_LEFT_OUT : STATUS_BAD_INPUT;
        if (validation.report.problems.size > 0)
            status = fail(err, FAULT_INPUT,
                          "the lexicon has bad lines, which are listed first; mend them");
    }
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
