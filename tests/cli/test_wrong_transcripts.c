/* Transcripts that do not fit their recordings, in whole or in part. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <sndfile.h>
#include <stdlib.h>

enum { STATUS_COLUMN = 1, REASON_COLUMN = 2, CONFIDENCE_COLUMN = 8 };

#define OTHER_WORDS "lasem kamis silo alok mika esim osk"
#define GMM_ALONE                                                                                  \
    "--set", "final_model=gmm", "--set", "mono.iterations=14", "--set", "tri.iterations=0",        \
        "--set", "sat.iterations=0"

static struct speech speech;
static const char *trained, *model;

static const char *cell(const char *out, const char *id, int column)
{
    const char *at = strstr(read_text(output_file(out, "utterances.tsv")),
                            arena_printf(&test_arena, "\n%s\t", id));
    require(at);
    for (; column > 0; at++)
        column -= *at == '\t';
    return arena_strndup(&test_arena, at, strcspn(at, "\t\n"));
}

static double confidence(const char *out, const char *id)
{
    return strtod(cell(out, id, CONFIDENCE_COLUMN), NULL);
}

static void put_utterance(const char *folder, const char *id, const char *audio, const char *text)
{
    write_text(scratch("%s/%s.lab", folder, id), text);
    require(script_run(arena_printf(&test_arena, "cp '%s' \"$1/%s/%s.wav\"", audio, folder, id))
                .status == 0);
}

static int train_once(void **state)
{
    enum { SAMPLES = 32000 };
    speech = speech_make("main", 2, 20, 1);
    write_text(output_file(speech.corpus, "s0/u03.lab"), OTHER_WORDS);
    write_text(output_file(speech.corpus, "s1/u07.lab"), OTHER_WORDS);
    write_audio(output_file(speech.corpus, "s1/zeros.wav"), arena_new(&test_arena, float, SAMPLES),
                SAMPLES, 1, 16000, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    write_text(output_file(speech.corpus, "s1/zeros.lab"), "ko");
    trained = scratch("trained");
    model = output_file(trained, "model.drover");
    assert_contains(drover_exits(3, "align", speech.corpus, speech.lexicon, trained, GMM_ALONE),
                    "Aligned 38 of 41");
    return 0;
}

static void wrong_and_silent_utterances_fail_and_are_not_trained_on(void **state)
{
    assert_contains(cell(trained, "s0/u03", REASON_COLUMN), "does not fit");
    assert_contains(cell(trained, "s1/u07", REASON_COLUMN), "does not fit");
    assert_contains(cell(trained, "s1/zeros", REASON_COLUMN), "no speech");
    assert_int_equal(
        query_number(trained,
                     "SELECT sum(result ->> '$.facts.suspects') FROM jobs WHERE kind = 'screen'"),
        2);
}

static void unverified_transcripts_are_aligned_and_flagged(void **state)
{
    const char *out = scratch("unverified");
    drover_exits(3, "align", speech.corpus, speech.lexicon, out, "--model", model, "--set",
                 "transcripts.verify=false");
    assert_string_equal(cell(out, "s0/u03", STATUS_COLUMN), "aligned");
    assert_contains(read_text(output_file(out, "flags.tsv")), "s0/u03\tdoubtful\t");
}

static void a_training_that_learns_nothing_fails(void **state)
{
    struct speech wrong = speech_make("wrong", 2, 20, 1);
    struct speech other = speech_make("other", 2, 20, 2);
    require(script_run("cd \"$1/other\" && cp --parents corpus/*/*.lab ../wrong").status == 0);
    assert_contains(
        drover_exits(2, "align", wrong.corpus, other.lexicon, scratch("wrong/out"), GMM_ALONE),
        "learnt nothing");
    assert_contains(drover_exits(2, "run", small_recipe(&other), "--out", scratch("other/out"),
                                 "--set", "tri.iterations=0", "--set", "sat.iterations=0", "--set",
                                 "nnet.epochs=1", "--set", "nnet.learning_rate=1e-9"),
                    "the network has learnt nothing");
}

static void unknown_and_missing_words_lower_the_confidence(void **state)
{
    const char *audio = output_file(speech.corpus, "s0/u00.wav");
    const char *text = read_text(output_file(speech.corpus, "s0/u00.lab"));
    put_utterance("partial", "whole", audio, text);
    put_utterance("partial", "missing", audio, strchr(text, ' '));
    put_utterance("partial", "one-unknown", audio,
                  arena_printf(&test_arena, "xyzzy%s", strchr(text, ' ')));
    put_utterance("partial", "all-unknown", audio, "quite other words");
    const char *out = scratch("partial-out");
    drover_exits(0, "align", scratch("partial"), speech.lexicon, out, "--model", model);
    require(confidence(out, "missing") < confidence(out, "whole") / 2);
    require(confidence(out, "one-unknown") < confidence(out, "whole") / 2);
    assert_string_equal(cell(out, "all-unknown", CONFIDENCE_COLUMN), "");
    assert_contains(read_text(output_file(out, "flags.tsv")), "missing\tuntranscribed\t");
    require(!strstr(read_text(output_file(out, "words.ctm")), "<noise>"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_and_silent_utterances_fail_and_are_not_trained_on),
        cmocka_unit_test(unverified_transcripts_are_aligned_and_flagged),
        cmocka_unit_test(a_training_that_learns_nothing_fails),
        cmocka_unit_test(unknown_and_missing_words_lower_the_confidence)};
    return cmocka_run_group_tests(tests, train_once, NULL);
}
