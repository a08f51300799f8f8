#include "coordinator/plan/phases.h"

#include "coordinator/plan/fine_tuning.h"
#include "coordinator/plan/gmm_specs.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/lfmmi_specs.h"
#include "coordinator/plan/nnet_specs.h"
#include "coordinator/plan/output_specs.h"
#include "coordinator/plan/subset.h"
#include "schemas/recipe/recipe.h"

#include <string.h>

static bool has_corpus(const struct plan *plan)
{
    return json_object_get(plan->recipe, "corpus") != NULL;
}

/* A drill is steps of empty jobs, for measuring the coordinator. */
static bool is_drill(const struct plan *plan)
{
    return json_object_get(plan->recipe, "drill.steps") != NULL;
}

static bool is_shell(const struct plan *plan)
{
    return json_object_get(plan->recipe, "shell.command") != NULL;
}

static bool imports(const struct plan *plan)
{
    return recipe_imports(plan->recipe);
}

static bool imports_in_parts(const struct plan *plan)
{
    return per_import_part(plan) > 0;
}

static bool indexes_alignments(const struct plan *plan)
{
    return imports_in_parts(plan) && !json_object_get(plan->recipe, "kaldi.egs");
}

static bool reads_speech(const struct plan *plan)
{
    return !is_drill(plan) && !is_shell(plan) && !imports(plan);
}

static int32_t drill_steps(const struct plan *plan)
{
    return json_get_int(plan->recipe, "drill.steps");
}

static int32_t drill_width(const struct plan *plan)
{
    return json_get_int(plan->recipe, "drill.width");
}

static bool has_no_model(const struct plan *plan)
{
    return reads_speech(plan) && !*recipe_saved_model(plan->recipe);
}

static bool is_in_parts(const struct plan *plan)
{
    return plan->training.facts.in_parts;
}

static int32_t survey_rounds(const struct plan *plan)
{
    return plan->training.facts.survey_rounds;
}

static bool is_surveyed(const struct plan *plan)
{
    return survey_rounds(plan) > 0;
}

static bool is_too_large_to_list(const struct corpus_state *corpus)
{
    return corpus->facts.survey_rounds > 0 || corpus_count(corpus, FORMAT_ROW_RANGE) > 0;
}

static bool lists_in_parts(const struct plan *plan)
{
    return is_in_parts(plan) && is_too_large_to_list(&plan->training);
}

static bool reserves_in_parts(const struct plan *plan)
{
    return has_corpus(plan) && training_file_parts(plan) > 1 && !plan->training.facts.inherits;
}

static bool reserves_whole(const struct plan *plan)
{
    return has_corpus(plan) && !reserves_in_parts(plan);
}

static bool has_long(const struct plan *plan)
{
    return plan->training.facts.long_utterances > 0;
}

static bool is_adapted(const struct plan *plan)
{
    return plan->training.facts.adapted;
}

static int32_t mono_iterations(const struct plan *plan)
{
    return json_get_int(plan->recipe, "mono.iterations");
}

static int32_t tri_iterations(const struct plan *plan)
{
    return json_get_int(plan->recipe, "tri.iterations");
}

static int32_t sat_iterations(const struct plan *plan)
{
    return json_get_int(plan->recipe, "sat.iterations");
}

static bool gathers_subset(const struct plan *plan)
{
    return has_no_model(plan) && subset_is_used(plan);
}

static bool trains_gmm(const struct plan *plan)
{
    return has_no_model(plan) && plan->training.facts.training_frames > 0;
}

static bool trains_on_long(const struct plan *plan)
{
    return trains_gmm(plan) && has_long(plan);
}

static bool trains_tri(const struct plan *plan)
{
    return trains_gmm(plan) && tri_iterations(plan) > 0 && hyper_affords_triphones(plan);
}

static bool trains_sat(const struct plan *plan)
{
    return trains_gmm(plan) && sat_iterations(plan) > 0 && hyper_affords_triphones(plan);
}

static bool cuts_for_start(const struct plan *plan)
{
    return starts_from_model(plan) && has_long(plan);
}

/* Until the model has labelled the corpus, all of it is expected to be of use. */
static bool trains_further(const struct plan *plan)
{
    return starts_from_model(plan) && (plan->training.facts.training_frames > 0 ||
                                       corpus_count(&plan->training, FORMAT_ALIGNMENTS) == 0);
}

