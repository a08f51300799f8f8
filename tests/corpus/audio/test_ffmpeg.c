/* The formats that FFmpeg reads. Its own program writes them, all in one run. */
#include <sndfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/process.h"
#include "corpus/audio/audio.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

enum { RATE = 16000, FRAMES = 2 * RATE, CLICK = 3 * RATE / 2 };

/* Input 0 is the sound, 1 is three seconds of pictures, and 2 is the sound half a second late. */
static const struct {
    const char *name, *options;
    double click, tolerance;
    bool states_length;
} FILES[] = {
    {"tagged.mp3", "-map 0", 1.5, 0.001, true},
    {"stereo.mp3", "-map 0 -ar 44100 -ac 2", 1.5, 0.001, true},
    /* These two do not record their delay of 1,105 samples, so players show it. */
    {"bare.mp3", "-map 0 -q:a 4 -write_xing 0", 1.569, 0.001, false},
    {"mp3.wav", "-map 0 -c:a libmp3lame", 1.569, 0.001, true},
    /* FFmpeg's decoder drops a frame of 512 samples more than its encoder adds. */
    {"early.wma", "-map 0 -b:a 48k", 1.468, 0.001, false},
    {"phone.m4a", "-map 0", 1.5, 0.001, true},
    {"index-first.m4a", "-map 0 -movflags faststart", 1.5, 0.001, true},
    {"lossless.m4a", "-map 0 -c:a alac", 1.5, 0, true},
    {"browser.webm", "-map 0", 1.5, 0.002, true},
    {"live.webm", "-map 0 -live 1", 1.5, 0.002, false},
    {"flac.oga", "-map 0 -c:a flac", 1.5, 0, true},
    {"video.mp4", "-map 1 -map 0 -c:v mpeg4", 1.5, 0.001, true},
    {"late.mkv", "-map 1 -map 2 -c:v mpeg4 -c:a flac", 2, 0.001, true},
    {"gap.mka", "-map 0 -c:a pcm_s16le -af 'asetpts=PTS+gte(T\\,1)/TB'", 2.5, 0.001, true},
    {"opposed.mka", "-map 0 -c:a pcm_s16le -af 'pan=stereo|c0=c0|c1=-1*c0'", 1.5, 0, true},
    /* The rest have no click to find. */
    {"adpcm.wav", "-map 0 -c:a adpcm_ms", 0, 0, true},
    {"days.mka", "-map 0 -c:a pcm_s16le -af 'asetpts=PTS+gte(T\\,1)*90000/TB'", 0, 0, false},
    {"silent-film.mp4", "-map 1 -c:v mpeg4", 0, 0, false},
    {"list.m3u8", "-map 0", 0, 0, false},
};

