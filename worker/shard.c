#include "worker/shard.h"

#include "corpus/normalise.h"
#include "worker/speakers.h"

void shard_write_header(const struct shard *shard, struct buffer *out)
{
    put_i32(out, shard->count);
    put_f64(out, shard->frame_seconds);
    put_i32(out, shard->cepstra);
    put_i32(out, shard->fbank_bins);
}

/* Fields that an artifact does not know are 0 in its header. */
static void read_header(struct job *job, struct shard *shard, struct reader *in)
{
    int32_t count = get_count(in);
    double frame_seconds = get_f64(in);
    int32_t cepstra = get_bounded(in, 0, INT16_MAX);
    int32_t fbank_bins = get_bounded(in, 0, INT16_MAX);
    if (!shard->utterances)
        *shard = (struct shard){count, arena_new(&job->arena, struct utterance, count), 0, 0, 0};
    reader_require(in, count == shard->count);
    if (frame_seconds > 0)
        *shard =
            (struct shard){shard->count, shard->utterances, frame_seconds, cepstra, fbank_bins};
}

/* The first problem found is the one reported. Returns whether this record has none. */
static bool read_problem(struct utterance *u, struct reader *in)
{
    const char *problem = get_string(in);
    u->problem = u->problem && *u->problem ? u->problem : problem;
    return !*problem;
}

void shard_write_transcript(const struct utterance *utterance, struct buffer *out)
{
    put_string(out, utterance->id);
    put_string(out, utterance->speaker);
    put_string(out, utterance->problem);
    put_i32(out, utterance->transcript.count);
    for (int32_t i = 0; i < utterance->transcript.count; i++) {
        put_string(out, utterance->transcript.tokens[i].text);
        put_i32(out, utterance->transcript.tokens[i].word);
    }
}

static void read_transcript(struct job *job, struct utterance *u, struct reader *in)
{
    u->id = get_string(in);
    u->speaker = get_string(in);
    read_problem(u, in);
    u->transcript.count = get_count(in);
    u->transcript.tokens = arena_new(&job->arena, struct token, u->transcript.count);
    for (int32_t i = 0; i < u->transcript.count; i++) {
        u->transcript.tokens[i].text = get_string(in);
        u->transcript.tokens[i].word = get_bounded(in, 0, INT32_MAX - 1);
    }
}

void shard_write_features(const struct shard *shard, const struct utterance *utterance,
                          struct buffer *out)
{
    size_t frames = (size_t)utterance->frames;
    put_string(out, utterance->problem);
    put_f64(out, utterance->seconds);
    put_i32(out, utterance->frames);
    put_array(out, utterance->mfcc, frames, (size_t)shard->cepstra * sizeof(float));
    put_array(out, utterance->fbank, frames, (size_t)shard->fbank_bins * sizeof(float));
    put_array(out, utterance->speech, frames, 1);
}

static void read_features(const struct shard *shard, struct utterance *u, struct reader *in)
{
    read_problem(u, in);
    u->seconds = get_f64(in);
    u->frames = get_count(in);
    u->mfcc = get_array(in, (size_t)u->frames, (size_t)shard->cepstra * sizeof(float));
    u->fbank = get_array(in, (size_t)u->frames, (size_t)shard->fbank_bins * sizeof(float));
    u->speech = get_array(in, (size_t)u->frames, 1);
}

void shard_write_alignment(const struct utterance *utterance, struct buffer *out)
{
    put_string(out, utterance->problem);
    put_f64(out, utterance->seconds);
    if (!*utterance->problem)
        alignment_write(&utterance->alignment, out);
}

static void read_alignment(const struct hmm *hmm, struct utterance *u, struct reader *in)
{
    bool aligned = read_problem(u, in);
    u->seconds = get_f64(in);
    if (!aligned)
        return;
    u->alignment = alignment_read(in, hmm);
    reader_require(in, !u->mfcc || u->alignment.frames == u->frames);
    for (int32_t i = 0; i < u->alignment.segment_count && !in->failed; i++)
        reader_require(in, u->alignment.segments[i].token < u->transcript.count);
}

static int load_part(struct job *job, enum format format, size_t index, const struct hmm *hmm,
                     struct shard *shard)
{
    struct reader in;
    if (format != FORMAT_TRANSCRIPTS && job_input_count(job, format) == 0)
        return 0;
    if (job_open(job, format, index, &in))
        return -1;
    read_header(job, shard, &in);
    for (int32_t i = 0; i < shard->count && !in.failed; i++) {
        struct utterance *u = &shard->utterances[i];
        if (format == FORMAT_TRANSCRIPTS)
            read_transcript(job, u, &in);
        else if (format == FORMAT_FEATURES)
            read_features(shard, u, &in);
        else if (format == FORMAT_GRAPHS)
            u->graph = phone_graph_read(&in, hmm->phones.count);
        else
            read_alignment(hmm, u, &in);
    }
    return job_check(job, format, &in);
}

int shard_load(struct job *job, size_t index, const struct hmm *hmm, struct shard *shard)
{
    static const enum format parts[] = {FORMAT_TRANSCRIPTS, FORMAT_FEATURES, FORMAT_GRAPHS,
                                        FORMAT_ALIGNMENTS};
    *shard = (struct shard){0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (load_part(job, parts[i], index, hmm, shard))
            return -1;
    }
    return job_input_count(job, FORMAT_FEATURES) > 0 ? speakers_attach(job, shard) : 0;
}

static float *normalised(const float *raw, int32_t frames, int32_t dim, const float *transform,
                         int32_t orders)
{
    float *out = mem_resize(NULL, (size_t)frames * (size_t)(dim * orders), sizeof *out);
    normalise(raw, frames, dim, transform, orders, out);
    return out;
}

float *shard_gmm_features(const struct shard *shard, const struct utterance *utterance)
{
    return normalised(utterance->mfcc, utterance->frames, shard->cepstra, utterance->mfcc_transform,
                      DELTA_ORDERS);
}

float *shard_nnet_features(const struct shard *shard, const struct utterance *utterance)
{
    return normalised(utterance->fbank, utterance->frames, shard->fbank_bins,
                      utterance->fbank_transform, 1);
}
