#include "acoustic/shard.h"

#include "corpus/features/cmvn.h"
#include "lexicon/vocabulary.h"

enum { WORD_FRAMES_MIN = 6 };

static void reject_silent(struct utterance *u)
{
    bool is_expected_silent = true;
    for (int32_t i = 0; i < u->transcript.count; i++)
        is_expected_silent &= u->transcript.tokens[i].word >= WORD_FIRST_SYMBOL &&
                              u->transcript.tokens[i].word < WORD_FIRST_SYMBOL + SYMBOLS_BUILT_IN;
    int32_t t = 0;
    while (t < u->frames && u->loudness[t] == QUIET)
        t++;
    /* One with no room for its words is better reported as too short. */
    bool has_room = u->frames > WORD_FRAMES_MIN * u->transcript.count;
    if (!*u->problem && u->role != ROLE_EXAMPLE && !is_expected_silent && has_room &&
        t == u->frames)
        u->problem = NO_SPEECH_PROBLEM;
}

void shard_reject_silent(struct shard *shard)
{
    for (int32_t i = 0; i < shard->count; i++)
        reject_silent(&shard->utterances[i]);
}

const char *shard_no_path(const struct shard *shard, const struct utterance *u, int32_t frames_min,
                          struct arena *arena)
{
    if (u->frames >= frames_min)
        return "the model gives no path through the transcript; check the recording";
    return arena_printf(arena,
                        "too short: the recording lasts %.2f s and its transcript needs at least "
                        "%.2f s; check that they belong together",
                        u->seconds, frames_min * shard->frame_seconds);
}
