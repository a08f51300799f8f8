#include "acoustic/speaker_cmvn.h"

#include "base/digest.h"
#include "base/random.h"
#include "corpus/features/cmvn.h"
#include "corpus/features/typical_speech.h"

static size_t row_length(const struct speaker_sums *sums)
{
    return cmvn_sums_length(sums->cepstra) + cmvn_sums_length(sums->fbank_bins);
}

static double *row_of(struct speaker_sums *sums, const char *name)
{
    size_t start = (size_t)symbols_add(&sums->names, name) * row_length(sums);
    while (sums->sums.count < start + row_length(sums))
        vector_push(&sums->sums, 0);
    return sums->sums.items + start;
}

void speaker_sums_add(struct speaker_sums *sums, const struct utterance *utterance,
                      enum cmvn_kind mfcc_cmvn)
{
    const struct utterance *u = utterance;
    double *row = row_of(sums, u->speaker);
    cmvn_sums_add_kind(row, u->mfcc, u->frames, sums->cepstra, u->loudness, mfcc_cmvn);
    cmvn_sums_add(row + cmvn_sums_length(sums->cepstra), u->fbank, u->frames, sums->fbank_bins,
                  u->loudness, true);
}

void speaker_sums_write(const struct speaker_sums *sums, struct buffer *out)
{
    put_i32(out, sums->cepstra);
    put_i32(out, sums->fbank_bins);
    put_i32(out, sums->names.count);
    for (int32_t i = 0; i < sums->names.count; i++) {
        put_string(out, sums->names.names[i]);
        put_array(out, sums->sums.items + (size_t)i * row_length(sums), row_length(sums),
                  sizeof(double));
    }
}

void speaker_sums_add_stored(struct speaker_sums *sums, struct reader *in)
{
    int32_t cepstra = get_bounded(in, 1, INT16_MAX);
    int32_t fbank_bins = get_bounded(in, 0, INT16_MAX);
    if (sums->cepstra == 0) {
        sums->cepstra = cepstra;
        sums->fbank_bins = fbank_bins;
    }
    reader_require(in, cepstra == sums->cepstra && fbank_bins == sums->fbank_bins);
    for (int32_t left = get_count(in); left > 0 && !in->failed; left--) {
        double *row = row_of(sums, get_string(in));
        const double *stored = get_array(in, row_length(sums), sizeof *stored);
        for (size_t i = 0; stored && i < row_length(sums); i++)
            row[i] += stored[i];
    }
}

void speaker_sums_free(struct speaker_sums *sums)
{
    symbols_free(&sums->names);
    free(sums->sums.items);
    *sums = (struct speaker_sums){0};
}

void speaker_cmvn_write(const struct speaker_sums *sums, const struct feature_options *trained,
                        struct buffer *out)
{
    size_t length = row_length(sums);
    size_t fbank_at = cmvn_sums_length(sums->cepstra);
    size_t values = 2 * (size_t)(sums->cepstra + sums->fbank_bins);
    double *pooled = mem_alloc(length, sizeof *pooled);
    for (size_t i = 0; i < sums->sums.count; i++)
        pooled[i % length] += sums->sums.items[i];
    struct feature_options options = trained ? *trained : (struct feature_options){0};
    options.cepstra = sums->cepstra;
    options.fbank_bins = sums->fbank_bins;
    put_f64(out, trained ? typical_speech_scarcity(&options, pooled[0]) : 0);
    symbols_write(&sums->names, out);
    put_array(out, NULL, 0, 1);
    float *transform = mem_alloc(values, sizeof *transform);
    for (size_t at = 0; at < sums->sums.count; at += length) {
        const double *row = sums->sums.items + at;
        cmvn_from_sums(row, pooled, sums->cepstra, transform);
        cmvn_from_sums(row + fbank_at, pooled + fbank_at, sums->fbank_bins,
                       transform + 2 * (size_t)sums->cepstra);
        /* Other speakers' frames have been a prior already. */
        if (trained)
            typical_speech_smooth(&options, pooled[0], transform,
                                  transform + 2 * (size_t)sums->cepstra);
        buffer_add(out, transform, values * sizeof *transform);
    }
    free(transform);
    free(pooled);
}

