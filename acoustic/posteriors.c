#include "acoustic/posteriors.h"

#include "acoustic/batch_frontend.h"
#include "acoustic/frontend.h"
#include "acoustic/scores.h"

int expectations_open(struct expectations *e, struct backend *backend, struct error *err,
                      const struct model *model, const struct gmm *gmm, const struct shard *shard,
                      bool takes_plain_graphs, float scale)
{
    *e = (struct expectations){.scale = scale,
                               .batch = {.backend = backend,
                                         .err = err,
                                         .shard = shard,
                                         .model = model,
                                         .gmm = gmm,
                                         .takes_plain_graphs = takes_plain_graphs}};
    return batch_open(&e->batch);
}

void expectations_close(struct expectations *e)
{
    batch_close(&e->batch);
    free(e->features.items);
}

static int run_batch(struct expectations *e, const struct utterance *u, const struct piece *piece)
{
    struct batch *batch = &e->batch;
    batch_gather(batch, u, piece);
    if (batch->members.count == 0)
        return 0;
    float *features = batch_take_features(batch);
    batch_frontend_run(batch, features, NULL);
    batch_score(batch, features, HELD_PENALTY);
    if (batch_find_posteriors(batch, e->scale))
        return -1;
    size_t values = (size_t)batch->frames * (size_t)batch->gmm->dim;
    return batch->members.items[0].features
               ? 0
               : workspace_get(&batch->space, vector_reserve(&e->features, values), features,
                               values * sizeof *features, batch->err);
}

float *expectations_find(struct expectations *e, const struct utterance *u,
                         const struct piece *piece, struct occupancies *out,
                         struct pdf_counts *counts)
{
    struct batch *batch = &e->batch;
    if (batch->space.block && !batch_find(batch, piece) && run_batch(e, u, piece))
        return NULL;
    struct batch_member *m = batch_find(batch, piece);
    if (m && m->is_done) {
        size_t dim = (size_t)batch->gmm->dim;
        float *features = m->features ? m->features
                                      : mem_copy(e->features.items + (size_t)m->first_frame * dim,
                                                 (size_t)piece->frames * dim, sizeof *features);
        m->features = NULL;
        occupancies_pool(out, &m->trellis, &m->posteriors, counts);
        return features;
    }
    float *features =
        frontend_gmm(batch->model, batch->shard, u, piece->first_frame, piece->frames);
    acoustics_occupancies(&batch->model->hmm, batch->gmm,
                          batch->takes_plain_graphs ? &piece->plain_graph : &piece->graph, features,
                          u->loudness + piece->first_frame, piece->frames, e->scale, out, counts);
    return features;
}
