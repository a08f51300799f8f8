#include "coordinator/plan/output_specs.h"

#include "base/files/manifest.h"
#include "coordinator/plan/phases.h"
#include "schemas/paths.h"
#include "schemas/recipe/recipe.h"

#include <string.h>

static json_t *params_of(json_t *spec)
{
    return json_object_get(spec, "params");
}

static void copy_field(json_t *spec, const json_t *from, const char *name)
{
    json_object_set(params_of(spec), name, json_object_get(from, name));
}

static bool exports_archives(const json_t *recipe)
{
    return strcmp(json_get_text(recipe, "export.kaldi"), "no") != 0;
}

static char main_group(const struct plan *plan)
{
    return json_object_get(plan->recipe, "corpus") ? GROUP_ALIGNMENT : GROUP_NETWORK;
}

/* The stamp follows from the reservation's, and changes with each revision, since jobs that are
 * done again may write fewer files. */
static void name_folder(const struct plan *plan, char group, const char *reserved, json_t *spec)
{
    json_t *basis = json_pack("[s,i]", reserved, plan->revision);
    char stamp[STAMP_CHARS + 1];
    snprintf(stamp, sizeof stamp, "%c%.*s", group, STAMP_CHARS - 1, json_digest(basis).hex);
    json_decref(basis);
    json_set_text(params_of(spec), "stamp", stamp);
    json_set_text(params_of(spec), "out", plan->out);
    json_set_int(params_of(spec), "reading", plan->reading);
}

/* What a run will write and read depends on all its revisions. */
static void describe_reservation(const struct plan *plan, char group, json_t *spec)
{
    static const char *const keys[] = {"corpus", "test.corpus",    "lexicon",
                                       "model",  "kaldi.features", "kaldi.egs"};
    json_t *recipe = json_copy((json_t *)plan->submitted);
    revisions_apply(plan->revisions, (struct run_place){INT32_MAX, 0}, recipe);
    name_folder(plan, group, "", spec);
    json_object_update(params_of(spec), (json_t *)plan->permit);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        copy_field(spec, recipe, keys[i]);
    json_t *paths = json_array_at(params_of(spec), "paths");
    recipe_add_paths(recipe, paths);
    if (group == GROUP_ALIGNMENT && exports_archives(recipe)) {
        copy_field(spec, recipe, "export.kaldi");
        json_object_set(json_object_get(spec, "inputs"), "transcripts",
                        json_object_get(plan->artifacts, "transcripts"));
    }
    json_decref(recipe);
}

void describe_reserve(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    describe_reservation(plan, main_group(plan), spec);
}

void describe_test_reserve(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    describe_reservation(plan, GROUP_DECODE, spec);
}

void describe_export(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_field(spec, plan->facts, "optional");
    name_folder(plan, main_group(plan), json_get_text(plan->facts, "stamp"), spec);
    json_set_text(params_of(spec), "other_groups",
                  main_group(plan) == GROUP_ALIGNMENT ? (char[]){GROUP_NETWORK, '\0'}
                                                      : output_groups_outdated_by(GROUP_ALIGNMENT));
}

void describe_textgrids(const struct plan *plan, int32_t index, json_t *spec)
{
    describe_export(plan, index, spec);
    if (!exports_archives(plan->recipe))
        return;
    copy_field(spec, plan->recipe, "export.kaldi");
    copy_field(spec, plan->facts, "kaldi_joint");
    json_set_int(params_of(spec), "shard", index);
    spec_add_input(spec, plan, "features", index);
    spec_add_input(spec, plan, "speakers", 0);
}

void describe_tables(const struct plan *plan, int32_t index, json_t *spec)
{
    describe_export(plan, index, spec);
    copy_field(spec, plan->facts, "aligned");
    copy_field(spec, plan->facts, "spared");
    json_object_set_new(params_of(spec), "decodes",
                        json_boolean(json_object_get(plan->recipe, "test.corpus")));
    if (exports_archives(plan->recipe))
        copy_field(spec, plan->recipe, "export.kaldi");
}

void describe_lexicon(const struct plan *plan, int32_t index, json_t *spec)
{
    describe_export(plan, index, spec);
    copy_field(spec, plan->recipe, "lexicon");
    copy_field(spec, plan->recipe, "input.encoding");
    copy_field(spec, plan->recipe, "input.lexicon_numbers");
}

void describe_score(const struct plan *plan, int32_t index, json_t *spec)
{
    (void)index;
    copy_field(spec, plan->facts, "optional");
    copy_field(spec, plan->recipe, "test.show_optional");
    name_folder(plan, GROUP_DECODE, json_get_text(plan->facts, "test_stamp"), spec);
    if (!json_object_get(plan->recipe, "corpus"))
        json_set_text(params_of(spec), "other_groups",
                      (char[]){GROUP_ALIGNMENT, GROUP_NETWORK, '\0'});
}
