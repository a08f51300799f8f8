/* Features, scores and searches in batches on a GPU, against the CPU's. */
#include "tests/support/backends.h"
#include "tests/support/program.h"

static struct speech speech;
static const char *recipe, *trained;

static void prepare(void)
{
    need_gpu();
    if (recipe)
        return;
    speech = speech_make_noisy("main", 3, 12, 1);
    recipe = small_recipe(&speech);
    trained = scratch("trained");
    drover_exits(0, "run", recipe, "--out", trained, "--gpu", "no");
}

static double number_in(const char *line, int field)
{
    while (field-- > 0)
        line = strchr(line, ' ') + 1;
    return strtod(line, NULL);
}

/* The share of phones whose start and confidence are within these of the other run's. */
static double agreement(const char *out, const char *other, double seconds, double confidence)
{
    const char *own = read_text(output_file(out, "phones.ctm"));
    const char *theirs = read_text(output_file(other, "phones.ctm"));
    int count = count_of(own, "\n");
    int near = 0;
    assert_int_equal(count, count_of(theirs, "\n"));
    for (; *own; own = strchr(own, '\n') + 1, theirs = strchr(theirs, '\n') + 1)
        near += fabs(number_in(own, 2) - number_in(theirs, 2)) <= seconds &&
                fabs(number_in(own, 5) - number_in(theirs, 5)) <= confidence;
    return (double)near / count;
}

static void compare(const struct speech *data, const char *run, const char *name,
                    const char *scorer, const char *budget)
{
    const char *outs[2];
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        outs[on_gpu] = scratch("%s-%d", name, on_gpu);
        drover_exits(0, "align", data->corpus, data->lexicon, outs[on_gpu], "--model",
                     output_file(run, "model.drover"), "--gpu", on_gpu ? "yes" : "no", "--workers",
                     "2", "--set", "gpu.batches=always", "--set", scorer, "--set", budget, "--set",
                     strstr(scorer, "gmm") ? "exact_scores=false" : "exact_scores=true");
    }
    assert_int_equal(query_number(outs[1], "SELECT count(*) FROM failures"), 0);
    assert_string_equal(
        query_text(outs[1], "SELECT group_concat(DISTINCT kind) FROM attempts JOIN jobs ON jobs.id "
                            "= job WHERE attempts.backend = 'cuda'"),
        "features,align");
    assert_near(agreement(outs[1], outs[0], 0.002, 0.05), 1, 0.02);
}

static void alignments_are_those_of_the_cpu(void **state)
{
    prepare();
    compare(&speech, trained, "gmm", "final_model=gmm", "gpu.megabytes=auto");
    compare(&speech, trained, "nnet", "final_model=nnet", "gpu.megabytes=auto");
    /* A small budget makes several batches. */
    compare(&speech, trained, "combined", "final_model=combined", "gpu.megabytes=64");
    struct speech lecture = speech_make_long("lecture", 30, 2, 3);
    compare(&lecture, trained, "long", "final_model=combined", "gpu.megabytes=auto");
    /* With no projection, the CPU makes what the models see. */
    const char *mono = scratch("mono");
    drover_exits(0, "run", recipe, "--out", mono, "--gpu", "no", "--set", "tri.iterations=0");
    compare(&speech, mono, "deltas", "final_model=combined", "gpu.megabytes=auto");
}

static void training_follows_the_cpus(void **state)
{
    static const char objective[] =
        "SELECT value FROM metrics WHERE name = 'objective' AND stage = 'mono' AND iteration = 5";
    prepare();
    const char *out = scratch("batched");
    drover_exits(0, "run", recipe, "--out", out, "--gpu", "yes", "--workers", "2", "--set",
                 "gpu.batches=always", "--set", "final_model=gmm");
    require(query_number(out, "SELECT count(*) FROM attempts JOIN jobs ON jobs.id = job WHERE "
                              "attempts.backend = 'cuda' AND kind = 'gmm-accumulate'") > 0);
    assert_near(strtod(query_text(out, objective), NULL),
                strtod(query_text(trained, objective), NULL), 0.01);
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")),
                speech_boundary_error(&speech, output_file(trained, "words.ctm")), 0.003);
}

static void a_budget_makes_the_minibatch_smaller_or_says_why_not(void **state)
{
    prepare();
    const char *out = scratch("budget");
    drover_exits(0, "run", recipe, "--out", out, "--gpu", "yes", "--set", "gpu.megabytes=64",
                 "--set", "nnet.minibatch_chunks=1024", "--set", "egs.chunk_frames=200", "--set",
                 "nnet.epochs=4");
    int64_t chunks =
        query_number(out, "SELECT min(value) FROM metrics WHERE name = 'minibatch_chunks'");
    require(chunks > 2 && chunks < 1024);
    assert_contains(
        drover_exits(1, "run", recipe, "--out", out, "--gpu", "yes", "--set", "gpu.megabytes=64",
                     "--set", "jobs.attempts=1", "--set",
                     "nnet.layers=[{offsets: [0], dim: 3000}, {offsets: [0], dim: 3000}]"),
        "more than gpu.megabytes");
}

static void a_gpu_reads_each_shard_of_egs_once(void **state)
{
    prepare();
    struct backend *gpu = backend_open_cuda(0, &test_error);
    require(gpu);
    bool keeps_egs = gpu->has_own_memory;
    backend_close(gpu);
    const char *out = scratch("cached");
    drover_exits(0, "run", recipe, "--out", out, "--gpu", "0", "--set", "nnet.epochs=3", "--set",
                 "nnet.replicas=1", "--set", "nnet.realignments=0");
    int64_t shards = query_number(
        out, "SELECT sum(json_extract(spec, '$.params.parts')) FROM jobs WHERE kind = 'egs'");
    assert_int_equal(query_number(out, "SELECT sum(json_extract(result, '$.facts.shards_read')) "
                                       "FROM jobs WHERE kind = 'nnet-train'"),
                     keeps_egs ? shards : 3 * shards);
}

static void adapting_within_the_alignment_changes_nothing(void **state)
{
    struct speech voices = speech_make("voices", 4, 16, 1);
    const char *first = scratch("voices-trained");
    const char *outs[2];
    drover_exits(0, "run", small_recipe(&voices), "--out", first, "--gpu", "no", "--set",
                 "final_model=gmm");
    for (int within = 0; within < 2; within++) {
        outs[within] = scratch("within-%d", within);
        drover_exits(0, "align", voices.corpus, voices.lexicon, outs[within], "--model",
                     output_file(first, "model.drover"), "--gpu", "no", "--set",
                     within ? "gpu.batches=always" : "gpu.batches=never");
        assert_int_equal(
            query_number(outs[within], "SELECT count(*) = 0 FROM jobs WHERE kind = 'adapt'"),
            within);
    }
    assert_string_equal(read_text(output_file(outs[1], "phones.ctm")),
                        read_text(output_file(outs[0], "phones.ctm")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alignments_are_those_of_the_cpu),
        cmocka_unit_test(a_gpu_reads_each_shard_of_egs_once),
        cmocka_unit_test(adapting_within_the_alignment_changes_nothing),
        cmocka_unit_test(training_follows_the_cpus),
        cmocka_unit_test(a_budget_makes_the_minibatch_smaller_or_says_why_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
