/* Training jobs give the same network wherever their egs are kept, and read no shard needlessly. */
#include "nnet/checkpoint.h"
#include "tests/support/backends.h"
#include "worker/jobs/jobs.h"
#include "worker/warm.h"

enum { WIDTH = 16, FRAMES = 10, CLASSES = 5, SHARDS = 6, SHARD_CHUNKS = 700 };

#define AMPLE ((size_t)1 << 30)

static const struct layer_spec LAYERS[] = {{.dim = 16, .taps = 3, .offsets = {-2, 0, 1}},
                                           {.dim = 16, .taps = 1},
                                           {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

/* The CPU has no use for an egs cache. These give it one, as compute/backend.h defines it. */
static void *host_pin(struct backend *b, size_t bytes)
{
    return b->ops->alloc(b, bytes);
}

static bool host_gather(struct backend *b, const struct gather_op *op, void *minibatch)
{
    int16_t *input = minibatch;
    int32_t *labels = (int32_t *)(input + op->chunks * op->chunk_values);
    for (int64_t slot = 0; slot < op->chunks; slot++) {
        int64_t pick = op->host_indices[slot];
        egs_expand(op->input + pick * op->chunk_values, (size_t)op->chunk_values,
                   input + slot * op->chunk_values);
        for (int64_t t = 0; t < op->supervision_size; t++)
            labels[t * op->chunks + slot] = op->supervision[pick * op->supervision_size + t];
    }
    memcpy(labels + (size_t)op->chunks * (size_t)op->supervision_size, &op->step, sizeof op->step);
    return true;
}

static struct rig {
    struct backend *backend;
    struct backend_ops ops;
    struct egs_cache_ops host_cache;
    size_t available, shard_bytes;
    struct store_client store_client;
    struct cache cache;
    struct warm warm;
    json_t *checkpoint, *shards; /* lists of digests */
} rig;

static size_t pretend_available(struct backend *b)
{
    return rig.available;
}

static void keep(json_t *list, struct buffer *artifact)
{
    struct digest digest = artifact_seal(artifact);
    assert_ok(store_write(rig.store_client.store, artifact, &digest, DURABLE, &test_error));
    json_array_append_new(list, json_string(digest.hex));
    buffer_free(artifact);
}

static void add_shard(int32_t chunks, struct rng *rng)
{
    struct egs egs = {
        .shape = {WIDTH, 2, 1, FRAMES, CLASSES}, .count = chunks, .supervision_size = FRAMES};
    size_t values = (size_t)chunks * egs_chunk_values(&egs.shape);
    int8_t *input = arena_new(&test_arena, int8_t, values);
    int32_t *labels = arena_new(&test_arena, int32_t, (size_t)chunks * FRAMES);
    for (size_t i = 0; i < values; i++)
        input[i] = (int8_t)(rng_below(rng, 64) - 32);
    for (int32_t i = 0; i < chunks * FRAMES; i++)
        labels[i] = rng_below(rng, CLASSES + 1) - 1;
    egs.input = input;
    egs.supervision = labels;
    struct buffer artifact = job_begin_output(FORMAT_EGS);
    int32_t *order = arena_new(&test_arena, int32_t, chunks);
    rng_permutation(rng, order, chunks);
    egs_write(&egs, order, chunks, &artifact);
    rig.shard_bytes = rig.shard_bytes ? rig.shard_bytes : artifact.size;
    keep(rig.shards, &artifact);
}

static void open_rig(void **state)
{
    struct backend *b = backend_of(state);
    rig = (struct rig){.backend = b,
                       .ops = *b->ops,
                       .host_cache = {host_pin, b->ops->release, b->ops->upload, host_gather},
                       .available = AMPLE,
                       .store_client = {.store = scratch("store")},
                       .cache = {.store_client = &rig.store_client},
                       .checkpoint = json_array(),
                       .shards = json_array()};
    rig.ops.available = pretend_available;
    rig.ops.egs_cache = rig.ops.egs_cache ? rig.ops.egs_cache : &rig.host_cache;
    b->ops = &rig.ops;
    b->has_own_memory = true;
    assert_ok(store_prepare(rig.store_client.store, &test_error));

    struct checkpoint start = {nnet_new(WIDTH, LAYERS, COUNT_OF(LAYERS), 0, 3), NULL};
    struct buffer artifact = job_begin_output(FORMAT_CHECKPOINT);
    checkpoint_write(&start, &artifact);
    checkpoint_free(&start);
    keep(rig.checkpoint, &artifact);
    struct rng rng = {7};
    for (int i = 0; i < SHARDS; i++)
        add_shard(SHARD_CHUNKS + 3 * i, &rng);
}

static void close_rig(void)
{
    warm_clear(&rig.warm);
    cache_free(&rig.cache);
    json_decref(rig.checkpoint);
    json_decref(rig.shards);
}

/* For two epochs. `set` names the egs; with NULL none may be kept. */
static json_t *new_lease(const char *set, int chunks)
{
    json_t *egs = json_deep_copy(rig.shards);
    json_array_extend(egs, rig.shards);
    json_t *spec = json_pack("{s:s,s:{s:O,s:o},s:{}}", "kind", "nnet-train", "inputs", "checkpoint",
                             rig.checkpoint, "egs", egs, "params");
    job_spec_set(spec, trainer, .chunks = chunks, .frames = FRAMES, .adam = true, .momentum = 0.9,
                 .max_gradient_norm = 2, .has_peers = true);
    job_spec_set(spec, train, .first_rate = 0.003, .last_rate = 0.001, .last_dropout = 0.2,
                 .uses_store = true);
    job_spec_set(spec, ending, .ends = false);
    json_t *lease = json_pack("{s:o}", "spec", spec);
    if (set)
        json_object_set_new(lease, "egs_set",
                            json_pack("{s:s,s:i}", "name", digest_of(set, strlen(set)).hex,
                                      "shards", (int)json_array_size(rig.shards)));
    return lease;
}

/* Takes the lease. */
static json_t *execute(json_t *lease)
{
    json_t *outcome = job_execute(lease, &(struct job){.runners = JOB_RUNNERS,
                                                       .backend = rig.backend,
                                                       .cache = &rig.cache,
                                                       .warm = &rig.warm});
    json_decref(lease);
    return outcome;
}

/* Returns the digest of the trained network. */
static const char *train(json_t *lease, int reads)
{
    json_t *outcome = execute(lease);
    const json_t *result = json_object_get(outcome, "result");
    if (!result)
        fail_test("%s", json_get_text(json_object_get(outcome, "failure"), "message"));
    assert_int_equal(json_get_int(json_object_get(result, "facts"), "shards_read"), reads);
    const char *digest =
        arena_printf(&test_arena, "%s",
                     json_string_value(json_array_get(
                         json_object_get(json_object_get(result, "outputs"), "replicas"), 0)));
    json_decref(outcome);
    return digest;
}

static void shards_that_fit_are_read_once(void **state)
{
    open_rig(state);
    /* The second is more than one launch gathers. */
    for (int chunks = 7; chunks < 400; chunks += 293) {
        const char *expected = train(new_lease(NULL, chunks), 2 * SHARDS);
        assert_string_equal(train(new_lease("a", chunks), SHARDS), expected);
        int64_t reservations = rig.backend->reservations;
        assert_string_equal(train(new_lease("a", chunks), 0), expected);
        assert_int_equal(rig.backend->reservations, reservations);
    }
    close_rig();
}

/* The first job's outputs are the second's inputs. With `forgets` they come from the store, and
 * otherwise they are damaged there. Returns the second's outputs. */
static json_t *train_twice(bool forgets)
{
    json_t *outputs = NULL;
    for (int i = 0; i < 2; i++) {
        json_t *lease = new_lease("a", 64);
        json_t *spec = json_object_get(lease, "spec");
        json_object_set_new(json_object_get(spec, "params"), "uses_store", json_false());
        job_spec_set(spec, ending, .ends = true);
        json_object_update_new(json_object_get(spec, "inputs"), outputs);
        json_t *outcome = execute(lease);
        outputs = json_incref(json_object_get(json_object_get(outcome, "result"), "outputs"));
        assert_int_equal(json_object_size(outputs), 2);
        json_decref(outcome);
        const char *name = NULL;
        json_t *list = NULL;
        json_object_foreach (forgets ? NULL : outputs, name, list) {
            struct digest digest;
            require(digest_parse(json_string_value(json_array_get(list, 0)), &digest));
            write_text(store_path(rig.store_client.store, &digest).text, "damaged");
        }
        if (forgets)
            warm_drop_training(&rig.warm);
    }
    return outputs;
}

static void the_next_job_reads_no_checkpoint_and_trains_as_if_it_had(void **state)
{
    open_rig(state);
    json_t *expected = train_twice(true);
    json_t *found = train_twice(false);
    require(json_equal(found, expected));
    json_decref(expected);
    json_decref(found);
    close_rig();
}

static json_t *lone_replica_lease(int64_t seed)
{
    json_t *lease = new_lease("a", 64);
    json_t *spec = json_object_get(lease, "spec");
    json_object_set_new(json_object_get(spec, "params"), "uses_store", json_false());
    json_set_int(json_object_get(spec, "params"), "seed", seed);
    job_spec_set(spec, ending, .ends = true);
    return lease;
}

/* Two iterations, of which the second has seed 1. The first is told of a second with `told_seed`,
 * if that is not 0. Returns the outputs of both, and the second's metrics. */
static json_t *train_with_notice(int64_t told_seed, int32_t *steps_of_second)
{
    json_t *first = lone_replica_lease(0);
    json_auto_t *told = lone_replica_lease(told_seed);
    json_object_set(first, "next_spec", told_seed ? json_object_get(told, "spec") : NULL);
    json_auto_t *outcome = execute(first);
    assert_int_equal(rig.warm.training.progress.shards > 0, told_seed != 0);
    /* This shows in the second's facts only if it goes on from the head start. */
    rig.warm.training.progress.first_step -= 1000000;
    json_t *second = lone_replica_lease(1);
    json_object_update(json_object_get(json_object_get(second, "spec"), "inputs"),
                       json_object_get(json_object_get(outcome, "result"), "outputs"));
    json_auto_t *last = execute(second);
    const json_t *result = json_object_get(last, "result");
    require(result);
    *steps_of_second = json_get_int(json_object_get(result, "facts"), "steps");
    warm_drop_training(&rig.warm);
    return json_pack("[O,O,O]", json_object_get(json_object_get(outcome, "result"), "outputs"),
                     json_object_get(result, "outputs"), json_object_get(result, "metrics"));
}

static void a_head_start_changes_no_result_whether_it_is_used_or_not(void **state)
{
    open_rig(state);
    int32_t steps[3];
    json_auto_t *expected = train_with_notice(0, &steps[0]);
    json_auto_t *used = train_with_notice(1, &steps[1]);
    json_auto_t *unused = train_with_notice(2, &steps[2]);
    require(json_equal(used, expected) && json_equal(unused, expected));
    assert_int_equal(steps[1], steps[0] + 1000000);
    assert_int_equal(steps[2], steps[0]);
    close_rig();
}

static void the_others_pass_through(void **state)
{
    open_rig(state);
    add_shard(2 * SHARD_CHUNKS, &(struct rng){9}); /* too large for any slot */
    int shards = SHARDS + 1;
    const char *expected = train(new_lease(NULL, 16), 2 * shards);
    /* Memory in shards' sizes. The two slots take 2.5, and the cache a quarter or half. */
    static const struct {
        size_t memory;
        int resident;
        bool has_cache;
    } cases[] = {{4, 0, false}, {6, 0, true}, {20, 2, true}, {100, SHARDS, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig.available = 2 * BACKEND_SCRATCH_BYTES + cases[i].memory * rig.shard_bytes;
        assert_string_equal(train(new_lease("a", 16), 2 * shards - cases[i].resident), expected);
        assert_string_equal(train(new_lease("a", 16), 2 * (shards - cases[i].resident)), expected);
        require((rig.warm.egs_cache != NULL) == cases[i].has_cache);
        warm_drop_training(&rig.warm);
    }
    close_rig();
}

static void the_memory_goes_back_for_other_work(void **state)
{
    open_rig(state);
    train(new_lease("a", 64), SHARDS);
    train(new_lease("b", 64), SHARDS);
    size_t reserved = rig.backend->reserved_bytes;
    json_decref(
        execute(json_pack("{s:{s:s,s:{s:i}}}", "spec", "kind", "empty", "params", "seed", 0)));
    require(!rig.warm.egs_cache);
    require(!is_cuda(rig.backend) ||
            rig.backend->reserved_bytes + SHARDS * rig.shard_bytes < reserved);

    train(new_lease("b", 64), SHARDS);
    json_t *retry = new_lease("b", 64);
    json_set_int(retry, "memory_failures", 1);
    train(retry, 2 * SHARDS);
    require(!rig.warm.egs_cache);
    close_rig();
}

static void a_damaged_shard_is_named_and_never_kept(void **state)
{
    open_rig(state);
    const char *expected = train(new_lease(NULL, 64), 2 * SHARDS);
    const char *name = json_string_value(json_array_get(rig.shards, 3));
    struct buffer shard = {0};
    assert_ok(file_read(scratch("store/%.2s/%s", name, name), SIZE_MAX / 2, &shard, &test_error));
    shard.data[shard.size / 2] ^= 1;
    write_bytes(scratch("store/%.2s/%s", name, name), shard.data, shard.size);
    json_t *outcome = execute(new_lease("a", 64));
    const json_t *missing = json_object_get(json_object_get(outcome, "failure"), "missing");
    assert_int_equal(json_array_size(missing), 1);
    assert_string_equal(json_string_value(json_array_get(missing, 0)), name);
    json_decref(outcome);

    shard.data[shard.size / 2] ^= 1;
    write_bytes(scratch("store/%.2s/%s", name, name), shard.data, shard.size);
    buffer_free(&shard);
    assert_string_equal(train(new_lease("a", 64), SHARDS), expected);
    close_rig();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(shards_that_fit_are_read_once),
        ON_EACH_BACKEND(the_next_job_reads_no_checkpoint_and_trains_as_if_it_had),
        ON_EACH_BACKEND(a_head_start_changes_no_result_whether_it_is_used_or_not),
        ON_EACH_BACKEND(the_others_pass_through),
        ON_EACH_BACKEND(the_memory_goes_back_for_other_work),
        ON_EACH_BACKEND(a_damaged_shard_is_named_and_never_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
