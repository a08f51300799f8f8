#include "worker/io/shard.h"

#include "acoustic/boundaries/correction.h"
#include "acoustic/speaker_cmvn.h"

#include <string.h>

void shard_write_header(const struct shard *shard, struct buffer *out)
{
    put_i32(out, shard->count);
    put_f64(out, shard->frame_seconds);
    put_i32(out, shard->cepstra);
    put_i32(out, shard->fbank_bins);
}

void shard_rewrite_count(struct buffer *artifact, int32_t count)
{
    struct buffer empty = job_begin_output(FORMAT_TRANSCRIPTS);
    memcpy(artifact->data + empty.size, &count, sizeof count);
    buffer_free(&empty);
}

/* Fields that an artifact does not know are 0 in its header. */
static void read_header(struct job *job, struct shard *shard, struct reader *in)
{
    int32_t count = get_count(in);
    double frame_seconds = get_f64(in);
    int32_t cepstra = get_bounded(in, 0, INT16_MAX);
    int32_t fbank_bins = get_bounded(in, 0, INT16_MAX);
    if (!shard->utterances)
        *shard = (struct shard){.count = count,
                                .utterances = arena_new(&job->arena, struct utterance, count)};
    reader_require(in, count == shard->count);
    if (frame_seconds > 0) {
        shard->frame_seconds = frame_seconds;
        shard->cepstra = cepstra;
        shard->fbank_bins = fbank_bins;
    }
}

/* The first problem found is the one reported. Returns whether this record has none. */
static bool read_problem(struct utterance *u, struct reader *in)
{
    const char *problem = get_string(in);
    u->problem = u->problem && *u->problem ? u->problem : problem;
    return !*problem;
}

void shard_write_transcript(const struct utterance *u, struct buffer *out)
{
    put_string(out, u->id);
    put_string(out, u->speaker);
    put_string(out, u->problem);
    put_i32(out, (int32_t)u->role);
    transcript_put(&u->transcript, out);
}

static void read_transcript(struct job *job, struct utterance *u, struct reader *in)
{
    u->reference = u->transcript;
    u->id = get_string(in);
    u->speaker = get_string(in);
    read_problem(u, in);
    u->role = (enum role)get_bounded(in, 0, ROLE_COUNT - 1);
    u->transcript = transcript_get(in, &job->arena);
}

static void write_pieces(const struct utterance *u, struct buffer *out)
{
    put_string(out, u->problem);
    put_i32(out, u->piece_count);
    for (const struct piece *piece = u->pieces; piece && piece < u->pieces + u->piece_count;
         piece++) {
        put_i32(out, (int32_t)piece->kind);
        put_i32(out, piece->frames);
        phone_graph_write(&piece->graph, out);
        phone_graph_write(&piece->plain_graph, out);
    }
}

static void read_pieces(struct job *job, const struct hmm *hmm, struct utterance *u,
                        struct reader *in)
{
    read_problem(u, in);
    u->piece_count = get_count(in);
    u->pieces = arena_new(&job->arena, struct piece, u->piece_count);
    for (int32_t i = 0, frame = 0; i < u->piece_count && !in->failed; i++) {
        struct piece *piece = &u->pieces[i];
        piece->kind = (enum piece_kind)get_bounded(in, 0, PIECE_KINDS - 1);
        piece->frames = get_bounded(in, ALL_FRAMES, u->frames - frame);
        piece->graph = phone_graph_read(in, hmm->phones.count);
        piece->plain_graph = phone_graph_read(in, hmm->phones.count);
        frame = piece->frames == ALL_FRAMES ? u->frames : frame + piece->frames;
    }
    utterance_place_pieces(u);
    u->piece_count = *u->problem ? 0 : u->piece_count;
}

static void write_spans(const struct utterance *u, struct buffer *out)
{
    put_i32(out, u->span_count);
    put_array(out, u->spans, (size_t)u->span_count, sizeof *u->spans);
}

static void read_spans(const struct shard *shard, struct utterance *u, struct reader *in)
{
    u->span_count = get_count(in);
    u->spans = get_array(in, (size_t)u->span_count, sizeof *u->spans);
    for (int32_t i = 0; i < u->span_count && !in->failed; i++)
        reader_require(in, is_index(u->spans[i].transform, (size_t)shard->fmllr_count));
}

static size_t cmvn_bytes(const struct shard *shard)
{
    return 2 * (size_t)(shard->cepstra + shard->fbank_bins) * sizeof(float);
}

