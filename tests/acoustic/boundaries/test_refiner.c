/* Refining and its fitting, on made-up cepstra whose level steps at each true boundary. */
#include "acoustic/boundaries/fitting.h"
#include "base/digest.h"
#include "tests/support/backends.h"

enum { CEPSTRA = 13, PHONE_FRAMES = 9, PHONE_A = PHONES_BUILT_IN, PHONE_COUNT = PHONE_A + 3 };

static const struct feature_options FEATURES = {16000, 10, 25, CEPSTRA, 23, .low_hz = 20};

static struct model model_with(const char *const names[3])
{
    struct model model = {.features = FEATURES};
    SCOPED(symbols_free) struct symbols phones = {0};
    const char *const all[] = {"sil", "nsn", "spn", names[0], names[1], names[2]};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        symbols_add(&phones, all[i]);
    hmm_init(&model.hmm, &phones, PHONE_A, 0.01);
    return model;
}

static const char *const NAMES[] = {"a", "s", "m"};

/* The three phones in turn. The search has put each boundary up to two frames from the true one. */
static struct utterance utterance_of(int32_t count, uint64_t seed)
{
    struct rng rng = {seed};
    int32_t frames = count * PHONE_FRAMES;
    float *mfcc = arena_new(&test_arena, float, (frames * CEPSTRA));
    struct segment *segments = arena_new(&test_arena, struct segment, count);
    for (int32_t i = 0; i < frames * CEPSTRA; i++) {
        int32_t phone = i / CEPSTRA / PHONE_FRAMES % 3;
        mfcc[i] = (float)(rng_normal(&rng) + (i % CEPSTRA == 0 ? 90 - 12 * phone : 0) +
                          (i % CEPSTRA == 1 && phone == 1 ? -30 : 0));
    }
    for (int32_t i = 0; i < count; i++)
        segments[i] = (struct segment){
            phone_label(PHONE_A + i % 3, PLACE_WHOLE), i,
            .end_frame = (i + 1) * PHONE_FRAMES + (i + 1 < count ? 4 * rng_uniform(&rng) - 2 : 0)};
    return (struct utterance){.problem = "",
                              .frames = frames,
                              .mfcc = mfcc,
                              .alignment = {count, frames, segments, NULL}};
}

static struct alignment refined(const struct model *model, struct utterance u,
                                struct backend *backend)
{
    struct shard shard = {1, &u, .frame_seconds = 0.01, .cepstra = CEPSTRA};
    assert_ok(refine_shard(model, &shard, backend, &test_arena, &test_error));
    return u.alignment;
}

/* Someone who ends the first phone `late` frames after its sound. */
static double placed(int32_t boundary, double late)
{
    return (boundary + 1) * PHONE_FRAMES + (boundary % 3 == 0 ? late : 0);
}

static double mean_error_ms(struct alignment alignment, double late)
{
    double sum = 0;
    for (int32_t i = 0; i + 1 < alignment.segment_count; i++)
        sum += fabs(alignment.segments[i].end_frame - placed(i, late));
    return 10 * sum / (alignment.segment_count - 1);
}

static void the_built_in_weights_find_a_change_whatever_the_phones_are_called(void **state)
{
    struct backend *backend = backend_of(state);
    const char *const numbers[] = {"17", "3", "40"};
    struct utterance u = utterance_of(90, 1);
    for (int32_t i = 0; i < 2; i++) {
        SCOPED(model_free) struct model model = model_with(i ? numbers : NAMES);
        assert_near(mean_error_ms(refined(&model, u, backend), 0), 0,
                    0.7 * mean_error_ms(u.alignment, 0));
    }
}

static void phones_keep_their_order_and_a_least_length_under_any_weights(void **state)
{
    struct backend *backend = backend_of(state);
    SCOPED(model_free) struct model model = model_with(NAMES);
    struct rng rng = {5};
    model.refiner = mem_alloc(refiner_length(PHONE_COUNT), sizeof(float));
    for (size_t i = 0; i < refiner_length(PHONE_COUNT); i++)
        model.refiner[i] = (float)rng_normal(&rng);
    struct utterance u = utterance_of(300, 2);
    struct segment *found = (struct segment *)u.alignment.segments;
    for (int32_t i = 0; i + 1 < 300; i++) {
        found[i].end_frame = (i ? found[i - 1].end_frame : 0) + (i % 7 ? 3 : 1);
        found[i].token = i % 10 < 8 ? i : -1;
    }
    found[299].token = -1;
    const struct segment *moved = refined(&model, u, backend).segments;
    int32_t squeezed = 0;
    for (int32_t i = 0; i < 300; i++) {
        double length = moved[i].end_frame - (i ? moved[i - 1].end_frame : 0);
        require(length > (i % 7 ? REFINED_MS_MIN / 10 : 1) - 1e-9);
        squeezed += length < 2 && i % 7;
        if (i % 10 == 8 || i == 299)
            assert_near(moved[i].end_frame, found[i].end_frame, 0);
    }
    require(squeezed > 20);
}

