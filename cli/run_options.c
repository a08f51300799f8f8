#include "cli/run_options.h"

#include "base/files/file.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/terminal.h"
#include "corpus/corpus.h"
#include "schemas/recipe/recipe.h"

void run_options_free(struct run_options *options)
{
    free(options->assignments.items);
}

int run_options_assign(const struct run_options *options, json_t *recipe, struct error *err)
{
    if ((options->model && recipe_set(recipe, "model", options->model, "--model", err)) ||
        (options->start_from &&
         recipe_set(recipe, "start_from", options->start_from, "--start-from", err)) ||
        (options->corrected &&
         recipe_set(recipe, "corrected", options->corrected, "--corrected", err)) ||
        (options->encoding &&
         recipe_set(recipe, "input.encoding", options->encoding, "--encoding", err)) ||
        (options->language &&
         recipe_set(recipe, "language", options->language, "--language", err)) ||
        (options->allows_commands && recipe_set(recipe, "input.commands", "true", "", err)) ||
        (options->uses_letters && recipe_set(recipe, "g2p.letters", "true", "", err)) ||
        (options->lm && recipe_set(recipe, "test.lm", options->lm, "--lm", err)) ||
        (options->rescore_lm &&
         recipe_set(recipe, "test.rescore_lm", options->rescore_lm, "--rescore-lm", err)))
        return -1;
    for (size_t i = 0; i < options->assignments.count; i++) {
        if (recipe_assign(recipe, options->assignments.items[i], err))
            return -1;
    }
    return 0;
}

int run_options_take_lexicon(int argc, char **argv, int place, int count, const char *names,
                             json_t *recipe, struct error *err)
{
    if (argc - optind == count - 1 && !recipe_needs_lexicon(recipe))
        return 0;
    return expect_operands(argc, argv, count, names, err)
               ? -1
               : recipe_set(recipe, "lexicon", argv[optind + place], argv[0], err);
}

static const char *why_no_effect(const json_t *recipe, const char *key)
{
    const char *reason = recipe_why_no_effect(recipe, key);
    return reason ? reason : corpus_why_no_effect(recipe, key);
}

int refuse_unused_keys(const json_t *recipe, const json_t *given, struct error *err)
{
    json_each_key (key, given) {
        const char *reason = why_no_effect(recipe, key);
        if (reason)
            return fail(err, FAULT_INPUT, "--set: %s can have no effect: %s", key, reason);
    }
    return 0;
}

/* An option may turn off a part of a sound recipe, as --model does its training. The file's keys
 * for that part are then noted, and not refused. */
static int review_keys(const json_t *recipe, const json_t *file, const json_t *given,
                       const char *place, struct error *err)
{
    if (refuse_unused_keys(recipe, given, err))
        return -1;
    SCOPED(buffer_free) struct buffer unused = {0};
    json_each_key (key, file) {
        const char *reason = why_no_effect(recipe, key);
        if (reason && why_no_effect(file, key))
            return fail(err, FAULT_INPUT, "%s: %s can have no effect: %s", place, key, reason);
        if (reason)
            buffer_printf(&unused, "%s%s", unused.size ? ", " : "", key);
    }
    if (unused.size > 0)
        terminal_print(stderr, "note: with these options, %s has keys that are not used: %s\n",
                       place, buffer_text(&unused));
    return 0;
}

int run_options_finish(const struct run_options *options, json_t *recipe, const char *place,
                       struct error *err)
{
    json_auto_t *file = json_copy(recipe);
    json_auto_t *given = json_object();
    if (run_options_assign(options, given, err) || json_object_update(recipe, given) ||
        recipe_validate(recipe, place, err) || review_keys(recipe, file, given, place, err))
        return -1;
    if (!*options->out || !text_is_valid(options->out))
        return fail(err, FAULT_INPUT, "name the output folder with a path in UTF-8");
    return 0;
}

int refuse_keys(json_t *recipe, const char *pattern, const char *what, struct error *err)
{
    json_each_key (key, recipe) {
        if (recipe_sets(recipe, key, pattern))
            return fail(err, FAULT_INPUT, "--set: %s can have no effect on %s; drop it", key, what);
    }
    return 0;
}

void run_options_permit(const struct run_options *options, json_t *request)
{
    json_object_set_new(request, "overwrite", json_boolean(options->overwrites));
    if (!options->recipe_file)
        return;
    json_set_text(request, "recipe_file", path_absolute(NULL, options->recipe_file).text);
}

const char *run_options_backend(const struct run_options *options)
{
    static const char *const names[] = {[GPU_AUTO] = "any", [GPU_YES] = "cuda", [GPU_NO] = "cpu"};
    return names[options->gpu.mode];
}
