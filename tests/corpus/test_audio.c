#include <sndfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "corpus/audio.h"
#include "corpus/scan.h"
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
        assert_ok(audio_read(paths[p], 16000, &audio, &test_error));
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
        require(audio_read(cases[i][0], 16000, &audio, &test_error));
        assert_int_equal(test_error.fault, FAULT_UTTERANCE);
        assert_contains(test_error.message, cases[i][0]);
        assert_contains(test_error.message, cases[i][1]);
    }
    free(audio.samples.items);
}

static void a_streamed_wav_is_read_whole(void **state)
{
    const char *path = write_tone("stream.wav", 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    char *bytes = read_text(path);
    memset(bytes + 4, 0xff, 4);
    memset(bytes + 40, 0xff, 4);
    struct audio audio = {0};
    assert_ok(audio_read(write_bytes(path, bytes, 44 + 32000), 16000, &audio, &test_error));
    assert_int_equal(audio.samples.count, 16000);
    free(audio.samples.items);
}

static void a_folder_is_paired_and_sorted(void **state)
{
    static const char *const files[] = {"b/x.y.WAV", "b/x.y.txt",   "b/x.y.lab",     "a b/1.flac",
                                        "a b/1.txt", "top.wav",     "lonely.lab",    "README.txt",
                                        "dict.txt",  "b/._x.y.wav", ".hidden/z.wav", "b/notes.pdf"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_text(scratch("corpus/%s", files[i]), "");
    require(symlink("..", scratch("corpus/b/loop")) == 0);
    struct corpus_listing found;
    assert_ok(corpus_scan(scratch("corpus"), scratch("corpus/dict.txt"), &test_arena, &found,
                          &test_error));
    assert_int_equal(found.count, 4);
    assert_string_equal(found.entries[0].id, "a b/1");
    assert_string_equal(found.entries[0].speaker, "a b");
    assert_string_equal(found.entries[0].problem, "");
    assert_string_equal(found.entries[1].id, "b/x.y");
    assert_string_equal(found.entries[1].text_path, scratch("corpus/b/x.y.lab"));
    assert_contains(found.entries[2].problem, "lonely.lab has no recording");
    assert_contains(found.entries[3].problem, "top.wav has no transcript");
    assert_string_equal(found.entries[3].speaker, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_depths_and_channels_give_the_same_signal),
        cmocka_unit_test(damaged_files_are_refused),
        cmocka_unit_test(a_streamed_wav_is_read_whole),
        cmocka_unit_test(a_folder_is_paired_and_sorted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
