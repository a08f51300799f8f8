/* {id, audio, audio_offset, seconds, utterances: [{id, speaker, words: [WORD...]}...]}, where a
 * WORD is {word, position, start, end, confidence, phones: [{phone, start, end, confidence}...]}.
 */
#include "base/json.h"
#include "corpus/labels/exports.h"

static double rounded(double seconds)
{
    return (double)whole_ms(seconds) / 1000;
}

static json_t *unit_of(const char *kind, const struct interval *interval)
{
    return json_pack("{s:o,s:f,s:f,s:f}", kind, json_text(interval->label), "start",
                     rounded(interval->start), "end", rounded(interval->end), "confidence",
                     (double)confidence_thousandths(interval) / 1000);
}

static json_t *words_of(const struct timed_utterance *u)
{
    json_t *words = json_array();
    for (int32_t i = 0; i < u->words.count; i++) {
        const struct word_detail *detail = &u->details[i];
        if (!*u->words.intervals[i].label)
            continue;
        json_t *word = unit_of("word", &u->words.intervals[i]);
        json_object_set_new(word, "position",
                            detail->position ? json_integer(detail->position) : json_null());
        for (int32_t at = i ? detail[-1].end_phone : 0; at < detail->end_phone; at++)
            json_array_append_new(json_array_at(word, "phones"),
                                  unit_of("phone", &u->phones.intervals[at]));
        json_array_append_new(words, word);
    }
    return words;
}

static int add_bytes(const char *bytes, size_t size, void *out)
{
    buffer_add(out, bytes, size);
    return 0;
}

void export_json(const struct timed_recording *r, struct buffer *out)
{
    json_auto_t *whole = json_pack("{s:o,s:o,s:f,s:f}", "id", json_text(r->id), "audio",
                                   *r->audio ? json_text(r->audio) : json_null(), "audio_offset",
                                   r->audio_offset, "seconds", r->seconds);
    for (const struct timed_utterance *u = r->utterances; u < r->utterances + r->count; u++)
        json_array_append_new(json_array_at(whole, "utterances"),
                              json_pack("{s:o,s:o,s:o}", "id", json_text(u->id), "speaker",
                                        json_text(u->speaker), "words", words_of(u)));
    json_dump_callback(whole, add_bytes, out, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    buffer_add_text(out, "\n");
}
