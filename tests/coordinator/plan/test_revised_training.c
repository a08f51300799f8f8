/* A network's training whose replicas or epochs are changed on the way, walked with fake jobs.
 */
#include "coordinator/plan/plan.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/fake_jobs.h"
#include "tests/support/testing.h"

/* The fake corpus has 8,000 frames, in five shards. */
enum { SHARDS = 5, EPOCHS = 24 };

struct training {
    int64_t shards;
    int32_t iterations;
    int32_t realignments, foreseen; /* the latter counts jobs that were as the one before told */
    int64_t realigned_at;           /* in shards */
    double rate, dropout;           /* at the end */
    double steepest;                /* the largest jump of the rate between iterations */
    bool ends_scoring, realigns_scoring; /* the network was made ready to score frames */
};

static void note_training(struct training *t, const struct plan *plan, const json_t *specs)
{
    t->iterations++;
    const json_t *params = json_object_get(json_array_get(specs, 0), "params");
    if (t->shards > 0)
        t->steepest = MAX(t->steepest, fabs(json_get_real(params, "first_rate") - t->rate));
    t->rate = json_get_real(params, "last_rate");
    t->dropout = json_get_real(params, "last_dropout");
    const json_t *all = corpus_artifacts(&plan->training, FORMAT_EGS);
    assert_int_equal(json_array_size(all), SHARDS);
    size_t replicas = json_array_size(specs);
    for (size_t i = 0;; i++) {
        const json_t *inputs = json_object_get(json_array_get(specs, i % replicas), "inputs");
        const json_t *shard = json_array_get(json_object_get(inputs, "egs"), i / replicas);
        if (!shard)
            break;
        require(json_equal(shard, json_array_get(all, (size_t)(t->shards++ % SHARDS))));
    }
}

static json_t *results_of(const json_t *specs, json_t *store)
{
    json_t *results = json_array();
    for (size_t i = 0; i < json_array_size(specs); i++) {
        json_t *outcome = fake_job_run(json_array_get(specs, i), store);
        json_array_append(results, json_object_get(outcome, "result"));
        json_decref(outcome);
    }
    return results;
}

/* Every step goes through a snapshot, as after a restart. */
static struct training train(int32_t iteration, const char *setting)
{
    json_t *recipe = recipe_defaults();
    json_t *revisions = json_array();
    json_t *set = json_object();
    json_t *store = json_object();
    json_object_update_new(recipe, json_pack("{s:s,s:i,s:i,s:f,s:f}", "corpus", "/corpus",
                                             "mono.iterations", 1, "nnet.replicas", 4,
                                             "nnet.epochs", (double)EPOCHS, "nnet.dropout", 0.1));
    assert_ok(recipe_assign(set, setting, &test_error));
    assert_ok(revisions_add(revisions, "nnet", iteration, set, &test_error));
    struct plan plan = {.submitted = recipe, .revisions = revisions, .out = "/out"};
    struct training t = {0};
    struct digest next_key = {0};
    for (plan_rewind(&plan); !plan_is_finished(&plan);) {
        json_t *specs = plan_jobs(&plan, &(unsigned){0});
        const json_t *first = json_array_get(specs, 0);
        const char *kind = json_get_text(first, "kind");
        if (strcmp(kind, "nnet-train") == 0)
            note_training(&t, &plan, specs);
        if (json_get_bool(json_object_get(first, "params"), "ends"))
            t.ends_scoring = json_get_int(json_object_get(first, "params"), "moment_frames") ==
                             SCORING_MOMENT_FRAMES;
        if (strcmp(kind, "egs") == 0 && t.shards > 0) {
            t.realigns_scoring = t.ends_scoring;
            t.realignments++;
            t.realigned_at = t.shards;
        }
        json_t *results = results_of(specs, store);
        json_t *obsolete = json_array();
        t.foreseen += strcmp(job_key(first).hex, next_key.hex) == 0;
        json_auto_t *next = plan_next_training(&plan, 0);
        json_object_update(json_object_get(next, "inputs"),
                           json_object_get(json_array_get(results, 0), "outputs"));
        next_key = job_key(next);
        plan_advance(&plan, results, obsolete);
        json_t *snapshot = plan_snapshot(&plan);
        plan.trained = (struct nnet_progress){0};
        require(plan_restore(&plan, snapshot));
        json_decref(snapshot);
        json_decref(obsolete);
        json_decref(results);
        json_decref(specs);
    }
    plan_free(&plan);
    json_decref(store);
    json_decref(set);
    json_decref(revisions);
    json_decref(recipe);
    return t;
}

static void the_rest_of_the_epochs_is_trained_in_order(void **state)
{
    static const struct {
        int32_t iteration;
        const char *setting;
    } cases[] = {{11, "nnet.replicas=4"},
                 {11, "nnet.replicas=1"},
                 {11, "nnet.replicas=10"},
                 {16, "nnet.replicas=2"},
                 {21, "nnet.replicas=1"},
                 {0, "nnet.replicas=1"},
                 {11, "nnet.shards_per_iteration=5"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct training t = train(cases[i].iteration, cases[i].setting);
        assert_int_equal(t.shards, EPOCHS * SHARDS);
        assert_int_equal(t.realignments, 1);
        assert_int_equal(t.realigned_at, EPOCHS * SHARDS / 2);
        assert_near(t.steepest, 0, 1e-12);
        assert_near(t.rate, 0.005 / 20, 1e-12);
        assert_near(t.dropout, 0, 1e-12);
        require(t.ends_scoring && t.realigns_scoring);
    }
}

static void other_epochs_count_what_is_trained_already(void **state)
{
    struct training longer = train(21, "nnet.epochs=48");
    assert_int_equal(longer.shards, 48 * SHARDS);
    assert_int_equal(longer.realignments, 1);
    assert_int_equal(train(11, "nnet.epochs=12").shards, 12 * SHARDS);
}

static void a_lone_replica_is_told_its_next_job_unless_a_realignment_comes_first(void **state)
{
    struct training t = train(0, "nnet.replicas=1");
    require(t.iterations > 4);
    assert_int_equal(t.foreseen, t.iterations - 1 - t.realignments);
    assert_int_equal(train(0, "nnet.replicas=2").foreseen, 0);
}

static void so_is_the_rank_of_a_gang(void **state)
{
    struct training t = train(0, "nnet.sync_minibatches=4");
    require(t.iterations > 4);
    assert_int_equal(t.foreseen, t.iterations - 1 - t.realignments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rest_of_the_epochs_is_trained_in_order),
        cmocka_unit_test(a_lone_replica_is_told_its_next_job_unless_a_realignment_comes_first),
        cmocka_unit_test(so_is_the_rank_of_a_gang),
        cmocka_unit_test(other_epochs_count_what_is_trained_already)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
