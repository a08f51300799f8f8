/* egs: cuts one shuffled shard of examples out of a group of corpus shards.
 *
 * All jobs of a group walk the same chunks and draw the same random numbers, and each keeps those
 * dealt to its part. The part after the last is the held-out set. */
#include "worker/jobs/jobs.h"

#include "nnet/egs.h"
#include "worker/frontend.h"
#include "worker/model.h"
#include "worker/shard.h"

/* Chunks are held out in runs of about this length, so that little of their context is trained on.
 */
enum { HELD_OUT_RUN_FRAMES = 500 };

struct dealer {
    int32_t part, parts;
    double held_out_share;
    struct rng rng;
    struct rng holding; /* apart, so that the held-out set does not depend on the number of parts */
    int32_t *round;     /* a permutation of the parts: each gets one chunk before any gets two */
    int64_t dealt;
    struct egs_builder builder;
};

static int32_t next_part(struct dealer *d)
{
    if (d->dealt % d->parts == 0)
        rng_permutation(&d->rng, d->round, d->parts);
    return d->round[d->dealt++ % d->parts];
}

static void deal_utterance(struct dealer *d, const struct model *model, const struct shard *shard,
                           const struct utterance *u)
{
    int32_t chunk_frames = d->builder.shape.frames;
    int32_t run_chunks = MAX(HELD_OUT_RUN_FRAMES / chunk_frames, 1);
    int16_t *rows = mem_alloc((size_t)u->frames * (size_t)d->builder.shape.width, sizeof *rows);
    float *features = frontend_nnet(model, shard, u, 0, u->frames);
    nnet_quantise(features, u->frames, model_nnet_inputs(model), rows);
    free(features);
    bool held_out = false;
    for (int32_t chunk = 0; chunk * chunk_frames < u->frames; chunk++) {
        if (chunk % run_chunks == 0)
            held_out = rng_uniform(&d->holding) < d->held_out_share && d->dealt >= d->parts;
        if (u->alignment.pdfs[chunk * chunk_frames] != NO_PDF &&
            (held_out ? d->parts : next_part(d)) == d->part)
            egs_add_chunk(&d->builder, rows, u->alignment.pdfs, u->frames, chunk * chunk_frames);
    }
    free(rows);
}

static int cut_egs(struct job *job, const struct model *model, struct dealer *d)
{
    struct layer_spec layers[NNET_HIDDEN_MAX];
    struct egs_shape *shape = &d->builder.shape;
    nnet_context(layers, job_layers(job, layers), &shape->left, &shape->right);
    shape->width = nnet_round_width(model_nnet_inputs(model));
    shape->frames = MAX(json_get_int(job->params, "egs.chunk_frames"), 1);
    shape->classes = model->hmm.pdf_count;
    for (size_t index = 0; index < job_input_count(job, FORMAT_TRANSCRIPTS); index++) {
        struct shard shard;
        if (shard_load(job, index, &model->hmm, &shard))
            return -1;
        for (int32_t i = 0; i < shard.count; i++) {
            if (!*shard.utterances[i].problem)
                deal_utterance(d, model, &shard, &shard.utterances[i]);
        }
        job_release_inputs(job);
    }
    enum format format = d->part == d->parts ? FORMAT_HELD_OUT : FORMAT_EGS;
    struct buffer out = job_begin_output(format);
    struct egs egs = egs_view(&d->builder);
    struct rng rng = rng_stream(rng_next(&d->rng), (uint64_t)d->part);
    egs_write_shuffled(&egs, &rng, &out);
    return job_put(job, format, &out);
}

int run_egs(struct job *job)
{
    struct dealer dealer = {.part = json_get_int(job->params, "part"),
                            .parts = MAX(json_get_int(job->params, "parts"), 1),
                            .held_out_share = json_get_real(job->params, "held_out_share"),
                            .rng = rng_stream((uint64_t)json_get_i64(job->params, "seed"), 0),
                            .holding = rng_stream((uint64_t)json_get_i64(job->params, "seed"), 1)};
    dealer.round = arena_new(&job->arena, int32_t, dealer.parts);
    struct model model = {0};
    bool failed = model_load(job, &model) || cut_egs(job, &model, &dealer);
    egs_builder_free(&dealer.builder);
    model_free(&model);
    return failed ? -1 : 0;
}
