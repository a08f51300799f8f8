/* Every reader of artifacts, and the code that trusts what it read. A small recipe is run once, in
 * this process. An input then picks one of its jobs and one artifact of that job, and lists edits
 * to it. The job runs on the edited bytes as if they had matched their digest. */
#include "base/files/store.h"
#include "compute/cpu/vector.h"
#include "coordinator/plan/plan.h"
#include "schemas/recipe/recipe.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"
#include "worker/jobs/jobs.h"
#include "worker/warm.h"

enum { HEADER_BYTES = 40, EDIT_BYTES = 8 };

struct target {
    json_t *lease;
    struct digest digest;
};

static VECTOR(struct target) targets;
static struct store_client store_client;
static struct cache cache = {.store_client = &store_client};
static struct backend *backend;
static json_t *genuine; /* {DIGEST: true} */

static json_t *execute(const json_t *lease)
{
    struct warm warm = {0};
    json_t *outcome = job_execute(
        lease,
        &(struct job){.runners = JOB_RUNNERS, .backend = backend, .cache = &cache, .warm = &warm});
    warm_clear(&warm);
    cache_free(&cache);
    cache = (struct cache){.store_client = &store_client};
    return outcome;
}

/* One for each kind of job, stage and name of input. */
static void add_targets(json_t *lease, json_t *seen)
{
    const json_t *spec = json_object_get(lease, "spec");
    const char *name = NULL;
    json_t *list = NULL;
    json_object_foreach (json_object_get(spec, "inputs"), name, list) {
        const char *key = arena_printf(&test_arena, "%s %s %s", json_get_text(spec, "kind"),
                                       json_get_text(spec, "stage"), name);
        struct target target = {lease, {""}};
        if (json_object_get(seen, key) ||
            !digest_parse(json_string_value(json_array_get(list, 0)), &target.digest))
            continue;
        json_object_set_new(seen, key, json_true());
        json_incref(lease);
        vector_push(&targets, target);
    }
}

static json_t *make_recipe(void)
{
    static const char *const settings[] = {
        "mono.iterations=6", "tri.iterations=2", "tri.states=60",  "sat.iterations=1",
        "nnet.epochs=1",     "egs.held_out=0.2", "graph.seconds=5"};
    struct speech speech = speech_make("speech", 2, 2, 1);
    json_t *recipe = recipe_defaults();
    assert_ok(recipe_read_file(recipe, small_recipe(&speech), &test_error));
    assert_ok(recipe_set(recipe, "test.corpus", speech.corpus, "", &test_error));
    assert_ok(recipe_set(recipe, "test.lm", speech_make_lm("lm"), "", &test_error));
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        assert_ok(recipe_assign(recipe, settings[i], &test_error));
    return recipe;
}

static void run_step(struct plan *plan, json_t *seen)
{
    json_t *specs = plan_jobs(plan, &(unsigned){0});
    json_t *results = json_array();
    json_t *spent = json_array();
    for (size_t i = 0; i < json_array_size(specs); i++) {
        json_t *lease = json_pack("{s:O}", "spec", json_array_get(specs, i));
        json_t *outcome = execute(lease);
        if (json_array_append(results, json_object_get(outcome, "result")))
            fail_test("%s", json_canonical(outcome));
        add_targets(lease, seen);
        json_decref(outcome);
        json_decref(lease);
    }
    plan_advance(plan, results, spent);
    /* So little speech would get no triphones. */
    facts_state(plan->training.stated, training_frames, 6000);
    plan->training.facts = facts_read(plan->training.stated);
    json_decref(spent);
    json_decref(results);
    json_decref(specs);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    vector_prepare_process();
    backend = backend_open_cpu();
    store_client.store = scratch("store");
    assert_ok(store_prepare(store_client.store, &test_error));
    json_t *recipe = make_recipe();
    json_t *seen = json_object();
    struct plan plan = {.submitted = recipe, .out = scratch("out")};
    for (plan_rewind(&plan); !plan_is_finished(&plan);)
        run_step(&plan, seen);
    plan_free(&plan);
    json_decref(seen);
    json_decref(recipe);
    stored_list list = store_list(store_client.store);
    genuine = json_object();
    for (size_t i = 0; i < list.count; i++)
        json_object_set_new(genuine, list.items[i].digest.hex, json_true());
    free(list.items);
    return 0;
}

/* An edit is a way, a place of 3 bytes and a value of 4. Structure is densest at the two ends. */
static void edit(struct buffer *artifact, const uint8_t *how)
{
    size_t room = artifact->size - HEADER_BYTES;
    size_t place = ((size_t)how[1] | (size_t)how[2] << 8 | (size_t)how[3] << 16) >> (how[0] & 15);
    place = HEADER_BYTES + (how[0] & 16 ? room - 1 - place % room : place % room);
    size_t width = how[0] & 32 ? 4 : 1;
    if (how[0] == UINT8_MAX)
        artifact->size = place + 1;
    else
        memcpy(artifact->data + place, how + 4, MIN(width, artifact->size - place));
}

static void remove_outputs(void)
{
    stored_list list = store_list(store_client.store);
    for (size_t i = 0; i < list.count; i++) {
        if (!json_object_get(genuine, list.items[i].digest.hex))
            store_remove(store_client.store, &list.items[i].digest);
    }
    free(list.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= EDIT_BYTES)
        return 0;
    const struct target *target = &targets.items[data[0] % targets.count];
    struct cached forged = {.digest = target->digest, .worth_keeping = true};
    assert_ok(store_get(store_client.store, &target->digest, &forged.bytes, &test_error));
    for (size_t at = 1; at + EDIT_BYTES <= size; at += EDIT_BYTES)
        edit(&forged.bytes, data + at);
    /* So that a read past the end is seen. */
    forged.bytes.data = mem_resize(forged.bytes.data, forged.bytes.size, 1);
    /* No digest can match a file that is shorter than a header. */
    if (!artifact_has_magic(&forged.bytes)) {
        buffer_free(&forged.bytes);
        return 0;
    }
    vector_push(&cache.entries, forged);
    json_decref(execute(target->lease));
    remove_outputs();
    return 0;
}
