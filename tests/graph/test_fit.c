#include "graph/fit.h"
#include "lexicon/l_arcs.h"
#include "tests/support/testing.h"

enum { LETTERS = 26, PHONES = PHONES_BUILT_IN + LETTERS, FRAMES_EACH = 8 };

static struct hmm hmm;

/* A letter is a speech phone, '_' is silence, '#' is noise and '?' is an unknown word. */
static int32_t phone_of(char letter)
{
    return letter == '_'   ? PHONE_SILENCE
           : letter == '#' ? PHONE_NOISE
           : letter == '?' ? PHONE_UNKNOWN
                           : PHONES_BUILT_IN + letter - 'a';
}

/* What a model hears, where each wrong phone has this posterior. */
static float *hear(const char *said, float wrong)
{
    size_t frames = strlen(said) * FRAMES_EACH;
    float *posteriors = arena_new(&test_arena, float, frames *PHONES);
    for (size_t i = 0; i < frames * PHONES; i++)
        posteriors[i] = (int32_t)(i % PHONES) == phone_of(said[i / PHONES / FRAMES_EACH])
                            ? 1 - (PHONES - 1) * wrong
                            : wrong;
    return posteriors;
}

/* A run of one gap symbol is one segment. */
static struct alignment align(const char *written, const float *posteriors)
{
    int32_t length = (int32_t)strlen(written);
    struct segment *segments = arena_new(&test_arena, struct segment, length);
    int32_t count = 0;
    for (int32_t i = 0, start = 0; i < length; i++) {
        bool is_gap = strchr("_#", written[i]);
        if (is_gap && written[i + 1] == written[i])
            continue;
        struct segment *s = &segments[count++];
        *s = (struct segment){phone_label(phone_of(written[i]), is_gap ? PLACE_GAP : PLACE_WHOLE),
                              is_gap ? -1 : i, .path_end = (i + 1) * FRAMES_EACH};
        for (int32_t t = start; t < s->path_end; t++)
            s->log_posterior +=
                logf(posteriors[t * PHONES + phone_of(written[i])]) / (float)(s->path_end - start);
        start = s->path_end;
    }
    return (struct alignment){count, length * FRAMES_EACH, segments,
                              arena_new(&test_arena, int32_t, length * FRAMES_EACH)};
}

static enum verdict judge(const char *said, const char *written, float wrong)
{
    assert_int_equal(strlen(said), strlen(written));
    const float *posteriors = hear(said, wrong);
    struct alignment alignment = align(written, posteriors);
    struct fit fit = fit_measure(&alignment, &hmm, posteriors);
    require(!fit_is_evident(&alignment, &hmm) || fit_verdict(&fit) == VERDICT_FITS);
    struct fit quick = fit_measure_for_verdict(&alignment, &hmm, posteriors);
    assert_int_equal(fit_verdict(&quick), fit_verdict(&fit));
    assert_int_equal(fit_is_suspect(&quick), fit_is_suspect(&fit));
    return fit_verdict(&fit);
}

static void other_words_fail_under_sharp_and_blunt_models(void **state)
{
    static const float wrong[] = {1e-6F, 1e-4F, 1e-2F};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_equal(judge("_thequickbrownfox_", "_thequickbrownfox_", wrong[i]), VERDICT_FITS);
        assert_int_equal(
            judge("_thequickbrownfox_", "_thequackbrawnfux_", wrong[i]) <= VERDICT_DOUBTFUL, true);
        assert_int_equal(judge("_thequickbrownfox_", "_jumpsoverlazydog_", wrong[i]),
                         VERDICT_OTHER_WORDS);
    }
}

static void too_little_evidence_is_only_doubtful(void **state)
{
    assert_int_equal(judge("_cat_", "_dog_", 1e-6F), VERDICT_DOUBTFUL);
    assert_int_equal(judge("_mimimimimimimimi_", "_lalalalalalalala_", 1e-6F), VERDICT_DOUBTFUL);
    assert_int_equal(judge("_thequickbrownfox_", "_????????????????_", 1e-6F), VERDICT_FITS);
}

static void a_right_transcript_may_leave_much_out(void **state)
{
    const char *said = "_jumpsoverthelazydogandrunsawayfromhomethequickbrownfox_";
    const char *written = "_######################################thequickbrownfox_";
    require(judge(said, written, 1e-6F) <= VERDICT_DOUBTFUL);
}

static void words_over_silence_or_noise_are_no_speech(void **state)
{
    assert_int_equal(judge("_____", "_cat_", 1e-6F), VERDICT_NO_SPEECH);
    assert_int_equal(judge("_###_", "_cat_", 1e-6F), VERDICT_NO_SPEECH);
}

static void speech_in_a_gap_is_untranscribed_and_noise_is_not(void **state)
{
    const float *posteriors = hear("_a###bcatdfox_", 1e-6F);
    struct alignment alignment = align("_a###b###d____", posteriors);
    require(!fit_is_evident(&alignment, &hmm));
    fit_mark_untranscribed(&alignment, &hmm, posteriors, false);
    const char *expected = "_a#b?d?";
    assert_int_equal(alignment.segment_count, strlen(expected));
    for (int32_t i = 0; i < alignment.segment_count; i++) {
        assert_int_equal(label_phone(alignment.segments[i].label), phone_of(expected[i]));
        assert_int_equal(alignment.pdfs[alignment.segments[i].path_end - 1] == NO_PDF,
                         expected[i] == '?');
    }
}

static void a_word_that_the_noise_has_learnt_is_still_untranscribed(void **state)
{
    float *posteriors = hear("_catb_", 1e-6F);
    for (int32_t t = FRAMES_EACH; t < 4 * FRAMES_EACH; t++) {
        posteriors[t * PHONES + PHONE_NOISE] = 0.04F;
        posteriors[t * PHONES + phone_of("_cat"[t / FRAMES_EACH])] = 0.5F;
    }
    /* A network has no broad phone to judge by. */
    for (int has_network = 0; has_network < 2; has_network++) {
        struct alignment alignment = align("_###b_", posteriors);
        fit_mark_untranscribed(&alignment, &hmm, posteriors, has_network);
        assert_int_equal(label_phone(alignment.segments[1].label),
                         has_network ? PHONE_NOISE : PHONE_UNKNOWN);
    }
}

int main(void)
{
    struct symbols phones = {0};
    for (int i = 0; i < PHONES; i++)
        symbols_add(&phones, arena_printf(&test_arena, "p%d", i));
    hmm_init(&hmm, &phones, PHONES_BUILT_IN, 0.01);
    symbols_free(&phones);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_words_fail_under_sharp_and_blunt_models),
        cmocka_unit_test(too_little_evidence_is_only_doubtful),
        cmocka_unit_test(a_right_transcript_may_leave_much_out),
        cmocka_unit_test(words_over_silence_or_noise_are_no_speech),
        cmocka_unit_test(speech_in_a_gap_is_untranscribed_and_noise_is_not),
        cmocka_unit_test(a_word_that_the_noise_has_learnt_is_still_untranscribed)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    hmm_free(&hmm);
    return failures;
}
