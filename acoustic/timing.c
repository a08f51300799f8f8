#include "acoustic/timing.h"

#include "acoustic/optionals.h"

#include <math.h>
#include <string.h>

static struct tier phone_tier(const struct utterance *u, const struct hmm *hmm,
                              double frame_seconds, struct arena *arena)
{
    int32_t count = u->alignment.segment_count;
    struct interval *intervals = arena_new(arena, struct interval, count);
    for (int32_t i = 0; i < count; i++) {
        const struct segment *segment = &u->alignment.segments[i];
        double end = round(segment->end_frame * frame_seconds * 1000) / 1000;
        intervals[i] = (struct interval){
            i ? intervals[i - 1].end : 0, i + 1 < count ? end : u->seconds,
            hmm->phones.names[label_phone(segment->label)],
            label_phone(segment->label) == PHONE_UNKNOWN ? 0 : MIN(segment->confidence, 1)};
    }
    return (struct tier){"phones", intervals, count, false};
}

/* Pauses are left blank, as other aligners leave them, unless the user has given them a label. */
static const char *gap_label(const struct optionals *optionals, int32_t symbol)
{
    const char *label = symbol < 0 ? "" : optionals->symbols[symbol].label;
    return symbol == SYMBOL_SILENCE && strcmp(label, "<silence>") == 0 ? "" : label;
}

struct timing timing_of(const struct utterance *u, const struct hmm *hmm,
                        const struct optionals *optionals, double frame_seconds,
                        struct arena *arena)
{
    const struct segment *segments = u->alignment.segments;
    int32_t count = u->alignment.segment_count;
    struct timing t = {{"words", arena_new(arena, struct interval, count), 0, false},
                       phone_tier(u, hmm, frame_seconds, arena),
                       arena_new(arena, struct timed_token, count)};
    for (int32_t first = 0, end = 0; first < count; first = end) {
        double confidence = 0;
        double score = 0;
        double misfit = 0;
        do {
            misfit = MAX(misfit, segments[end].misfit);
            confidence += t.phones.intervals[end].confidence;
            score += segments[end++].log_posterior;
        } while (end < count && label_continues_word(segments[end].label));
        int32_t token = segments[first].token;
        int32_t symbol =
            token >= 0 ? -1 : optionals_find(optionals, t.phones.intervals[first].label);
        const char *label =
            token >= 0 ? u->transcript.tokens[token].text : gap_label(optionals, symbol);
        t.tokens[t.words.count] =
            (struct timed_token){token, symbol, first, end, score / (end - first), misfit};
        t.words.intervals[t.words.count++] =
            (struct interval){t.phones.intervals[first].start, t.phones.intervals[end - 1].end,
                              label, confidence / (end - first)};
    }
    return t;
}
