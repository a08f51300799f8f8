#include "coordinator/plan/output_specs.h"

#include "base/files/manifest.h"
#include "coordinator/plan/gmm_specs.h"
#include "coordinator/plan/phases.h"
#include "schemas/paths.h"
#include "schemas/recipe/recipe.h"

#include <math.h>
#include <string.h>

/* A table of the phones in so much speech has two or three gigabytes. */
#define TABLE_SECONDS_MAX (1000 * 3600.0)
#define LATTICE_BEAM 8.0

const char *archive_form(const json_t *recipe)
{
    const char *form = json_get_text(recipe, "export.kaldi");
    return strcmp(form, "no") == 0 ? "" : form;
}

/* The group of outputs (base/files/manifest.h) that the present phase belongs to. */
static char output_group_of(const struct plan *plan)
{
    if (PHASES[plan->phase].on_test_set)
        return GROUP_DECODE;
    return json_object_get(plan->recipe, "corpus") ? GROUP_ALIGNMENT : GROUP_NETWORK;
}

/* The stamp follows from the reservation's, and changes with each revision, since jobs that are
 * done again may write fewer files. */
static void set_output(const struct plan *plan, json_t *spec, const char *reserved_stamp,
                       const char *other_groups, const char *spared)
{
    json_t *basis = json_pack("[s,i]", reserved_stamp, plan->revision);
    char stamp[STAMP_CHARS + 1];
    snprintf(stamp, sizeof stamp, "%c%.*s", output_group_of(plan), STAMP_CHARS - 1,
             json_digest(basis).hex);
    json_decref(basis);
    SCOPED(arena_free) struct arena arena = {0};
    const char *folder =
        PHASES[plan->phase].on_test_set ? output_decode_folder(plan->test_name, &arena) : "";
    job_spec_set(spec, output, .out = plan->out, .stamp = stamp, .other_groups = other_groups,
                 .spared = *folder ? arena_printf(&arena, "!%s", folder) : spared,
                 .folder = folder);
}

static void set_exports(const json_t *recipe, json_t *spec)
{
    json_auto_t *none = json_array();
    json_t *formats = json_object_get(recipe, "export.formats");
    job_spec_set(spec, exports, formats ? formats : none);
}

void spec_set_lattices(const json_t *recipe, json_t *spec)
{
    bool writes = json_get_bool(recipe, "test.lattices");
    int32_t nbest = json_get_int(recipe, "test.nbest");
    bool are_needed = writes || nbest > 0 || json_object_get(recipe, "test.rescore_lm");
    job_spec_set(spec, lattices,
                 .lattice_beam =
                     recipe_number(recipe, "test.lattice_beam", are_needed ? LATTICE_BEAM : 0),
                 .writes_lattices = writes, .nbest = nbest, .lattice_shard = spec_index(spec));
}

static int32_t table_parts(const struct corpus_state *corpus)
{
    return (int32_t)MAX(MIN(ceil(corpus->facts.seconds / TABLE_SECONDS_MAX),
                            corpus_count(corpus, FORMAT_TRANSCRIPTS)),
                        1);
}

static void set_tables(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, tables, corpus_count(plan_corpus(plan), FORMAT_TRANSCRIPTS),
                 table_parts(plan_corpus(plan)));
}

int32_t corpus_file_parts(const struct corpus_state *corpus)
{
    return CLAMP(MAX(corpus->facts.file_parts, corpus_count(corpus, FORMAT_ROW_RANGE)), 1,
                 MANIFEST_PARTS_MAX);
}

static struct corpus_state test_state(const json_t *pair)
{
    return (struct corpus_state){json_array_get(pair, 0), json_array_get(pair, 1),
                                 facts_read(json_array_get(pair, 1))};
}

int32_t training_file_parts(const struct plan *plan)
{
    int32_t parts = corpus_file_parts(&plan->training);
    json_each_key (name, plan->test_states)
        parts = MAX(parts, test_state(json_object_get(plan->test_states, name)).facts.file_parts);
    return parts;
}

int32_t per_file_part(const struct plan *plan)
{
    return PHASES[plan->phase].on_test_set ? corpus_file_parts(&plan->test)
                                           : training_file_parts(plan);
}