static bool adapts_gmm(const struct plan *plan)
{
    return trains_further(plan) && plan->training.facts.start_has_gmm;
}

static int check_start(const struct plan *plan, struct error *err)
{
    if (!starts_from_model(plan) || trains_further(plan))
        return 0;
    return fail(err, FAULT_INPUT,
                "%s can align none of the corpus, so there is nothing to adapt it on. Check the "
                "corpus with 'drover check', and that it is of the model's language; "
                "transcripts.verify=false trains on transcripts that fit badly too",
                json_get_text(plan->recipe, "start_from"));
}

static bool trains_nnet(const struct plan *plan)
{
    return (trains_gmm(plan) || trains_further(plan)) &&
           strcmp(hyper_final_scorer(plan), "gmm") != 0;
}

static bool trains_lfmmi(const struct plan *plan)
{
    return trains_nnet(plan) && plan_is_lfmmi(plan);
}

/* A new LF-MMI network times phones less exactly than the model that labelled its egs, and far less
 * if it had little to learn from. So that model stays until the corpus has its alignments. */
static bool attaches_after_aligning(const struct plan *plan)
{
    return trains_lfmmi(plan) && !plan->training.facts.start_is_lfmmi;
}

static bool attaches_before_aligning(const struct plan *plan)
{
    return trains_nnet(plan) && !attaches_after_aligning(plan);
}

static bool labels_after_gmm(const struct plan *plan)
{
    return trains_nnet(plan) && trains_gmm(plan);
}

/* The adapted model judges anew the transcripts that the first one could not fit. */
static bool labels_after_map(const struct plan *plan)
{
    return trains_nnet(plan) && adapts_gmm(plan);
}

static bool has_egs(const struct plan *plan)
{
    return trains_nnet(plan) || imports(plan);
}

static bool combines(const struct plan *plan)
{
    return has_egs(plan) && corpus_count(&plan->training, FORMAT_SNAPSHOTS) > 1;
}

static bool estimates(const struct plan *plan)
{
    bool any = json_get_bool(plan->recipe, "pronunciations.estimate");
    const json_t *symbols = plan->training.facts.optional;
    for (size_t i = 0; i < json_array_size(symbols); i++)
        any |= json_get_bool(json_array_get(symbols, i), "estimate");
    return any && trains_gmm(plan);
}

static bool needs_mono_labels(const struct plan *plan)
{
    return trains_tri(plan) || estimates(plan) || (trains_sat(plan) && subset_is_used(plan));
}

static bool recuts_mono(const struct plan *plan)
{
    return needs_mono_labels(plan) && has_long(plan);
}

/* After a subset, the whole corpus still has the graphs of the lang stage. */
static bool has_stale_graphs(const struct plan *plan)
{
    return gathers_subset(plan) && (has_long(plan) || estimates(plan));
}

static bool cuts_for_egs(const struct plan *plan)
{
    return trains_nnet(plan) && has_stale_graphs(plan);
}

static bool cuts_to_align(const struct plan *plan)
{
    return (has_long(plan) || has_stale_graphs(plan)) && !cuts_for_egs(plan);
}

static bool adapts_to_align(const struct plan *plan)
{
    return has_corpus(plan) && is_adapted(plan) && (cuts_to_align(plan) || !trains_nnet(plan));
}

/* In batches, adapting is mostly the cores' work and aligning the GPU's. Jobs that do both keep
 * both busy. */
static bool adapts_while_aligning(const struct plan *plan)
{
    return adapts_to_align(plan) && hyper_batches(plan);
}

static bool adapts_before_aligning(const struct plan *plan)
{
    return adapts_to_align(plan) && !adapts_while_aligning(plan);
}

static bool aligns_alone(const struct plan *plan)
{
    return has_corpus(plan) && !adapts_while_aligning(plan);
}

static bool has_corrections(const struct plan *plan)
{
    return json_object_get(plan->recipe, "corrected") != NULL;
}

static bool corrects_in_parts(const struct plan *plan)
{
    return has_corrections(plan) && training_file_parts(plan) > 1;
}

static bool teaches_refiner(const struct plan *plan)
{
    return plan->training.facts.corrected > 0 && json_get_bool(plan->recipe, "boundaries.refine");
}

