#include "coordinator/plan/job_specs.h"

#include "base/random.h"
#include "base/settings/defaults.h"
#include "coordinator/plan/gmm_specs.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/lfmmi_specs.h"
#include "coordinator/plan/output_specs.h"
#include "coordinator/plan/phases.h"
#include "coordinator/plan/subset.h"
#include "schemas/recipe/recipe.h"
#include "schemas/wire/shell.h"

#include <math.h>
#include <string.h>

/* The phones and words of about ten hours. Their edges are more than teaching the refiner draws. */
#define TAUGHT_SPANS_MAX 500000.0

int32_t spec_index(const json_t *spec)
{
    return json_get_int(spec, "shard");
}

int64_t spec_seed(const struct plan *plan, const json_t *spec)
{
    struct rng rng = rng_stream((uint64_t)json_get_i64(plan->recipe, "seed"),
                                (uint64_t)plan->iteration << 32 | (uint32_t)spec_index(spec));
    return (int64_t)(rng_next(&rng) >> 1);
}

int32_t per_shard(const struct plan *plan)
{
    if (PHASES[plan->phase].on_stage_subset)
        return subset_stage_shards(plan, PHASES[plan->phase].stage);
    return corpus_count(plan_corpus(plan), FORMAT_TRANSCRIPTS);
}

void spec_check(const struct plan *plan, json_t *spec)
{
    json_auto_t *recipe =
        test_set_recipe(plan->recipe, PHASES[plan->phase].on_test_set ? plan->test_name : "");
    job_spec_set(spec, recipe, recipe);
}

int32_t per_listing(const struct plan *plan)
{
    return corpus_count(plan_corpus(plan), FORMAT_LISTING);
}

void spec_check_part(const struct plan *plan, json_t *spec)
{
    spec_check(plan, spec);
    plan_add_input(plan, spec, FORMAT_LISTING, spec_index(spec));
}

void spec_test_part(const struct plan *plan, json_t *spec)
{
    spec_check_part(plan, spec);
    job_spec_set(spec, part, spec_index(spec), per_listing(plan));
}

void spec_test_merge(const struct plan *plan, json_t *spec)
{
    spec_check(plan, spec);
    job_spec_set(spec, test_merge, plan->test.facts.first_problem);
}

int32_t per_folders(const struct plan *plan)
{
    return corpus_count(plan_corpus(plan), FORMAT_FOLDERS);
}

void spec_survey(const struct plan *plan, json_t *spec)
{
    plan_add_input(plan, spec, FORMAT_FOLDERS, spec_index(spec));
    job_spec_set(spec, enter, (int32_t)recipe_number(plan->recipe, "jobs.files", JOB_FILES));
}

static void set_listed(const struct plan *plan, json_t *spec)
{
    spec_check(plan, spec);
    job_spec_set(spec, listed, PHASES[plan->phase].on_test_set);
}

void spec_survey_join(const struct plan *plan, json_t *spec)
{
    set_listed(plan, spec);
    job_spec_set(spec, survey, plan->iteration);
}

int32_t list_jobs(const struct plan *plan)
{
    return corpus_count(plan_corpus(plan), FORMAT_ROW_RANGE) + per_folders(plan);
}

void spec_list(const struct plan *plan, json_t *spec)
{
    int32_t group = spec_index(spec) - corpus_count(plan_corpus(plan), FORMAT_ROW_RANGE);
    set_listed(plan, spec);
    plan_add_input(plan, spec, group < 0 ? FORMAT_ROW_RANGE : FORMAT_FOLDERS,
                   group < 0 ? spec_index(spec) : group);
    job_spec_set(spec, list, group < 0 ? 0 : plan_corpus(plan)->facts.utterances);
}

void spec_shards(const struct plan *plan, json_t *spec)
{
    json_t *key = json_pack("{s:O}", "jobs.shard_seconds",
                            json_object_get(plan->recipe, "jobs.shard_seconds"));
    job_spec_set(spec, recipe, key);
    job_spec_set(spec, shards, plan->training.facts.seconds);
    json_decref(key);
}

int32_t per_import_part(const struct plan *plan)
{
    return corpus_count(&plan->training, FORMAT_IMPORT_PART);
}

void spec_import_index(const struct plan *plan, json_t *spec)
{
    plan_add_input(plan, spec, FORMAT_IMPORT_PART, spec_index(spec));
}

/* A part's alignments may be in any part's files, so its job then takes all the parts. */
void spec_import_part(const struct plan *plan, json_t *spec)
{
    bool has_egs = json_object_get(plan->recipe, "kaldi.egs");
    spec_check(plan, spec);
    if (has_egs)
        plan_add_input(plan, spec, FORMAT_IMPORT_PART, spec_index(spec));
    job_spec_set(spec, import_part, has_egs ? 0 : spec_index(spec));
}

