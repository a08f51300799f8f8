/* Makes many hours of real speech from few: copies of a corpus in LibriSpeech's layout, as WAV
 * files with .lab files. Each copy has speakers and a gain of its own, so no job can stand for
 * another. usage: copies CORPUS OUT COUNT */
#include "base/files/file.h"
#include "base/memory.h"
#include "base/system/parallel.h"
#include "base/text.h"

#include <glob.h>
#include <math.h>
#include <sndfile.h>
#include <string.h>

enum { TRANSCRIPTS_BYTES_MAX = 1 << 24 };

struct source {
    const char *folder, *id, *text;
};

struct copying {
    struct arena arena;
    VECTOR(struct source) sources;
    const char *out;
    long count;
};

static _Noreturn void stop(const char *name, const char *reason)
{
    fprintf(stderr, "copies: %s: %s\n", name, reason);
    exit(1);
}

static void write_copy(const char *stem, const float *samples, SF_INFO info, float gain,
                       const char *text)
{
    sf_count_t frames = info.frames;
    size_t count = (size_t)frames * (size_t)info.channels;
    short *scaled = mem_resize(NULL, count, sizeof *scaled);
    for (size_t i = 0; i < count; i++)
        scaled[i] = (short)lrintf(CLAMP(gain * samples[i], -1, 1) * INT16_MAX);
    info.format = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
    SNDFILE *file = sf_open(path_printf("%s.wav", stem).text, SFM_WRITE, &info);
    if (!file || sf_writef_short(file, scaled, frames) != frames)
        stop(stem, sf_strerror(file));
    sf_close(file);
    free(scaled);
    struct error err;
    if (file_write(path_printf("%s.lab", stem).text, text, strlen(text), NOT_DURABLE, &err))
        stop(stem, err.message);
}

static void copy_utterance(void *context, size_t index)
{
    const struct copying *c = context;
    const struct source *from = &c->sources.items[index];
    const char *id = from->id;
    glob_t audio;
    if (glob(path_printf("%s/%s.*", from->folder, id).text, 0, NULL, &audio) != 0)
        stop(id, "there is no recording");
    SF_INFO info = {0};
    SNDFILE *file = sf_open(audio.gl_pathv[0], SFM_READ, &info);
    if (!file)
        stop(id, sf_strerror(NULL));
    float *samples = mem_alloc((size_t)info.frames * (size_t)info.channels, sizeof *samples);
    info.frames = sf_readf_float(file, samples, info.frames);
    sf_close(file);
    globfree(&audio);
    for (long copy = 0; copy < c->count; copy++) {
        struct file_path speaker =
            path_printf("%s/%02ld-%.*s", c->out, copy, (int)strcspn(id, "-"), id);
        struct error err;
        if (folder_make(speaker.text, &err))
            stop(speaker.text, err.message);
        write_copy(path_printf("%s/%s", speaker.text, id).text, samples, info,
                   1 - 0.7F * (float)copy / (float)c->count, from->text);
    }
    free(samples);
}

static void list_chapter(struct copying *c, const char *path)
{
    struct buffer lines = {0};
    struct error err;
    if (file_read(path, TRANSCRIPTS_BYTES_MAX, &lines, &err))
        stop(path, err.message);
    const char *folder = arena_strndup(&c->arena, path, (size_t)(path_name(path) - path));
    char *cursor = arena_strdup(&c->arena, buffer_text(&lines));
    for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor)) {
        const char *id = text_next_field(&line);
        if (id)
            vector_push(&c->sources, (struct source){folder, id, line});
    }
    buffer_free(&lines);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        stop("usage", "copies CORPUS OUT COUNT");
    struct copying c = {.out = argv[2], .count = strtol(argv[3], NULL, 10)};
    glob_t chapters;
    if (glob(path_printf("%s/*/*/*.trans.txt", argv[1]).text, 0, NULL, &chapters) != 0)
        stop(argv[1], "it has no SPEAKER/CHAPTER/*.trans.txt");
    for (size_t i = 0; i < chapters.gl_pathc; i++)
        list_chapter(&c, chapters.gl_pathv[i]);
    parallel_for(c.sources.count, copy_utterance, &c);
    globfree(&chapters);
    free(c.sources.items);
    arena_free(&c.arena);
    return 0;
}
