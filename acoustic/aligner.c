#include "acoustic/aligner.h"

#include "acoustic/batch.h"
#include "corpus/features/pause_edges.h"
#include "graph/fit.h"

#include <stdlib.h>
#include <string.h>

/* Less than PATH_SCALE, to spread each boundary over the times that it could have.
 * A subsampled frame counts as those that it stands for. */
#define BOUNDARY_SCALE 0.1F

struct aligned_piece {
    struct alignment alignment; /* with no segments if there is no path */
    int32_t frames_min;
    enum verdict verdict;
    bool is_suspect;
    int32_t speech_frames;
};

struct aligner {
    const struct align_options *options;
    const struct hmm *hmm;
    const struct shard *shard;
    int32_t subsampling;
    const float *band_weights; /* NULL to leave the edges of pauses to the search */
    enum phone_notation notation;
    struct error *err;
    struct arena scratch;
    /* The pieces of words so far, in the shard's order. Those of the batch follow them. */
    VECTOR(struct aligned_piece) pieces;
    struct batch *batch;
    VECTOR(float) phone_posteriors; /* the batch's, on the host; none until they are needed */
    size_t next_piece;              /* to join to its utterance */
    /* Of the utterance that is being joined. */
    VECTOR(struct segment) segments;
    VECTOR(int32_t) pdfs;
    int32_t speech_frames[VERDICTS];
    int32_t suspect_balance; /* the frames of suspect pieces, less those of the others */
};

/* All at once, since each wait for a shared GPU is long. */
static int fetch_phone_posteriors(struct aligner *a)
{
    if (a->phone_posteriors.count > 0)
        return 0;
    size_t count = a->batch->frames * (size_t)a->hmm->phones.count;
    float *rows = vector_reserve(&a->phone_posteriors, count);
    a->phone_posteriors.count = count;
    return workspace_get(a->batch->space, rows, a->batch->rows, count * sizeof *rows, a->err);
}

/* Moves a piece's boundaries to their means, and judges its transcript. */
static int finish_piece(void *context, size_t index, const struct posteriors *posteriors)
{
    struct aligner *a = context;
    const struct batch_member *m = &a->batch->members.items[index];
    struct aligned_piece *piece = &a->pieces.items[a->pieces.count++];
    struct alignment *found = &piece->alignment;
    if (found->segment_count == 0)
        return 0;
    alignment_place(found, &m->trellis, posteriors);
    if (a->options->judges && !fit_is_evident(found, a->hmm)) {
        if (fetch_phone_posteriors(a))
            return -1;
        const float *phones =
            a->phone_posteriors.items + m->first_row * (size_t)a->hmm->phones.count;
        struct fit fit = fit_measure_for_verdict(found, a->hmm, phones);
        piece->verdict = fit_verdict(&fit);
        piece->is_suspect = fit_is_suspect(&fit);
        /* Monophones tell speech from noise too poorly to withhold frames from training. */
        if (a->options->use != FOR_TRAINING || hmm_has_context(a->hmm))
            fit_mark_untranscribed(found, a->hmm, phones, a->options->scorer != SCORER_GMM);
    }
    piece->speech_frames = alignment_speech_frames(found, a->hmm);
    return 0;
}

/* Viterbi picks each piece's phones, and forward-backward over those alone times them. */
static int search_batch(void *context, struct batch *batch)
{
    struct aligner *a = context;
    const struct speech_ops *ops = workspace_ops(batch->space);
    struct path_frame *path = arena_new(&batch->arena, struct path_frame, batch->frames);
    int status = ops->viterbi(batch->space->backend, &batch->op, path, a->err);
    if (status != 0)
        return status;
    vector_reserve(&a->pieces, a->pieces.count + batch->members.count);
    for (size_t i = 0; i < batch->members.count; i++) {
        struct batch_member *m = &batch->members.items[i];
        struct aligned_piece *piece = &a->pieces.items[a->pieces.count + i];
        *piece =
            (struct aligned_piece){.frames_min = m->trellis.frames_min, .verdict = VERDICT_FITS};
        batch->searches[i].scale = BOUNDARY_SCALE * (float)a->subsampling;
        if (m->piece->frames == 0 || path[m->first_row].cell < 0)
            continue;
        piece->alignment = alignment_of_path(&m->piece->graph, &m->trellis, path + m->first_row,
                                             m->piece->frames, &a->scratch);
        m->trellis = alignment_timings(&piece->alignment, a->hmm, &m->trellis, &batch->arena);
    }
    a->batch = batch;
    a->phone_posteriors.count = 0;
    status = ops->posteriors(batch->space->backend, &batch->op,
                             &(struct posteriors_sink){finish_piece, a}, a->err);
    a->batch = NULL;
    return status;
}

/* A pause that a cut ran through is made one again, and so is a run of untranscribed speech. */
static void add_segment(struct aligner *a, struct segment segment, int32_t first_frame)
{
    segment.path_end += first_frame;
    segment.end_frame += first_frame;
    const struct segment *last =
        a->segments.count ? &a->segments.items[a->segments.count - 1] : NULL;
    bool joins = segment.label == phone_label(PHONE_SILENCE, PLACE_GAP) ||
                 segment.label == phone_label(PHONE_UNKNOWN, PLACE_GAP);
    if (last && joins && last->label == segment.label) {
        segment.misfit = MAX(segment.misfit, last->misfit);
        a->segments.count--;
    }
    vector_push(&a->segments, segment);
}

