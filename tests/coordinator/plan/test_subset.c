/* Plans for large corpora are walked with fake jobs, as far as the network's training. */
#include "coordinator/plan/phases.h"
#include "coordinator/plan/subset.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/fake_jobs.h"
#include "tests/support/testing.h"

#include <string.h>

enum { SHARDS_PER_HOUR = 4, SHARD_FRAMES = 90000 };

struct corpus {
    double hours;
    int32_t example_shards, long_utterances;
    bool sums_repeat_a_term;
};

/* What the walk has shown. */
struct walk {
    struct corpus corpus;
    struct plan plan;
    json_t *store;
    json_t *features; /* {"STAGE KIND": {DIGEST: whether it came with suspects}} */
    size_t inputs_max[JOB_KIND_COUNT];
};

static int32_t speech_shards(const struct walk *w)
{
    return (int32_t)(w->corpus.hours * SHARDS_PER_HOUR);
}

static void make_shards(struct walk *w, json_t *result)
{
    static const char *const formats[] = {"recordings", "transcripts"};
    for (size_t f = 0; f < COUNT_OF(formats); f++) {
        json_t *list = json_array_at(json_object_get(result, "outputs"), formats[f]);
        json_array_clear(list);
        for (int32_t i = 0; i < speech_shards(w) + w->corpus.example_shards; i++) {
            struct digest digest = digest_of((int32_t[]){(int32_t)f, i}, 2 * sizeof(int32_t));
            json_object_set_new(w->store, digest.hex, json_true());
            json_array_append_new(list, json_string(digest.hex));
        }
    }
    facts_state(json_object_get(result, "facts"), seconds, w->corpus.hours * 3600);
    facts_state(json_object_get(result, "facts"), long_utterances, w->corpus.long_utterances);
}

static void amend(struct walk *w, const struct job_spec *spec, int32_t index, json_t *result)
{
    json_t *facts = json_object_get(result, "facts");
    if (spec->kind == JOB_CHECK)
        make_shards(w, result);
    if (spec->kind == JOB_FEATURES)
        facts_state(facts, example_shards, index >= speech_shards(w));
    if (spec->kind == JOB_GMM_UPDATE)
        facts_state(facts, adapted, job_spec_get(spec, update)->adapted);
    if (spec->kind == JOB_GMM_SUM && w->corpus.sums_repeat_a_term)
        json_array_set(json_array_at(json_object_get(result, "outputs"), "statistics"), 0,
                       json_array_get(json_object_get(spec->inputs, "statistics"), 0));
    if (spec->kind != JOB_SUBSET)
        return;
    double frames = (double)json_array_size(json_object_get(spec->inputs, "features")) *
                    SHARD_FRAMES / job_spec_get(spec, subset)->parts;
    facts_state(facts, corpus_frames, frames);
    facts_state(facts, subset_frames, frames * job_spec_get(spec, subset)->share);
}

/* A job's aspects of shards are joined by their index, so their lists must be of one length. */
static void note_inputs(struct walk *w, const struct job_spec *spec, json_t *read)
{
    size_t shards = json_array_size(json_object_get(spec->inputs, "transcripts"));
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        size_t count = json_array_size(json_object_get(spec->inputs, format_name(format)));
        w->inputs_max[spec->kind] = MAX(w->inputs_max[spec->kind], count);
        require(!(FORMATS[format].traits & PER_SHARD) || !count || !shards || count == shards);
    }
    const json_t *features = json_object_get(spec->inputs, "features");
    for (size_t i = 0; i < json_array_size(features); i++)
        json_object_set_new(read, json_string_value(json_array_get(features, i)),
                            json_boolean(json_object_get(spec->inputs, "suspects")));
}

static void run_step(struct walk *w)
{
    json_t *specs = plan_jobs(&w->plan, &(unsigned){0});
    json_t *results = json_array();
    json_t *freed = json_array();
    json_t *read = json_object();
    for (size_t i = 0; i < json_array_size(specs); i++) {
        struct job_spec spec;
        assert_ok(job_spec_read(json_array_get(specs, i), &test_arena, &spec, &test_error));
        note_inputs(w, &spec, read);
        json_t *outcome = fake_job_run(json_array_get(specs, i), w->store);
        json_t *result = json_object_get(outcome, "result");
        assert_non_null(result);
        amend(w, &spec, (int32_t)i, result);
        json_array_append(results, result);
        json_decref(outcome);
    }
    const struct phase *phase = &PHASES[w->plan.phase];
    json_object_set_new(
        w->features, arena_printf(&test_arena, "%s %s", phase->stage, JOB_KINDS[phase->kind].name),
        read);
    plan_advance(&w->plan, results, freed);
    for (size_t i = 0; i < json_array_size(freed); i++)
        json_object_del(w->store, json_string_value(json_array_get(freed, i)));
    json_t *snapshot = plan_snapshot(&w->plan);
    require(plan_restore(&w->plan, snapshot));
    json_decref(snapshot);
    json_decref(freed);
    json_decref(results);
    json_decref(specs);
}

