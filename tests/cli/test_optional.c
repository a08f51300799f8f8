/* Optional symbols, skips, fillers and estimated pronunciations, end to end. */
#include "base/text.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <stdlib.h>

static struct speech noisy;
static const char *recipe, *trained, *model;

static int train_once(void **state)
{
    noisy = speech_make_noisy("noisy", 3, 12, 1);
    recipe = small_recipe(&noisy);
    trained = scratch("trained");
    model = output_file(trained, "model.drover");
    drover_exits(
        0, "run", recipe, "--out", trained, "--set",
        arena_printf(&test_arena, "optional.noise.examples=%s", speech_make_rasps("rasps", 5)));
    return 0;
}

/* The rasps that a label of words.ctm covers at least half of. */
static size_t caught(const struct speech *speech, const char *out, const char *label)
{
    char *text = read_text(output_file(out, "words.ctm"));
    size_t count = 0;
    for (char *line = text_next_line(&text); line; line = text_next_line(&text)) {
        const char *fields[5];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            require((fields[i] = text_next_field(&line)));
        double start = strtod(fields[2], NULL);
        double end = start + strtod(fields[3], NULL);
        for (const struct timed_word *r = speech->rasps; r < speech->rasps + speech->rasp_count;
             r++)
            count += strcmp(fields[0], r->id) == 0 && strcmp(fields[4], label) == 0 &&
                     fmin(end, r->end) - fmax(start, r->start) > 0.2;
    }
    return count;
}

static const char *aligned(const struct speech *speech, const char *name, const char *setting)
{
    const char *out = scratch("%s", name);
    drover_exits(0, "align", speech->corpus, speech->lexicon, out, "--model", model, "--set",
                 setting);
    return out;
}

static int noises_in(const char *out)
{
    return count_of(read_text(output_file(out, "words.ctm")), "<noise>");
}

static void noise_is_learnt_from_examples_and_survives_into_the_network(void **state)
{
    assert_int_equal(caught(&noisy, trained, "<noise>"), noisy.rasp_count);
    assert_int_equal(noises_in(trained), noisy.rasp_count);
    assert_near(speech_boundary_error(&noisy, output_file(trained, "words.ctm")), 0, 0.015);
    assert_null(strstr(read_text(output_file(trained, "utterances.tsv")), "rasp"));
    struct speech other = speech_make_noisy("other", 2, 6, 2);
    assert_int_equal(caught(&other, aligned(&other, "nnet", "final_model=nnet"), "<noise>"),
                     other.rasp_count);
}

static void noise_is_learnt_from_the_corpus_alone(void **state)
{
    const char *output =
        drover_exits(0, "run", recipe, "--out", scratch("alone"), "--set", "final_model=gmm",
                     "--set", "optional.noise={label: '*', estimate: true}");
    require(caught(&noisy, scratch("alone"), "*") >= noisy.rasp_count - 2);
    assert_contains(output, "Estimated probability of noise: ");
    double gaps = (double)noisy.word_count + noisy.utterance_count;
    assert_near(strtod(strstr(output, "of noise: ") + strlen("of noise: "), NULL),
                (double)noisy.rasp_count / gaps, 0.04);
}

static void any_symbol_can_be_added(void **state)
{
    const char *setting = arena_printf(
        &test_arena,
        "optional={noise: {probability: 0}, rasp: {phone: RR, probability: 0.1, examples: '%s'}}",
        scratch("rasps"));
    drover_exits(0, "run", recipe, "--out", scratch("own"), "--set", "final_model=gmm", "--set",
                 setting);
    assert_int_equal(caught(&noisy, scratch("own"), "<rasp>"), noisy.rasp_count);
    assert_contains(read_text(scratch("own/phones.ctm")), " RR ");
    drover_exits(0, "run", recipe, "--out", scratch("own-again"), "--model",
                 scratch("own/model.drover"));
    assert_int_equal(caught(&noisy, scratch("own-again"), "<rasp>"), noisy.rasp_count);
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("lacks"), "--model", model,
                                 "--set", "optional.rasp.phone=RR"),
                    "has no phone 'RR' for optional.rasp");
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("lacks"), "--set",
                                 "optional.rasp.probability=0.48"),
                    "add up to 1 (");
}

static void the_weights_steer_the_path(void **state)
{
    struct speech clean = speech_make("clean", 2, 6, 3);
    assert_int_equal(noises_in(aligned(&clean, "clean/out", "seed=0")), 0);
    assert_int_equal(noises_in(aligned(&noisy, "off", "optional.noise.probability=0")), 0);
    assert_null(
        strstr(read_text(output_file(aligned(&clean, "unpaused", "optional.silence.probability=0"),
                                     "phones.ctm")),
               " sil "));
}

