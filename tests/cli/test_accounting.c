/* What was passed over or could not be measured shows in what the commands print and return. */
#include <sndfile.h>
#include <unistd.h>

#include "tests/support/program.h"
#include "tests/support/testing.h"

static void evaluate_gives_classes_and_the_worst_edges(void **state)
{
    const char *right =
        write_text(scratch("right-phones.ctm"),
                   "u 1 0.1 0.1 S\nu 1 0.2 0.1 AH1\nu 1 0.3 0.1 M\nv 1 0.1 0.1 IY0\n");
    const char *found =
        write_text(scratch("found-phones.ctm"),
                   "u 1 0.1 0.13 S\nu 1 0.23 0.07 AH\nu 1 0.3 0.1 M\nv 1 0.05 0.15 IY\n");
    const char *table = drover_exits(0, "evaluate", right, found);
    assert_contains(table,
                    "vowel                     2       40.0 ms  -10.0 ms        0.0 ms   +0.0 ms");
    assert_contains(table,
                    "sibilant                  1        0.0 ms   +0.0 ms       30.0 ms  +30.0 ms");
    assert_contains(table, "The worst phones:\n  v at 0.10 s: 'IY0' starts 50 ms early\n  u at 0.");
    assert_int_equal(count_of(table, " at 0."), 2);
    assert_contains(drover_exits(0, "evaluate", right, found, "--json"),
                    "{\"class\": \"nasal\", \"phones\": 1,");
}

static void evaluate_prints_no_figure_over_nothing(void **state)
{
    write_text(scratch("r/words.ctm"), "u 1 0.1 0.2 yes\nlost 1 0 1 no\n");
    write_text(scratch("h/words.ctm"), "u 1 0.1 0.2 yes\nnew 1 0 1 no\n");
    write_text(scratch("r/phones.ctm"), "u 1 0.1 0.2 j\n");
    write_text(scratch("h/phones.ctm"), "u 1 0.5 0.2 Y\n");
    const char *table = drover_exits(0, "evaluate", scratch("r"), scratch("h"));
    assert_contains(table, "words       1/2         50.0%    0.0 ms    0.0 ms");
    assert_contains(table, "phones      1/1          0.0%         -         -");
    assert_contains(table, "words: utterances that the alignment lacks: 1 (lost)");
    assert_contains(table, "words: utterances that the reference lacks: 1 (new)");
    assert_contains(table, "phones: labels of the reference with no partner: 1 (j)");
    const char *report = drover_exits(0, "evaluate", scratch("r"), scratch("h"), "--json");
    assert_contains(report, "\"mean_ms\": null, \"median_ms\": null");
    assert_contains(report, "\"missing\": [\"lost\"], \"extra\": [\"new\"]");

    write_text(scratch("r/phones.ctm"), "u 1 0.1 0.2 sil\n");
    assert_contains(drover_exits(0, "evaluate", scratch("r"), scratch("h")),
                    "phones      1/1             -         -         -        -        -");
    write_text(scratch("grids/README"), "");
    require(symlink("unmounted", scratch("grids/s1")) == 0);
    assert_contains(drover_exits(2, "evaluate", scratch("grids"), scratch("h")), "grids/s1");
}

static void a_run_says_what_it_passed_over(void **state)
{
    struct speech speech = speech_make("speech", 2, 8, 3);
    const char *clips = speech_make_rasps("clips", 3);
    const char *out = scratch("out");
    write_text(output_file(speech.corpus, ".old/u.lab"), "le");
    write_text(output_file(clips, "junk.wav"), "not audio");
    write_audio(output_file(clips, "nan.wav"), (float[]){0, NAN}, 2, 1, 16000,
                SF_FORMAT_WAV | SF_FORMAT_FLOAT);
    struct speech test = speech_make("test", 1, 3, 4);
    require(unlink(output_file(test.corpus, "s0/u01.lab")) == 0);
    const char *examples = arena_printf(&test_arena, "optional.noise.examples=%s", clips);
    const char *summary = drover_exits(
        3, "run", small_recipe(&speech), "--out", out, "--set", examples, "--set",
        "final_model=gmm", "--set", arena_printf(&test_arena, "test.corpus=%s", test.corpus),
        "--set", arena_printf(&test_arena, "test.lm=%s", speech_make_lm("lm")));
    assert_contains(summary, "Aligned 16 of 16");
    assert_contains(summary, "the word error rate leaves out: 1 (s0/u01)");
    const char *check = drover_exits(3, "check", speech.corpus, speech.lexicon, "--set", examples);
    static const char *const notes[] = {"1 (.old)", "junk.wav cannot be read as audio",
                                        "nan.wav holds samples that are not numbers"};
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        assert_contains(summary, notes[i]);
        assert_contains(check, notes[i]);
    }

    require(symlink("../unmounted", output_file(speech.corpus, "s2")) == 0);
    assert_contains(drover_exits(3, "align", speech.corpus, speech.lexicon, scratch("again"),
                                 "--model", output_file(out, "model.drover")),
                    "Aligned 16 of 17");
    assert_contains(read_text(scratch("again/utterances.tsv")), "s2/\tfailed\tcannot read");
}

/* The last entry is a command, which alters two recordings after they have been checked. */
static void a_file_that_changes_midway_costs_itself_alone(void **state)
{
    struct speech speech = speech_make("changing", 1, 4, 3);
    require(script_run("cd $1/changing/corpus/s0; for u in u00 u01 u02 u03; do "
                       "echo $u $(cat $u.lab); done >text; "
                       "printf 'u0%d u0%d.wav\\n' 0 0 1 1 2 2 >wav.scp; echo \"u03 cd $PWD; "
                       "cat u02.wav >u00.wav; rm -f u01.wav; cat u03.wav |\" >>wav.scp")
                .status == 0);
    assert_contains(drover_exits(3, "align", output_file(speech.corpus, "s0"), speech.lexicon,
                                 scratch("changed"), "--model", scratch("out/model.drover"),
                                 "--allow-commands"),
                    "Aligned 2 of 4");
    const char *table = read_text(scratch("changed/utterances.tsv"));
    assert_contains(table, "u00.wav changed during the run");
    assert_contains(table, "u01\tfailed\tcannot open");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(evaluate_gives_classes_and_the_worst_edges),
        cmocka_unit_test(evaluate_prints_no_figure_over_nothing),
        cmocka_unit_test(a_run_says_what_it_passed_over),
        cmocka_unit_test(a_file_that_changes_midway_costs_itself_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