static const char *made(const char *name)
{
    static const char *folder;
    if (folder)
        return arena_printf(&test_arena, "%s/%s", folder, name);
    SCOPED(buffer_free) struct buffer output = {0};
    if (process_run((const char *[]){"sh", "-c", "command -v ffmpeg", NULL}, "", &output,
                    &test_error))
        skip();
    /* It is loud at first and then quiet, so a length guessed from its first frame is too short. */
    float *samples = arena_new(&test_arena, float, FRAMES);
    for (int i = 0; i < FRAMES; i++)
        samples[i] = (float)((i < RATE ? 0.1 : 0.01) * sin(1e-3 * i * i));
    samples[CLICK] = 0.9F;
    write_audio(scratch("made/a.wav"), samples, FRAMES, 1, RATE, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    folder = scratch("made");
    const char *command = "cd \"$0\" && ffmpeg -v error -i a.wav -f lavfi -i "
                          "color=s=32x32:r=10:d=3 -itsoffset 0.5 -i a.wav";
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        command = arena_printf(&test_arena, "%s %s %s", command, FILES[i].options, FILES[i].name);
    command = arena_printf(&test_arena, "%s && cat tagged.mp3 tagged.mp3 >twice.mp3", command);
    assert_ok(
        process_run((const char *[]){"sh", "-c", command, folder, NULL}, "", &output, &test_error));
    return arena_printf(&test_arena, "%s/%s", folder, name);
}

static double click_time(struct audio_source source, double *seconds)
{
    struct audio audio = {0};
    struct audio_slicer slicer = {0};
    assert_ok(audio_slice(&slicer, &source, RATE, &audio, &test_error));
    size_t loudest = 0;
    for (size_t i = 0; i < audio.samples.count; i++)
        loudest = audio.samples.items[i] > audio.samples.items[loudest] ? i : loudest;
    *seconds = audio.seconds;
    free(audio.samples.items);
    free(slicer.whole.samples.items);
    return (double)loudest / RATE;
}

static const char *problem_of(const char *path)
{
    struct audio_header header;
    if (audio_probe(&(struct audio_source){.path = path}, &header, &test_error) == 0)
        fail_test("%s was accepted", path);
    assert_int_equal(test_error.fault, FAULT_UTTERANCE);
    return test_error.message;
}

static void whole_files_and_slices_have_the_times_that_players_show(void **state)
{
    for (size_t i = 0; i < COUNT_OF(FILES) && FILES[i].click > 0; i++) {
        struct audio_source source = {.path = made(FILES[i].name)};
        struct audio_header header;
        double seconds = 0;
        assert_ok(audio_probe(&source, &header, &test_error));
        check_near(click_time(source, &seconds), FILES[i].click, FILES[i].tolerance + 1e-9,
                   FILES[i].name, __FILE__, __LINE__);
        assert_near(seconds, header.seconds, 1e-9);
        assert_near(seconds, FILES[i].click + 0.5, 0.04);
        source.start = 1.25;
        assert_near(click_time(source, &seconds), FILES[i].click - 1.25, FILES[i].tolerance + 1e-9);
    }
}

static void joined_mp3_files_are_read_to_the_end(void **state)
{
    double seconds = 0;
    struct audio_source source = {.path = made("twice.mp3"), .start = 2};
    assert_near(click_time(source, &seconds), 1.6, 0.1);
    assert_near(seconds, 2.15, 0.15);
}

/* libsndfile's log finds fault with the byte rate that FFmpeg writes, but nothing is missing. */
static void a_whole_adpcm_file_is_not_taken_for_a_cut_one(void **state)
{
    double seconds = 0;
    click_time((struct audio_source){.path = made("adpcm.wav")}, &seconds);
    assert_near(seconds, 2.06, 0.07);
}

static void what_cannot_be_aligned_is_refused_with_its_cause(void **state)
{
    assert_contains(problem_of(made("days.mka")), "longer than 24 hours");
    assert_contains(problem_of(made("silent-film.mp4")), "holds no sound");
}

static void a_file_cannot_name_others_and_its_name_means_nothing(void **state)
{
    const char *script = write_text(made("script.mp3"), "ffconcat version 1.0\nfile tagged.mp3\n");
    require(chdir(made("")) == 0);
    assert_contains(problem_of(script), "cannot be read as audio");
    assert_contains(problem_of(made("list.m3u8")), "cannot be read as audio");
    static const char *const names[] = {"-i.mp3", "concat:bare.mp3", "%d.png"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        double seconds = 0;
        require(symlink("tagged.mp3", names[i]) == 0);
        assert_near(click_time((struct audio_source){.path = names[i]}, &seconds), 1.5, 0.001);
    }
}

/* This spoils the files, so it runs last. */
static void a_file_that_states_its_length_is_refused_when_cut(void **state)
{
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        const char *path = made(FILES[i].name);
        struct stat info;
        require(stat(path, &info) == 0 && truncate(path, info.st_size * 7 / 10) == 0);
        if (FILES[i].states_length)
            assert_contains(problem_of(path), "copy it again");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_files_and_slices_have_the_times_that_players_show),
        cmocka_unit_test(joined_mp3_files_are_read_to_the_end),
        cmocka_unit_test(a_whole_adpcm_file_is_not_taken_for_a_cut_one),
        cmocka_unit_test(what_cannot_be_aligned_is_refused_with_its_cause),
        cmocka_unit_test(a_file_cannot_name_others_and_its_name_means_nothing),
        cmocka_unit_test(a_file_that_states_its_length_is_refused_when_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
