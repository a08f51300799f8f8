#include "acoustic/segmenter.h"

#include "acoustic/scores.h"
#include "base/progress.h"
#include "corpus/features/cmvn.h"
#include "graph/trellis.h"

#include <math.h>
#include <stdlib.h>

/* Scores are relative to the frame's likelihood under all pdfs, so words that fit gain on
 * untranscribed sound at every frame. The cost of an interruption keeps the search from picking
 * single words out of other speech. */
#define UNTRANSCRIBED_SCORE (-1.5F)
#define INTERRUPTION_COST 100.0F
#define FIRST_BEAM 500.0F
#define WIDENING 4
/* The first limit on moves spans about a hundred words. It is what binds while the model is weak.
 */
enum { SEARCHES_MAX = 4, FIRST_MOVES_MAX = 3000, MOVES_WIDENING = 3, PIECE_FRAMES = 3000 };

struct composer {
    const struct model *model;
    const struct shard *shard;
    const struct graph_options *options;
    struct backend *backend;
    struct arena *arena;
    struct error *err;
};

struct segmenter {
    struct scorer *scorer;
    const struct decoding_graph *graph;
    const struct utterance *u;
    struct decoder_options options;
    int32_t frames_min; /* of the graph's shortest path */
};

static int take_best_path(void *path, size_t recording, const struct raw_lattice *piece)
{
    (void)recording;
    raw_lattice_best_path(piece, path);
    return 0;
}

static int search(struct segmenter *s, struct path *path, struct error *err)
{
    struct decoder *decoder = decoder_new(s->graph, &s->options, NULL, err);
    int status = decoder ? 0 : -1;
    s->frames_min = decoder ? decoder_frames_min(decoder) : 0;
    if (decoder && s->u->frames >= s->frames_min)
        status = scorer_decode(s->scorer, decoder, s->u, 1,
                               &(struct lattice_sink){take_best_path, path}, err);
    decoder_free(decoder);
    return status;
}

/* A piece may end only between the transcript's own words, so an alternative counts as one word:
 * the last that it replaces. */
static void count_alternatives_whole(struct path *path, const struct transcript *transcript)
{
    for (size_t i = 0; i < path->arcs.count; i++) {
        int32_t token = path->arcs.items[i].output - 1;
        const struct alternative *a = transcript_alternative_of(transcript, token);
        if (a)
            path->arcs.items[i].output = token == a->first_token ? a->end : 0;
    }
}

/* A search that loses its place ends up in an interruption, so one is believed only if a much wider
 * search finds nothing better. */
static int search_widening(struct segmenter *s, double frame_seconds, struct cuts *cuts,
                           struct error *err)
{
    struct path path = {0};
    double least = INFINITY;
    int status = 0;
    for (int i = 0; i < SEARCHES_MAX && status == 0 && s->u->frames >= s->frames_min; i++) {
        path = (struct path){.arcs = {path.arcs.items, 0, path.arcs.capacity}};
        status = search(s, &path, err);
        s->options.search.beam *= WIDENING;
        s->options.search.moves_max *= MOVES_WIDENING;
        if (!path.reached_final)
            continue;
        if (path.cost > least - INTERRUPTION_COST)
            break;
        least = path.cost;
        count_alternatives_whole(&path, &s->u->transcript);
        cuts_find(cuts, &path, frame_seconds);
        if (!cuts_interrupt(cuts))
            break;
    }
    free(path.arcs.items);
    return status;
}

/* Untrained durations would make the search fall behind or run ahead, so it takes the pace of the
 * recording itself. The result borrows from the model. */
static struct hmm paced_hmm(struct arena *arena, const struct hmm *hmm, const struct utterance *u,
                            const struct phone_graph *whole)
{
    struct hmm paced = *hmm;
    struct arena scratch = {0};
    double audible = 0;
    for (int32_t t = 0; t < u->frames; t++)
        audible += u->loudness[t] > QUIET;
    double states = trellis_expand(whole, hmm, &scratch).frames_min;
    arena_free(&scratch);
    paced.loops = arena_copy(arena, hmm->loops, (size_t)hmm->pdf_count, sizeof *paced.loops);
    for (int32_t pdf = hmm->first_pdf[hmm->first_speech_phone]; pdf < hmm->pdf_count; pdf++)
        paced.loops[pdf] = (float)CLAMP(1 - states / MAX(audible, 1), 0.3, 0.9);
    return paced;
}