static bool teaches_alone(const struct plan *plan)
{
    return teaches_refiner(plan) && aligns_alone(plan);
}

static bool adapts_while_teaching(const struct plan *plan)
{
    return teaches_refiner(plan) && adapts_while_aligning(plan);
}

static bool tests(const struct plan *plan)
{
    return test_set_count(plan->recipe) > 0;
}

static bool tests_in_parts(const struct plan *plan)
{
    return tests(plan) && plan->test.facts.in_parts;
}

static int32_t test_survey_rounds(const struct plan *plan)
{
    return plan->test.facts.survey_rounds;
}

static bool surveys_test(const struct plan *plan)
{
    return tests_in_parts(plan) && test_survey_rounds(plan) > 0;
}

static bool lists_test_in_parts(const struct plan *plan)
{
    return tests_in_parts(plan) && is_too_large_to_list(&plan->test);
}

static bool reserves_test_in_parts(const struct plan *plan)
{
    return tests(plan) && corpus_file_parts(&plan->test) > 1 && !plan->test.facts.inherits;
}

static bool reserves_test_whole(const struct plan *plan)
{
    return tests(plan) && !reserves_test_in_parts(plan);
}

static bool scores_in_parts(const struct plan *plan)
{
    return tests(plan) && test_table_parts(plan) > 1;
}

static bool prunes_test_in_parts(const struct plan *plan)
{
    return tests(plan) && test_prune_jobs(plan) > 1;
}

static bool estimates_for_tests(const struct plan *plan)
{
    return tests(plan) && attaches_after_aligning(plan);
}

static bool cut_is_due(const struct plan *plan)
{
    return hyper_mono_pass(plan).refreshes_inputs;
}

static bool screens(const struct plan *plan)
{
    return trains_gmm(plan) && json_get_bool(plan->recipe, "transcripts.verify");
}

static bool screening_is_due(const struct plan *plan)
{
    return plan->iteration > 1 && plan->iteration == hyper_screening_pass(plan);
}

static int check_screening(const struct plan *plan, struct error *err)
{
    if (plan->training.facts.transcript_cost <= plan->training.facts.chance_cost)
        return 0;
    return fail(err, FAULT_INPUT,
                "training has learnt nothing: the transcripts fit their recordings about as well "
                "with their phones in any order. "
                "Check that each transcript is beside its own recording, and that the lexicon is "
                "of their language; transcripts.verify=false goes on regardless");
}

static bool adaptation_is_due(const struct plan *plan)
{
    return hyper_sat_pass(plan).refreshes_inputs;
}

static bool realignment_is_due(const struct plan *plan)
{
    return trains_nnet(plan) && schedule_iteration(plan).realigns_before;
}

static bool averaging_is_due(const struct plan *plan)
{
    return plan->trained.iterations < plan->iteration;
}

#define F(name) FORMAT_BIT(FORMAT_##name)

/* The steps that several stages have. */
#define LANG(applies) JOB_LANG, applies, .build = spec_optional
#define CUT(applies)                                                                               \
    JOB_GRAPHS, applies, per_shard, spec_graphs, .with = F(FEATURES) | F(SPEAKERS) | F(MODEL)
#define ADAPT(applies) JOB_ADAPT, applies, per_shard, .with = F(SUSPECTS)
#define REFINE(applies) JOB_ADAPT, applies, per_shard, .with = F(ADAPTATION) | F(SUSPECTS)
#define LABEL(applies) JOB_LABEL, applies, per_shard, spec_label, .with = F(SUSPECTS)
#define NORMALISE(applies) JOB_NORMALISE, applies, normalise_jobs, .build = spec_normalise
#define OWN_SUBSET .on_stage_subset = true
#define ACCUMULATE(applies, count)                                                                 \
    JOB_GMM_ACCUMULATE, applies, accumulating_jobs, spec_accumulate, OWN_SUBSET,                   \
        .iterations = (count)
#define SUMMING(format) .frees = F(format), .repeats = true, .is_due = summing_is_due
#define SUM(applies, count)                                                                        \
    JOB_GMM_SUM, applies, summing_jobs, spec_gmm_sum, SUMMING(STATISTICS), .iterations = (count)
