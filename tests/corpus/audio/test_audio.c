#include <sndfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files/file.h"
#include "corpus/audio/audio.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

/* One second of 440 Hz. In stereo the channels differ, and their mean is the mono signal. */
static const char *write_tone(const char *name, int rate, int channels, int format)
{
    float *samples = arena_new(&test_arena, float, rate *channels);
    for (int i = 0; i < rate * channels; i++) {
        int frame = i / channels;
        double level = channels == 1 ? 0.25 : i % 2 ? 0.4 : 0.1;
        samples[i] = (float)(level * sin(2 * M_PI * 440 * frame / rate));
    }
    return write_audio(scratch("%s", name), samples, (size_t)rate, channels, rate, format);
}

static void rates_depths_and_channels_give_the_same_signal(void **state)
{
    const char *paths[] = {write_tone("a.wav", 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16),
                           write_tone("b.wav", 44100, 2, SF_FORMAT_WAV | SF_FORMAT_FLOAT),
                           write_tone("c.flac", 8000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_24),
                           write_tone("d.sph", 48000, 2, SF_FORMAT_NIST | SF_FORMAT_PCM_16)};
    struct audio audio = {0};
    for (size_t p = 0; p < COUNT_OF(paths); p++) {
        assert_ok(audio_read(&(struct audio_source){.path = paths[p]}, 16000, &audio, &test_error));
        assert_int_equal(audio.samples.count, 16000);
        assert_near(audio.seconds, 1, 1e-9);
        for (int i = 500; i < 15500; i++)
            assert_near(audio.samples.items[i], 8192 * sin(2 * M_PI * 440 * i / 16000), 10);
    }
    free(audio.samples.items);
}

static const char *cut_in_half(const char *path)
{
    struct stat info;
    require(stat(path, &info) == 0 && truncate(path, info.st_size / 2) == 0);
    return path;
}

static void damaged_files_are_refused(void **state)
{
    const float not_a_number[] = {0, NAN, 0};
    const char *const cases[][2] = {
        {cut_in_half(write_tone("cut.wav", 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16)),
         "cut short"},
        {cut_in_half(write_tone("cut.flac", 16000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16)),
         "cut short"},
        {write_text(scratch("text.wav"), "this is not audio"), "cannot be read as audio"},
        {write_audio(scratch("empty.wav"), not_a_number, 0, 1, 16000,
                     SF_FORMAT_WAV | SF_FORMAT_FLOAT),
         "no samples"},
        {write_audio(scratch("nan.wav"), not_a_number, 3, 1, 16000,
                     SF_FORMAT_WAV | SF_FORMAT_FLOAT),
         "not numbers"},
    };
    struct audio audio = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        require(
            audio_read(&(struct audio_source){.path = cases[i][0]}, 16000, &audio, &test_error));
        assert_int_equal(test_error.fault, FAULT_UTTERANCE);
        assert_contains(test_error.message, cases[i][0]);
        assert_contains(test_error.message, cases[i][1]);
    }
    free(audio.samples.items);
}

static double seconds_of(const char *path, const char **note)
{
    struct audio_header header;
    struct audio audio = {0};
    assert_ok(audio_probe(&(struct audio_source){.path = path}, &header, &test_error));
    assert_ok(audio_read(&(struct audio_source){.path = path}, 16000, &audio, &test_error));
    assert_near(audio.seconds, header.seconds, 1e-9);
    free(audio.samples.items);
    *note = header.note;
    return header.seconds;
}

static struct buffer bytes_of(const char *path)
{
    struct buffer bytes = {0};
    assert_ok(file_read(path, 1 << 24, &bytes, &test_error));
    return bytes;
}

static const char *problem_of(const char *path)
{
    struct audio_header header;
    require(audio_probe(&(struct audio_source){.path = path}, &header, &test_error));
    return test_error.message;
}

static const int CONTAINERS[] = {
    SF_FORMAT_WAV | SF_FORMAT_PCM_U8,   SF_FORMAT_WAVEX | SF_FORMAT_PCM_32,
    SF_FORMAT_WAV | SF_FORMAT_ULAW,     SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
    SF_FORMAT_AU | SF_FORMAT_PCM_16,    SF_FORMAT_NIST | SF_FORMAT_ULAW,
    SF_FORMAT_W64 | SF_FORMAT_PCM_16,   SF_FORMAT_RF64 | SF_FORMAT_PCM_16,
    SF_FORMAT_CAF | SF_FORMAT_PCM_16,   SF_FORMAT_FLAC | SF_FORMAT_PCM_16,
    SF_FORMAT_OGG | SF_FORMAT_VORBIS,   SF_FORMAT_OGG | SF_FORMAT_OPUS,
    SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM};

