#include "acoustic/aligner.h"

#include "acoustic/batch_aligner.h"
#include "graph/fit.h"

#include <stdlib.h>
#include <string.h>

/* Frames overlap and are far from independent, so their scores are scaled down: somewhat for
 * choosing the path, and further for spreading each boundary over the times that it could have. */
#define PATH_SCALE 0.3F
#define BOUNDARY_SCALE 0.1F

struct aligner {
    struct backend *backend;
    struct arena *arena;
    struct error *err;
    struct align_options options;
    const struct hmm *hmm;
    const struct shard *shard;
    struct batch_aligner batched;
    struct acoustics *acoustics; /* for pieces that no batch takes; made when there is one */
    /* Of the utterance, so far. */
    VECTOR(struct segment) segments;
    VECTOR(int32_t) pdfs;
    int32_t speech_frames[VERDICTS];
};

/* Fills scores [frames][columns], and the posteriors of phones [frames][phones]. */
static int score_piece(struct aligner *a, const struct utterance *u, const struct piece *piece,
                       const struct trellis *trellis, float *scores, float *phones)
{
    const struct hmm *hmm = a->hmm;
    for (int32_t t = 0; t < piece->frames; t++) {
        struct frame_scores frame;
        if (acoustics_frame(a->acoustics, u, piece->first_frame + t, &frame, a->err))
            return -1;
        for (int32_t c = 0; c < trellis->column_count; c++)
            *scores++ = frame.scores[trellis->pdfs[c]];
        for (int32_t phone = 0; phone < hmm->phones.count; phone++) {
            float sum = 0;
            for (int32_t pdf = hmm->first_pdf[phone]; pdf < hmm->first_pdf[phone + 1]; pdf++)
                sum += frame.posteriors[pdf];
            *phones++ = MIN(sum, 1);
        }
    }
    return 0;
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

static void pass_over(struct aligner *a, const struct piece *piece)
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

static bool needs_judging(const struct aligner *a, const struct alignment *found)
{
    return a->options.judges && !fit_is_evident(found, a->hmm);
}

/* `posteriors` are those of the phones, if it needs judging. */
static void add_alignment(struct aligner *a, struct alignment *found, const float *posteriors,
                          int32_t first_frame)
{
    enum verdict verdict = VERDICT_FITS;
    if (needs_judging(a, found)) {
        struct fit fit = fit_measure(found, a->hmm, posteriors);
        verdict = fit_verdict(&fit);
        fit_mark_untranscribed(found, a->hmm, posteriors, a->options.use == FOR_TRAINING);
    }
    a->speech_frames[verdict] += alignment_speech_frames(found, a->hmm);
    for (int32_t i = 0; i < found->segment_count; i++)
        add_segment(a, found->segments[i], first_frame);
    for (int32_t t = 0; t < found->frames; t++)
        vector_push(&a->pdfs, found->pdfs[t]);
}

static int align_alone(struct aligner *a, struct utterance *u, const struct piece *piece)
{
    if (!a->acoustics)
        a->acoustics = acoustics_new(a->batched.model, a->options.scorer, a->options.use, a->shard,
                                     a->backend, a->err);
    if (!a->acoustics)
        return -1;
    struct arena scratch = {0};
    struct trellis trellis = trellis_expand(&piece->graph, a->hmm, &scratch);
    size_t frames = (size_t)piece->frames;
    float *scores = arena_new(&scratch, float, (frames * (size_t)trellis.column_count));
    float *phones = arena_new(&scratch, float, (frames * (size_t)a->hmm->phones.count));
    struct search search = {&trellis,   scores,           piece->frames,
                            PATH_SCALE, SEARCH_CELLS_MAX, SEARCH_BEAM};
    struct alignment found = {0};
    int status = score_piece(a, u, piece, &trellis, scores, phones);
    if (status == 0 &&
        !alignment_find(&piece->graph, a->hmm, &search, phones, BOUNDARY_SCALE, &scratch, &found))
        u->problem = shard_no_path(a->shard, u, trellis.frames_min, a->arena);
    add_alignment(a, &found, phones, piece->first_frame);
    arena_free(&scratch);
    return status;
}

static int align_piece(struct aligner *a, struct utterance *u, const struct piece *piece)
{
    struct alignment *found = NULL;
    if (batch_aligner_find(&a->batched, u, piece, &found))
        return -1;
    if (!found)
        return align_alone(a, u, piece);
    float *posteriors =
        needs_judging(a, found)
            ? mem_resize(NULL, (size_t)piece->frames * (size_t)a->hmm->phones.count, sizeof(float))
            : NULL;
    int status = posteriors ? batch_aligner_posteriors(&a->batched, posteriors) : 0;
    if (status == 0)
        add_alignment(a, found, posteriors, piece->first_frame);
    free(posteriors);
    return status;
}

/* A long recording is left out only if most of it is wrong. */
static void conclude(const struct aligner *a, struct utterance *u)
{
    const int32_t *frames = a->speech_frames;
    int32_t wrong = frames[VERDICT_OTHER_WORDS] + frames[VERDICT_NO_SPEECH];
    u->is_doubtful = wrong + frames[VERDICT_DOUBTFUL] > 0;
    if (*u->problem || !a->options.rejects ||
        wrong <= frames[VERDICT_FITS] + frames[VERDICT_DOUBTFUL])
        return;
    u->problem = frames[VERDICT_NO_SPEECH] > frames[VERDICT_OTHER_WORDS]
                     ? NO_SPEECH_PROBLEM
                     : "the transcript does not fit the audio: its phones match about as well in "
                       "any order; check that the two belong together";
}

static int align_utterance(struct aligner *a, struct utterance *u)
{
    a->segments.count = a->pdfs.count = 0;

    memset(a->speech_frames, 0, sizeof a->speech_frames);
    for (int32_t i = 0; i < u->piece_count && !*u->problem; i++) {
        if (u->pieces[i].kind != PIECE_WORDS)
            pass_over(a, &u->pieces[i]);
        else if (align_piece(a, u, &u->pieces[i]))
            return -1;
    }
    for (size_t i = 0; i < a->segments.count; i++)
        a->segments.items[i].end_frame = squeeze_place(u->squeeze, a->segments.items[i].end_frame);
    u->alignment = (struct alignment){
        (int32_t)a->segments.count, (int32_t)a->pdfs.count,
        arena_copy(a->arena, a->segments.items, a->segments.count, sizeof(struct segment)),
        arena_copy(a->arena, a->pdfs.items, a->pdfs.count, sizeof(int32_t))};
    conclude(a, u);
    return 0;
}

int align_shard(const struct model *model, struct shard *shard, const struct align_options *options,
                struct backend *backend, struct arena *arena, struct error *err)
{
    struct aligner a = {
        backend,
        arena,
        err,
        *options,
        &model->hmm,
        shard,
        .batched = {.model = model, .path_scale = PATH_SCALE, .boundary_scale = BOUNDARY_SCALE}};
    int status = batch_aligner_open(&a.batched, backend, options->kept_pass, arena, err, shard,
                                    acoustics_blend(options->scorer, options->use));
    for (int32_t i = 0; i < shard->count && status == 0; i++)
        status = align_utterance(&a, &shard->utterances[i]);
    free(a.segments.items);
    free(a.pdfs.items);
    acoustics_free(a.acoustics);
    batch_aligner_close(&a.batched);
    return status;
}
