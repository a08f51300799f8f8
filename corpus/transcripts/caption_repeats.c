#include "corpus/transcripts/caption_repeats.h"

#include "corpus/transcripts/markup.h"

#include <string.h>

/* A cue this short cannot be read; it only scrolls the lines. */
#define SCROLL_SECONDS_MAX 0.05
/* The least share of cues that carry text on, in captions that roll. */
#define ROLLING_SHARE 0.7
/* "No" and then "No way" are two sentences, but a line that keeps growing is one. */
enum { GROWN_CUES_MIN = 3, LINES_CARRIED_MAX = 4 };

/* Where the cue's highlight starts, or -1. */
static ptrdiff_t highlight_of(const char *text)
{
    const char *tag = strstr(text, "<u>");
    tag = tag ? tag : strstr(text, "<font color");
    return tag ? tag - text : -1;
}

void captions_drop_highlighted(passage_list *cues, struct arena *arena)
{
    const char *shown = "";
    ptrdiff_t reached = -1;
    size_t kept = 0;
    for (size_t i = 0; i < cues->count; i++) {
        struct passage cue = cues->items[i];
        ptrdiff_t highlight = highlight_of(cue.text);
        const char *text =
            highlight >= 0 || reached >= 0 ? markup_strip(cue.text, MARKUP_CAPTIONS, arena) : "";
        /* In a pause between two words, nothing is highlighted. */
        if (reached >= 0 && (highlight < 0 || highlight > reached) && strcmp(text, shown) == 0) {
            cues->items[kept - 1].end = cue.end;
            reached = MAX(reached, highlight);
            continue;
        }
        cues->items[kept++] = cue;
        shown = text;
        reached = highlight;
    }
    cues->count = kept;
}

/* Leaves one space or line end between words, and none around them. */
static void tidy_spaces(char *text)
{
    char *out = text;
    for (const char *at = text + strspn(text, " \t\n"); *at;) {
        size_t gap = strspn(at, " \t\n");
        if (gap == 0)
            *out++ = *at++;
        else if (at[gap])
            *out++ = memchr(at, '\n', gap) ? '\n' : ' ';
        at += gap;
    }
    *out = '\0';
}

/* The most bytes at the start of a cue that are the last lines of the one before. */
static size_t carried_bytes(const char *before, const char *text)
{
    size_t size = strlen(before);
    size_t carried = 0;
    for (size_t length = 1, lines = 0; length <= size && lines < LINES_CARRIED_MAX; length++) {
        if (length < size && before[size - length - 1] != '\n')
            continue;
        lines++;
        if (strncmp(before + size - length, text, length) == 0 && strchr(" \n", text[length]))
            carried = length;
    }
    return carried;
}

void captions_drop_rolled(passage_list *cues)
{
    SCOPED_FREE size_t *carried = mem_alloc(cues->count, sizeof *carried);
    size_t pairs = 0;
    size_t carrying = 0;
    size_t grown = 0;
    bool scrolled = false;
    for (size_t i = 0; i < cues->count; i++) {
        const struct passage *cue = &cues->items[i];
        tidy_spaces(cue->text);
        if (i == 0 || !*cue->text || !*cue[-1].text)
            continue;
        carried[i] = carried_bytes(cue[-1].text, cue->text);
        bool scrolls = cue->end - cue->start <= SCROLL_SECONDS_MAX;
        /* After a scroll, the screen may start afresh. */
        pairs += carried[i] > 0 || cue[-1].end - cue[-1].start > SCROLL_SECONDS_MAX;
        carrying += carried[i] > 0;
        scrolled |= carried[i] > 0 && (cue->text[carried[i]] == '\n' || scrolls);
        grown += carried[i] > 0 && cue->text[carried[i]] == ' ';
    }
    bool rolls =
        (scrolled || grown >= GROWN_CUES_MIN) && (double)carrying >= ROLLING_SHARE * (double)pairs;
    for (size_t i = 1; i < cues->count; i++) {
        struct passage *cue = &cues->items[i];
        bool is_copy = cue->start == cue[-1].start && cue->end == cue[-1].end &&
                       cue->end > cue->start && !cue->text[carried[i]];
        cue->text += rolls || is_copy ? carried[i] : 0;
    }
}
