#include "worker/expectations.h"

#include "worker/acoustics.h"
#include "worker/frontend.h"

int expectations_open(struct expectations *e, struct job *job, const struct model *model,
                      const struct gmm *gmm, const struct shard *shard, bool takes_plain_graphs,
                      float scale)
{
    *e = (struct expectations){model,
                               scale,
                               {.job = job,
                                .shard = shard,
                                .hmm = &model->hmm,
                                .gmm = gmm,
                                .takes_plain_graphs = takes_plain_graphs}};
    return batch_open(&e->batch);
}

void expectations_close(struct expectations *e)
{
    batch_close(&e->batch);
}

static int run_batch(struct expectations *e, const struct utterance *u, const struct piece *piece)
{
    struct batch *batch = &e->batch;
    batch_gather(batch, u, piece);
    if (batch->members.count == 0)
        return 0;
    for (struct batch_member *m = batch->members.items;
         m < batch->members.items + batch->members.count; m++)
        m->features =
            frontend_gmm(e->model, batch->shard, m->u, m->piece->first_frame, m->piece->frames);
    batch_score(batch, HELD_PENALTY);
    return batch_find_posteriors(batch, e->scale);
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
        float *features = m->features;
        m->features = NULL;
        occupancies_pool(out, &m->trellis, &m->posteriors, counts);
        return features;
    }
    float *features = frontend_gmm(e->model, batch->shard, u, piece->first_frame, piece->frames);
    acoustics_occupancies(batch->hmm, batch->gmm,
                          batch->takes_plain_graphs ? &piece->plain_graph : &piece->graph, features,
                          u->loudness + piece->first_frame, piece->frames, e->scale, out, counts);
    return features;
}
