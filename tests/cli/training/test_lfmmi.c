/* Whole runs with LF-MMI, and the uses of their model. */
#include "base/files/file.h"
#include "exchange/model_file.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <signal.h>

static struct speech speech, unseen;
static const char *recipe, *lm, *trained, *model;

#define TRAIN(out) "run", recipe, "--out", out, "--gpu", "no"
#define ALIGN(speech, out)                                                                         \
    "align", (speech).corpus, (speech).lexicon, out, "--model", model, "--gpu", "no"

static int train(void **state)
{
    speech = speech_make("main", 3, 12, 1);
    unseen = speech_make("unseen", 2, 4, 2);
    lm = speech_make_lm("lm");
    recipe = write_text(
        scratch("main/recipe.yaml"),
        arena_printf(&test_arena,
                     "corpus: corpus\n"
                     "lexicon: lexicon.txt\n"
                     "jobs: {shard_seconds: 25}\n"
                     "mono: {iterations: 14}\n"
                     "tri: {iterations: 2}\n"
                     "sat: {iterations: 1}\n"
                     "egs: {shard_frames: 4000, chunk_frames: 60}\n"
                     "augment: {copies: 2}\n"
                     "test: {corpus: %s, lm: %s}\n"
                     "nnet:\n"
                     "  objective: lf-mmi\n"
                     "  replicas: 2\n"
                     "  epochs: 8\n"
                     "  minibatch_chunks: 4\n"
                     "  layers:\n"
                     "    - {offsets: [-1, 0, 1], dim: 48}\n"
                     "    - {offsets: [-3, 0, 3], dim: 48, bottleneck: 16, bypass: 0.66}\n",
                     unseen.corpus, lm));
    trained = scratch("trained");
    model = output_file(trained, "model.drover");
    drover_exits(0, TRAIN(trained));
    return 0;
}

static void the_model_has_no_gmm_and_recognises_new_speech(void **state)
{
    SCOPED(model_free) struct model saved = {0};
    assert_ok(model_read_file(model, &saved, &test_error));
    require(saved.is_lfmmi && !model_has_gmm(&saved) && !saved.is_adapted);
    require(saved.nnet->subsampling == 3 && !saved.features.squeeze);
    require(query_number(trained, "SELECT count(*) FROM jobs WHERE kind = 'nnet-average'") > 1);
    assert_int_equal(query_number(trained, "SELECT count(*) FROM jobs WHERE kind = 'estimate'"), 1);
    json_auto_t *report = json_load_file(output_file(trained, "decode/wer.json"), 0, NULL);
    assert_int_equal(json_get_int(report, "words"), unseen.word_count);
    assert_near(json_get_real(report, "wer"), 0, 10);

    const char *out = scratch("decoded");
    drover_exits(0, "decode", unseen.corpus, output_file(trained, "estimated/lexiconp.txt"), out,
                 "--model", model, "--lm", lm, "--gpu", "no");
    assert_string_equal(read_text(output_file(out, "decode/words.ctm")),
                        read_text(output_file(trained, "decode/words.ctm")));
}

static void it_aligns_short_and_long_recordings(void **state)
{
    assert_near(speech_boundary_error(&speech, output_file(trained, "words.ctm")), 0, 0.03);
    assert_contains(read_text(output_file(trained, "textgrids/s0/u00.TextGrid")), "\"phones\"");
    const char *out = scratch("exact");
    drover_exits(0, ALIGN(unseen, out), "--set", "exact_scores=true", "--set", "export.kaldi=text");
    assert_near(speech_boundary_error(&unseen, output_file(out, "words.ctm")), 0, 0.03);

    struct speech lecture = speech_make_long("lecture", 30, 0, 3);
    out = scratch("long");
    drover_exits(0, ALIGN(lecture, out));
    assert_near(speech_boundary_error(&lecture, output_file(out, "words.ctm")), 0, 0.03);
}

/* The model has heard no such word. */
static void it_aligns_words_that_the_lexicon_lacks(void **state)
{
    struct speech lacking = unseen;
    const char *after_first = strchr(read_text(unseen.lexicon), '\n') + 1;
    lacking.lexicon = write_text(scratch("lacking.txt"), after_first);
    const char *out = scratch("lacking");
    drover_exits(0, ALIGN(lacking, out), "--set", "g2p.guesses=0");
    require(!strstr(read_text(output_file(out, "words.ctm")), "<noise>"));
    require(count_of(read_text(output_file(out, "unknown_words.tsv")), "\n") == 2);
    assert_near(speech_boundary_error(&unseen, output_file(out, "words.ctm")), 0, 0.03);
}

static void an_undertrained_network_does_not_place_the_boundaries(void **state)
{
    const char *out = scratch("undertrained");
    drover_exits(0, TRAIN(out), "--set", "nnet.epochs=3");
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.03);
    assert_string_equal(read_text(output_file(out, "phones.ctm")),
                        read_text(output_file(trained, "phones.ctm")));
}

static void a_network_that_has_learnt_nothing_is_not_saved(void **state)
{
    const char *out = scratch("untrained");
    assert_contains(drover_exits(2, "align", unseen.corpus, unseen.lexicon, out, "--gpu", "no",
                                 "--set", "nnet.objective=lf-mmi", "--set", "nnet.epochs=1"),
                    "has learnt nothing");
    require(!path_exists(out, "model.drover"));
}

static void a_killed_run_goes_on_to_the_same_model(void **state)
{
    const char *out = scratch("killed");
    pid_t run = program_start(scratch("killed.log"), ARGUMENTS(TRAIN(out)));
    await_query(out, "SELECT count(*) > 1 FROM jobs WHERE kind = 'nnet-average'");
    kill(run, SIGKILL);
    assert_int_equal(program_wait(run), 128 + SIGKILL);
    expect_no_processes();
    drover_exits(0, TRAIN(out));
    expect_same_files(out, trained);
}

static void settings_that_do_not_fit_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"final_model=combined", "whose model has no GMM"},
        {"nnet.realignments=1", "moves its own boundaries"},
        {"features.frame_shift_ms=30", "use a frame shift of 10 ms"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(drover_exits(2, TRAIN(scratch("refused%zu", i)), "--set", cases[i][0]),
                        cases[i][1]);
    assert_contains(drover_exits(2, "align", speech.corpus, speech.lexicon, scratch("leaky"),
                                 "--set", "lfmmi.leak=0.2"),
                    "nnet.objective is not lf-mmi");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_model_has_no_gmm_and_recognises_new_speech),
        cmocka_unit_test(it_aligns_short_and_long_recordings),
        cmocka_unit_test(it_aligns_words_that_the_lexicon_lacks),
        cmocka_unit_test(an_undertrained_network_does_not_place_the_boundaries),
        cmocka_unit_test(a_network_that_has_learnt_nothing_is_not_saved),
        cmocka_unit_test(a_killed_run_goes_on_to_the_same_model),
        cmocka_unit_test(settings_that_do_not_fit_are_refused)};
    return cmocka_run_group_tests(tests, train, NULL);
}