#define COUNT(applies) JOB_COUNT, applies, accumulating_jobs, spec_count, .is_due = counting_is_due
#define ADD_COUNTS(applies) JOB_COUNT, applies, summing_jobs, spec_count_sum, SUMMING(COUNTS)
#define UPDATE(applies, count)                                                                     \
    JOB_GMM_UPDATE, applies, .build = spec_update, .frees = F(STATISTICS), .iterations = (count),  \
                             .replaces = F(MODEL)
#define NETWORK_SOURCES (F(MODEL) | F(UNTRAINED) | F(OUTLINE))
#define EGS JOB_EGS, has_egs, per_egs_group, spec_egs, .with = NETWORK_SOURCES | F(DENOMINATOR)
#define ATTACH(applies) JOB_NNET_ATTACH, applies, .build = spec_attach, .with = F(UNTRAINED)
#define REALIGNING .iterations = schedule_iterations, .is_due = realignment_is_due
#define TEST .on_test_set = true
#define SURVEY(applies, rounds)                                                                    \
    JOB_SURVEY, applies, per_folders, spec_survey, .frees = F(FOLDERS), .appends = true,           \
                                                   .iterations = (rounds)
#define SURVEY_JOIN(applies, rounds)                                                               \
    JOB_SURVEY_JOIN, applies, .build = spec_survey_join, .frees = F(SURVEY), .iterations = (rounds)
#define LIST(applies) JOB_LIST, applies, list_jobs, spec_list, .frees = F(FOLDERS)
#define DEAL(applies) JOB_RESERVE_DEAL, applies, per_file_part, .build = spec_reserve_deal
#define INSPECT(applies) JOB_RESERVE_INSPECT, applies, per_file_part, .build = spec_reserve_part
#define JUDGE(applies) JOB_RESERVE_JUDGE, applies, .build = spec_reserve_judge, .frees = F(TRAITS)
#define RELEASE(applies) JOB_RESERVE_RELEASE, applies, per_file_part, .build = spec_reserve_part
#define TEST_PART JOB_TEST_PART, tests_in_parts, per_listing, spec_test_part, TEST
#define TEST_MERGE JOB_TEST_MERGE, tests_in_parts, .build = spec_test_merge, TEST

