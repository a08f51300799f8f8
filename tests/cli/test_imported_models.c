/* Whole runs with Kaldi's and MFA's models. */
#include "tests/support/kaldi_models.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#define align(speech, out, ...)                                                                    \
    drover_exits(0, "align", (speech).corpus, (speech).lexicon, out, "--gpu", "no", __VA_ARGS__)

static struct speech speech;

static int make_speech(void **state)
{
    speech = speech_make("main", 2, 5, 7);
    return 0;
}

static void expect_aligned(const struct speech *truth, const char *out)
{
    assert_near(speech_boundary_error(truth, output_file(out, "words.ctm")), 0, 0.015);
}

static void each_kind_aligns_and_is_saved(void **state)
{
    const char *models[] = {fixture_path("kaldi/mono"), fixture_path("kaldi/sat"),
                            zip_folder(kaldi_model_as_mfa("meta.json", MFA_3_META), "german/")};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        const char *out = scratch("kind%zu", i);
        const char *again = scratch("again%zu", i);
        align(speech, out, "--model", models[i]);
        expect_aligned(&speech, out);
        require((query_number(out, "SELECT count(*) FROM jobs WHERE kind = 'adapt'") > 0) ==
                (i > 0));
        align(speech, again, "--model", output_file(out, "model.drover"));
        assert_string_equal(read_text(output_file(again, "phones.ctm")),
                            read_text(output_file(out, "phones.ctm")));
    }
}

static void a_long_recording_is_cut(void **state)
{
    struct speech lecture = speech_make_long("lecture", 30, 0, 3);
    align(lecture, scratch("long"), "--model", fixture_path("kaldi/sat"));
    require(query_number(scratch("long"), "SELECT json_extract(result, '$.facts.long_utterances') "
                                          "FROM jobs WHERE kind = 'check'") == 1);
    expect_aligned(&lecture, scratch("long"));
}

/* Of the first word. */
static double unrefined_start(const char *model, const char *out)
{
    align(speech, out, "--model", model, "--set", "boundaries.refine=false");
    return strtod(strstr(read_text(output_file(out, "words.ctm")), " 1 ") + 3, NULL);
}

static void unrefined_times_follow_snip_edges(void **state)
{
    const char *snipping = kaldi_model_copy("sat");
    write_text(output_file(snipping, "mfcc.conf"),
               "--use-energy=false # and snip-edges\n--dither=0\n");
    assert_near(unrefined_start(fixture_path("kaldi/sat"), scratch("centred")) -
                    unrefined_start(snipping, scratch("snipped")),
                0.0075, 0.001);
}

static void it_is_adapted_packed_and_decoded_with(void **state)
{
    const char *model = fixture_path("kaldi/sat");
    const char *packed = scratch("packed.drover");
    align(speech, scratch("adapted"), "--start-from", model);
    expect_aligned(&speech, scratch("adapted"));
    drover_exits(0, "pack", model, packed, "--lexicon", speech.lexicon);
    drover_exits(0, "align", speech.corpus, scratch("unpacked"), "--gpu", "no", "--model", packed);
    expect_aligned(&speech, scratch("unpacked"));
    assert_contains(drover_exits(0, "decode", speech.corpus, speech.lexicon, scratch("decoded"),
                                 "--gpu", "no", "--model", model, "--lm",
                                 speech_make_lm("lm.arpa")),
                    "Word error rate: 0.00%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_kind_aligns_and_is_saved),
                                       cmocka_unit_test(a_long_recording_is_cut),
                                       cmocka_unit_test(unrefined_times_follow_snip_edges),
                                       cmocka_unit_test(it_is_adapted_packed_and_decoded_with)};
    return cmocka_run_group_tests(tests, make_speech, NULL);
}
