#include "corpus/labels/cues.h"

#include "base/files/file.h"
#include "base/text.h"

#include <string.h>

/* The usual limits of a line of subtitles. A longer pause always ends a cue. */
#define CUE_SECONDS_MAX 7.0
#define PAUSE_SECONDS_MAX 0.7
enum { CUE_CHARACTERS_MAX = 42 };

static size_t characters_in(const char *text)
{
    size_t count = 0;
    for (int32_t code = 0; *text; count++)
        text += text_decode(text, &code);
    return count;
}

/* The number of words in the first cue. One that is full ends at the longest pause in its second
 * half. */
static size_t cue_length(const struct interval *words, size_t count)
{
    size_t characters = characters_in(words->label);
    size_t end = 1;
    for (; end < count && words[end].start - words[end - 1].end <= PAUSE_SECONDS_MAX; end++) {
        characters += 1 + characters_in(words[end].label);
        if (characters <= CUE_CHARACTERS_MAX && words[end].end - words->start <= CUE_SECONDS_MAX)
            continue;
        size_t best = end;
        for (size_t at = end - 1; at >= (end + 1) / 2; at--) {
            if (words[at].start - words[at - 1].end > words[best].start - words[best - 1].end)
                best = at;
        }
        return best;
    }
    return end;
}

static const char *as_line(const char *text, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer line = {0};
    text_add_repaired(&line, text);
    for (size_t i = 0; i < line.size; i++)
        line.data[i] = (char)MAX((unsigned char)line.data[i], ' ');
    return arena_strdup(arena, buffer_text(&line));
}

static void add_utterance(cue_list *cues, const struct timed_utterance *u, const char *speaker,
                          struct arena *arena)
{
    struct interval *words = arena_new(arena, struct interval, u->words.count);
    size_t count = 0;
    for (int32_t i = 0; i < u->words.count; i++) {
        if (u->details[i].is_spoken && *u->words.intervals[i].label)
            words[count++] = u->words.intervals[i];
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        SCOPED(buffer_free) struct buffer text = {0};
        end = first + cue_length(words + first, count - first);
        for (size_t i = first; i < end; i++)
            buffer_printf(&text, "%s%s", i > first ? " " : "", words[i].label);
        vector_push(cues, (struct cue){{words[first].start, words[end - 1].end,
                                        as_line(buffer_text(&text), arena), 0},
                                       speaker});
    }
}

static int compare_cues(const void *left, const void *right)
{
    const struct cue *a = left;
    const struct cue *b = right;
    int order = interval_compare(&a->span, &b->span);
    return order != 0 ? order : strcmp(a->speaker, b->speaker);
}

cue_list cues_of(const struct timed_recording *r, struct arena *arena)
{
    bool has_several = false;
    for (size_t i = 1; i < r->count; i++)
        has_several |= strcmp(r->utterances[i].speaker, r->utterances->speaker) != 0;
    cue_list cues = {0};
    for (const struct timed_utterance *u = r->utterances; u < r->utterances + r->count; u++) {
        /* A turn's speaker starts with the folder of its recording. */
        size_t folder = (size_t)(path_name(r->id) - r->id);
        const char *name = u->speaker + (strncmp(u->speaker, r->id, folder) == 0 ? folder : 0);
        add_utterance(&cues, u, has_several ? as_line(name, arena) : "", arena);
    }
    vector_sort(&cues, compare_cues);
    return cues;
}

void cue_write_times(struct buffer *out, const struct cue *cue, char mark)
{
    const long long times[] = {whole_ms(cue->span.start), whole_ms(cue->span.end)};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        long long seconds = times[i] / 1000;
        buffer_printf(out, "%02lld:%02lld:%02lld%c%03lld%s", seconds / 3600, seconds / 60 % 60,
                      seconds % 60, mark, times[i] % 1000, i == 0 ? " --> " : "\n");
    }
}
