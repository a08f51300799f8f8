/* libdrover's calls. tests/python compares their times with the program's. This is also the test
 * that runs under ThreadSanitizer. */
#include "api/drover.h"
#include "corpus/audio/audio.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <pthread.h>

enum { RATE = 16000, THREADS = 4 };

static const char TEXT[] = "sel ame ame lasem le iko.";
static struct drover_model *model;
static struct drover_utterance spoken;
static struct drover_error error;

static const char *project_file(const char *name)
{
    return arena_printf(&test_arena, "%s/../%s", getenv("DROVER_DOCS"), name);
}

static struct drover_model *open_fixture(struct drover_options options)
{
    options.lexicon = project_file("tests/fixtures/0.1.0/lexicon.txt");
    return drover_open(project_file("tests/fixtures/0.1.0/model.drover"), &options, &error);
}

static int set_up(void **state)
{
    struct audio audio = {0};
    struct audio_source source = {.path = project_file("tests/fixtures/0.1.0/corpus/s0/u00.wav")};
    assert_ok(audio_read(&source, RATE, &audio, &test_error));
    float *samples = arena_new(&test_arena, float, audio.samples.count);
    for (size_t i = 0; i < audio.samples.count; i++)
        samples[i] = audio.samples.items[i] / 32768;
    spoken = (struct drover_utterance){samples, audio.samples.count, RATE, .text = TEXT};
    free(audio.samples.items);
    model = open_fixture((struct drover_options){.language_model = speech_make_lm("lm.arpa"),
                                                 .device = DROVER_DEVICE_CPU});
    return model ? 0 : -1;
}

static int tear_down(void **state)
{
    drover_close(model);
    return 0;
}

/* All that a result says, as text to release with free(). */
static char *described(struct drover_results *results, size_t index)
{
    struct buffer out = {0};
    const struct drover_result *r = results ? &results->items[index] : NULL;
    buffer_printf(&out, "%s|", !r ? "failed" : r->problem ? r->problem : "");
    for (size_t i = 0; r && i < r->word_count; i++) {
        const struct drover_word *word = &r->words[i];
        buffer_printf(&out, "%s %g %g %g:", word->text, word->start, word->end, word->confidence);
        for (size_t at = 0; at < word->phone_count; at++)
            buffer_printf(&out, " %s %g", word->phones[at].text, word->phones[at].end);
    }
    drover_results_free(results);
    return out.data;
}

static const char *aligned(struct drover_utterance utterance)
{
    return arena_adopt(&test_arena, described(drover_align(model, &utterance, 1, &error), 0));
}

static void words_and_phones_cover_the_recording(void **state)
{
    struct drover_model *own = open_fixture((struct drover_options){0});
    struct drover_results *results = drover_align(own, &spoken, 1, &error);
    drover_close(own);
    require(results && results->count == 1 && !results->items[0].problem);
    const struct drover_result *r = &results->items[0];
    require(r->word_count == 6 && r->confidence > 0 && r->confidence <= 1);
    assert_string_equal(r->words[5].text, "iko");
    assert_string_equal(r->words[3].phones[2].text, "s");
    for (size_t i = 0; i < r->phone_count; i++)
        require(r->phones[i].start == (i ? r->phones[i - 1].end : 0));
    assert_near(r->phones[r->phone_count - 1].end, (double)spoken.frames / RATE, 1e-9);
    for (const struct drover_word *word = r->words; word < r->words + r->word_count; word++)
        require(word->start == word->phones[0].start &&
                word->end == word->phones[word->phone_count - 1].end);
    drover_results_free(results);
}

static void channels_are_mixed_unless_they_cancel(void **state)
{
    float *both = arena_new(&test_arena, float, 2 * spoken.frames);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (size_t i = 0; i < 2 * spoken.frames; i++)
            both[i] = spoken.samples[i / 2] * (float)(i % 2 ? sign : 1);
        struct drover_utterance stereo = {both, spoken.frames, RATE, 2, .text = TEXT};
        assert_string_equal(aligned(stereo), aligned(spoken));
    }
}