static void every_container_is_read_whole_and_refused_when_cut(void **state)
{
    for (size_t i = 0; i < COUNT_OF(CONTAINERS); i++) {
        const char *note = NULL;
        const char *path =
            write_tone(arena_printf(&test_arena, "%x", CONTAINERS[i]), 16000, 1, CONTAINERS[i]);
        bool has_blocks = (CONTAINERS[i] & SF_FORMAT_SUBMASK) == SF_FORMAT_IMA_ADPCM;
        assert_near(seconds_of(path, &note), 1, has_blocks ? 0.064 : 1e-3);
        assert_null(note);
        struct buffer bytes = bytes_of(path);
        assert_contains(problem_of(write_bytes(path, bytes.data, bytes.size * 9 / 10)), path);
        buffer_free(&bytes);
    }
}

static void a_wav_header_that_was_never_finished_loses_nothing(void **state)
{
    static const uint32_t sizes[] = {0, 0x7ffff000, 0x80000000, UINT32_MAX, 32044, 8000};
    const char *path = write_tone("stream.wav", 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    struct buffer bytes = bytes_of(path);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *note = NULL;
        memcpy(bytes.data + 4, &sizes[i], 4);
        memcpy(bytes.data + 40, &sizes[i], 4);
        assert_near(seconds_of(write_bytes(path, bytes.data, bytes.size), &note), 1, 1e-9);
        assert_int_equal(note != NULL, sizes[i] == 8000);
    }
    buffer_free(&bytes);
}

static const char *doubled(const char *path)
{
    struct buffer bytes = bytes_of(path);
    struct buffer twice = bytes_of(path);
    buffer_add(&twice, bytes.data, bytes.size);
    write_bytes(path, twice.data, twice.size);
    buffer_free(&bytes);
    buffer_free(&twice);
    return path;
}

static void files_joined_byte_by_byte_are_refused(void **state)
{
    assert_contains(
        problem_of(doubled(write_tone("a.wav", 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16))),
        "joined");
}

static float peak_of(struct audio_source source, struct audio_slicer *slicer)
{
    struct audio audio = {0};
    float peak = 0;
    assert_ok(audio_slice(slicer, &source, 16000, &audio, &test_error));
    assert_int_equal(audio.samples.count,
                     lround(16000 * ((source.end ? source.end : 1) - source.start)));
    for (size_t i = 0; i < audio.samples.count; i++)
        peak = MAX(peak, audio.samples.items[i] / 32768);
    free(audio.samples.items);
    return peak;
}

static void a_channel_and_a_span_can_be_chosen(void **state)
{
    enum { FRAMES = 16000 };
    struct audio_slicer slicer = {0};
    float *samples = arena_new(&test_arena, float, 2 * FRAMES);
    for (size_t i = 0; i < FRAMES; i++) {
        samples[2 * i] = (float)(0.8 * (double)i / FRAMES * sin(0.2 * (double)i));
        samples[2 * i + 1] = -samples[2 * i];
    }
    static const int formats[] = {SF_FORMAT_FLAC | SF_FORMAT_PCM_16,
                                  SF_FORMAT_OGG | SF_FORMAT_VORBIS};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *path =
            write_audio(scratch("ramp%zu", i), samples, FRAMES, 2, 16000, formats[i]);
        assert_near(
            peak_of((struct audio_source){.path = path, .channel = 1, .start = 0.5}, &slicer), 0.8,
            0.05);
        assert_near(
            peak_of((struct audio_source){.path = path, .channel = 1, .start = 0.1, .end = 0.25},
                    &slicer),
            0.2, 0.02);
        /* The two channels cancel. */
        assert_near(peak_of((struct audio_source){.path = path, .end = 0.5}, &slicer), 0.4, 0.03);
    }
    const char *path = write_tone("two.wav", 16000, 2, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    assert_near(peak_of((struct audio_source){.path = path, .channel = 2}, &slicer), 0.4, 0.01);
    struct audio_header header;
    require(audio_probe(&(struct audio_source){.path = path, .channel = 3}, &header, &test_error));
    assert_contains(test_error.message, "has no channel 3");
    free(slicer.whole.samples.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_depths_and_channels_give_the_same_signal),
        cmocka_unit_test(damaged_files_are_refused),
        cmocka_unit_test(every_container_is_read_whole_and_refused_when_cut),
        cmocka_unit_test(a_wav_header_that_was_never_finished_loses_nothing),
        cmocka_unit_test(files_joined_byte_by_byte_are_refused),
        cmocka_unit_test(a_channel_and_a_span_can_be_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
