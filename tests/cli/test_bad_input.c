/* What users see when the input is wrong. */
#include <sndfile.h>
#include <unistd.h>

#include "tests/support/program.h"
#include "tests/support/testing.h"

static void add_short_recording(const struct speech *speech, const char *id, size_t samples)
{
    static const float silence[1600];
    write_audio(arena_printf(&test_arena, "%s/%s.wav", speech->corpus, id), silence, samples, 1,
                16000, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    write_text(arena_printf(&test_arena, "%s/%s.lab", speech->corpus, id), "kamis lasem silo");
}

static void a_bad_utterance_costs_itself_alone(void **state)
{
    struct speech speech = speech_make("some", 2, 10, 3);
    const char *out = scratch("some/out");
    add_short_recording(&speech, "s0/short", 1600);
    add_short_recording(&speech, "s9/one sample", 1);
    add_short_recording(&speech, "s0/junk", 0);
    write_text(output_file(speech.corpus, "s0/junk.wav"), "not audio");
    add_short_recording(&speech, "s1/wordless", 1600);
    write_text(output_file(speech.corpus, "s1/wordless.lab"), "...\n");
    add_short_recording(&speech, "s1/latin", 1600);
    write_text(output_file(speech.corpus, "s1/latin.lab"), "le\ncaf\xe9\n");
    write_text(output_file(speech.corpus, "s1/silent.lab"), "le");

    assert_contains(drover_exits(3, "run", small_recipe(&speech), "--out", out),
                    "Aligned 20 of 26");
    const char *table = read_text(output_file(out, "utterances.tsv"));
    assert_contains(table, "s0/short\tfailed\ttoo short: the recording lasts 0.10 s");
    assert_contains(table, "s9/one sample\tfailed\ttoo short");
    assert_contains(table, "junk.wav cannot be read as audio");
    assert_contains(table, "wordless.lab has no words");
    assert_contains(table, "latin.lab:2: not UTF-8");
    assert_contains(table, "silent.lab has no recording");
    assert_int_equal(query_number(out, "SELECT count(*) FROM failures WHERE class = 'utterance'"),
                     6);
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.02);

    const char *report = drover_exits(3, "check", speech.corpus, speech.lexicon);
    assert_contains(report, "junk.wav cannot be read as audio");
    assert_contains(report, "22 of 26 utterances can be used");

    write_text(output_file(speech.corpus, "s0/short.lab"),
               arena_printf(&test_arena, "le %0200000d", 0));
    assert_contains(drover_exits(3, "check", speech.corpus, speech.lexicon),
                    "short.lab has 200003 bytes");

    /* With a bad lexicon, all its lines are listed, and the corpus's problems still are. */
    const char *lines = read_text(speech.lexicon);
    for (int i = 0; i < 300; i++)
        lines = arena_printf(&test_arena, "%sbare%d\n", lines, i);
    report = drover_exits(2, "check", speech.corpus, write_text(scratch("bad.txt"), lines));
    assert_int_equal(count_of(report, "has no phones"), 300);
    assert_contains(report, "silent.lab has no recording");
}

static void a_corpus_with_nothing_usable_still_gets_its_reasons(void **state)
{
    struct speech speech = speech_make("none", 0, 0, 0);
    add_short_recording(&speech, "only", 800);
    const char *out = scratch("none/out");
    assert_contains(drover_exits(2, "align", speech.corpus, speech.lexicon, out),
                    "no utterance could be");
    assert_contains(read_text(output_file(out, "utterances.tsv")), "only\tfailed\ttoo short");
    require(access(output_file(out, "model.drover"), F_OK) != 0);
    require(access(output_file(out, "estimated/silprob.txt"), F_OK) != 0);
}

static void one_utterance_is_enough_to_run(void **state)
{
    struct speech speech = speech_make("one", 1, 1, 5);
    write_text(output_file(speech.corpus, "s0/u00.lab"), "le xyzzy [cough]");
    const char *out = scratch("one/out");
    assert_contains(drover_exits(0, "run", small_recipe(&speech), "--out", out),
                    "(most often: xyzzy)");
    assert_contains(read_text(output_file(out, "words.ctm")), " xyzzy ");
    assert_contains(read_text(output_file(out, "phones.ctm")), " spn ");
    assert_contains(read_text(output_file(out, "phones.ctm")), " nsn ");
}

static void a_bad_lexicon_or_recipe_stops_before_training(void **state)
{
    struct speech speech = speech_make("lexicon", 1, 2, 4);
    const char *out = scratch("lexicon/out");
    const char *recipe =
        write_text(scratch("lexicon/bad.yaml"), "corpus: corpus\nlexikon: lexicon.txt\n");
    assert_contains(drover_exits(2, "run", recipe, "--out", out),
                    "bad.yaml:2: unknown key 'lexikon'");
    assert_contains(drover_exits(2, "align", scratch("absent"), speech.lexicon, out),
                    "No such file");
    require(access(out, F_OK) != 0);

    write_text(speech.lexicon, "le l e\nko\n");
    assert_contains(drover_exits(2, "align", speech.corpus, speech.lexicon, out),
                    "lexicon.txt:2: 'ko' has no phones; add some");
    assert_string_equal(
        query_text(out, "SELECT group_concat(stage || attempts || state) FROM jobs"),
        "check1failed");
    write_text(speech.lexicon, "hello h e\n");
    assert_contains(drover_exits(2, "align", speech.corpus, speech.lexicon, out),
                    "none of the corpus's words");
}

static void wrong_usage_is_explained(void **state)
{
    assert_contains(drover_exits(2, "alin"), "no command 'alin'");
    assert_contains(drover_exits(2, "align", "a"), "CORPUS LEXICON OUT");
    assert_contains(drover_exits(2, "run", "r.yaml"), "--out");
    assert_contains(drover_exits(2, "run", "--workers", "0"), "--workers is '0'");
    assert_contains(drover_exits(2, "run", "--gpu", "maybe"), "auto, yes or no");
    assert_contains(drover_exits(2, "run", "--frob"), "unknown option --frob");
    assert_contains(drover_exits(2, "align", "a", "b", "c", "--set", "sed=\033[2J"),
                    "did you mean 'seed'");
    assert_contains(drover_exits(2, "align", "a", "b", "c", "--set", "seed=\033[2J"), "'?[2J'");
    assert_contains(drover_exits(0, "align", "--help"), "example: drover align");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_utterance_costs_itself_alone),
        cmocka_unit_test(a_corpus_with_nothing_usable_still_gets_its_reasons),
        cmocka_unit_test(one_utterance_is_enough_to_run),
        cmocka_unit_test(a_bad_lexicon_or_recipe_stops_before_training),
        cmocka_unit_test(wrong_usage_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
