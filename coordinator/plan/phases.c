#include "coordinator/plan/phases.h"

#include "base/memory.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/output_specs.h"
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
    return reads_speech(plan) && !json_object_get(plan->recipe, "model");
}

static bool has_long(const struct plan *plan)
{
    return json_get_real(plan->facts, "long") > 0;
}

static bool is_adapted(const struct plan *plan)
{
    return json_get_bool(plan->facts, "adapted");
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

static bool trains_gmm(const struct plan *plan)
{
    return has_no_model(plan) && json_get_real(plan->facts, "training_frames") > 0;
}

static bool trains_on_long(const struct plan *plan)
{
    return trains_gmm(plan) && has_long(plan);
}

static bool trains_tri(const struct plan *plan)
{
    return trains_gmm(plan) && tri_iterations(plan) > 0 && schedule_affords_triphones(plan);
}

static bool trains_sat(const struct plan *plan)
{
    return trains_gmm(plan) && sat_iterations(plan) > 0 && schedule_affords_triphones(plan);
}

static bool trains_nnet(const struct plan *plan)
{
    return trains_gmm(plan) && strcmp(schedule_final_scorer(plan), "gmm") != 0;
}

static bool has_egs(const struct plan *plan)
{
    return trains_nnet(plan) || imports(plan);
}

static bool combines(const struct plan *plan)
{
    return has_egs(plan) && json_array_size(json_object_get(plan->artifacts, "snapshots")) > 1;
}

static bool estimates(const struct plan *plan)
{
    bool any = json_get_bool(plan->recipe, "pronunciations.estimate");
    const json_t *symbols = json_object_get(plan->facts, "optional");
    for (size_t i = 0; i < json_array_size(symbols); i++)
        any |= json_get_bool(json_array_get(symbols, i), "estimate");
    return any && trains_gmm(plan);
}

static bool needs_mono_labels(const struct plan *plan)
{
    return trains_tri(plan) || estimates(plan);
}

static bool recuts_mono(const struct plan *plan)
{
    return needs_mono_labels(plan) && has_long(plan);
}

static bool adapts_for_nnet(const struct plan *plan)
{
    return trains_nnet(plan) && is_adapted(plan);
}

static bool adapts_to_align(const struct plan *plan)
{
    return has_corpus(plan) && is_adapted(plan) && (has_long(plan) || !trains_nnet(plan));
}

/* In batches, adapting is mostly the cores' work and aligning the GPU's. Jobs that do both keep
 * both busy. */
static bool adapts_while_aligning(const struct plan *plan)
{
    return adapts_to_align(plan) && schedule_batches(plan);
}

static bool adapts_before_aligning(const struct plan *plan)
{
    return adapts_to_align(plan) && !adapts_while_aligning(plan);
}

static bool aligns_alone(const struct plan *plan)
{
    return has_corpus(plan) && !adapts_while_aligning(plan);
}

static bool tests(const struct plan *plan)
{
    return json_object_get(plan->recipe, "test.corpus") != NULL;
}

static bool tests_adapted(const struct plan *plan)
{
    return tests(plan) && is_adapted(plan);
}

static bool cut_is_due(const struct plan *plan)
{
    return schedule_mono_pass(plan).prepares;
}

static bool screens(const struct plan *plan)
{
    return trains_gmm(plan) && json_get_bool(plan->recipe, "transcripts.verify");
}

static bool screening_is_due(const struct plan *plan)
{
    return plan->iteration > 1 && plan->iteration == schedule_screening_pass(plan);
}

static int check_screening(const struct plan *plan, struct error *err)
{
    if (json_get_real(plan->facts, "transcript_cost") <= json_get_real(plan->facts, "chance_cost"))
        return 0;
    return fail(err, FAULT_INPUT,
                "training has learnt nothing: the transcripts fit their recordings about as well "
                "with their phones in any order. "
                "Check that each transcript is beside its own recording, and that the lexicon is "
                "of their language; transcripts.verify=false goes on regardless");
}

static bool adaptation_is_due(const struct plan *plan)
{
    return schedule_sat_pass(plan).prepares;
}

static bool realignment_is_due(const struct plan *plan)
{
    return trains_nnet(plan) && schedule_realigns_before(plan);
}

/* The steps that several stages have. */
#define SHARDED(kind, applies, ...)                                                                \
    kind, applies, per_shard, .own = {"transcripts", "features", __VA_ARGS__}
#define WITH_MODEL(...) .shared = {"speakers", "model", __VA_ARGS__}
#define LANG(applies) JOB_LANG, applies, .shared = {"vocabulary"}, .describe = describe_lang
#define FEATURES(applies)                                                                          \
    JOB_FEATURES, applies, per_shard, .own = {"recordings"}, .describe = describe_features
#define CUT(applies)                                                                               \
    SHARDED(JOB_GRAPHS, applies, NULL), WITH_MODEL("lang"), .describe = describe_graphs
#define ADAPT(applies) SHARDED(JOB_ADAPT, applies, "graphs", "suspects"), WITH_MODEL(NULL)
#define ADAPT_TO_HYPOTHESES SHARDED(JOB_ADAPT, tests_adapted, "graphs"), WITH_MODEL(NULL)
#define LABEL(applies, how)                                                                        \
    SHARDED(JOB_ALIGN, applies, "graphs", "adaptation", "suspects"), WITH_MODEL(NULL),             \
        .describe = (how)
#define ALIGN(applies, how)                                                                        \
    SHARDED(JOB_ALIGN, applies, "graphs", "adaptation"), WITH_MODEL(NULL), .describe = (how)
#define ACCUMULATE(applies, count)                                                                 \
    SHARDED(JOB_GMM_ACCUMULATE, applies, "adaptation", "suspects"), WITH_MODEL(NULL),              \
        .describe = describe_accumulate, .iterations = (count)
#define UPDATE(applies, count)                                                                     \
    JOB_GMM_UPDATE, applies, .shared = {"statistics", "model"}, .describe = describe_update,       \
                             .spends = {"statistics"}, .iterations = (count), .replaces = "model"
#define EGS JOB_EGS, has_egs, egs_jobs, WITH_MODEL("outline"), .describe = describe_egs
#define ATTACH                                                                                     \
    JOB_NNET_ATTACH, trains_nnet, .shared = {"model", "checkpoint"}, .describe = describe_attach
#define REALIGNING .iterations = schedule_nnet_iterations, .is_due = realignment_is_due
#define TEST_CHECK JOB_TEST_CHECK, tests, .describe = describe_check, .fact_prefix = "test_"
#define DECODE(applies, how, ...)                                                                  \
    SHARDED(JOB_DECODE, applies, __VA_ARGS__), WITH_MODEL("hclg"), .describe = (how)

const struct phase PHASES[] = {
    /* Here only to find a bad test set before the training. It is the same job as below. */
    {"check", TEST_CHECK},
    {"check", JOB_RESERVE, tests, .shared = {"recordings"}, .describe = describe_test_reserve,
     .fact_prefix = "test_"},
    {"check", JOB_CHECK, reads_speech, .describe = describe_check},
    {"check", JOB_RESERVE, has_corpus, .shared = {"recordings"}, .describe = describe_reserve},
    {"check", JOB_IMPORT, imports, .describe = describe_check},
    {"check", JOB_RESERVE, imports, .describe = describe_reserve},

    {"cmd", JOB_SHELL, is_shell, shell_jobs, .describe = describe_shell},

    {"drill", JOB_EMPTY, is_drill, drill_width, .describe = describe_empty,
     .iterations = drill_steps},

    {"lang", LANG(has_corpus)},
    {"lang", JOB_GRAPHS, has_corpus, per_shard, .own = {"transcripts"}, .shared = {"lang"},
     .describe = describe_graphs},

    {"features", FEATURES(has_corpus)},
    {"features", JOB_NORMALISE, has_corpus, .shared = {"sums"}},

    {"mono", SHARDED(JOB_GMM_SEED, has_no_model, "graphs"), .shared = {"speakers", "vocabulary"},
     .describe = describe_features},
    {"mono", JOB_GMM_START, has_no_model, .shared = {"seeds", "vocabulary"},
     .describe = describe_features},
    {"mono", CUT(trains_on_long), .iterations = mono_iterations, .is_due = cut_is_due},
    {"mono", SHARDED(JOB_SCREEN, screens, "graphs"), WITH_MODEL(NULL), .describe = describe_screen,
     .iterations = mono_iterations, .is_due = screening_is_due, .check = check_screening},
    {"mono", ACCUMULATE(trains_gmm, mono_iterations)},
    {"mono", UPDATE(trains_gmm, mono_iterations)},
    {"mono", CUT(recuts_mono)},
    {"mono", LABEL(needs_mono_labels, describe_labels)},
    {"mono", JOB_ESTIMATE, estimates,
     .shared = {"transcripts", "alignments", "vocabulary", "model"}, .describe = describe_estimate},
    {"mono", LANG(estimates)},
    {"mono", CUT(estimates)},

    {"tri", SHARDED(JOB_TRI_SEED, trains_tri, "alignments"), WITH_MODEL(NULL)},
    {"tri", JOB_TRI_START, trains_tri, .shared = {"contexts", "model"},
     .describe = describe_tri_start, .spends = {"contexts"}},
    {"tri", ACCUMULATE(trains_tri, tri_iterations)},
    {"tri", UPDATE(trains_tri, tri_iterations)},

    {"sat", ADAPT(trains_sat), .iterations = sat_iterations, .is_due = adaptation_is_due},
    {"sat", ACCUMULATE(trains_sat, sat_iterations)},
    {"sat", UPDATE(trains_sat, sat_iterations)},

    {"egs", ADAPT(adapts_for_nnet)},
    {"egs", LABEL(trains_nnet, describe_labels)},
    {"egs", EGS},

    {"nnet", JOB_NNET_START, has_egs, .shared = {"model", "outline"},
     .describe = describe_nnet_start},
    {"nnet", ATTACH, REALIGNING},
    {"nnet", LABEL(trains_nnet, describe_align), REALIGNING},
    {"nnet", EGS, REALIGNING},
    {"nnet", JOB_NNET_TRAIN, has_egs, per_replica, .shared = {"checkpoint"},
     .describe = describe_train, .iterations = schedule_nnet_iterations},
    {"nnet", JOB_NNET_AVERAGE, has_egs, .shared = {"replicas", "held_out", "snapshots"},
     .describe = describe_average, .spends = {"replicas"}, .iterations = schedule_nnet_iterations,
     .replaces = "checkpoint"},
    {"nnet", JOB_NNET_COMBINE, combines, .shared = {"snapshots", "held_out"},
     .describe = describe_combine},
    {"nnet", ATTACH},

    {"align", CUT(has_long)},
    {"align", ADAPT(adapts_before_aligning)},
    {"align", ALIGN(aligns_alone, describe_align)},
    {"align", SHARDED(JOB_ALIGN, adapts_while_aligning, "graphs"), WITH_MODEL(NULL),
     .describe = describe_adapting_align},

    {"export", JOB_TEXTGRIDS, has_corpus, per_shard,
     .own = {"transcripts", "alignments", "recordings"}, .shared = {"model"},
     .describe = describe_textgrids},
    {"export", JOB_NNET_EXPORT, imports, .shared = {"checkpoint", "outline"},
     .describe = describe_export},
    {"export", JOB_LEXICON, has_corpus,
     .shared = {"transcripts", "alignments", "vocabulary", "model"}, .describe = describe_lexicon},
    {"export", JOB_EXPORT, has_corpus, .shared = {"tables", "model"}, .describe = describe_tables,
     .spends = {"tables"}},

    /* From here on, the shards are the test set's. */
    {"graph", TEST_CHECK},
    {"graph", JOB_HCLG, tests, .shared = {"grammar", "model"}, .describe = describe_hclg},

    {"decode", FEATURES(tests)},
    {"decode", JOB_NORMALISE, tests, .shared = {"sums"}},
    {"decode", DECODE(tests_adapted, describe_first_decode, NULL)},
    {"decode", ADAPT_TO_HYPOTHESES},
    {"decode", DECODE(tests_adapted, describe_first_decode, "adaptation")},
    {"decode", ADAPT_TO_HYPOTHESES},
    {"decode", DECODE(tests, describe_decode, "adaptation")},
    {"decode", ALIGN(tests, describe_align)},

    {"score", JOB_SCORE, tests,
     .shared = {"transcripts", "hypotheses", "alignments", "recordings", "model"},
     .describe = describe_score, .fact_prefix = "test_"},
};

const size_t PHASE_COUNT = COUNT_OF(PHASES);
