#include "corpus/probes.h"

#include "base/files/inputs.h"
#include "base/progress.h"
#include "base/system/parallel.h"
#include "corpus/transcripts/transcript_format.h"

#include <math.h>

/* Times are often rounded, or measured on another copy of the recording. */
#define OVERSHOOT_SECONDS_MAX 0.5

enum { WINDOW = 4096 };

struct window {
    struct probe *probes;
    const char *encoding;
    struct buffer texts[WINDOW];
    bool is_done[WINDOW];
};

static int read_files(struct window *w, size_t index, struct error *err)
{
    struct probe *p = &w->probes[index];
    bool failed =
        (*p->audio.path && audio_probe(&p->audio, &p->header, err)) ||
        (*p->text_path && transcript_load(p->text_path, w->encoding, &w->texts[index], err));
    w->is_done[index] = !failed;
    return failed ? -1 : 0;
}

/* libsndfile has one error message for all threads, so failed files are read again serially. */
static void read_ahead(void *context, size_t index)
{
    struct error ignored;
    read_files(context, index, &ignored);
    progress_tick();
}

void probes_run(struct probe *probes, size_t count, const char *encoding, struct arena *arena)
{
    struct window *w = mem_alloc(1, sizeof *w);
    w->encoding = encoding;
    for (size_t first = 0; first < count; first += WINDOW) {
        size_t size = MIN(count - first, (size_t)WINDOW);
        w->probes = probes + first;
        if (inputs_are_direct())
            parallel_for(size, read_ahead, w);
        for (size_t i = 0; i < size; i++, progress_tick()) {
            struct error problem;
            struct probe *p = &w->probes[i];
            p->problem = !w->is_done[i] && read_files(w, i, &problem)
                             ? arena_strdup(arena, problem.message)
                             : "";
            p->text = *p->text_path && !*p->problem ? arena_strdup(arena, buffer_text(&w->texts[i]))
                                                    : NULL;
            buffer_free(&w->texts[i]);
            w->is_done[i] = false;
        }
    }
    free(w);
}

int32_t probe_channel(const json_t *recipe)
{
    return (int32_t)strtol(json_get_text(recipe, "input.channel"), NULL, 10);
}

void probe_give_span(const struct probe *probe, double start, double end, const char *place,
                     struct corpus_item *item, struct arena *arena)
{
    const struct audio_header *header = &probe->header;
    if (*probe->problem) {
        item->problem = probe->problem;
        return;
    }
    if (start >= header->seconds || end > header->seconds + OVERSHOOT_SECONDS_MAX) {
        item->problem = arena_printf(
            arena,
            "%s: its times reach %.2f s, and %s lasts %.2f s; check that they belong together",
            place, MAX(start, end), probe->audio.path, header->seconds);
        return;
    }
    if (llround(start * header->rate) >=
        llround((end < 0 ? header->seconds : MIN(end, header->seconds)) * header->rate)) {
        item->problem = arena_printf(
            arena, "%s: the interval is shorter than one sample; correct its times", place);
        return;
    }
    struct utterance_source *o = &item->source;
    o->audio = probe->audio;
    o->audio.channel = header->channels > 1 ? o->audio.channel : 0;
    o->audio.start = start;
    o->audio.end = end < 0 || end >= header->seconds ? 0 : end;
    o->bytes = header->bytes;
    o->stamp = header->stamp;
    o->recording_seconds = header->seconds;
    if (header->note)
        o->note = arena_printf(arena, "%s %s", probe->audio.path, header->note);
    item->rate = header->rate;
    item->seconds = (o->audio.end > 0 ? o->audio.end : header->seconds) - start;
}