/* Its bands fill several batches on any back end. */
static void a_long_recording_is_refined_as_its_parts_are(void **state)
{
    struct backend *backend = backend_of(state);
    enum { PART = 30, PARTS = 500, FRAMES = PART * PHONE_FRAMES };
    SCOPED(model_free) struct model model = model_with(NAMES);
    struct utterance part = utterance_of(PART, 3);
    struct utterance whole = utterance_of(PART * PARTS, 3);
    for (int32_t i = 0; i < PART * PARTS; i++) {
        int32_t copy = i / PART;
        ((struct segment *)whole.alignment.segments)[i].end_frame =
            copy * FRAMES + part.alignment.segments[i % PART].end_frame;
        if (i % PART == 0)
            memcpy((float *)whole.mfcc + (size_t)copy * FRAMES * CEPSTRA, part.mfcc,
                   sizeof(float[FRAMES][CEPSTRA]));
    }
    const struct segment *expected = refined(&model, part, NULL).segments;
    const struct segment *found = refined(&model, whole, backend).segments;
    for (int32_t i = 0; i < PART * PARTS; i++) {
        if (i % PART > 1 && i % PART < PART - 3)
            assert_near(fmod(found[i].end_frame, FRAMES), expected[i % PART].end_frame, 0.01);
    }
}

static void merged_frames_are_read_as_they_were(void **state)
{
    enum { MERGED = 4 * PHONE_FRAMES };
    SCOPED(model_free) struct model model = model_with(NAMES);
    struct utterance u = utterance_of(12, 4);
    struct utterance squeezed = u;
    squeezed.frames = u.frames - MERGED + 1;
    int32_t *ends = arena_new(&test_arena, int32_t, squeezed.frames);
    for (int32_t t = 0; t < squeezed.frames; t++)
        ends[t] = MERGED + t;
    squeezed.squeeze = (struct squeeze){squeezed.frames, ends};
    squeezed.merged_mfcc = u.mfcc;
    squeezed.mfcc = u.mfcc + (size_t)(MERGED - 1) * CEPSTRA;
    assert_memory_equal(refined(&model, squeezed, NULL).segments, refined(&model, u, NULL).segments,
                        12 * sizeof(struct segment));
}

static void teaching_learns_a_convention_from_phones_or_words_or_other_labels(void **state)
{
    enum { COUNT = 150 };
    const double late = 2.5;
    struct utterance taught = utterance_of(COUNT, 6);
    struct utterance other = utterance_of(COUNT, 7);
    for (int32_t way = 0; way < 3; way++) {
        SCOPED(model_free) struct model model = model_with(NAMES);
        struct fixed_span spans[COUNT];
        for (int32_t i = 0; i < COUNT; i++)
            spans[i] = (struct fixed_span){i ? spans[i - 1].end : 0, placed(i, late) / 100,
                                           way == 1 ? SPAN_WORD : SPAN_PHONE,
                                           way == 0 ? PHONE_A + i % 3 : -1, .token = i};
        SCOPED(refiner_examples_free) struct refiner_examples made = {0};
        SCOPED(refiner_examples_free) struct refiner_examples read = {0};
        SCOPED(buffer_free) struct buffer stored = {0};
        refiner_examples_add(&made, &FEATURES, 0.01, &taught, (struct fixed_spans){COUNT, spans});
        refiner_examples_write(&made, &stored);
        for (int32_t copy = 0; copy < 2; copy++) {
            struct reader in = reader_of(&stored);
            refiner_examples_add_stored(&read, PHONE_COUNT, &in);
            require(!in.failed);
        }
        require(mean_error_ms(refined(&model, other, NULL), late) > 7);
        refiner_teach(&model, &read, 0);
        assert_near(mean_error_ms(refined(&model, other, NULL), late), 0, 3);
    }
}

