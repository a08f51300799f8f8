#include "acoustic/segmenter.h"

#include "acoustic/scores.h"
#include "corpus/features/cmvn.h"
#include "graph/trellis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Scores are relative to the frame's likelihood under all pdfs, so words that fit gain on
 * untranscribed sound at every frame. The cost of an interruption keeps the search from picking
 * single words out of other speech. */
#define UNTRANSCRIBED_SCORE (-1.5F)
#define INTERRUPTION_COST 100.0F
#define FIRST_BEAM 500.0F
#define WIDENING 4
/* The first limit on arcs spans about a hundred words. It is what binds while the model is weak. */
enum { SEARCHES_MAX = 4, FIRST_ACTIVE_MAX = 600, ACTIVE_WIDENING = 3 };

struct segmenter {
    struct acoustics *acoustics;
    struct decoder *decoder;
    const struct hmm *hmm;
    const struct utterance *u;
    float *scores; /* [pdf_count + 1] */
};

static int search(struct segmenter *c, const struct decoding *options, struct path *path,
                  struct error *err)
{
    int32_t pdf_count = c->hmm->pdf_count;
    decoder_start(c->decoder, options);
    for (int32_t t = 0; t < c->u->frames; t++) {
        struct frame_scores frame;
        if (acoustics_frame(c->acoustics, c->u, t, &frame, err))
            return -1;
        memcpy(c->scores, frame.scores, (size_t)pdf_count * sizeof *c->scores);
        c->scores[pdf_count] = UNTRANSCRIBED_SCORE;
        decoder_step(c->decoder, c->scores);
    }
    decoder_finish(c->decoder, path);
    return 0;
}

/* A search that loses its place ends up in an interruption, so one is believed only if a much wider
 * search finds nothing better. */
static int search_widening(struct segmenter *c, double frame_seconds, struct cuts *cuts,
                           struct error *err)
{
    struct path path = {0};
    double least = INFINITY;
    struct decoding options = {c->u->frames, 1, 0, FIRST_BEAM, FIRST_ACTIVE_MAX};
    int status = 0;
    for (int i = 0; i < SEARCHES_MAX && status == 0; i++) {
        status = search(c, &options, &path, err);
        options.beam *= WIDENING;
        options.active_max *= ACTIVE_WIDENING;
        if (!path.is_whole)
            continue;
        if (path.cost > least - INTERRUPTION_COST)
            break;
        least = path.cost;
        cuts_find(cuts, &path, frame_seconds);
        if (!cuts_interrupt(cuts))
            break;
    }
    free(path.passages.items);
    return status;
}

/* Untrained durations would make the search fall behind or run ahead, so it takes the pace of the
 * recording itself. The result borrows from the model. */
static struct hmm paced_hmm(struct job *job, const struct hmm *hmm, const struct utterance *u,
                            const struct phone_graph *whole)
{
    struct hmm paced = *hmm;
    struct arena scratch = {0};
    double audible = 0;
    for (int32_t t = 0; t < u->frames; t++)
        audible += u->loudness[t] > QUIET;
    double states = trellis_expand(whole, hmm, &scratch).frames_min;
    arena_free(&scratch);
    paced.loops = arena_copy(&job->arena, hmm->loops, (size_t)hmm->pdf_count, sizeof *paced.loops);
    for (int32_t pdf = hmm->first_pdf[hmm->first_speech_phone]; pdf < hmm->pdf_count; pdf++)
        paced.loops[pdf] = (float)CLAMP(1 - states / MAX(audible, 1), 0.3, 0.9);
    return paced;
}

int segmenter_cut(struct job *job, const struct model *model, const struct shard *shard,
                  struct utterance *u, const struct phone_graph *whole, struct cuts *cuts)
{
    struct network network = {0};
    struct hmm hmm = json_get_int(model->settings, "passes") == 0
                         ? paced_hmm(job, &model->hmm, u, whole)
                         : model->hmm;
    network_from_graph(&network, whole, &hmm, INTERRUPTION_COST);
    struct segmenter c = {acoustics_new(model, "gmm", FOR_TRAINING, shard, job->backend, job->err),
                          decoder_new(&network, true), &model->hmm, u,
                          arena_new(&job->arena, float, model->hmm.pdf_count + 1)};
    int status = 0;
    int32_t frames_min = decoder_frames_min(c.decoder);
    if (u->frames >= frames_min)
        status = search_widening(&c, shard->frame_seconds, cuts, job->err);
    if (cuts->all.count == 0)
        u->problem = shard_no_path(job, shard, u, frames_min);
    acoustics_free(c.acoustics);
    decoder_free(c.decoder);
    network_free(&network);
    return status;
}
