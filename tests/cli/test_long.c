/* Long recordings with one transcript. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <stdlib.h>

static const char *trained;
static struct speech speech;

static int train_once(void **state)
{
    speech = speech_make_long("main", 60, 3, 1);
    trained = scratch("trained");
    drover_exits(0, "run", small_recipe(&speech), "--out", trained);
    return 0;
}

static void one_recording_is_enough_to_train_on(void **state)
{
    assert_near(speech_boundary_error(&speech, output_file(trained, "words.ctm")), 0, 0.015);
    assert_int_equal(count_of(read_text(output_file(trained, "flags.tsv")), "\tuntranscribed\t"),
                     3);
}

static void the_search_finds_its_way_past_untranscribed_speech(void **state)
{
    struct speech other = speech_make_long("other", 30, 20, 2);
    const char *out = scratch("other/out");
    drover_exits(0, "align", other.corpus, other.lexicon, out, "--model",
                 output_file(trained, "model.drover"));
    assert_near(speech_boundary_error(&other, output_file(out, "words.ctm")), 0, 0.015);
    const char *flags = read_text(output_file(out, "flags.tsv"));
    assert_contains(flags, "long\tuntranscribed\t1\t\t0.000\t");
    assert_near(strtod(strstr(flags, "0.000\t") + strlen("0.000\t"), NULL), other.words[0].start,
                0.7);
    assert_contains(flags,
                    arena_printf(&test_arena, "long\tuntranscribed\t%zu\t", other.word_count + 1));
}

static void a_transcript_too_long_for_its_recording_is_refused(void **state)
{
    struct speech other = speech_make_long("short", 25, 0, 3);
    struct buffer text = {0};
    for (int i = 0; i < 2000; i++)
        buffer_add_text(&text, "kamis ");
    write_text(output_file(other.corpus, "long.lab"), text.data);
    buffer_free(&text);
    drover_exits(2, "align", other.corpus, other.lexicon, scratch("short/out"), "--model",
                 output_file(trained, "model.drover"));
    assert_contains(read_text(scratch("short/out/utterances.tsv")), "needs at least 300.00 s");
    assert_contains(drover_exits(2, "run", small_recipe(&other), "--out", scratch("short/trained")),
                    "no utterance could be aligned");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_recording_is_enough_to_train_on),
        cmocka_unit_test(the_search_finds_its_way_past_untranscribed_speech),
        cmocka_unit_test(a_transcript_too_long_for_its_recording_is_refused)};
    return cmocka_run_group_tests(tests, train_once, NULL);
}
