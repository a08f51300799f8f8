/* An utterance's alignment as tiers of words and phones. */
#ifndef DROVER_ACOUSTIC_TIMING_H
#define DROVER_ACOUSTIC_TIMING_H

#include "acoustic/shard.h"
#include "corpus/labels/tiers.h"
#include "lexicon/optional.h"

/* What is known of each interval of the words tier. */
struct timed_token {
    int32_t token;    /* -1 in a gap; for an alternative's word, the first that it replaces */
    int32_t position; /* in timing_heard(), from 1; 0 in a gap and for a filler */
    int32_t symbol;   /* the optional symbol in a gap; otherwise, or if untranscribed, -1 */
    int32_t first_segment, end_segment;
    double score;     /* the mean over its phones of their log posteriors */
    double misfit;    /* the highest of theirs */
    bool is_doubtful; /* set by timing_rate() */
};

struct timing {
    struct tier words, phones;
    struct timed_token *tokens; /* [words.count] */
};

/* Silence and untranscribed sound have no label among the words. The result lives in the arena. */
struct timing timing_of(const struct utterance *u, const struct hmm *hmm,
                        const struct optionals *optionals, double frame_seconds,
                        struct arena *arena);

/* The transcript's words, with those of the alternatives that the alignment took. */
struct transcript timing_heard(const struct utterance *u, struct arena *arena);

/* How well a transcript fits its recording. */
struct rating {
    int32_t worst;     /* an interval of the words tier, or -1 if no word is known */
    bool doubts_worst; /* the utterance is doubtful, and no word is so by itself */
    double score;      /* at most 0 */
    double confidence; /* 0 to 1 */
};

struct rating timing_rate(struct timing *timing, const struct utterance *u, const struct hmm *hmm,
                          const struct transcript *heard);

#endif
