/* WebVTT, with a voice for each speaker where there are several. */
#include "corpus/labels/cues.h"

static void add_escaped(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '&' || *text == '<' || *text == '>')
            buffer_add_text(out, *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;");
        else
            buffer_add(out, text, 1);
    }
}

void export_vtt(const struct timed_recording *recording, struct buffer *out)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED_FREE cue_list cues = cues_of(recording, &arena);
    buffer_add_text(out, "WEBVTT\n\n");
    for (size_t i = 0; i < cues.count; i++) {
        const struct cue *cue = &cues.items[i];
        cue_write_times(out, cue, '.');
        if (*cue->speaker) {
            buffer_add_text(out, "<v ");
            add_escaped(out, cue->speaker);
            buffer_add_text(out, ">");
        }
        add_escaped(out, cue->span.label);
        buffer_add_text(out, "\n\n");
    }
}
