#include "base/random.h"
#include "corpus/features/online_cmvn.h"
#include "tests/support/testing.h"

enum { FRAMES = 1500, DIM = 3 };

/* Kaldi's rule with its numbers written out: a window of 600, made up with at most 200 global. */
static double expected(float (*features)[DIM], int t, int i, double global_mean)
{
    double sum = 0;
    int count = 0;
    for (; count < 600 && count <= t; count++)
        sum += features[t - count][i];
    int global = MIN(600 - count, 200);
    return features[t][i] - (sum + global * global_mean) / (count + global);
}

static void any_run_of_frames_follows_the_definition(void **state)
{
    static float features[FRAMES][DIM];
    static float out[FRAMES][DIM];
    const float global[DIM] = {12, -3, 0};
    struct rng rng = {1};
    for (int t = 0; t < FRAMES; t++) {
        for (int i = 0; i < DIM; i++)
            features[t][i] = (float)(0.01 * t + 4 * rng_normal(&rng));
    }
    const int runs[][2] = {{0, FRAMES}, {399, 3}, {598, 4}, {600, 1}, {1234, 266}, {7, 0}};
    for (size_t r = 0; r < COUNT_OF(runs); r++) {
        online_cmvn_apply(*features, runs[r][0], runs[r][1], DIM, global, *out);
        for (int t = 0; t < runs[r][1]; t++) {
            for (int i = 0; i < DIM; i++)
                assert_near(out[t][i], expected(features, runs[r][0] + t, i, global[i]), 1e-5);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_run_of_frames_follows_the_definition)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
