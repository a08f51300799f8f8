/* egs: cuts shuffled shards of examples out of a group of corpus shards. */
#include "acoustic/frontend.h"
#include "acoustic/lfmmi/supervision.h"
#include "corpus/features/cmvn.h"
#include "exchange/imported_frames.h"
#include "nnet/egs_sampler.h"
#include "worker/io/augmented.h"
#include "worker/jobs/nnet_jobs.h"

static void add_shard(struct egs_sampler *sampler, const struct model *target,
                      const struct lfmmi_supervision *lfmmi, const struct shard *shard)
{
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        if (*u->problem)
            continue;
        SCOPED_FREE int16_t *rows = frontend_nnet_inputs(target, shard, u);
        egs_sampler_begin(sampler, u->speed);
        if (target->is_lfmmi)
            lfmmi_add_egs(lfmmi, sampler, rows, &u->alignment);
        else
            egs_sampler_add(sampler, rows, u->alignment.pdfs, u->frames);
    }
}

static int add_corpus(struct job *job, struct egs_sampler *sampler)
{
    const struct model *aligning = warm_model(job);
    SCOPED(model_free) struct model target = {0};
    SCOPED(denominator_free) struct denominator denominator = {0};
    SCOPED(augmented_shards_free) struct augmented_shards augmented = {0};
    if (!aligning || model_load_target(job, &target) ||
        (target.is_lfmmi && job_denominator(job, target.hmm.pdf_count, &denominator)))
        return -1;
    struct lfmmi_supervision lfmmi = {&target.hmm, &denominator,
                                      job_params(job, egs)->tolerance_frames};
    sampler->training.shape.width = nnet_round_width(model_nnet_inputs(&target));
    sampler->training.shape.classes = target.hmm.pdf_count;
    if (target.nnet) {
        sampler->training.shape.left = target.nnet->left;
        sampler->training.shape.right = target.nnet->right;
    }
    for (size_t index = 0; index < job_input_count(job, FORMAT_TRANSCRIPTS); index++) {
        struct shard shard;
        if (shard_load(job, index, &aligning->hmm, &shard) ||
            shard_augment(&augmented, job, index, &target.features, &shard))
            return -1;
        add_shard(sampler, &target, &lfmmi, &shard);
        job_release_inputs(job);
    }
    return 0;
}

static int add_imported(struct job *job, struct egs_sampler *sampler)
{
    const struct egs_params *params = job_params(job, egs);
    struct egs_shape *shape = &sampler->training.shape;
    if (shape->left > params->left_max || shape->right > params->right_max)
        return fail(job->err, FAULT_INPUT,
                    "nnet.layers needs %d frames on the left and %d on the right, and the egs have "
                    "%d and %d; "
                    "narrow the offsets, or set nnet.layers to auto",
                    shape->left, shape->right, params->left_max, params->right_max);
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
            cmvn_apply(s.rows, s.frames, outline.inputs, outline.transform, 1, features);
            int16_t *rows = mem_alloc((size_t)s.frames * (size_t)shape->width, sizeof *rows);
            nnet_quantise(features, s.frames, outline.inputs, rows);
            egs_sampler_begin(sampler, 0);
            egs_sampler_add(sampler, rows, s.labels, s.frames);
            free(rows);
            free(features);
        }
        if (job_check(job, FORMAT_LABELLED, &in))
            return -1;
        job_release_inputs(job);
    }
    return 0;
}

static int cut_egs(struct job *job, struct egs_sampler *sampler)
{
    struct layer_spec layers[NNET_LAYERS_MAX];
    struct egs_shape *shape = &sampler->training.shape;
    nnet_context(layers, job_layers(job, layers), &shape->left, &shape->right);
    shape->frames = MAX(job_params(job, egs)->chunk_frames, 1);
    if (job_input_count(job, FORMAT_OUTLINE) > 0 ? add_imported(job, sampler)
                                                 : add_corpus(job, sampler))
        return -1;
    for (int32_t part = 0; part < sampler->parts; part++) {
        struct buffer out = job_begin_output(FORMAT_EGS);
        egs_sampler_write_part(sampler, part, &out);
        if (job_put(job, FORMAT_EGS, &out))
            return -1;
    }
    if (!job_params(job, egs)->holds_out)
        return 0;
    struct buffer out = job_begin_output(FORMAT_HELD_OUT);
    egs_sampler_write_held_out(sampler, &out);
    return job_put(job, FORMAT_HELD_OUT, &out);
}

int run_egs(struct job *job)
{
    const struct egs_params *params = job_params(job, egs);
    uint64_t copy = (uint64_t)job_params(job, augment)->copy;
    struct egs_sampler sampler = {.parts = MAX(params->parts, 1),
                                  .held_out_share = params->held_out_share,
                                  .held_out_seed = (uint64_t)params->seed,
                                  .rng = rng_stream((uint64_t)params->seed, 1 + copy)};
    int status = cut_egs(job, &sampler);
    egs_sampler_free(&sampler);
    return status;
}
