#include "acoustic/timing.h"

#include "acoustic/optionals.h"

#include <math.h>
#include <string.h>

/* The cost of a stretch that fits badly (graph/alignment.h) lowers the score by this share of it,
 * and from the second figure on its words are flagged. */
#define MISFIT_WEIGHT 0.02
#define DOUBTFUL_MISFIT 150.0
/* Nothing shows that an unknown word was said, so it lowers the confidence as a wrong one does. */
#define UNKNOWN_WORD_SCORE (-20.0)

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

/* The segment after the word that starts at `first`. A reading is one word, pauses and all. */
static int32_t word_end(const struct utterance *u, int32_t first, const struct alternative *a)
{
    const struct segment *segments = u->alignment.segments;
    int32_t count = u->alignment.segment_count;
    int32_t end = first;
    while (a && a->is_reading && end + 1 < count && segments[end].token != a->end_token - 1)
        end++;
    for (end++; end < count && label_continues_word(segments[end].label);)
        end++;
    return end;
}

/* Sets the token and the position of a word with the token `said`, and returns its spelling.
 * `added` is the number of words that the alternatives before it have added. */
static const char *place_word(const struct transcript *t, int32_t said, int32_t *added,
                              struct timed_token *timed)
{
    const struct alternative *a = transcript_alternative_of(t, said);
    bool is_split = a && !a->is_reading;
    timed->token = a ? a->first : said;
    if (timed->token < t->count)
        timed->position = 1 + timed->token + *added + (is_split ? said - a->first_token : 0);
    if (is_split && said + 1 == a->end_token)
        *added = timed->position - a->end;
    return t->tokens[is_split ? said : timed->token].text;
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
    for (int32_t first = 0, end = 0, added = 0; first < count; first = end) {
        int32_t said = segments[first].token;
        end = word_end(u, first, transcript_alternative_of(&u->transcript, said));
        struct timed_token *timed = &t.tokens[t.words.count];
        *timed = (struct timed_token){
            .token = -1, .symbol = -1, .first_segment = first, .end_segment = end};
        double confidence = 0;
        for (int32_t i = first; i < end; i++) {
            timed->misfit = MAX(timed->misfit, segments[i].misfit);
            timed->score += segments[i].log_posterior;
            confidence += t.phones.intervals[i].confidence;
        }
        timed->score /= end - first;
        if (said < 0)
            timed->symbol = optionals_find(optionals, t.phones.intervals[first].label);
        const char *label = said < 0 ? gap_label(optionals, timed->symbol)
                                     : place_word(&u->transcript, said, &added, timed);
        t.words.intervals[t.words.count++] =
            (struct interval){t.phones.intervals[first].start, t.phones.intervals[end - 1].end,
                              label, confidence / (end - first)};
    }
    return t;
}

struct transcript timing_heard(const struct utterance *u, struct arena *arena)
{
    const struct transcript *t = &u->transcript;
    if (t->alternative_count == 0)
        return *t;
    struct transcript heard = {.tokens = arena_new(arena, struct token, transcript_size(t))};
    int32_t next = 0;
    for (int32_t i = 0; i < u->alignment.segment_count; i++) {
        const struct alternative *a = transcript_alternative_of(t, u->alignment.segments[i].token);
        if (!a || a->is_reading || a->first < next)
            continue;
        for (; next < a->first; next++)
            heard.tokens[heard.count++] = t->tokens[next];
        for (int32_t token = a->first_token; token < a->end_token; token++)
            heard.tokens[heard.count++] = t->tokens[token];
        next = a->end;
    }
    for (; next < t->count; next++)
        heard.tokens[heard.count++] = t->tokens[next];
    return heard;
}

/* One wrong word hardly moves the mean of a long utterance, so an utterance is as good as its worst
 * word. The mean of more phones is surer. */
struct rating timing_rate(struct timing *timing, const struct utterance *u, const struct hmm *hmm,
                          const struct transcript *heard)
{
    struct rating rating = {.worst = -1, .doubts_worst = u->is_doubtful};
    double misfit = 0;
    for (int32_t i = 0; i < timing->words.count; i++) {
        struct timed_token *timed = &timing->tokens[i];
        misfit = MAX(misfit, timed->misfit);
        if (timed->position == 0 ||
            !hmm_is_speech(hmm, u->alignment.segments[timed->first_segment].label))
            continue;
        double score = timed->score * sqrt(timed->end_segment - timed->first_segment);
        if (rating.worst < 0 || score <= rating.score) {
            rating.worst = i;
            rating.score = MIN(score, 0);
        }
        timed->is_doubtful = timed->misfit >= DOUBTFUL_MISFIT;
        rating.doubts_worst &= !timed->is_doubtful;
    }
    int32_t unknown = 0;
    for (int32_t i = 0; i < heard->count; i++)
        unknown += heard->tokens[i].word == WORD_UNKNOWN;
    rating.score -= MISFIT_WEIGHT * misfit;
    rating.confidence = 1 / (1 - rating.score - UNKNOWN_WORD_SCORE * unknown);
    return rating;
}