void chosen_speakers_add(struct chosen_speakers *chosen, const struct utterance *u, int32_t cepstra)
{
    int32_t known = chosen->names.count;
    bool is_new = symbols_add(&chosen->names, u->speaker) == known;
    for (int32_t i = 0; is_new && i < 2 * cepstra; i++)
        vector_push(&chosen->transforms, u->mfcc_cmvn[i]);
}

void chosen_speakers_write(const struct chosen_speakers *chosen, struct buffer *out)
{
    put_f64(out, 0);
    symbols_write(&chosen->names, out);
    put_array(out, chosen->transforms.items, chosen->transforms.count, sizeof(float));
}

void chosen_speakers_free(struct chosen_speakers *chosen)
{
    symbols_free(&chosen->names);
    free(chosen->transforms.items);
}

/* An example clip is treated as a speaker's own: it takes that speaker's CMVN, shifted to bring the
 * clip's level between the speech's and this many deviations below. */
#define EXAMPLE_DEVIATIONS 1.2

/* The level is the mean of the first `levels` columns. */
static const float *cmvn_for_example(struct arena *arena, const struct utterance *u,
                                     const float *features, int32_t dim, int32_t levels,
                                     const float *speaker)
{
    double *sums = arena_new(arena, double, cmvn_sums_length(dim));
    cmvn_sums_add(sums, features, u->frames, dim, u->loudness, true);
    if (sums[0] == 0)
        cmvn_sums_add(sums, features, u->frames, dim, u->loudness, false);
    double below = EXAMPLE_DEVIATIONS * rng_uniform(&(struct rng){digest_hash_text(u->id)});
    double shift = 0;
    for (int32_t i = 0; i < levels; i++)
        shift += (sums[1 + i] / MAX(sums[0], 1) - speaker[i] + below / speaker[dim + i]) / levels;
    float *transform = arena_copy(arena, speaker, 2 * (size_t)dim, sizeof *transform);
    for (int32_t i = 0; i < levels; i++)
        transform[i] += (float)shift;
    return transform;
}

void speaker_cmvn_attach(struct shard *shard, struct reader *in, struct arena *arena)
{
    struct symbols names = {0};
    double scarcity = get_f64(in);
    shard->scarcity = reader_require(in, scarcity >= 0 && scarcity <= 1) ? (float)scarcity : 0;
    symbols_read(&names, in);
    size_t values = 2 * (size_t)(shard->cepstra + shard->fbank_bins);
    const float *transforms = get_array(in, (size_t)names.count, values * sizeof(float));
    for (int32_t i = 0; i < shard->count; i++) {
        struct utterance *u = &shard->utterances[i];
        int32_t speaker = symbols_find(&names, u->speaker);
        /* An example's speaker was drawn from the whole corpus, and any other does as well. */
        if (speaker < 0 && u->role == ROLE_EXAMPLE && names.count > 0)
            speaker = (int32_t)(digest_hash_text(u->speaker) % (uint64_t)names.count);
        if (speaker < 0 && u->role == ROLE_EXAMPLE && !*u->problem)
            u->problem = "its speaker has no usable recording";
        if (*u->problem || !reader_require(in, speaker >= 0))
            continue;
        u->mfcc_cmvn = transforms + (size_t)speaker * values;
        u->fbank_cmvn = u->mfcc_cmvn + 2 * (size_t)shard->cepstra;
        if (u->role != ROLE_EXAMPLE)
            continue;
        u->mfcc_cmvn = cmvn_for_example(arena, u, u->mfcc, shard->cepstra, 1, u->mfcc_cmvn);
        u->fbank_cmvn = cmvn_for_example(arena, u, u->fbank, shard->fbank_bins, shard->fbank_bins,
                                         u->fbank_cmvn);
    }
    symbols_free(&names);
}
