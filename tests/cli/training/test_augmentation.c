/* Whole runs on perturbed copies of a corpus. */
#include "base/random.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <sndfile.h>

#define EGS_DIGESTS                                                                                \
    "SELECT group_concat(json_extract(result, '$.outputs.egs')) FROM (SELECT result FROM jobs "    \
    "WHERE kind = 'egs' ORDER BY id DESC LIMIT 3)"

/* White noise that falls by 60 dB in `decay` seconds. */
static void write_clip(const char *name, int rate, double seconds, double decay, double level)
{
    size_t count = (size_t)(seconds * rate);
    float *samples = arena_new(&test_arena, float, count);
    struct rng rng = {count};
    for (size_t i = 0; i < count; i++)
        samples[i] = (float)(level * rng_normal(&rng) * pow(1e-3, (double)i / rate / decay));
    write_audio(write_text(scratch("%s", name), ""), samples, count, 1, rate,
                SF_FORMAT_WAV | SF_FORMAT_PCM_16);
}

static const char *setting(const char *key, const char *folder)
{
    return arena_printf(&test_arena, "augment.%s=%s", key, scratch("%s", folder));
}

static const char *train(int status, const char *recipe, const char *out)
{
    return drover_exits(status, "run", recipe, "--out", out, "--gpu", "no", "--set",
                        "augment={speed: 0.1, volume: 3}", "--set", setting("noise", "noises"),
                        "--set", setting("reverberation", "rooms"), "--set", "nnet.realignments=0");
}

static void copies_are_trained_on_and_follow_their_clips(void **state)
{
    struct speech speech = speech_make("main", 2, 8, 1);
    const char *recipe = small_recipe(&speech);
    write_clip("noises/hiss.wav", 8000, 12, INFINITY, 0.1);
    write_clip("noises/short/click.wav", 44100, 0.2, 0.2, 0.1);
    write_clip("rooms/booth.wav", 16000, 0.1, 0.03, 0.1);
    const char *out = scratch("out");
    train(0, recipe, out);
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.015);
    assert_int_equal(query_number(out, "SELECT count(*) FROM jobs WHERE kind = 'egs'"), 3);
    assert_int_equal(
        query_number(out,
                     "SELECT count(*) FROM jobs AS made, json_each(made.result, "
                     "'$.outputs.egs') AS egs WHERE made.kind = 'egs' AND NOT EXISTS (SELECT 1 "
                     "FROM jobs WHERE kind = 'nnet-train' AND instr(spec, egs.value))"),
        0);
    const char *first = query_text(out, EGS_DIGESTS);

    /* Another stamp makes the egs again, and the same sound gives the same ones. */
    write_clip("rooms/booth.wav", 16000, 0.1, 0.03, 0.1);
    write_clip("rooms/fan.wav", 16000, 2, INFINITY, 0.1);
    assert_contains(train(3, recipe, out), "fan.wav is not an impulse response");
    assert_int_equal(query_number(out, "SELECT count(DISTINCT key) FROM jobs WHERE kind = 'egs'"),
                     6);
    assert_string_equal(query_text(out, EGS_DIGESTS), first);

    write_clip("noises/hiss.wav", 8000, 12, 20, 0.1);
    train(3, recipe, out);
    assert_string_not_equal(query_text(out, EGS_DIGESTS), first);
}

/* Each command of this wav.scp works until the network's egs are cut. */
static void a_recording_that_is_gone_stands_unperturbed_and_is_noted(void **state)
{
    struct speech speech = speech_make("piped", 1, 6, 2);
    assert_int_equal(
        script_run("cd \"$1/piped\" && mkdir data && for lab in corpus/s0/*.lab; do\n"
                   "id=$(basename $lab .lab); echo $id $(cat $lab) >>data/text\n"
                   "echo $id s0 >>data/utt2spk; path=$PWD/corpus/s0/$id\n"
                   "echo \"$id echo >>$path.reads; test \\$(wc -l <$path.reads) -le \\$(cat "
                   "$PWD/limit) && cat $path.wav |\" >>data/wav.scp; done; echo 2 >limit")
            .status,
        0);
    for (int run = 0; run < 2; run++) {
        const char *output = drover_exits(
            0, "align", scratch("piped/data"), speech.lexicon, scratch("piped/out"), "--gpu", "no",
            "--allow-commands", "--set", "augment.speed=0.1", "--set", "mono.iterations=8", "--set",
            "nnet={epochs: 1, realignments: 0}", "--set", "transcripts.verify=false");
        assert_int_equal(count_of(output, "could not be read again: 12."), run == 0);
        write_text(scratch("piped/limit"), "100");
    }
}

static void bad_folders_and_keys_are_refused(void **state)
{
    struct speech speech = speech_make("few", 1, 2, 1);
    write_text(scratch("empty/README"), "nothing");
    write_text(scratch("broken/a.wav"), "not a sound");
    write_clip("silent/a.wav", 16000, 1, 1, 0);
    write_clip("steady/a.wav", 16000, 3, INFINITY, 0.1);
    const char *cases[][2] = {
        {setting("noise", "absent"), "check the path of the augment.noise"},
        {setting("noise", "empty"), "not a folder of recordings; name one in augment.noise"},
        {setting("noise", "broken"), "a.wav"},
        {setting("noise", "silent"), "a.wav is silent"},
        {setting("reverberation", "steady"), "a.wav is not an impulse response"},
        {"augment.snr_low=0", "there is no noise"},
        {"augment.snr_low=30", "is above augment.snr_high"},
        {"augment.copies=4", "no augmentation is on"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(drover_exits(2, "align", speech.corpus, speech.lexicon,
                                     scratch("refused%zu", i), "--gpu", "no", "--set", cases[i][0]),
                        cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_are_trained_on_and_follow_their_clips),
        cmocka_unit_test(a_recording_that_is_gone_stands_unperturbed_and_is_noted),
        cmocka_unit_test(bad_folders_and_keys_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