/* Gives a job one of so many even shares of a format's artifacts, and returns the first's index. */
static int32_t add_share_of(const struct corpus_state *corpus, json_t *spec, enum format format,
                            int64_t part, int64_t parts)
{
    int64_t count = corpus_count(corpus, format);
    for (int64_t i = part * count / parts; i < (part + 1) * count / parts; i++)
        json_array_append(json_array_at(json_object_get(spec, "inputs"), format_name(format)),
                          json_array_get(corpus_artifacts(corpus, format), (size_t)i));
    return (int32_t)(part * count / parts);
}

static int32_t add_share(const struct plan *plan, json_t *spec, enum format format, int64_t part,
                         int64_t parts)
{
    return add_share_of(plan_corpus(plan), spec, format, part, parts);
}

/* What a run will write and read depends on all its revisions. Returns that recipe, as a new
 * object. */
static json_t *set_reserve(const struct plan *plan, json_t *spec)
{
    json_t *recipe = json_copy((json_t *)plan->submitted);
    json_auto_t *paths = json_array();
    revisions_apply(plan->revisions, (struct run_place){INT32_MAX, 0}, recipe);
    /* Corrections among the outputs are left as they are, so the run cannot lose them. */
    if (path_holds_textgrids_of(json_get_text(recipe, "corrected"), plan->out))
        json_object_del(recipe, "corrected");
    recipe_add_paths(recipe, paths);
    json_auto_t *test_corpora = test_set_corpora(recipe);
    json_auto_t *own = test_set_recipe(recipe, plan->test_name);
    const char *tables = json_object_get(recipe, "kaldi.egs") ? "kaldi.egs" : "kaldi.features";
    job_spec_set(spec, reserve, .paths = paths, .corpus = json_get_text(recipe, "corpus"),
                 .test_corpus = json_get_text(own, "test.corpus"), .test_corpora = test_corpora,
                 .tables = json_get_text(recipe, tables),
                 .lexicon = json_get_text(recipe, "lexicon"),
                 .model = json_get_text(recipe, "model"),
                 .recipe_file = json_get_text(plan->permit, "recipe_file"),
                 .run = json_get_i64(plan->permit, "run"),
                 .overwrite = json_get_i64(plan->permit, "overwrite"),
                 .rival = json_get_real(plan->permit, "rival"),
                 .inherited_until = json_get_real(plan->permit, "inherited_until"),
                 .files = (int32_t)recipe_number(recipe, "jobs.files", JOB_FILES));
    set_output(plan, spec, "", "", "");
    return recipe;
}

/* A test set has no archives. */
static const char *reserved_archives(const struct plan *plan, const json_t *recipe)
{
    return output_group_of(plan) == GROUP_ALIGNMENT ? archive_form(recipe) : "";
}

static void set_corrections(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, corrections, .corrected = json_get_text(plan->recipe, "corrected"),
                 .encoding = json_get_text(plan->recipe, "input.encoding"),
                 .overwrites = json_get_i64(plan->permit, "overwrite") != 0);
    set_output(plan, spec, "", "", "");
}

/* To find the edited outputs, all of them must be read. */
int32_t corrections_list_jobs(const struct plan *plan)
{
    return path_holds_textgrids_of(json_get_text(plan->recipe, "corrected"), plan->out)
               ? per_file_part(plan)
               : 1;
}

void spec_corrections_list(const struct plan *plan, json_t *spec)
{
    set_corrections(plan, spec);
    job_spec_set(spec, part, spec_index(spec), corrections_list_jobs(plan));
}

void spec_corrections_match(const struct plan *plan, json_t *spec)
{
    set_corrections(plan, spec);
    job_spec_set(spec, deal,
                 add_share(plan, spec, FORMAT_RECORDINGS, spec_index(spec), per_file_part(plan)));
}

/* Where the files have been matched in parts, it takes only their shards. It needs at least one. */
void spec_corrections(const struct plan *plan, json_t *spec)
{
    const json_t *matched = plan->training.facts.corrected_shards;
    set_corrections(plan, spec);
    for (int32_t shard = 0; matched && shard < per_shard(plan); shard++) {
        char index[sizeof "-2147483648"];
        snprintf(index, sizeof index, "%d", shard);
        if (shard == 0 || json_object_get(matched, index)) {
            plan_add_input(plan, spec, FORMAT_RECORDINGS, shard);
            plan_add_input(plan, spec, FORMAT_TRANSCRIPTS, shard);
        }
    }
}

