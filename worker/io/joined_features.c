#include "worker/io/joined_features.h"

#include "worker/io/shard.h"

/* In the artifact's order. */
enum { MFCC, FBANK, LOUDNESS, ENDS, MERGED_MFCC, MERGED_FBANK };

void joined_features_add(struct joined_features *joined, const struct shard *shard,
                         const struct utterance *part, enum cmvn_kind mfcc_cmvn, const char *folder)
{
    struct spool *arrays = joined->arrays;
    size_t frames = (size_t)part->frames;
    size_t merged = squeeze_merged_count(part->squeeze);
    size_t mfcc_bytes = (size_t)shard->cepstra * sizeof(float);
    size_t fbank_bytes = (size_t)shard->fbank_bins * sizeof(float);
    buffer_add(&arrays[MFCC].tail, part->mfcc, frames * mfcc_bytes);
    buffer_add(&arrays[FBANK].tail, part->fbank, frames * fbank_bytes);
    buffer_add(&arrays[LOUDNESS].tail, part->loudness, frames);
    for (int32_t t = 0; t < part->frames; t++)
        put_i32(&arrays[ENDS].tail,
                joined->recording_frames + (part->squeeze.kept ? part->squeeze.ends[t] : t + 1));
    buffer_add(&arrays[MERGED_MFCC].tail, part->merged_mfcc, merged * mfcc_bytes);
    buffer_add(&arrays[MERGED_FBANK].tail, part->merged_fbank, merged * fbank_bytes);
    for (int i = 0; i < JOINED_ARRAYS; i++) {
        arrays[i].folder = folder;
        spool_spill(&arrays[i]);
    }
    if (joined->parts++ == 0)
        joined->turn_finder = turn_finder_new(shard->cepstra, shard->fbank_bins, mfcc_cmvn);
    turn_finder_add(joined->turn_finder, part->mfcc, part->fbank, part->loudness, part->frames);
    joined->frames += part->frames;
    joined->recording_frames += part->squeeze.kept ? part->squeeze.ends[frames - 1] : part->frames;
}

void joined_features_write(const struct joined_features *joined, const struct shard *shard,
                           double seconds, struct spool *out)
{
    bool is_squeezed = joined->frames < joined->recording_frames;
    put_string(&out->tail, "");
    put_f64(&out->tail, seconds);
    put_i32(&out->tail, joined->frames);
    for (int i = 0; i < JOINED_ARRAYS; i++) {
        if (i == ENDS)
            put_i32(&out->tail, is_squeezed ? joined->frames : 0);
        spool_put_array(out, i == ENDS && !is_squeezed ? &(struct spool){0} : &joined->arrays[i]);
    }
    shard_write_turns(shard, turn_finder_finish(joined->turn_finder), &out->tail);
}

void joined_features_free(struct joined_features *joined)
{
    for (int i = 0; i < JOINED_ARRAYS; i++)
        spool_free(&joined->arrays[i]);
    turn_finder_free(joined->turn_finder);
    *joined = (struct joined_features){0};
}
