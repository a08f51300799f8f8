/* SubRip. It has no escapes, so an invisible word joiner breaks up whatever a player would take for
 * a tag, an entity, a style code or a cue's times. */
#include "corpus/labels/cues.h"

#include <string.h>

#define WORD_JOINER "\u2060"

static bool starts_markup(const char *at)
{
    return (*at == '<' && strchr(at, '>')) || (*at == '{' && strchr(at, '}')) ||
           (*at == '&' && strchr(at, ';')) || (*at == '\\' && at[1] && strchr("Nnh", at[1])) ||
           strncmp(at, "-->", strlen("-->")) == 0;
}

void export_srt(const struct timed_recording *recording, struct buffer *out)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED_FREE cue_list cues = cues_of(recording, &arena);
    for (size_t i = 0; i < cues.count; i++) {
        const struct cue *cue = &cues.items[i];
        buffer_printf(out, "%zu\n", i + 1);
        cue_write_times(out, cue, ',');
        const char *line = arena_printf(&arena, "%s%s%s", cue->speaker, *cue->speaker ? ": " : "",
                                        cue->span.label);
        for (const char *at = line; *at; at++) {
            buffer_add(out, at, 1);
            buffer_add_text(out, starts_markup(at) ? WORD_JOINER : "");
        }
        buffer_add_text(out, "\n\n");
    }
}