/* Fills `cuts`, or else gives the utterance a problem. `whole` is the graph of all its words. */
static int cut_recording(const struct composer *composer, struct utterance *u,
                         const struct phone_graph *whole, struct cuts *cuts)
{
    const struct model *model = composer->model;
    const struct shard *shard = composer->shard;
    struct decoding_graph graph = {0};
    struct hmm hmm = model_has_gmm(model) && model->gmm_passes == 0
                         ? paced_hmm(composer->arena, &model->hmm, u, whole)
                         : model->hmm;
    decoding_graph_from_phones(&graph, whole, &hmm, INTERRUPTION_COST);
    struct scorer_options scoring = {model, shard, model_has_gmm(model) ? SCORER_GMM : SCORER_NNET,
                                     .use = FOR_TRAINING};
    struct segmenter s = {scorer_new(&scoring, composer->backend, composer->err), &graph, u,
                          .options = {{.scale = 1,
                                       .beam = FIRST_BEAM,
                                       .moves_max = FIRST_MOVES_MAX,
                                       .pdf_count = model->hmm.pdf_count,
                                       .other_score = UNTRANSCRIBED_SCORE},
                                      PIECE_FRAMES,
                                      .heads_for_end = true}};
    int status = s.scorer ? search_widening(&s, shard->frame_seconds, cuts, composer->err) : -1;
    if (cuts->all.count == 0)
        u->problem = shard_no_path(shard, u, s.frames_min, composer->arena);
    scorer_free(s.scorer);
    decoding_graph_free(&graph);
    return status;
}

static void compose_piece(struct composer *c, const struct utterance *u, int32_t first, int32_t end,
                          struct piece *piece)
{
    struct transcript_span plain = {&u->transcript, first, end, 0, 0};
    struct transcript_span full = {&u->transcript, first, end, c->options->skip_probability,
                                   c->options->filler_probability};
    progress_tick();
    if (c->options->makes_plain_graphs)
        piece->plain_graph = phone_graph_build(&c->options->plain_l, &plain, c->arena);
    /* An example is of its own symbol, and no other may take its place. */
    piece->graph = phone_graph_build(
        u->role == ROLE_EXAMPLE ? &c->options->plain_l : &c->options->l, &full, c->arena);
}

static int find_cuts(struct composer *c, struct utterance *u, struct cuts *cuts)
{
    if (u->role != ROLE_LONG) {
        vector_push(&cuts->all, (struct cut){PIECE_WORDS, ALL_FRAMES, u->transcript.count});
        return 0;
    }
    if (!c->model)
        return 0;
    struct arena scratch = {0};
    struct phone_graph whole = phone_graph_build(
        &c->options->plain_l,
        &(struct transcript_span){&u->transcript, 0, u->transcript.count, 0, 0}, &scratch);
    int status = cut_recording(c, u, &whole, cuts);
    arena_free(&scratch);
    return status;
}

static int compose_utterance(struct composer *c, struct utterance *u)
{
    struct cuts cuts = {0};
    int status = find_cuts(c, u, &cuts);
    u->piece_count = (int32_t)cuts.all.count;
    u->pieces = arena_new(c->arena, struct piece, u->piece_count);
    struct cut before = {0};
    for (int32_t i = 0; i < u->piece_count && status == 0; before = cuts.all.items[i++]) {
        const struct cut *cut = &cuts.all.items[i];
        u->pieces[i] =
            (struct piece){.kind = cut->kind, .frames = cut->end_frame - before.end_frame};
        if (cut->kind == PIECE_WORDS)
            compose_piece(c, u, before.end_token, cut->end_token, &u->pieces[i]);
    }
    free(cuts.all.items);
    return status;
}

int shard_make_pieces(const struct model *model, struct shard *shard,
                      const struct graph_options *options, struct backend *backend,
                      struct arena *arena, struct error *err)
{
    SCOPED(shard_restore_rate)
    struct subsampled rate = shard_subsample(shard, model ? model_subsampling(model) : 1, arena);
    struct composer composer = {model, shard, options, backend, arena, err};
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        if (!*u->problem && compose_utterance(&composer, u))
            return -1;
    }
    return 0;
}
