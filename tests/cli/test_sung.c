/* Long held vowels, which the models see squeezed. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

static struct speech speech;
static const char *squeezed, *whole;

static int train_both(void **state)
{
    speech = speech_make_sung("sung", 2, 12, 1);
    squeezed = scratch("squeezed");
    whole = scratch("whole");
    drover_exits(0, "run", small_recipe(&speech), "--out", squeezed, "--set", "export.kaldi=text");
    drover_exits(0, "run", small_recipe(&speech), "--out", whole, "--set", "export.kaldi=text",
                 "--set", "features.squeeze=false", "--set", "final_model=gmm");
    return 0;
}

static int64_t training_frames(const char *out)
{
    return query_number(out, "SELECT json_extract(progress, '$.facts.training_frames') FROM runs");
}

static void boundaries_are_in_the_recordings_own_time(void **state)
{
    assert_in_range(100 * training_frames(squeezed) / training_frames(whole), 30, 70);
    assert_near(speech_boundary_error(&speech, output_file(squeezed, "words.ctm")), 0, 0.015);
}

static void exports_have_every_frame(void **state)
{
    static const char *const features[] = {"kaldi/mfcc.1.ark", "kaldi/fbank.1.ark"};
    static const char *const labels[] = {"kaldi/pdfs.1.ark", "kaldi/phones.1.ark"};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        require(strcmp(read_text(output_file(squeezed, features[i])),
                       read_text(output_file(whole, features[i]))) == 0);
        assert_int_equal(count_of(read_text(output_file(squeezed, labels[i])), " "),
                         count_of(read_text(output_file(whole, labels[i])), " "));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(boundaries_are_in_the_recordings_own_time),
                                       cmocka_unit_test(exports_have_every_frame)};
    return cmocka_run_group_tests(tests, train_both, NULL);
}
