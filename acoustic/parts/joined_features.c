#include "acoustic/parts/joined_features.h"

void joined_features_add(struct joined_features *joined, const struct shard *shard,
                         const struct utterance *part, enum cmvn_kind mfcc_cmvn, const char *folder)
{
    struct spool *arrays = joined->arrays;
    size_t frames = (size_t)part->frames;
    size_t merged = squeeze_merged_count(part->squeeze);
    size_t mfcc_bytes = (size_t)shard->cepstra * sizeof(float);
    size_t fbank_bytes = (size_t)shard->fbank_bins * sizeof(float);
    buffer_add(&arrays[JOINED_MFCC].tail, part->mfcc, frames * mfcc_bytes);
    buffer_add(&arrays[JOINED_FBANK].tail, part->fbank, frames * fbank_bytes);
    buffer_add(&arrays[JOINED_LOUDNESS].tail, part->loudness, frames);
    for (int32_t t = 0; t < part->frames; t++)
        put_i32(&arrays[JOINED_ENDS].tail,
                joined->recording_frames + (part->squeeze.kept ? part->squeeze.ends[t] : t + 1));
    buffer_add(&arrays[JOINED_MERGED_MFCC].tail, part->merged_mfcc, merged * mfcc_bytes);
    buffer_add(&arrays[JOINED_MERGED_FBANK].tail, part->merged_fbank, merged * fbank_bytes);
    for (int i = 0; folder && i < JOINED_ARRAYS; i++) {
        arrays[i].folder = folder;
        spool_spill(&arrays[i]);
    }
    if (joined->parts++ == 0 && !joined->lacks_turns)
        joined->turn_finder = turn_finder_new(shard->cepstra, shard->fbank_bins, mfcc_cmvn);
    if (joined->turn_finder)
        turn_finder_add(joined->turn_finder, part->mfcc, part->fbank, part->loudness, part->frames);
    joined->frames += part->frames;
    joined->recording_frames += part->squeeze.kept ? part->squeeze.ends[frames - 1] : part->frames;
}

static const void *copy_array(const struct joined_features *joined, enum joined_array array,
                              struct arena *arena)
{
    const struct buffer *bytes = &joined->arrays[array].tail;
    return arena_copy(arena, bytes->data, bytes->size, 1);
}

void joined_features_copy(const struct joined_features *joined, const struct shard *shard,
                          struct utterance *u, struct arena *arena)
{
    u->frames = joined->frames;
    u->mfcc = copy_array(joined, JOINED_MFCC, arena);
    u->fbank = copy_array(joined, JOINED_FBANK, arena);
    u->loudness = copy_array(joined, JOINED_LOUDNESS, arena);
    if (joined->frames < joined->recording_frames)
        u->squeeze = (struct squeeze){joined->frames, copy_array(joined, JOINED_ENDS, arena)};
    u->merged_mfcc = copy_array(joined, JOINED_MERGED_MFCC, arena);
    u->merged_fbank = copy_array(joined, JOINED_MERGED_FBANK, arena);
    if (!joined->turn_finder)
        return;
    struct speaker_turns turns = turn_finder_finish(joined->turn_finder);
    size_t count = (size_t)turns.count;
    size_t cmvn_bytes = 2 * (size_t)(shard->cepstra + shard->fbank_bins) * sizeof(float);
    u->turns = (struct speaker_turns){turns.count,
                                      arena_copy(arena, turns.ends, count, sizeof *turns.ends),
                                      arena_copy(arena, turns.cmvn, count, cmvn_bytes)};
}

void joined_features_free(struct joined_features *joined)
{
    for (int i = 0; i < JOINED_ARRAYS; i++)
        spool_free(&joined->arrays[i]);
    turn_finder_free(joined->turn_finder);
    *joined = (struct joined_features){0};
}