static void write_turns(const struct shard *shard, struct speaker_turns turns, struct buffer *out)
{
    put_i32(out, turns.count);
    put_array(out, turns.ends, (size_t)turns.count, sizeof *turns.ends);
    put_array(out, turns.cmvn, (size_t)turns.count, cmvn_bytes(shard));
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
    put_array(out, utterance->loudness, frames, 1);
    size_t merged = squeeze_merged_count(utterance->squeeze);
    put_i32(out, utterance->squeeze.kept);
    put_array(out, utterance->squeeze.ends, (size_t)utterance->squeeze.kept, sizeof(int32_t));
    put_array(out, utterance->merged_mfcc, merged, (size_t)shard->cepstra * sizeof(float));
    put_array(out, utterance->merged_fbank, merged, (size_t)shard->fbank_bins * sizeof(float));
    write_turns(shard, utterance->turns, out);
}

void shard_write_joined_features(const struct shard *shard, const struct joined_features *joined,
                                 double seconds, struct spool *out)
{
    bool is_squeezed = joined->frames < joined->recording_frames;
    put_string(&out->tail, "");
    put_f64(&out->tail, seconds);
    put_i32(&out->tail, joined->frames);
    for (int i = 0; i < JOINED_ARRAYS; i++) {
        if (i == JOINED_ENDS)
            put_i32(&out->tail, is_squeezed ? joined->frames : 0);
        spool_put_array(out,
                        i == JOINED_ENDS && !is_squeezed ? &(struct spool){0} : &joined->arrays[i]);
    }
    write_turns(shard, turn_finder_finish(joined->turn_finder), &out->tail);
}

static void read_turns(const struct shard *shard, struct utterance *u, struct reader *in)
{
    int32_t count = get_count(in);
    const int32_t *ends = get_array(in, (size_t)count, sizeof *ends);
    const float *cmvn = get_array(in, (size_t)count, cmvn_bytes(shard));
    for (int32_t i = 0; i < count && !in->failed; i++)
        reader_require(in,
                       ends[i] <= u->frames && ends[i] >= (i ? ends[i - 1] : 0) + TURN_FRAMES_MIN);
    u->turns = (struct speaker_turns){in->failed ? 0 : count, ends, cmvn};
}

static void read_squeeze(const struct shard *shard, struct utterance *u, struct reader *in)
{
    int32_t kept = get_count(in);
    const int32_t *ends = get_array(in, (size_t)kept, sizeof *ends);
    reader_require(in, kept == 0 || kept == u->frames);
    for (int32_t i = 0; i < kept && !in->failed; i++)
        reader_require(in, ends[i] > (i ? ends[i - 1] : 0));
    u->squeeze = (struct squeeze){in->failed ? 0 : kept, ends};
    size_t merged = squeeze_merged_count(u->squeeze);
    u->merged_mfcc = get_array(in, merged, (size_t)shard->cepstra * sizeof(float));
    u->merged_fbank = get_array(in, merged, (size_t)shard->fbank_bins * sizeof(float));
}

static void read_features(const struct shard *shard, struct utterance *u, struct reader *in)
{
    read_problem(u, in);
    u->seconds = get_f64(in);
    u->frames = get_count(in);
    u->mfcc = get_array(in, (size_t)u->frames, (size_t)shard->cepstra * sizeof(float));
    u->fbank = get_array(in, (size_t)u->frames, (size_t)shard->fbank_bins * sizeof(float));
    u->loudness = get_array(in, (size_t)u->frames, 1);
    read_squeeze(shard, u, in);
    read_turns(shard, u, in);
}

static void write_alignment(const struct utterance *utterance, struct buffer *out)
{
    put_string(out, utterance->problem);
    put_f64(out, utterance->seconds);
    put_i32(out, utterance->is_doubtful);
    if (!*utterance->problem)
        alignment_write(&utterance->alignment, out);
}

static void read_alignment(const struct hmm *hmm, struct utterance *u, struct reader *in)
{
    bool aligned = read_problem(u, in);
    u->seconds = get_f64(in);
    u->is_doubtful = get_bounded(in, 0, 1);
    if (!aligned)
        return;
    u->alignment = alignment_read(in, hmm);
    reader_require(in, !u->mfcc || u->alignment.frames == u->frames);
    for (int32_t i = 0; i < u->alignment.segment_count && !in->failed; i++)
        reader_require(in, u->alignment.segments[i].token < transcript_size(&u->transcript));
}