static void set_planned_outputs(const struct plan *plan, json_t *spec, int32_t parts)
{
    json_auto_t *recipe = set_reserve(plan, spec);
    const char *form = reserved_archives(plan, recipe);
    job_spec_set(spec, archives, form);
    set_exports(recipe, spec);
    spec_set_lattices(recipe, spec);
    set_tables(plan, spec);
    if (*form)
        add_share(plan, spec, FORMAT_TRANSCRIPTS, spec_index(spec), parts);
}

void spec_reserve(const struct plan *plan, json_t *spec)
{
    set_planned_outputs(plan, spec, 1);
}

void spec_reserve_deal(const struct plan *plan, json_t *spec)
{
    int32_t parts = per_file_part(plan);
    set_planned_outputs(plan, spec, parts);
    add_share(plan, spec, FORMAT_LISTING, spec_index(spec), parts);
    /* An alignment's outputs must spare the files of the test sets too. */
    json_each_key (name, PHASES[plan->phase].on_test_set ? NULL : plan->test_states) {
        struct corpus_state test = test_state(json_object_get(plan->test_states, name));
        add_share_of(&test, spec, FORMAT_LISTING, spec_index(spec), parts);
    }
    job_spec_set(spec, deal, add_share(plan, spec, FORMAT_RECORDINGS, spec_index(spec), parts));
    job_spec_set(spec, part, spec_index(spec), parts);
}

void spec_reserve_part(const struct plan *plan, json_t *spec)
{
    json_decref(set_reserve(plan, spec));
    job_spec_set(spec, part, spec_index(spec), per_file_part(plan));
}

void spec_reserve_judge(const struct plan *plan, json_t *spec)
{
    json_auto_t *recipe = set_reserve(plan, spec);
    job_spec_set(spec, archives, reserved_archives(plan, recipe));
    job_spec_set(spec, judge, plan_corpus(plan)->facts.findings);
}

void spec_output(const struct plan *plan, json_t *spec)
{
    const struct facts *facts = &plan->training.facts;
    if (output_group_of(plan) == GROUP_ALIGNMENT)
        set_output(plan, spec, facts->stamp, (char[]){GROUP_NETWORK, '\0'}, facts->spared);
    else
        set_output(plan, spec, facts->stamp, output_groups_outdated_by(GROUP_ALIGNMENT), "");
}

void spec_textgrids(const struct plan *plan, json_t *spec)
{
    spec_output(plan, spec);
    spec_optional(plan, spec);
    job_spec_set(spec, archives, archive_form(plan->recipe));
    set_exports(plan->recipe, spec);
    set_tables(plan, spec);
    job_spec_set(spec, textgrids, .shard = spec_index(spec),
                 .kaldi_joint = plan->training.facts.kaldi_joint);
    if (*archive_form(plan->recipe)) {
        plan_add_input(plan, spec, FORMAT_FEATURES, spec_index(spec));
        plan_add_input(plan, spec, FORMAT_SPEAKERS, spec_index(spec));
    }
}

static void set_lexicon_source(const struct plan *plan, json_t *spec)
{
    static const char *const keys[] = {"lexicon", "language", "input.encoding",
                                       "input.lexicon_encoding", "input.lexicon_numbers"};
    json_t *source = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(source, keys[i], json_object_get(plan->recipe, keys[i]));
    job_spec_set(spec, recipe, source);
    json_decref(source);
}

int32_t test_table_parts(const struct plan *plan)
{
    return table_parts(&plan->test);
}

/* What the export's jobs take, the largest first. */
static const enum format EXPORTED[] = {FORMAT_PHONE_ROWS, FORMAT_PHONE_TIMES,    FORMAT_WORD_ROWS,
                                       FORMAT_WORD_TIMES, FORMAT_UTTERANCE_ROWS, FORMAT_TABLES,
                                       FORMAT_VOCABULARY, FORMAT_MODEL};

/* The first so many are tables, which may come in parts. */
enum { EXPORTED_TABLES = 6 };

int32_t export_jobs(const struct plan *plan)
{
    const struct facts *facts = &plan->training.facts;
    bool has_model = facts->aligned > 0 && !*facts->spared;
    return EXPORTED_TABLES * (table_parts(&plan->training) - 1) + (int32_t)COUNT_OF(EXPORTED) -
           !has_model;
}

