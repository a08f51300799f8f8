/* Speed, reverberation and noise, each against its definition. */
#include "base/random.h"
#include "corpus/audio/perturb.h"
#include "tests/support/testing.h"

enum { RATE = 16000 };

/* White noise that falls by 60 dB in so many samples, or is steady for 0. */
static struct audio noise_of(size_t count, double decay, uint64_t seed)
{
    struct rng rng = rng_stream(seed, 0);
    struct audio audio = {.seconds = (double)count / RATE};
    for (size_t i = 0; i < count; i++)
        vector_push(&audio.samples, (float)(1000 * rng_normal(&rng) *
                                            (decay > 0 ? pow(1e-3, (double)i / decay) : 1)));
    return audio;
}

static void speed_moves_pitch_and_length_with_no_delay(void **state)
{
    static const double speeds[] = {0.7, 0.9, 1.1, 1.3};
    for (size_t s = 0; s < COUNT_OF(speeds); s++) {
        struct audio audio = {.seconds = 1};
        for (int i = 0; i < RATE; i++)
            vector_push(&audio.samples, (float)sin(2 * M_PI * 5000 * i / RATE));
        audio_change_speed(&audio, speeds[s]);
        assert_near((double)audio.samples.count, RATE / speeds[s], 1);
        for (size_t i = 1000; i + 1000 < audio.samples.count; i++)
            assert_near(audio.samples.items[i], sin(2 * M_PI * 5000 * speeds[s] * (double)i / RATE),
                        0.01);
        free(audio.samples.items);
    }
}

static void reverberation_is_a_convolution_from_the_direct_sound(void **state)
{
    static const size_t sizes[][3] = {{3000, 300, 40}, {100, 700, 0}, {1, 1, 0}, {1024, 128, 127}};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        size_t count = sizes[s][0];
        size_t direct = sizes[s][2];
        struct audio dry = noise_of(count, 0, s);
        struct audio wet = noise_of(count, 0, s);
        struct audio response = noise_of(sizes[s][1], 500, 9);
        response.samples.items[direct] = 20000;
        audio_reverberate(&wet, &response);
        float *sums = arena_new(&test_arena, float, count);
        for (size_t i = 0; i < count; i++) {
            for (size_t k = 0; k < response.samples.count && k <= i + direct; k++)
                sums[i] += i + direct - k < count
                               ? response.samples.items[k] * dry.samples.items[i + direct - k]
                               : 0;
        }
        double gain = sqrt(samples_energy(dry.samples.items, count) / samples_energy(sums, count));
        assert_int_equal(wet.samples.count, count);
        for (size_t i = 0; i < count; i++)
            assert_near(wet.samples.items[i], gain * sums[i], 0.05);
        free(dry.samples.items);
        free(wet.samples.items);
        free(response.samples.items);
    }
}

static void a_response_is_told_from_a_noise(void **state)
{
    static const double decays[] = {0.05 * RATE, 0.5 * RATE, 8.0 * RATE, 0};
    for (size_t i = 0; i < COUNT_OF(decays); i++) {
        struct audio audio = noise_of((size_t)2 * RATE, decays[i], i);
        assert_int_equal(audio_is_impulse_response(&audio, RATE), decays[i] > 0);
        free(audio.samples.items);
    }
}

static void noise_is_added_at_its_ratio(void **state)
{
    struct audio clean = noise_of(RATE, RATE, 1);
    struct audio noisy = noise_of(RATE, RATE, 1);
    struct audio noise = noise_of(RATE, 0, 2);
    audio_add_noise(&noisy, arena_new(&test_arena, float, RATE), 7);
    assert_memory_equal(noisy.samples.items, clean.samples.items, RATE * sizeof(float));
    audio_add_noise(&noisy, noise.samples.items, 7);
    for (size_t i = 0; i < RATE; i++)
        noisy.samples.items[i] -= clean.samples.items[i];
    assert_near(10 * log10(samples_energy(clean.samples.items, RATE) /
                           samples_energy(noisy.samples.items, RATE)),
                7, 0.01);
    free(clean.samples.items);
    free(noisy.samples.items);
    free(noise.samples.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(speed_moves_pitch_and_length_with_no_delay),
        cmocka_unit_test(reverberation_is_a_convolution_from_the_direct_sound),
        cmocka_unit_test(a_response_is_told_from_a_noise),
        cmocka_unit_test(noise_is_added_at_its_ratio)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