static void a_bad_utterance_gets_a_problem_and_spares_the_others(void **state)
{
    float *broken = arena_copy(&test_arena, spoken.samples, spoken.frames, sizeof(float));
    broken[spoken.frames / 2] = NAN;
    const struct {
        struct drover_utterance given;
        const char *problem;
    } cases[] = {{{broken, spoken.frames, RATE, .text = TEXT}, "not numbers"},
                 {{spoken.samples, 0, RATE, .text = TEXT}, "no samples"},
                 {{spoken.samples, 1, RATE, .text = TEXT}, "too short"},
                 {{spoken.samples, spoken.frames, 0, .text = TEXT}, "the rate is 0 Hz"},
                 {{spoken.samples, 10, RATE, -2, .text = TEXT}, "-2 channels"},
                 {{spoken.samples, spoken.frames, RATE, .text = NULL}, "no words"},
                 {{spoken.samples, spoken.frames, RATE, .text = "\xff"}, "not UTF-8"},
                 {{arena_new(&test_arena, float, RATE), RATE, RATE, .text = "ko"}, "no speech"},
                 {{.path = "/absent.wav", .text = TEXT}, "cannot open /absent.wav"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct drover_utterance pair[] = {cases[i].given, spoken};
        pair[1].speaker = "a";
        assert_contains(aligned(pair[0]), cases[i].problem);
        struct drover_results *results = drover_align(model, pair, 2, &error);
        require(results && results->items[0].problem && results->items[0].word_count == 0);
        require(!results->items[1].problem && results->items[1].word_count == 6);
        drover_results_free(results);
    }
}

static void a_bad_call_gets_an_error(void **state)
{
    require(!drover_open("absent-model", NULL, &error) && error.fault == DROVER_FAULT_INPUT);
    assert_contains(error.message, "no file or model 'absent-model'");
    require(!drover_open(NULL, NULL, NULL) && !drover_align(NULL, &spoken, 1, NULL));
    require(!drover_open(project_file("README.md"), NULL, &error));
    assert_contains(error.message, "is not a");
    require(!drover_open(project_file("tests/fixtures/0.1.0/model.drover"), NULL, &error));
    assert_contains(error.message, "brings no lexicon");
    require(!open_fixture((struct drover_options){.language_model = "/absent.arpa"}));
    assert_contains(error.message, "/absent.arpa");
    struct drover_model *aligner = open_fixture((struct drover_options){0});
    require(aligner && !drover_decode(aligner, &spoken, 1, &error));
    assert_contains(error.message, "needs a language model");
    struct drover_results *none = drover_align(aligner, NULL, 0, &error);
    require(none && none->count == 0);
    drover_results_free(none);
    drover_close(aligner);
}

static void the_callers_arithmetic_is_left_as_it_was(void **state)
{
    const char *usual = aligned(spoken);
    fesetround(FE_UPWARD);
    struct drover_results *results = drover_align(model, &spoken, 1, &error);
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    volatile float least = FLT_MIN;
    require(rounding == FE_UPWARD && least / 2 > 0);
    assert_string_equal(arena_adopt(&test_arena, described(results, 0)), usual);
}

struct work {
    struct drover_model *model;
    struct drover_utterance utterance;
    bool decodes;
    char *found;
};

static void *do_work(void *context)
{
    struct work *w = context;
    for (int i = 0; i < 2; i++) {
        free(w->found);
        w->found = described(
            (w->decodes ? drover_decode : drover_align)(w->model, &w->utterance, 1, NULL), 0);
    }
    return NULL;
}

static void expect_threads_to_agree(struct work alone, const char *word)
{
    struct work work[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        work[i] = alone;
        require(pthread_create(&threads[i], NULL, do_work, &work[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    do_work(&alone);
    assert_contains(alone.found, word);
    for (int i = 0; i < THREADS; i++)
        assert_string_equal(arena_adopt(&test_arena, work[i].found), alone.found);
    free(alone.found);
}

static void threads_share_a_model(void **state)
{
    expect_threads_to_agree((struct work){model, spoken, .decodes = false}, "lasem");
    expect_threads_to_agree((struct work){model, spoken, .decodes = true}, "lasem");
}

static void threads_share_guesses_and_numerals(void **state)
{
    struct drover_model *english =
        drover_open(project_file("models/english.drover"),
                    &(struct drover_options){.keeps_poor_fit = true}, &error);
    if (!english)
        fail_test("%s", error.message);
    struct work work = {.model = english, .utterance = spoken};
    work.utterance.text = "Sell 12 lasems";
    expect_threads_to_agree(work, "lasems");
    drover_close(english);
}

static void a_gpu_agrees_with_the_cpu_and_serves_any_thread(void **state)
{
    struct drover_model *on_gpu = open_fixture((struct drover_options){
        .language_model = speech_make_lm("lm.arpa"), .device = DROVER_DEVICE_GPU});
    if (!on_gpu) {
        if (getenv("DROVER_TEST_GPU") || error.fault != DROVER_FAULT_GPU)
            fail_test("%s", error.message);
        print_message("Skipped: %s\n", error.message);
        skip();
        return;
    }
    struct drover_utterance batch[] = {spoken, {.path = "/absent.wav"}, spoken};
    for (int decodes = 0; decodes < 2; decodes++) {
        struct drover_results *gpu =
            (decodes ? drover_decode : drover_align)(on_gpu, batch, 3, NULL);
        struct drover_results *cpu =
            (decodes ? drover_decode : drover_align)(model, batch, 3, NULL);
        require(gpu && cpu && strcmp(gpu->device, "cpu") != 0 && gpu->items[1].problem);
        require(gpu->items[2].word_count == cpu->items[2].word_count);
        for (size_t i = 0; i < cpu->items[2].word_count; i++)
            assert_near(gpu->items[2].words[i].end, cpu->items[2].words[i].end, 0.015);
        drover_results_free(gpu);
        drover_results_free(cpu);
        expect_threads_to_agree((struct work){on_gpu, spoken, .decodes = decodes}, "lasem");
    }
    drover_close(on_gpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_and_phones_cover_the_recording),
        cmocka_unit_test(channels_are_mixed_unless_they_cancel),
        cmocka_unit_test(a_bad_utterance_gets_a_problem_and_spares_the_others),
        cmocka_unit_test(a_bad_call_gets_an_error),
        cmocka_unit_test(the_callers_arithmetic_is_left_as_it_was),
        cmocka_unit_test(threads_share_a_model),
        cmocka_unit_test(threads_share_guesses_and_numerals),
        cmocka_unit_test(a_gpu_agrees_with_the_cpu_and_serves_any_thread),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
