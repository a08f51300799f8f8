#include "corpus/transcripts/passages.h"

#include "base/symbols.h"
#include "base/text.h"
#include "corpus/transcripts/speaker_labels.h"
#include "corpus/transcripts/textgrid_turns.h"

#include <math.h>
#include <string.h>

/* How far from its passage's times a word may lie. */
#define MARGIN_SECONDS 15.0
/* Of a speaker who stands for several. */
enum { NAMES_SHOWN = 8 };

int passages_add(passage_list *passages, struct passage passage, const char *path,
                 struct error *err)
{
    if (passages->count >= PASSAGES_MAX)
        return fail(err, FAULT_UTTERANCE,
                    "%s has over %d lines, which cannot be said in one recording; check that it is "
                    "the recording's transcript",
                    path, PASSAGES_MAX);
    vector_push(passages, passage);
    return 0;
}

static int split_lines(const passage_list *passages, const char *path, passage_list *lines,
                       struct error *err)
{
    for (size_t i = 0; i < passages->count; i++) {
        struct passage line = passages->items[i];
        for (char *rest = line.text; (line.text = text_next_line(&rest));) {
            if (line.text[strspn(line.text, " \t")] && passages_add(lines, line, path, err))
                return -1;
        }
    }
    return 0;
}

/* Times that are missing, or lie far outside the recording, say nothing of where the words are. */
static bool has_usable_times(const passage_list *lines, double seconds)
{
    bool is_usable = lines->count > 0;
    for (const struct passage *p = lines->items; is_usable && p < lines->items + lines->count; p++)
        is_usable = p->start >= 0 && p->end >= p->start && p->end > 0 &&
                    p->end < seconds + MARGIN_SECONDS &&
                    (p == lines->items || p->start > p[-1].start - MARGIN_SECONDS);
    return is_usable;
}

/* Sorted, so that the recordings of the same people share a speaker. */
static const char *join_names(const struct symbols *names, struct arena *arena)
{
    const char **sorted = arena_copy(arena, names->names, (size_t)names->count, sizeof *sorted);
    qsort(sorted, (size_t)names->count, sizeof *sorted, compare_strings);
    const char *joined = arena_strdup(arena, sorted[0]);
    for (int32_t i = 1; i < MIN(names->count, NAMES_SHOWN); i++)
        joined = arena_printf(arena, "%s+%s", joined, sorted[i]);
    return joined;
}

static struct turn join_lines(const struct passage *lines, size_t count, bool notes_changes,
                              struct arena *arena)
{
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(symbols_free) struct symbols names = {0};
    SCOPED_FREE VECTOR(struct speaker_change) changes = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&text, i > 0 ? "\n" : "");
        if (notes_changes && (i == 0 || strcmp(lines[i].speaker, lines[i - 1].speaker) != 0))
            vector_push(&changes, (struct speaker_change){text.size, lines[i].speaker});
        if (*lines[i].speaker)
            symbols_add(&names, lines[i].speaker);
        buffer_add_text(&text, lines[i].text);
    }
    return (struct turn){arena_strdup(arena, buffer_text(&text)), .end = INFINITY,
                         .speaker = names.count > 0 ? join_names(&names, arena) : NULL,
                         .changes =
                             arena_copy(arena, changes.items, changes.count, sizeof *changes.items),
                         .change_count = (int32_t)changes.count};
}

/* A turn ends where the margins of two lines do not meet. */
static void add_timed_turns(const passage_list *lines, bool notes_changes,
                            struct transcript_file *file)
{
    for (size_t first = 0, end = 0; first < lines->count; first = end) {
        double from = lines->items[first].start;
        double to = lines->items[first].end;
        for (; end < lines->count && lines->items[end].start < to + 2 * MARGIN_SECONDS; end++) {
            from = MIN(from, lines->items[end].start);
            to = MAX(to, lines->items[end].end);
        }
        struct turn turn =
            join_lines(lines->items + first, end - first, notes_changes, file->arena);
        turn.start = MAX(from - MARGIN_SECONDS, 0);
        turn.end = to + MARGIN_SECONDS < file->seconds ? to + MARGIN_SECONDS : INFINITY;
        bool is_whole = turn.start == 0 && isinf(turn.end) && end - first == lines->count;
        turn.tier = is_whole ? 0 : TIER_NONE;
        turn.place =
            is_whole ? file->path : arena_printf(file->arena, "%s at %.2f s", file->path, from);
        vector_push(&file->turns, turn);
    }
    file->grid = turns_grid_text(&(struct textgrid){0}, file->seconds, file->arena);
}

int passages_make_turns(const passage_list *passages, struct transcript_file *file,
                        struct error *err)
{
    SCOPED_FREE passage_list lines = {0};
    if (split_lines(passages, file->path, &lines, err))
        return -1;
    speaker_labels_take(&lines, file);
    SCOPED(symbols_free) struct symbols speakers = {0};
    for (size_t i = 0; i < lines.count; i++)
        symbols_add(&speakers, lines.items[i].speaker);
    if (speakers.count > TRANSCRIPT_SPEAKERS_MAX)
        return fail(err, FAULT_UTTERANCE,
                    "%s names over %d speakers; check that what starts its lines are speakers",
                    file->path, TRANSCRIPT_SPEAKERS_MAX);
    if (has_usable_times(&lines, file->seconds)) {
        add_timed_turns(&lines, speakers.count > 1, file);
        return 0;
    }
    struct turn whole = join_lines(lines.items, lines.count, speakers.count > 1, file->arena);
    whole.place = file->path;
    vector_push(&file->turns, whole);
    return 0;
}