const struct phase PHASES[] = {
    /* This finds a bad test set before the training. The graph stage reuses its result, unless a
     * revision has changed the recipe by then. */
    {"check", JOB_TEST_CHECK, tests, .build = spec_check, TEST},
    {"check", SURVEY(surveys_test, test_survey_rounds), TEST},
    {"check", SURVEY_JOIN(surveys_test, test_survey_rounds), TEST},
    {"check", LIST(lists_test_in_parts), TEST},
    {"check", TEST_PART},
    {"check", TEST_MERGE},
    {"check", DEAL(reserves_test_in_parts), TEST},
    {"check", INSPECT(reserves_test_in_parts), TEST},
    {"check", JUDGE(reserves_test_in_parts), TEST},
    {"check", RELEASE(reserves_test_in_parts), TEST},
    {"check", JOB_RESERVE, reserves_test_whole, .build = spec_reserve, .with = F(RECORDINGS), TEST},
    {"check", JOB_CHECK, reads_speech, .build = spec_check},
    {"check", SURVEY(is_surveyed, survey_rounds)},
    {"check", SURVEY_JOIN(is_surveyed, survey_rounds)},
    {"check", LIST(lists_in_parts)},
    {"check", JOB_CHECK_PART, is_in_parts, per_listing, .build = spec_check_part},
    {"check", JOB_CHECK_MERGE, is_in_parts, .build = spec_check, .appends = true},
    {"check", JOB_SHARDS, is_in_parts, per_shard, spec_shards,
     .frees = F(RECORDINGS) | F(TRANSCRIPTS) | F(SUMMARY)},
    {"check", JOB_CORRECTIONS_LIST, corrects_in_parts, corrections_list_jobs,
     .build = spec_corrections_list},
    {"check", JOB_CORRECTIONS_MATCH, corrects_in_parts, per_file_part,
     .build = spec_corrections_match},
    {"check", JOB_CORRECTIONS, has_corrections, .build = spec_corrections,
     .with = F(CORRECTED_PATHS)},
    {"check", DEAL(reserves_in_parts), .frees = F(LISTING)},
    {"check", INSPECT(reserves_in_parts)},
    {"check", JUDGE(reserves_in_parts)},
    {"check", RELEASE(reserves_in_parts)},
    {"check", JOB_RESERVE, reserves_whole, .build = spec_reserve, .with = F(RECORDINGS),
     .frees = F(LISTING)},
    {"check", JOB_IMPORT, imports, .build = spec_check},
    {"check", JOB_IMPORT_INDEX, indexes_alignments, per_import_part, .build = spec_import_index},
    {"check", JOB_IMPORT_PART, imports_in_parts, per_import_part, .build = spec_import_part},
    {"check", JOB_IMPORT_MERGE, imports_in_parts, .build = spec_check},
    {"check", JOB_RESERVE, imports, .build = spec_reserve},

    {"cmd", JOB_SHELL, is_shell, shell_jobs, .build = spec_shell},

    {"drill", JOB_EMPTY, is_drill, drill_width, spec_empty, .iterations = drill_steps},

    {"lang", LANG(has_corpus)},
    {"lang", JOB_GRAPHS, has_corpus, per_shard, .build = spec_graphs},

    {"features", JOB_FEATURES, has_corpus, per_shard, .build = spec_features},
    {"features", NORMALISE(has_corpus)},

    {"mono", JOB_SUBSET, gathers_subset, subset_jobs, .build = spec_subset},
    {"mono", JOB_GRAPHS, gathers_subset, per_shard, .build = spec_graphs},
    {"mono", JOB_GMM_SEED, has_no_model, per_shard, spec_front_end, OWN_SUBSET},
    {"mono", JOB_GMM_START, has_no_model, .build = spec_front_end},
    {"mono", CUT(trains_on_long), OWN_SUBSET, .iterations = mono_iterations, .is_due = cut_is_due},
    {"mono", JOB_SCREEN, screens, per_shard, spec_screen, OWN_SUBSET, .iterations = mono_iterations,
     .is_due = screening_is_due, .check = check_screening},
    {"mono", ACCUMULATE(trains_gmm, mono_iterations)},
    {"mono", SUM(trains_gmm, mono_iterations)},
    {"mono", UPDATE(trains_gmm, mono_iterations)},
    {"mono", CUT(recuts_mono)},
    {"mono", LABEL(needs_mono_labels)},
    {"mono", COUNT(estimates)},
    {"mono", ADD_COUNTS(estimates)},
    {"mono", JOB_ESTIMATE, estimates, .build = spec_estimate, .frees = F(COUNTS)},
    {"mono", LANG(estimates)},
    {"mono", CUT(estimates)},

    {"tri", JOB_TRI_SEED, trains_tri, accumulating_jobs, .build = spec_tri_seed},
    {"tri", JOB_TRI_SUM, trains_tri, summing_jobs, spec_tri_sum, SUMMING(CONTEXTS)},
    {"tri", JOB_TRI_START, trains_tri, .build = spec_tri_start, .frees = F(CONTEXTS)},
    {"tri", ACCUMULATE(trains_tri, tri_iterations)},
    {"tri", SUM(trains_tri, tri_iterations)},
    {"tri", UPDATE(trains_tri, tri_iterations)},

    {"sat", REFINE(trains_sat), OWN_SUBSET, .iterations = sat_iterations,
     .is_due = adaptation_is_due},
    {"sat", ACCUMULATE(trains_sat, sat_iterations)},
    {"sat", SUM(trains_sat, sat_iterations)},
    {"sat", UPDATE(trains_sat, sat_iterations)},

    {"map", CUT(cuts_for_start)},
    {"map", JOB_LABEL, starts_from_model, per_shard, spec_label, .check = check_start},
    {"map", JOB_GMM_ACCUMULATE, adapts_gmm, accumulating_jobs, .build = spec_accumulate},
    {"map", JOB_GMM_SUM, adapts_gmm, summing_jobs, spec_gmm_sum, SUMMING(STATISTICS)},
    {"map", JOB_GMM_MAP, adapts_gmm, .build = spec_map, .frees = F(STATISTICS)},

    {"egs", CUT(cuts_for_egs)},
    {"egs", LABEL(labels_after_gmm)},
    {"egs", JOB_LABEL, labels_after_map, per_shard, .build = spec_label},
    {"egs", JOB_LFMMI_SEED, trains_lfmmi, lfmmi_seed_jobs, .build = spec_lfmmi_seed},
    {"egs", JOB_LFMMI_START, trains_lfmmi, .build = spec_lfmmi_start, .frees = F(LFMMI_SUMS)},
    {"egs", EGS},

    {"nnet", JOB_NNET_START, has_egs, .build = spec_nnet_start, .with = NETWORK_SOURCES},
    {"nnet", ATTACH(trains_nnet), REALIGNING},
    {"nnet", JOB_ALIGN, trains_nnet, per_shard, spec_align, F(ADAPTATION) | F(SUSPECTS),
     REALIGNING},
    {"nnet", EGS, REALIGNING},
    {"nnet", JOB_NNET_TRAIN, has_egs, per_replica, spec_train, .iterations = schedule_iterations,
     .replaces = F(CHECKPOINT) | F(OPTIMIZER)},
    {"nnet", JOB_NNET_AVERAGE, has_egs, .build = spec_average, .frees = F(REPLICAS),
     .iterations = schedule_iterations, .replaces = F(CHECKPOINT), .is_due = averaging_is_due},
    {"nnet", JOB_NNET_COMBINE, combines, .build = spec_combine},
    {"nnet", ATTACH(attaches_before_aligning)},

    {"align", CUT(cuts_to_align)},
    {"align", ADAPT(adapts_before_aligning)},
    {"align", JOB_REFINER_EGS, teaches_alone, per_shard, spec_refiner_egs, .with = F(ADAPTATION)},
    {"align", JOB_REFINER_EGS, adapts_while_teaching, per_shard,
     .build = spec_adapting_refiner_egs},
    {"align", JOB_REFINER_FIT, teaches_refiner, .with = F(REFINER_EGS), .frees = F(REFINER_EGS)},
    {"align", JOB_ALIGN, aligns_alone, per_shard, spec_align, .with = F(ADAPTATION)},
    {"align", JOB_ALIGN, adapts_while_aligning, per_shard, .build = spec_adapting_align},

    {"export", JOB_TEXTGRIDS, has_corpus, per_shard, .build = spec_textgrids},
    {"export", JOB_NNET_EXPORT, imports, .build = spec_output},
    {"export", COUNT(has_corpus)},
    {"export", ADD_COUNTS(has_corpus)},
    {"export", ATTACH(attaches_after_aligning)},
    {"export", JOB_EXPORT, has_corpus, export_jobs, spec_export,
     .frees = F(WORD_TIMES) | F(PHONE_TIMES) | F(WORD_ROWS) | F(PHONE_ROWS) | F(UTTERANCE_ROWS) |
              F(TABLES)},
    {"export", JOB_PRUNE, has_corpus, per_file_part, .build = spec_prune},
    {"export", JOB_ESTIMATE, estimates_for_tests, .build = spec_estimate},

    {"graph", JOB_TEST_CHECK, tests, .build = spec_check, TEST},
    {"graph", SURVEY(surveys_test, test_survey_rounds), TEST},
    {"graph", SURVEY_JOIN(surveys_test, test_survey_rounds), TEST},
    {"graph", LIST(lists_test_in_parts), TEST},
    {"graph", TEST_PART},
    {"graph", TEST_MERGE},
    {"graph", JOB_HCLG, tests, .build = spec_hclg, TEST},

    {"decode", JOB_FEATURES, tests, per_shard, spec_features, TEST},
    {"decode", NORMALISE(tests), TEST},
    {"decode", JOB_DECODE, tests, per_shard, spec_decode, TEST},
    {"decode", JOB_ALIGN, tests, per_shard, spec_align, F(ADAPTATION) | F(HYPOTHESES), TEST},

    {"score", JOB_SCORE, tests, per_shard, spec_score, TEST},
    {"score", JOB_EXPORT, tests, test_export_jobs, spec_test_export, TEST,
     .frees = F(WORD_TIMES) | F(PHONE_TIMES) | F(WORD_ROWS) | F(PHONE_ROWS)},
    {"score", JOB_SCORE_PART, scores_in_parts, test_table_parts, spec_score_part, TEST},
    {"score", JOB_SCORE_SUM, tests, .build = spec_score_sum, TEST},
    {"score", JOB_PRUNE, prunes_test_in_parts, test_prune_jobs, spec_test_prune, TEST},
};

const size_t PHASE_COUNT = COUNT_OF(PHASES);
