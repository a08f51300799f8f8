/* Whole runs with Kaldi's and MFA's models. */
#include "exchange/kaldi_model/mixtures.h"
#include "exchange/model_file.h"
#include "exchange/model_pack.h"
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

/* Its Gaussians are repeated until each mixture is full. */
static const char *write_large_model(void)
{
    SCOPED(model_free) struct model model = {0};
    assert_ok(model_read_file(fixture_path("kaldi/sat"), &model, &test_error));
    struct gmm *gmm = &model.gmm;
    struct mixtures large = {.dim = gmm->dim};
    size_t width = gmm_width(gmm->dim);
    for (int32_t pdf = 0; pdf < gmm->pdf_count; pdf++) {
        for (int32_t i = 0; i < MIXTURE_MAX; i++) {
            int32_t g = gmm->first[pdf] + i % (gmm->first[pdf + 1] - gmm->first[pdf]);
            memcpy(mixtures_extend(&large), gmm->parameters + (size_t)g * width,
                   width * sizeof(float));
        }
        mixtures_close(&large, MIXTURE_MAX);
    }
    gmm_free(gmm);
    mixtures_move_to(&large, gmm);
    SCOPED(buffer_free) struct buffer pack = model_pack(&model);
    return write_bytes(scratch("large.drover"), pack.data, pack.size);
}

static void a_large_model_takes_short_cuts_unless_told(void **state)
{
    const char *model = write_large_model();
    align(speech, scratch("quick"), "--model", model);
    align(speech, scratch("exact"), "--model", model, "--set", "exact_scores=true");
    expect_aligned(&speech, scratch("quick"));
    expect_aligned(&speech, scratch("exact"));
    assert_string_not_equal(read_text(scratch("quick/phones.ctm")),
                            read_text(scratch("exact/phones.ctm")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_kind_aligns_and_is_saved),
                                       cmocka_unit_test(a_long_recording_is_cut),
                                       cmocka_unit_test(a_large_model_takes_short_cuts_unless_told),
                                       cmocka_unit_test(unrefined_times_follow_snip_edges),
                                       cmocka_unit_test(it_is_adapted_packed_and_decoded_with)};
    return cmocka_run_group_tests(tests, make_speech, NULL);
}
