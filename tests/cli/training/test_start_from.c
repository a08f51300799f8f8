/* Whole runs that adapt a saved model to a small corpus of its own. */
#include "exchange/model_file.h"
#include "schemas/formats.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#define FIRST_OBJECTIVE                                                                            \
    "SELECT 1000 * value FROM metrics WHERE stage = 'nnet' AND name = 'objective' ORDER BY "       \
    "iteration LIMIT 1"

static struct speech small;
static const char *first_out, *saved;

static int train_once(void **state)
{
    struct speech speech = speech_make("main", 2, 14, 1);
    first_out = scratch("first");
    drover_exits(0, "run", small_recipe(&speech), "--out", first_out, "--gpu", "no");
    saved = output_file(first_out, "model.drover");
    small = speech_make("small", 1, 6, 5);
    return 0;
}

#define adapt(status, model, out, ...)                                                             \
    drover_exits(status, "align", small.corpus, small.lexicon, out, "--gpu", "no", "--start-from", \
                 model, __VA_ARGS__)

static struct model model_at(const char *path)
{
    struct model model = {0};
    assert_ok(model_read_file(path, &model, &test_error));
    return model;
}

static void expect_fine_tuned(const struct nnet *old, const struct nnet *adapted)
{
    require(adapted && adapted->param_count == old->param_count);
    double change = 0;
    double size = 0;
    for (int64_t i = 0; i < old->param_count; i++) {
        change += pow(adapted->params[i] - old->params[i], 2);
        size += pow(old->params[i], 2);
    }
    require(change > 0 && sqrt(change / size) < 0.3);
}

static void expect_aligned(const char *out)
{
    assert_near(speech_boundary_error(&small, output_file(out, "words.ctm")), 0, 0.015);
}

static void both_parts_are_adapted_and_saved(void **state)
{
    const char *out = scratch("both");
    adapt(0, saved, out, "--set", "nnet.epochs=2", "--set", "augment.speed=0.1");
    expect_aligned(out);
    SCOPED(model_free) struct model old = model_at(saved);
    SCOPED(model_free) struct model adapted = model_at(output_file(out, "model.drover"));
    assert_int_equal(gmm_size(&adapted.gmm), gmm_size(&old.gmm));
    expect_fine_tuned(old.nnet, adapted.nnet);
    assert_memory_not_equal(old.gmm.parameters, adapted.gmm.parameters,
                            gmm_width(old.gmm.dim) * sizeof(float));
    require(query_number(out, FIRST_OBJECTIVE) > query_number(first_out, FIRST_OBJECTIVE));

    const char *again = scratch("again");
    drover_exits(0, "align", small.corpus, small.lexicon, again, "--gpu", "no", "--model",
                 output_file(out, "model.drover"));
    expect_aligned(again);
}

static void a_gmm_is_adapted_alone_and_can_be_given_a_network(void **state)
{
    const char *out = scratch("gmm");
    adapt(0, saved, out, "--set", "final_model=gmm");
    expect_aligned(out);
    const char *gmm = output_file(out, "model.drover");
    SCOPED(model_free) struct model model = model_at(gmm);
    require(!model.nnet && model.scorer == SCORER_GMM);
    assert_contains(adapt(0, gmm, scratch("gmm-again"), "--set", "map.prior_frames=5"),
                    "Final model: gmm");
    assert_contains(adapt(2, gmm, scratch("idle"), "--set", "nnet.epochs=2"), "holds a GMM alone");
    assert_contains(adapt(0, gmm, scratch("grown"), "--set", "final_model=combined", "--set",
                          "nnet={epochs: 3, layers: [{offsets: [-1, 0, 1], dim: 32}]}"),
                    "Final model: combined");
    expect_aligned(scratch("grown"));
}

