/* The JSON of Whisper and its kin. Each has a list of segments, with "text" and perhaps "speaker":
 *
 *   openai-whisper, WhisperX   {"segments": [{"start": SECONDS, "end": SECONDS}...]}
 *   whisper.cpp                {"transcription": [{"offsets": {"from": MS, "to": MS}}...]}
 *   Transformers               {"chunks": [{"timestamp": [SECONDS, SECONDS]}...]}
 *
 * The list may be the whole file, and without one a "text" is the whole transcript. */
#include "corpus/transcripts/markup.h"
#include "corpus/transcripts/passages.h"

#include <math.h>
#include <string.h>

static bool has_text(const json_t *object)
{
    return json_is_string(json_object_get(object, "text"));
}

static const json_t *segments_of(const json_t *root)
{
    static const char *const keys[] = {"segments", "transcription", "chunks"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (has_text(json_array_get(json_object_get(root, keys[i]), 0)))
            return json_object_get(root, keys[i]);
    }
    return has_text(json_array_get(root, 0)) ? root : NULL;
}

static double seconds_of(const json_t *segment, bool is_end)
{
    const json_t *ms = json_object_get(json_object_get(segment, "offsets"), is_end ? "to" : "from");
    const json_t *seconds = json_object_get(segment, is_end ? "end" : "start");
    seconds = seconds ? seconds : json_array_get(json_object_get(segment, "timestamp"), is_end);
    return json_is_number(seconds) ? json_number_value(seconds)
           : json_is_number(ms)    ? json_number_value(ms) / 1000
                                   : NAN;
}

static const char *speaker_of(const json_t *segment, struct arena *arena)
{
    const json_t *speaker = json_object_get(segment, "speaker");
    return json_is_integer(speaker)  ? arena_printf(arena, "%lld", json_integer_value(speaker))
           : json_is_string(speaker) ? arena_strdup(arena, json_string_value(speaker))
                                     : NULL;
}

/* whisper.cpp may end a segment within a word, and then starts the next with no space. */
static bool continues_word(const json_t *segment, const struct buffer *before)
{
    const char *text = json_get_text(segment, "text");
    return json_object_get(segment, "offsets") && *buffer_text(before) == ' ' && *text &&
           *text != ' ';
}

static int add_segments(const json_t *segments, passage_list *passages,
                        struct transcript_file *file, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0, count = json_array_size(segments); i < count; buffer_clear(&text)) {
        const json_t *first = json_array_get(segments, i);
        do
            buffer_add_text(&text, json_get_text(json_array_get(segments, i++), "text"));
        while (continues_word(json_array_get(segments, i), &text));
        struct passage passage = {markup_strip(buffer_text(&text), MARKUP_CAPTIONS, file->arena),
                                  speaker_of(first, file->arena), seconds_of(first, false),
                                  seconds_of(json_array_get(segments, i - 1), true)};
        if (passages_add(passages, passage, file->path, err))
            return -1;
    }
    return 0;
}

/* Python writes NaN or Infinity for a score or time, which JSON lacks. A quote within a string
 * follows a backslash, so no text is touched. */
static json_t *parse(const char *text, json_error_t *problem)
{
    SCOPED(buffer_free) struct buffer copy = {0};
    const char *done = text;
    for (const char *at = strstr(text, "\":"); at; at = strstr(at + 1, "\":")) {
        const char *value = at + 2 + strspn(at + 2, " -");
        size_t length = strncmp(value, "NaN", 3) == 0        ? 3
                        : strncmp(value, "Infinity", 8) == 0 ? 8
                                                             : 0;
        if (length == 0 || at == text || at[-1] == '\\' || !strchr(",}\n", value[length]))
            continue;
        buffer_add(&copy, done, (size_t)(at - done));
        buffer_add_text(&copy, "\":null");
        done = value + length;
    }
    buffer_add_text(&copy, done);
    return json_loads(buffer_text(&copy), 0, problem);
}

int whisper_json_read_turns(struct transcript_file *file, struct error *err)
{
    json_error_t problem;
    bool is_candidate = strstr(file->text, "\"text\"") != NULL;
    if (is_candidate && transcript_limit_nodes(file, "[{", err))
        return -1;
    json_auto_t *root = is_candidate ? parse(file->text, &problem) : NULL;
    if (is_candidate && !root)
        return fail(err, FAULT_UTTERANCE,
                    "%s:%d: the JSON is malformed or cut short (%s); write it again", file->path,
                    problem.line, problem.text);
    json_auto_t *whole = has_text(root) ? json_pack("[O]", root) : NULL;
    const json_t *segments = segments_of(root) ? segments_of(root) : whole;
    file->is_foreign = !segments;
    if (!segments)
        return fail(err, FAULT_UTTERANCE,
                    "%s is not a transcript; it needs \"segments\" or \"text\", as Whisper writes",
                    file->path);
    SCOPED_FREE passage_list passages = {0};
    return add_segments(segments, &passages, file, err) || passages_make_turns(&passages, file, err)
               ? -1
               : 0;
}