void spec_export(const struct plan *plan, json_t *spec)
{
    int32_t unsplit = spec_index(spec) - EXPORTED_TABLES * table_parts(&plan->training);
    int32_t parts = unsplit < 0 ? table_parts(&plan->training) : 1;
    int32_t part = spec_index(spec) % parts;
    enum format format =
        EXPORTED[unsplit < 0 ? spec_index(spec) / parts : EXPORTED_TABLES + unsplit];
    add_share(plan, spec, format, part, parts);
    if (format == FORMAT_VOCABULARY) {
        plan_add_input(plan, spec, FORMAT_MODEL, 0);
        spec_add_counts(plan, spec);
    }
    set_lexicon_source(plan, spec);
    spec_output(plan, spec);
    spec_optional(plan, spec);
    job_spec_set(spec, archives, archive_form(plan->recipe));
    job_spec_set(spec, export, parts > 1 ? part + 1 : 0);
}

void spec_prune(const struct plan *plan, json_t *spec)
{
    spec_output(plan, spec);
    job_spec_set(spec, part, spec_index(spec), per_file_part(plan));
    job_spec_set(spec, prune, test_set_count(plan->recipe) > 0);
}

static void set_test_output(const struct plan *plan, json_t *spec)
{
    const char others[] = {GROUP_ALIGNMENT, GROUP_NETWORK, '\0'};
    bool tells_of_others = plan->test_index == 0 && !json_object_get(plan->recipe, "corpus");
    set_output(plan, spec, plan->test.facts.stamp, tells_of_others ? others : "", "");
}

void spec_score(const struct plan *plan, json_t *spec)
{
    spec_optional(plan, spec);
    set_exports(plan->recipe, spec);
    job_spec_set(spec, score, json_get_bool(plan->recipe, "test.show_optional"));
    spec_set_lattices(plan->recipe, spec);
    set_tables(plan, spec);
    plan_add_input(plan, spec, FORMAT_LATTICES, spec_index(spec));
    set_test_output(plan, spec);
}

static const enum format TEST_EXPORTED[] = {FORMAT_PHONE_ROWS, FORMAT_WORD_ROWS, FORMAT_WORD_TIMES};

int32_t test_export_jobs(const struct plan *plan)
{
    return (int32_t)COUNT_OF(TEST_EXPORTED) * test_table_parts(plan);
}

void spec_test_export(const struct plan *plan, json_t *spec)
{
    int32_t parts = test_table_parts(plan);
    int32_t part = spec_index(spec) % parts;
    add_share(plan, spec, TEST_EXPORTED[spec_index(spec) / parts], part, parts);
    set_test_output(plan, spec);
    spec_optional(plan, spec);
    job_spec_set(spec, archives, "");
    job_spec_set(spec, export, parts > 1 ? part + 1 : 0);
    spec_check(plan, spec);
}

void spec_score_part(const struct plan *plan, json_t *spec)
{
    add_share(plan, spec, FORMAT_SCORES, spec_index(spec), test_table_parts(plan));
    add_share(plan, spec, FORMAT_RANKINGS, spec_index(spec), test_table_parts(plan));
    set_test_output(plan, spec);
    spec_set_lattices(plan->recipe, spec);
    job_spec_set(spec, export, spec_index(spec) + 1);
}

/* Pruning goes through the whole manifest, which has the alignment's outputs too. */
int32_t test_prune_jobs(const struct plan *plan)
{
    return MAX(corpus_file_parts(&plan->test), training_file_parts(plan));
}

void spec_score_sum(const struct plan *plan, json_t *spec)
{
    set_test_output(plan, spec);
    job_spec_set(spec, score_sum, plan->test_name, .writes_texts = test_table_parts(plan) == 1,
                 .prunes = test_prune_jobs(plan) == 1);
    spec_set_lattices(plan->recipe, spec);
    add_share(plan, spec, FORMAT_RANKINGS, 0, 1);
}

void spec_test_prune(const struct plan *plan, json_t *spec)
{
    set_test_output(plan, spec);
    job_spec_set(spec, part, spec_index(spec), test_prune_jobs(plan));
    job_spec_set(spec, prune, false);
}
