/* egs: cuts one shuffled shard of examples out of a group of corpus shards.
 *
 * All jobs of a group walk the same chunks and draw the same random numbers, and each keeps those
 * dealt to its part. The part after the last is the held-out set. */
#include "worker/jobs/jobs.h"

#include "acoustic/frontend.h"
#include "acoustic/model.h"
#include "corpus/features/cmvn.h"
#include "exchange/imported_frames.h"
#include "nnet/objective.h"
#include "worker/io/shard.h"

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

/* Frees the features, which have `inputs` values for each frame of the labels. */
static void deal(struct dealer *d, float *features, int32_t inputs, const struct sequence *labels)
{
    int32_t chunk_frames = d->builder.shape.frames;
    int32_t run_chunks = MAX(HELD_OUT_RUN_FRAMES / chunk_frames, 1);
    int16_t *rows =
        mem_alloc((size_t)labels->frames * (size_t)d->builder.shape.width, sizeof *rows);
    nnet_quantise(features, labels->frames, inputs, rows);
    free(features);
    bool held_out = false;
    int32_t t = 0;
    for (int32_t chunk = 0, end = sequence_labelled_end(labels, &t); t < end;
         chunk++, t += chunk_frames) {
        if (chunk % run_chunks == 0)
            held_out = rng_uniform(&d->holding) < d->held_out_share && d->dealt >= d->parts;
        if (labels->labels[t] != NO_PDF && (held_out ? d->parts : next_part(d)) == d->part)
            cross_entropy_add_chunk(&d->builder, rows, labels->labels, labels->frames, t, 1);
    }
    free(rows);
}

static int deal_corpus(struct job *job, struct dealer *d)
{
    struct model model = {0};
    int status = model_load(job, &model);
    d->builder.shape.width = nnet_round_width(model_nnet_inputs(&model));
    d->builder.shape.classes = model.hmm.pdf_count;
    for (size_t index = 0; status == 0 && index < job_input_count(job, FORMAT_TRANSCRIPTS);
         index++) {
        struct shard shard;
        status = shard_load(job, index, &model.hmm, &shard);
        for (int32_t i = 0; status == 0 && i < shard.count; i++) {
            const struct utterance *u = &shard.utterances[i];
            if (!*u->problem)
                deal(d, frontend_nnet(&model, &shard, u, 0, u->frames), model_nnet_inputs(&model),
                     &(struct sequence){u->frames, NULL, u->alignment.pdfs});
        }
        job_release_inputs(job);
    }
    model_free(&model);
    return status;
}

static int deal_imported(struct job *job, struct dealer *d)
{
    struct egs_shape *shape = &d->builder.shape;
    int32_t left = json_get_int(job->params, "left");
    int32_t right = json_get_int(job->params, "right");
    if (json_object_get(job->params, "left") && (shape->left > left || shape->right > right))
        return fail(job->err, FAULT_INPUT,
                    "nnet.layers needs %d frames on the left and %d on the right, and the egs have "
                    "%d and %d; "
                    "narrow the offsets, or set nnet.layers to auto",
                    shape->left, shape->right, left, right);
    for (size_t index = 0; index < job_input_count(job, FORMAT_LABELLED); index++) {
        struct outline outline;
        struct reader in;
        if (outline_load(job, &outline) || job_open(job, FORMAT_LABELLED, index, &in))
            return -1;
        shape->width = nnet_round_width(outline.inputs);
        shape->classes = outline.classes;
        for (struct sequence s; sequence_read(&in, &outline, &s);) {
            float *features =
                mem_alloc((size_t)s.frames * (size_t)outline.inputs, sizeof *features);
            normalise(s.rows, s.frames, outline.inputs, outline.transform, 1, features);
            deal(d, features, outline.inputs, &s);
        }
        if (job_check(job, FORMAT_LABELLED, &in))
            return -1;
        job_release_inputs(job);
    }
    return 0;
}

static int cut_egs(struct job *job, struct dealer *d)
{
    struct layer_spec layers[NNET_LAYERS_MAX];
    struct egs_shape *shape = &d->builder.shape;
    nnet_context(layers, job_layers(job, layers), &shape->left, &shape->right);
    shape->frames = MAX(json_get_int(job->params, "egs.chunk_frames"), 1);
    if (job_input_count(job, FORMAT_OUTLINE) > 0 ? deal_imported(job, d) : deal_corpus(job, d))
        return -1;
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
    int status = cut_egs(job, &dealer);
    egs_builder_free(&dealer.builder);
    return status;
}
