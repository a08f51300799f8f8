/* A long recording is divided where its voice changes, and each turn is normalised by itself. */
#include "acoustic/frontend.h"
#include "base/random.h"
#include "corpus/features/cmvn.h"
#include "tests/support/testing.h"

enum { CEPSTRA = 13, BINS = 8, PAUSE = 40, FRAMES = 24000, PART = 7001 };
/* Each lies in the middle of a pause. The second turn is a short one, and the third a long one. */
static const int32_t ENDS[] = {3000, 3800, 17000, 21000, FRAMES};

static struct utterance recording(bool has_voices)
{
    struct rng rng = {1};
    float *mfcc = arena_new(&test_arena, float, (FRAMES * CEPSTRA));
    float *fbank = arena_new(&test_arena, float, (FRAMES * BINS));
    uint8_t *loudness = arena_new(&test_arena, uint8_t, FRAMES);
    for (int32_t t = 0, turn = 0; t < FRAMES; t++) {
        turn += has_voices && t == ENDS[turn];
        loudness[t] = (t + PAUSE / 2) % 200 < PAUSE ? QUIET : LOUD;
        for (int32_t i = 0; i < CEPSTRA; i++)
            mfcc[t * CEPSTRA + i] = (float)(rng_normal(&rng) + (i == 1 + turn ? 4 : 0) -
                                            (i == 0 && loudness[t] == QUIET ? 20 : 0));
        for (int32_t i = 0; i < BINS; i++)
            fbank[t * BINS + i] = (float)(rng_normal(&rng) + 3 * turn);
    }
    struct utterance u = {.frames = FRAMES, .mfcc = mfcc, .fbank = fbank, .loudness = loudness};
    return u;
}

static struct turn_finder *find_turns(struct utterance *u)
{
    struct turn_finder *finder = turn_finder_new(CEPSTRA, BINS, CMVN_AUDIBLE);
    for (size_t t = 0; t < (size_t)u->frames; t += PART)
        turn_finder_add(finder, u->mfcc + t * CEPSTRA, u->fbank + t * BINS, u->loudness + t,
                        MIN(u->frames - (int32_t)t, PART));
    u->turns = turn_finder_finish(finder);
    return finder;
}

static const float *cmvn_of(const struct utterance *u, int32_t turn)
{
    return u->turns.cmvn + (size_t)turn * 2 * (CEPSTRA + BINS);
}

static void changes_are_found_in_their_pauses(void **state)
{
    struct utterance u = recording(true);
    struct turn_finder *finder = find_turns(&u);
    assert_int_equal(u.turns.count, COUNT_OF(ENDS));
    for (int32_t turn = 0; turn < u.turns.count; turn++) {
        assert_near(u.turns.ends[turn], ENDS[turn], PAUSE / 2.0);
        assert_near(cmvn_of(&u, turn)[1 + turn], 4, 0.2);
        assert_near(cmvn_of(&u, turn)[(size_t)2 * CEPSTRA], 3 * turn, 0.2);
    }
    turn_finder_free(finder);
}

static void one_voice_or_a_short_recording_has_no_turns(void **state)
{
    struct utterance u = recording(false);
    turn_finder_free(find_turns(&u));
    assert_int_equal(u.turns.count, 0);
    u = recording(true);
    u.frames = TURNS_RECORDING_FRAMES_MIN - 1;
    turn_finder_free(find_turns(&u));
    assert_int_equal(u.turns.count, 0);
}

static void check_inputs(float *online_cmvn)
{
    struct model model = {.frontend = frontend_of_monophones(CEPSTRA)};
    model.features.fbank_bins = BINS;
    model.frontend.nnet_takes_fbank = model.frontend.nnet_takes_features = true;
    model.frontend.online_cmvn = online_cmvn;
    struct shard shard = {.cepstra = CEPSTRA, .fbank_bins = BINS};
    struct utterance u = recording(true);
    struct turn_finder *finder = find_turns(&u);
    size_t width = (size_t)nnet_round_width(model_nnet_inputs(&model));
    SCOPED_FREE int16_t *whole = frontend_nnet_inputs(&model, &shard, &u);
    for (int32_t turn = 0; turn < u.turns.count; turn++) {
        size_t first = turn > 0 ? (size_t)u.turns.ends[turn - 1] : 0;
        struct utterance alone = {.frames = u.turns.ends[turn] - (int32_t)first,
                                  .mfcc = u.mfcc + first * CEPSTRA,
                                  .fbank = u.fbank + first * BINS,
                                  .mfcc_cmvn = cmvn_of(&u, turn),
                                  .fbank_cmvn = cmvn_of(&u, turn) + (size_t)2 * CEPSTRA};
        SCOPED_FREE int16_t *own = frontend_nnet_inputs(&model, &shard, &alone);
        assert_memory_equal(whole + first * width, own, (size_t)alone.frames * width * sizeof *own);
    }
    turn_finder_free(finder);
}

static void a_turn_is_normalised_as_a_recording_of_its_own(void **state)
{
    float online_cmvn[3 * BINS] = {0};
    for (int i = 0; i < BINS; i++)
        online_cmvn[2 * BINS + i] = 1;
    check_inputs(NULL);
    check_inputs(online_cmvn);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_are_found_in_their_pauses),
        cmocka_unit_test(one_voice_or_a_short_recording_has_no_turns),
        cmocka_unit_test(a_turn_is_normalised_as_a_recording_of_its_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