static void add_unsearched(struct aligner *a, const struct piece *piece)
{
    int32_t label =
        phone_label(piece->kind == PIECE_PAUSE ? PHONE_SILENCE : PHONE_UNKNOWN, PLACE_GAP);
    add_segment(a,
                (struct segment){.label = label,
                                 .token = -1,
                                 .path_end = piece->frames,
                                 .confidence = 1,
                                 .end_frame = piece->frames},
                piece->first_frame);
    for (int32_t t = 0; t < piece->frames; t++)
        vector_push(&a->pdfs, NO_PDF);
}

static void add_aligned(struct aligner *a, struct utterance *u, int32_t first_frame,
                        struct arena *arena)
{
    const struct aligned_piece *piece = &a->pieces.items[a->next_piece++];
    const struct alignment *found = &piece->alignment;
    if (found->segment_count == 0 && !*u->problem)
        u->problem = shard_no_path(a->shard, u, piece->frames_min, arena);
    a->speech_frames[piece->verdict] += piece->speech_frames;
    a->suspect_balance += piece->is_suspect ? piece->speech_frames : -piece->speech_frames;
    for (int32_t i = 0; i < found->segment_count; i++)
        add_segment(a, found->segments[i], first_frame);
    for (int32_t t = 0; t < found->frames; t++)
        vector_push(&a->pdfs, found->pdfs[t]);
}

static void place_pause_edges(struct aligner *a, const struct utterance *u)
{
    double rate = a->subsampling;
    struct edge_signal signal = {u->mfcc, u->frames * a->subsampling, a->shard->cepstra,
                                 a->band_weights, a->shard->frame_seconds / rate};
    struct segment *segments = a->segments.items;
    for (struct segment *s = segments; s + 1 < segments + a->segments.count; s++) {
        double start = s > segments ? rate * s[-1].end_frame : 0;
        double end = rate * s->end_frame;
        double next_end = rate * s[1].end_frame;
        if (label_phone(s->label) == PHONE_SILENCE && hmm_is_speech(a->hmm, s[1].label)) {
            s->end_frame = pause_edge_trim(&signal, end, next_end) / rate;
        } else if (hmm_is_speech(a->hmm, s->label) && label_phone(s[1].label) == PHONE_SILENCE) {
            const char *name = a->hmm->phones.names[label_phone(s->label)];
            double released = sound_has_burst(phone_sounds_guess(name, a->notation).last)
                                  ? pause_edge_release(&signal, start, end, next_end)
                                  : end;
            s->end_frame =
                (released > end ? released : pause_edge_trim(&signal, end, start)) / rate;
        }
    }
}

/* A long recording is left out only if most of it is wrong. */
static void conclude(const struct aligner *a, struct utterance *u)
{
    const int32_t *frames = a->speech_frames;
    int32_t wrong = frames[VERDICT_OTHER_WORDS] + frames[VERDICT_NO_SPEECH];
    u->fits_badly =
        a->suspect_balance > 0 || wrong > frames[VERDICT_FITS] + frames[VERDICT_DOUBTFUL];
    u->is_doubtful = wrong + frames[VERDICT_DOUBTFUL] > 0;
    if (*u->problem || !a->options->rejects ||
        wrong <= frames[VERDICT_FITS] + frames[VERDICT_DOUBTFUL])
        return;
    u->problem = frames[VERDICT_NO_SPEECH] > frames[VERDICT_OTHER_WORDS]
                     ? NO_SPEECH_PROBLEM
                     : "the transcript does not fit the audio: its phones match about as well in "
                       "any order; check that the two belong together";
}

static void join_pieces(struct aligner *a, struct utterance *u, struct arena *arena)
{
    a->segments.count = a->pdfs.count = 0;
    a->suspect_balance = 0;
    memset(a->speech_frames, 0, sizeof a->speech_frames);
    for (int32_t i = 0; i < u->piece_count; i++) {
        if (u->pieces[i].kind == PIECE_WORDS)
            add_aligned(a, u, u->pieces[i].first_frame, arena);
        else
            add_unsearched(a, &u->pieces[i]);
    }
    if (a->band_weights && u->fixed.count == 0)
        place_pause_edges(a, u);
    for (size_t i = 0; i < a->segments.count; i++)
        a->segments.items[i].end_frame = squeeze_place(u->squeeze, a->segments.items[i].end_frame);
    u->alignment = (struct alignment){
        (int32_t)a->segments.count, (int32_t)a->pdfs.count,
        arena_copy(arena, a->segments.items, a->segments.count, sizeof(struct segment)),
        arena_copy(arena, a->pdfs.items, a->pdfs.count, sizeof(int32_t))};
    conclude(a, u);
}

int align_shard(const struct model *model, struct shard *shard, const struct align_options *options,
                struct backend *backend, struct arena *arena, struct error *err)
{
    SCOPED(shard_restore_rate)
    struct subsampled rate = shard_subsample(shard, model_subsampling(model), arena);
    SCOPED_FREE float *band_weights =
        options->use == FOR_ALIGNING && model->features.source == FROM_AUDIO
            ? features_band_weights(&model->features, EDGE_BANDS)
            : NULL;
    struct aligner a = {options,     &model->hmm,  shard,
                        rate.factor, band_weights, hmm_notation(&model->hmm),
                        .err = err};
    struct batch_options batches = {
        {model, shard, options->scorer, options->use, .kept_pass = options->kept_pass,
         .is_approximate = options->is_approximate, .kept_int8_pass = options->kept_int8_pass},
        .acoustic_scale = PATH_SCALE * (float)rate.factor};
    int status = batches_run(&batches, search_batch, &a, backend, err);
    for (int32_t i = 0; i < shard->count && status == 0; i++) {
        if (!*shard->utterances[i].problem)
            join_pieces(&a, &shard->utterances[i], arena);
    }
    arena_free(&a.scratch);
    free(a.pieces.items);
    free(a.phone_posteriors.items);
    free(a.segments.items);
    free(a.pdfs.items);
    return status;
}