static void an_lf_mmi_model_is_started_from_another_and_then_adapted(void **state)
{
    const char *out = scratch("lf-mmi");
    const char *network =
        "nnet={objective: lf-mmi, epochs: 24, minibatch_chunks: 4, replicas: 1, layers: [{offsets: "
        "[-2, -1, 0, 1, 2], dim: 48}, {offsets: [-3, 0, 3], dim: 48}]}";
    drover_exits(0, "align", scratch("main/corpus"), small.lexicon, out, "--gpu", "no",
                 "--start-from", saved, "--set", network);
    const char *path = output_file(out, "model.drover");
    out = scratch("lf-mmi-adapted");
    adapt(0, path, out, "--set", "nnet.epochs=2", "--set", "lfmmi.leak=0.05");
    assert_near(speech_boundary_error(&small, output_file(out, "words.ctm")), 0, 0.05);
    SCOPED(model_free) struct model old = model_at(path);
    SCOPED(model_free) struct model adapted = model_at(output_file(out, "model.drover"));
    require(adapted.is_lfmmi && !model_has_gmm(&adapted));
    expect_fine_tuned(old.nnet, adapted.nnet);
    assert_contains(adapt(2, path, scratch("no-gmm"), "--set", "final_model=gmm"), "holds no GMM");
}

static void a_long_recording_with_new_words_adapts_it(void **state)
{
    struct speech lecture = speech_make_long("lecture", 30, 0, 3);
    assert_int_equal(script_run("cd \"$1/lecture\" && sed -i -E 's/^[^ \t]+/&x/' lexicon.txt && "
                                "sed -i -E 's/[[:alpha:]]+/&x/g' corpus/long.lab")
                         .status,
                     0);
    for (size_t i = 0; i < lecture.word_count; i++)
        lecture.words[i].word = arena_printf(&test_arena, "%sx", lecture.words[i].word);
    const char *out = scratch("long");
    drover_exits(0, "align", lecture.corpus, lecture.lexicon, out, "--gpu", "no", "--start-from",
                 saved, "--set", "nnet.epochs=1", "--set", "augment.speed=0.1");
    assert_near(speech_boundary_error(&lecture, output_file(out, "words.ctm")), 0, 0.03);
}

static void what_cannot_be_adapted_is_refused(void **state)
{
    assert_contains(adapt(2, saved, scratch("a"), "--model", saved), "drop one");
    assert_contains(adapt(2, saved, scratch("b"), "--set", "features.cepstra=10"), "no effect");
    assert_contains(adapt(2, saved, scratch("c"), "--set", "nnet.layers=[{offsets: [0], dim: 8}]"),
                    "has a network already");
    assert_contains(adapt(2, small.lexicon, scratch("d"), "--workers", "1"), "lexicon.txt");

    /* The model would be lost if the new one took its place. */
    const char *before = read_text(output_file(first_out, "words.ctm"));
    assert_contains(adapt(2, saved, first_out, "--overwrite"), "model.drover");
    assert_string_equal(read_text(output_file(first_out, "words.ctm")), before);

    const char *other = write_text(
        scratch("other.txt"),
        arena_printf(&test_arena, "%s%s QQ\n", read_text(small.lexicon), small.words[0].word));
    assert_contains(drover_exits(2, "align", small.corpus, other, scratch("e"), "--gpu", "no",
                                 "--start-from", saved),
                    "has the phone 'QQ'");

    struct speech wordy = speech_make("wordy", 1, 1, 2);
    struct buffer text = {0};
    for (int i = 0; i < 500; i++)
        buffer_printf(&text, "%s ", wordy.words[0].word);
    write_text(output_file(wordy.corpus, "s0/u00.lab"), buffer_text(&text));
    buffer_free(&text);
    assert_contains(drover_exits(2, "align", wordy.corpus, wordy.lexicon, scratch("f"), "--gpu",
                                 "no", "--start-from", saved),
                    "can align none of the corpus");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_parts_are_adapted_and_saved),
        cmocka_unit_test(a_gmm_is_adapted_alone_and_can_be_given_a_network),
        cmocka_unit_test(an_lf_mmi_model_is_started_from_another_and_then_adapted),
        cmocka_unit_test(a_long_recording_with_new_words_adapts_it),
        cmocka_unit_test(what_cannot_be_adapted_is_refused)};
    return cmocka_run_group_tests(tests, train_once, NULL);
}