static void a_sample_of_the_examples_is_even_and_repeats(void **state)
{
    enum { COUNT = 9000 };
    struct utterance u = utterance_of(COUNT, 6);
    struct fixed_span *spans = arena_new(&test_arena, struct fixed_span, COUNT);
    /* The person is late in the first half, and early in the second. */
    for (int32_t i = 0; i < COUNT; i++)
        spans[i] = (struct fixed_span){
            i ? spans[i - 1].end : 0,
            (u.alignment.segments[i].end_frame + (2 * i < COUNT ? 1 : -1)) / 100, SPAN_PHONE,
            PHONE_A + i % 3, .token = i};
    const char *const ids[] = {"a", "a", "b"};
    struct digest digests[COUNT_OF(ids)];
    for (size_t at = 0; at < COUNT_OF(ids); at++) {
        SCOPED(refiner_examples_free) struct refiner_examples sample = {.dropped_share = 0.75};
        SCOPED(buffer_free) struct buffer stored = {0};
        u.id = ids[at];
        refiner_examples_add(&sample, &FEATURES, 0.01, &u, (struct fixed_spans){COUNT, spans});
        size_t late = 0;
        for (size_t i = 0; i < sample.shifts_ms.count; i++)
            late += sample.shifts_ms.items[i] > 0;
        assert_near((double)late / COUNT, 0.25, 0.12);
        assert_near((double)(sample.shifts_ms.count - late) / COUNT, 0.25, 0.12);
        refiner_examples_write(&sample, &stored);
        digests[at] = digest_of(stored.data, stored.size);
    }
    assert_string_equal(digests[0].hex, digests[1].hex);
    assert_string_not_equal(digests[0].hex, digests[2].hex);
}

/* The bands of a noise through a resonance, less their mean below 3 kHz. */
static void find_bands(struct feature_options options, double *bands)
{
    enum { LOW_BANDS = 6 };
    struct rng rng = {8};
    SCOPED_FREE float *samples = mem_alloc((size_t)options.sample_rate, sizeof *samples);
    for (int32_t hz = 50; hz < 3900; hz += 7) {
        double phase = 2 * M_PI * rng_uniform(&rng);
        double level = 3 + 300 * exp(-pow((hz - 1300) / 300.0, 2));
        for (int32_t i = 0; i < options.sample_rate / 4; i++)
            samples[i] += (float)(level * sin(phase + 2 * M_PI * hz * i / options.sample_rate));
    }
    struct extractor *extractor = extractor_new(&options, &test_error);
    SCOPED(workspace_close) struct workspace space;
    assert_ok(extractor_open_space(extractor, &space, NULL, &test_error));
    float *rows = arena_new(&test_arena, float, 25 * (1 + options.cepstra));
    assert_ok(extractor_run(extractor, &space,
                            &(struct waveform){samples, (size_t)options.sample_rate / 4, 0}, 1,
                            (struct feature_rows){rows + 25, rows, rows, NULL}, &test_error));
    extractor_free(extractor);
    SCOPED_FREE float *weights = features_band_weights(&options, REFINER_BANDS);
    double mean = 0;
    for (int32_t band = 0; band < LOW_BANDS; band++) {
        bands[band] = 0;
        for (int32_t i = 2 * options.cepstra; i < 22 * options.cepstra; i++)
            bands[band] += rows[25 + i] * weights[i % options.cepstra * REFINER_BANDS + band] / 20;
        mean += bands[band] / LOW_BANDS;
    }
    for (int32_t band = 0; band < LOW_BANDS; band++)
        bands[band] -= mean;
}

static void bands_mean_the_same_for_any_features(void **state)
{
    double expected[REFINER_BANDS];
    double found[REFINER_BANDS];
    find_bands(FEATURES, expected);
    require(expected[4] > expected[1] + 6);
    const struct feature_options others[] = {{8000, 10, 25, 13, 23, .low_hz = 20},
                                             {16000, 10, 25, 40, 40, .low_hz = 40, .high_hz = -400},
                                             {22000, 10, 20, 20, 30, .use_energy = true}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        find_bands(others[i], found);
        for (int32_t band = 0; band < 6; band++)
            assert_near(found[band], expected[band], 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(the_built_in_weights_find_a_change_whatever_the_phones_are_called),
        ON_EACH_BACKEND(phones_keep_their_order_and_a_least_length_under_any_weights),
        ON_EACH_BACKEND(a_long_recording_is_refined_as_its_parts_are),
        cmocka_unit_test(merged_frames_are_read_as_they_were),
        cmocka_unit_test(a_sample_of_the_examples_is_even_and_repeats),
        cmocka_unit_test(teaching_learns_a_convention_from_phones_or_words_or_other_labels),
        cmocka_unit_test(bands_mean_the_same_for_any_features),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
