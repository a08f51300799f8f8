#include "corpus/transcripts/transcript_format.h"

#include <string.h>
#include <strings.h>

#include "base/files/file.h"
#include "base/files/markdown.h"
#include "base/files/text_file.h"
#include "corpus/labels/textgrid.h"

/* Far more than any format takes for speech, so that a wrong file is refused before it is parsed.
 */
enum { BYTES_FREE = 4 << 20, BYTES_A_SECOND = 10000 };

/* What people write comes before what programs write. */
const struct transcript_format TRANSCRIPT_FORMATS[] = {
    {".lab", plain_text_read_turns, .mebibytes_max = 64},
    {".txt", plain_text_read_turns, .mebibytes_max = 64},
    {".TextGrid", textgrid_read_turns, 64, .has_tiers = true},
    {".eaf", elan_read_turns, 64, .has_tiers = true, .may_be_alone = true},
    {".cha", chat_read_turns, 16, .has_tiers = true, .may_be_alone = true},
    {".vtt", subtitles_read_turns, 32, .may_be_alone = true},
    {".srt", subtitles_read_turns, 32, .may_be_alone = true},
    {".json", whisper_json_read_turns, 32, .may_be_alone = true, .is_generic = true},
    {".tsv", whisper_tsv_read_turns, 16, .may_be_alone = true, .is_generic = true},
    {".csv", whisper_tsv_read_turns, 16, .may_be_alone = true, .is_generic = true},
    {0}};

const struct transcript_format *transcript_format_of(const char *path)
{
    const struct transcript_format *format = TRANSCRIPT_FORMATS;
    while (format->extension && strcasecmp(path_extension(path), format->extension) != 0)
        format++;
    return format->extension ? format : NULL;
}

static const struct transcript_format *format_or_plain(const char *path)
{
    const struct transcript_format *format = transcript_format_of(path);
    return format ? format : TRANSCRIPT_FORMATS;
}

int transcript_load(const char *path, const char *encoding, struct buffer *text, struct error *err)
{
    const struct transcript_format *format = format_or_plain(path);
    size_t bytes_max = format->mebibytes_max << 20;
    return format->read == textgrid_read_turns
               ? textgrid_load(path, encoding, bytes_max, text, err)
               : text_read_valid_file(path, encoding, bytes_max, text, err);
}

static int read_unfenced(const struct transcript_format *format, struct transcript_file *file,
                         struct error *err)
{
    if (format->read != textgrid_read_turns && strstr(file->text, "```")) {
        char *text = arena_strdup(file->arena, file->text);
        markdown_drop_fences(text);
        file->text = text;
    }
    return format->read(file, err);
}

int transcript_read(struct transcript_file *file, struct error *err)
{
    const struct transcript_format *format = format_or_plain(file->path);
    size_t bytes = strlen(file->text);
    /* A TextGrid may have tiers of any other measurements. */
    if (format->read != textgrid_read_turns &&
        (double)bytes > BYTES_FREE + BYTES_A_SECOND * file->seconds)
        return fail(err, FAULT_UTTERANCE,
                    "%s has %zu bytes, which cannot be said in %.2f s; check that it is the "
                    "recording's transcript",
                    file->path, bytes, file->seconds);
    return read_unfenced(format, file, err);
}

int transcript_limit_nodes(const struct transcript_file *file, const char *openers,
                           struct error *err)
{
    size_t count = 0;
    for (const char *at = file->text; (at = strpbrk(at, openers)); at++) {
        if (++count > TRANSCRIPT_NODES_MAX)
            return fail(err, FAULT_UTTERANCE,
                        "%s has over %d tags or objects; save a copy with the transcript alone",
                        file->path, TRANSCRIPT_NODES_MAX);
    }
    return 0;
}

bool transcript_is_foreign(const char *path, const char *encoding)
{
    const struct transcript_format *format = format_or_plain(path);
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    struct error later; /* a transcript's problem is reported when its row is read */
    if (!format->is_generic ||
        text_read_file(path, encoding, format->mebibytes_max << 20, &text, &later))
        return false;
    struct transcript_file file = {path, buffer_text(&text), "", .arena = &arena};
    read_unfenced(format, &file, &later);
    free(file.turns.items);
    return file.is_foreign;
}