static void read_suspect(struct utterance *u, struct reader *in)
{
    u->is_suspect = get_bounded(in, 0, 1) && !fixed_spans_confirm(u->fixed, &u->transcript);
    for (int32_t i = 0; u->is_suspect && i < u->piece_count; i++)
        u->pieces[i].kind = PIECE_UNTRANSCRIBED;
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
    if (format == FORMAT_FEATURES && cache_is_mapped(job->cache, in.data)) {
        shard->mapping = in.data;
        shard->mapping_bytes = in.size;
    }
    if (format == FORMAT_ADAPTATION) {
        shard->fmllr_count = get_count(&in);
        shard->fmllr_size = (size_t)get_bounded(&in, 1, INT32_MAX / 4);
        shard->fmllr_transforms =
            get_array(&in, (size_t)shard->fmllr_count, shard->fmllr_size * sizeof(float));
    }
    for (int32_t i = 0; i < shard->count && !in.failed; i++) {
        struct utterance *u = &shard->utterances[i];
        if (format == FORMAT_TRANSCRIPTS || format == FORMAT_HYPOTHESES)
            read_transcript(job, u, &in);
        else if (format == FORMAT_FEATURES)
            read_features(shard, u, &in);
        else if (format == FORMAT_GRAPHS)
            read_pieces(job, hmm, u, &in);
        else if (format == FORMAT_ADAPTATION)
            read_spans(shard, u, &in);
        else if (format == FORMAT_SUSPECTS)
            read_suspect(u, &in);
        else
            read_alignment(hmm, u, &in);
    }
    return job_check(job, format, &in);
}

static int load_fixed_spans(struct job *job, struct shard *shard)
{
    struct reader in;
    if (job_input_count(job, FORMAT_CORRECTIONS) == 0)
        return 0;
    if (job_open(job, FORMAT_CORRECTIONS, 0, &in))
        return -1;
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        struct correction correction;
        if (corrections_find(&in, u, NULL, &correction))
            u->fixed = correction.spans;
    }
    return job_check(job, FORMAT_CORRECTIONS, &in);
}

int shard_load(struct job *job, size_t index, const struct hmm *hmm, struct shard *shard)
{
    static const enum format parts[] = {FORMAT_TRANSCRIPTS, FORMAT_HYPOTHESES, FORMAT_FEATURES,
                                        FORMAT_GRAPHS,      FORMAT_ADAPTATION, FORMAT_SUSPECTS,
                                        FORMAT_ALIGNMENTS};
    *shard = (struct shard){0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (load_part(job, parts[i], index, hmm, shard) ||
            (parts[i] == FORMAT_TRANSCRIPTS && load_fixed_spans(job, shard)))
            return -1;
    }
    shard->has_hypotheses = job_input_count(job, FORMAT_HYPOTHESES) > 0;
    /* A silent recording of a test set is no fault: it is recognised as no words. */
    if (job_input_count(job, FORMAT_GRAPHS) > 0 && !shard->has_hypotheses)
        shard_reject_silent(shard);
    if (job_input_count(job, FORMAT_FEATURES) == 0)
        return 0;
    struct reader in;
    if (job_open(job, FORMAT_SPEAKERS, index, &in))
        return -1;
    speaker_cmvn_attach(shard, &in, &job->arena);
    return job_check(job, FORMAT_SPEAKERS, &in);
}

int shard_put(struct job *job, enum format format, const struct shard *shard)
{
    struct buffer out = job_begin_output(format);
    shard_write_header(format == FORMAT_ALIGNMENTS ? shard : &(struct shard){.count = shard->count},
                       &out);
    if (format == FORMAT_ADAPTATION) {
        put_i32(&out, shard->fmllr_count);
        put_i32(&out, (int32_t)shard->fmllr_size);
        put_array(&out, shard->fmllr_transforms, (size_t)shard->fmllr_count,
                  shard->fmllr_size * sizeof(float));
    }
    for (int32_t i = 0; i < shard->count; i++) {
        if (format == FORMAT_GRAPHS)
            write_pieces(&shard->utterances[i], &out);
        else if (format == FORMAT_ADAPTATION)
            write_spans(&shard->utterances[i], &out);
        else if (format == FORMAT_SUSPECTS)
            put_i32(&out, shard->utterances[i].is_suspect);
        else if (format == FORMAT_ALIGNMENTS)
            write_alignment(&shard->utterances[i], &out);
        else
            shard_write_transcript(&shard->utterances[i], &out);
    }
    return job_put(job, format, &out);
}