void spec_optional(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, optional, plan->training.facts.optional);
}

void spec_graphs(const struct plan *plan, json_t *spec)
{
    bool has_fillers = json_object_get(plan->recipe, "fillers.words");
    job_spec_set(spec, graphs, .trains = !json_object_get(plan->recipe, "model"),
                 .skip = hyper_skip_probability(plan),
                 .filler = has_fillers ? json_get_real(plan->recipe, "fillers.probability") : 0);
}

void spec_estimate(const struct plan *plan, json_t *spec)
{
    spec_optional(plan, spec);
    spec_add_counts(plan, spec);
    job_spec_set(spec, estimate, json_get_bool(plan->recipe, "pronunciations.estimate"));
}

void spec_front_end(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, front_end, plan->training.facts.features);
}

void spec_features(const struct plan *plan, json_t *spec)
{
    spec_front_end(plan, spec);
    job_spec_set(spec, features, .commands = json_get_bool(plan->recipe, "input.commands"),
                 .for_recognition = PHASES[plan->phase].on_test_set,
                 .reads_parts = PHASES[plan->phase].on_test_set,
                 .gmm_only = json_object_get(plan->recipe, "model") &&
                             !*archive_form(plan->recipe) &&
                             strcmp(plan->training.facts.scorer, "gmm") == 0);
}

void spec_attach(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, scorer, plan->iteration > 0 ? "combined" : hyper_final_scorer(plan));
}

static void set_align(const struct plan *plan, json_t *spec, bool adapts)
{
    bool trains = plan->iteration > 0;
    job_spec_set(spec, scorer, plan->training.facts.scorer);
    job_spec_set(spec, align, .trains = trains, .adapts = adapts,
                 .rejects = !trains && json_get_bool(plan->recipe, "transcripts.verify"),
                 .approximates = !trains && !json_get_bool(plan->recipe, "exact_scores"),
                 .refines = !trains && !PHASES[plan->phase].on_test_set &&
                            json_get_bool(plan->recipe, "boundaries.refine"));
}

void spec_align(const struct plan *plan, json_t *spec)
{
    set_align(plan, spec, false);
}

void spec_adapting_align(const struct plan *plan, json_t *spec)
{
    set_align(plan, spec, true);
}

static void set_refiner_egs(const struct plan *plan, json_t *spec, bool adapts)
{
    double spans = MAX(plan->training.facts.corrected_spans, TAUGHT_SPANS_MAX);
    set_align(plan, spec, adapts);
    job_spec_set(spec, refiner_egs, 1 - TAUGHT_SPANS_MAX / spans);
}

void spec_refiner_egs(const struct plan *plan, json_t *spec)
{
    set_refiner_egs(plan, spec, false);
}

void spec_adapting_refiner_egs(const struct plan *plan, json_t *spec)
{
    set_refiner_egs(plan, spec, true);
}

void spec_hclg(const struct plan *plan, json_t *spec)
{
    spec_optional(plan, spec);
    job_spec_set(spec, hclg, .seconds_max = json_get_real(plan->recipe, "graph.seconds"),
                 .megabytes_max = json_get_real(plan->recipe, "graph.megabytes"));
    if (json_get_bool(plan->recipe, "pronunciations.estimate") || plan_is_lfmmi(plan))
        plan_add_input(plan, spec, FORMAT_VOCABULARY, 0);
}

void spec_decode(const struct plan *plan, json_t *spec)
{
    const char *scorer = plan->training.facts.scorer;
    job_spec_set(spec, scorer, scorer);
    struct decoding_weights usual = default_decoding_weights(scorer, plan->training.facts.is_lfmmi);
    job_spec_set(
        spec, decode, .lm_weight = recipe_number(plan->recipe, "test.lm_weight", usual.lm_weight),
        .word_penalty = recipe_number(plan->recipe, "test.word_penalty", usual.word_penalty),
        .beam = json_get_real(plan->recipe, "test.beam"));

    spec_set_lattices(plan->recipe, spec);
    plan_add_input(plan, spec, FORMAT_RESCORER, 0);
}

void spec_empty(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, empty, spec_seed(plan, spec));
}

int32_t shell_jobs(const struct plan *plan)
{
    return json_get_int(plan->recipe, "shell.tasks");
}

void spec_shell(const struct plan *plan, json_t *spec)
{
    int32_t task = (int32_t)shell_task_number(plan->recipe, spec_index(spec));
    struct shell_params params = shell_params_of(plan->recipe, task);
    job_spec_write(spec, shell_params, &params);
    json_set_int(spec, "shard", task);
}