/* Takes over the settings. */
static struct walk walk(struct corpus corpus, json_t *settings)
{
    json_t *recipe = recipe_defaults();
    json_object_update_new(recipe, json_pack("{s:s,s:i,s:i,s:i}", "corpus", "/c", "mono.iterations",
                                             2, "tri.iterations", 2, "sat.iterations", 1));
    json_object_update_new(recipe, settings);
    struct walk w = {
        corpus, {.submitted = recipe, .out = "/out"}, json_object(), .features = json_object()};
    for (plan_rewind(&w.plan); strcmp(PHASES[w.plan.phase].stage, "nnet") != 0;)
        run_step(&w);
    return w;
}

static void walk_free(struct walk *w)
{
    plan_free(&w->plan);
    json_decref((json_t *)w->plan.submitted);
    json_decref(w->store);
    json_decref(w->features);
}

static size_t shards_read(const struct walk *w, const char *step)
{
    return json_object_size(json_object_get(w->features, step));
}

static void a_few_hours_are_learnt_whole(void **state)
{
    struct walk w = walk((struct corpus){.hours = 6}, json_object());
    require(!w.inputs_max[JOB_SUBSET] && !w.inputs_max[JOB_GMM_SUM] && !w.inputs_max[JOB_TRI_SUM]);
    require(w.inputs_max[JOB_GMM_ACCUMULATE] == 1 && shards_read(&w, "mono gmm-accumulate") == 24);
    walk_free(&w);
}

static void the_stages_grow_and_the_egs_take_all(void **state)
{
    struct walk w = walk((struct corpus){100, .example_shards = 2}, json_object());
    size_t mono = shards_read(&w, "mono gmm-accumulate");
    size_t tri = shards_read(&w, "tri gmm-accumulate");
    size_t sat = shards_read(&w, "sat gmm-accumulate");
    require(mono == 16 + 2 && tri > 2 * mono && sat > 3 * tri / 2);
    assert_int_equal(shards_read(&w, "mono subset"), 400);
    assert_int_equal(shards_read(&w, "mono label"), sat);
    assert_int_equal(shards_read(&w, "egs label"), 402);
    assert_int_equal(shards_read(&w, "egs egs"), 402);
    assert_int_equal(corpus_count(&w.plan.training, FORMAT_SUSPECTS), 402);
    require(w.plan.training.facts.training_frames == 400.0 * SHARD_FRAMES);

    const json_t *whole = corpus_artifacts(&w.plan.training, FORMAT_FEATURES);
    const char *example = json_string_value(json_array_get(whole, 401));
    require(json_object_get(json_object_get(w.features, "mono gmm-accumulate"), example));
    const char *digest = NULL;
    json_t *is_screened = NULL;
    json_object_foreach (json_object_get(w.features, "sat gmm-accumulate"), digest, is_screened)
        require(json_is_true(is_screened));
    walk_free(&w);
}

static void no_job_reads_the_whole_corpus(void **state)
{
    struct walk w = walk((struct corpus){400, .sums_repeat_a_term = true},
                         json_pack("{s:i,s:b}", "sat.hours", 100, "pronunciations.estimate", true));
    require(w.inputs_max[JOB_NORMALISE] < 300 && w.inputs_max[JOB_SUBSET] <= 64);
    require(w.inputs_max[JOB_GMM_ACCUMULATE] <= 10 && w.inputs_max[JOB_TRI_SEED] <= 10);
    require(w.inputs_max[JOB_GMM_SUM] == 4 && w.inputs_max[JOB_TRI_SUM] == 4);
    require(w.inputs_max[JOB_GMM_UPDATE] <= 32 && w.inputs_max[JOB_TRI_START] <= 4);
    require(w.inputs_max[JOB_COUNT] <= 32 && w.inputs_max[JOB_ESTIMATE] <= 32);
    assert_int_equal(corpus_count(&w.plan.training, FORMAT_SPEAKERS), 1600);
    walk_free(&w);
}

static void long_recordings_are_cut_before_they_are_labelled(void **state)
{
    struct walk w = walk((struct corpus){20, .long_utterances = 80}, json_object());
    require(shards_read(&w, "mono gmm-accumulate") >= 16);
    assert_int_equal(shards_read(&w, "mono graphs"), shards_read(&w, "sat gmm-accumulate"));
    assert_int_equal(shards_read(&w, "egs graphs"), 80);
    walk_free(&w);
}

static void the_first_shards_have_sources_far_apart(void **state)
{
    struct subset_layout layout = {.lanes = 130};
    for (int32_t a = 0; a < layout.lanes; a++) {
        for (int32_t b = 0; b < a; b++)
            require(abs(subset_first_source(layout, a) - subset_first_source(layout, b)) >
                    (a < 16 ? 2 : 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_hours_are_learnt_whole),
        cmocka_unit_test(the_stages_grow_and_the_egs_take_all),
        cmocka_unit_test(no_job_reads_the_whole_corpus),
        cmocka_unit_test(long_recordings_are_cut_before_they_are_labelled),
        cmocka_unit_test(the_first_shards_have_sources_far_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