static void words_may_be_skipped_and_fillers_inserted(void **state)
{
    struct speech speech = speech_make("skips", 2, 6, 4);
    const char *path = output_file(speech.corpus, "s0/u01.lab");
    const char *said = read_text(path);
    write_text(path, arena_printf(&test_arena, "Kamis, %s lasem lasem", said));
    const char *out = aligned(&speech, "skips/all", "skippable.words=all");
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.015);
    const char *flags = read_text(output_file(out, "flags.tsv"));
    assert_contains(flags, "s0/u01\tskipped\t1\tKamis\t");
    assert_int_equal(count_of(flags, "\tskipped\t"), 3);
    assert_int_equal(
        count_of(read_text(output_file(aligned(&speech, "skips/listed", "skippable.words=[KAMIS]"),
                                       "flags.tsv")),
                 "\tKamis\t"),
        1);
    /* The two unspoken words that are not listed must stay, whatever that does to those beside
     * them. */
    assert_int_equal(count_of(read_text(scratch("skips/listed/words.ctm")), " lasem "),
                     count_of(read_text(output_file(out, "words.ctm")), " lasem ") + 2);

    write_text(path, strchr(said, ' '));
    const char *first = arena_strndup(&test_arena, said, strcspn(said, " "));
    out = aligned(&speech, "skips/filled", arena_printf(&test_arena, "fillers.words=%s", first));
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.015);
    assert_contains(read_text(output_file(out, "flags.tsv")),
                    arena_printf(&test_arena, "s0/u01\tinserted\t1\t%s\t", first));
    assert_contains(
        drover_exits(2, "run", recipe, "--out", scratch("er"), "--set", "fillers.words=er"),
        "lacks the filler 'er'");
}

static void an_unknown_word_is_timed_flagged_and_counted(void **state)
{
    struct speech speech = speech_make("unknown", 2, 6, 5);
    write_text(speech.lexicon, strchr(read_text(speech.lexicon), '\n') + 1);
    const char *out = aligned(&speech, "unknown/out", "seed=0");
    int count = 0;
    for (size_t i = 0; i < speech.word_count; i++)
        count += strcmp(speech.words[i].word, "ame") == 0;
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.025);
    assert_int_equal(count_of(read_text(output_file(out, "flags.tsv")), "\tunknown\t"), count);
    assert_string_equal(read_text(output_file(out, "unknown_words.tsv")),
                        arena_printf(&test_arena, "word\tcount\name\t%d\n", count));
}

static void estimated_pronunciations_are_used_and_written(void **state)
{
    struct speech speech = speech_make("variants", 3, 12, 6);
    write_text(speech.lexicon, arena_printf(&test_arena, "silo k a m a\n%sunused 0.25 a\n",
                                            read_text(speech.lexicon)));
    const char *out = scratch("variants/out");
    drover_exits(0, "run", small_recipe(&speech), "--out", out, "--set",
                 "pronunciations.estimate=true", "--set", "final_model=gmm");
    const char *plain = read_text(output_file(out, "estimated/lexiconp.txt"));
    assert_memory_equal(plain, "silo\t0.", strlen("silo\t0."));
    assert_near(strtod(plain + strlen("silo"), NULL), 0.07, 0.05);
    assert_contains(plain, "silo\t1.00000\ts i l o\n");
    assert_contains(plain, "unused\t0.25000\ta\n");
    assert_contains(read_text(output_file(out, "estimated/silprob.txt")), "\noverall 0.");
    speech.lexicon = output_file(out, "estimated/lexiconp_silprob.txt");
    assert_near(
        speech_boundary_error(
            &speech, output_file(aligned(&speech, "variants/again", "seed=0"), "words.ctm")),
        0, 0.015);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_is_learnt_from_examples_and_survives_into_the_network),
        cmocka_unit_test(noise_is_learnt_from_the_corpus_alone),
        cmocka_unit_test(any_symbol_can_be_added),
        cmocka_unit_test(the_weights_steer_the_path),
        cmocka_unit_test(words_may_be_skipped_and_fillers_inserted),
        cmocka_unit_test(an_unknown_word_is_timed_flagged_and_counted),
        cmocka_unit_test(estimated_pronunciations_are_used_and_written),
    };
    return cmocka_run_group_tests(tests, train_once, NULL);
}
