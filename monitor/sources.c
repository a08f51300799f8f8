#include "monitor/sources.h"

#include "base/files/file.h"
#include "corpus/audio/audio.h"
#include "corpus/corpus.h"
#include "corpus/labels/tiers.h"
#include "schemas/paths.h"

#include <math.h>
#include <string.h>

enum { RATE = 16000 };
enum { PATH, OFFSET, CHANNEL, START };

void rows_read(const char *folder, const char *stem, const char *extension, bool has_header,
               struct buffer *rows)
{
    SCOPED(buffer_free) struct buffer text = {0};
    struct error absent;
    for (int part = 0;; part++) {
        struct file_path path = part ? path_printf("%s/%s.%d%s", folder, stem, part, extension)
                                     : path_printf("%s/%s%s", folder, stem, extension);
        buffer_clear(&text);
        bool is_there = file_read(path.text, FILE_BYTES_MAX, &text, &absent) == 0;
        const char *header_end = strchr(buffer_text(&text), '\n');
        if (is_there && header_end)
            buffer_add_text(rows, has_header ? header_end + 1 : text.data);
        if (is_there == (part == 0))
            return;
    }
}

void row_split(const char *line, char **cells, size_t count, struct arena *arena)
{
    char *rest = arena_strdup(arena, line);
    for (size_t i = 0; i < count; i++)
        cells[i] = rest ? cell_unescape(strsep(&rest, "\t")) : arena_strdup(arena, "");
}

double seconds_bounded(double seconds)
{
    return fmin(fmax(seconds, 0), AUDIO_HOURS_MAX * 3600.0);
}

/* The folder's files may be those of any run that wrote there. A corpus that is given by tables may
 * name recordings anywhere. */
static bool is_in_corpus(const struct monitor_request *q, const char *corpus_key, const char *path)
{
    json_auto_t *rows = sql_rows(q->db,
                                 "SELECT DISTINCT value FROM runs, json_each(recipe) WHERE (? OR "
                                 "out = ?) AND key = ?",
                                 SQL_INT(q->source->folder != NULL),
                                 SQL_TEXT(json_get_text(q->run_row, "out")), SQL_TEXT(corpus_key));
    json_auto_t *corpora = json_array();
    json_each_item (row, rows) {
        if (!corpus_is_walked(json_get_text(row, "value")))
            return true;
        json_array_append_new(corpora, json_string(json_get_text(row, "value")));
    }
    return path_is_within_any(path, corpora);
}

static void write_wav(const struct audio *audio, struct buffer *out)
{
    enum {
        FORMAT_BYTES = 16,
        MONO_PCM = 1 << 16 | 1,
        TWO_BYTES_OF_16_BITS = 16 << 16 | 2,
        HEADER_REST = 36
    };
    int32_t bytes = (int32_t)(audio->samples.count * sizeof(int16_t));
    buffer_add_text(out, "RIFF");
    put_i32(out, HEADER_REST + bytes);
    buffer_add_text(out, "WAVEfmt ");
    buffer_add(out, (int32_t[]){FORMAT_BYTES, MONO_PCM, RATE, 2 * RATE, TWO_BYTES_OF_16_BITS},
               sizeof(int32_t) + FORMAT_BYTES);
    buffer_add_text(out, "data");
    put_i32(out, bytes);
    for (size_t i = 0; i < audio->samples.count; i++)
        buffer_add(out,
                   &(int16_t){(int16_t)lrintf(CLAMP(audio->samples.items[i], -32768.0F, 32767.0F))},
                   sizeof(int16_t));
}

int sound_write(const struct monitor_request *q, const char *corpus_key, char *const *cells,
                double seconds, struct buffer *out)
{
    if (!*cells[PATH] || q->from >= seconds)
        return fail(q->err, FAULT_INPUT,
                    "there is no audio file for this; the monitor runs no commands");
    if (!is_in_corpus(q, corpus_key, cells[PATH]))
        return fail(q->err, FAULT_INPUT, "its recording is not in the run's corpus");
    double start = seconds_bounded(strtod(cells[START], NULL));
    struct audio audio = {0};
    int status =
        audio_read(&(struct audio_source){.path = cells[PATH],
                                          .offset = MAX(strtoll(cells[OFFSET], NULL, 10), 0),
                                          .channel = (int32_t)CLAMP(
                                              strtol(cells[CHANNEL], NULL, 10), 0, INT16_MAX),
                                          .start = start + q->from,
                                          .end = start + fmin(q->from + WINDOW_SECONDS, seconds)},
                   RATE, &audio, q->err);
    if (status == 0)
        write_wav(&audio, out);
    free(audio.samples.items);
    return status;
}
