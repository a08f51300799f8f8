#include "worker/jobs/nnet_jobs.h"

#include "acoustic/lfmmi/supervision.h"

#include <string.h>

struct nnet *job_nnet(struct job *job, enum format format, size_t index)
{
    struct reader in;
    if (job_open(job, format, index, &in))
        return NULL;
    struct nnet *net = nnet_read(&in);
    return job_check(job, format, &in) ? NULL : net;
}

int job_denominator(struct job *job, int32_t classes, struct denominator *denominator)
{
    struct reader in;
    if (job_open(job, FORMAT_DENOMINATOR, 0, &in))
        return -1;
    denominator_read(denominator, &in);
    reader_require(&in, denominator->classes == classes);
    return job_check(job, FORMAT_DENOMINATOR, &in);
}

int job_put_checkpoint(struct job *job, const struct checkpoint *checkpoint)
{
    struct buffer out = job_begin_output(FORMAT_CHECKPOINT);
    checkpoint_write(checkpoint, &out);
    return job_put(job, FORMAT_CHECKPOINT, &out);
}

struct digest job_last_output(const struct job *job, enum format format)
{
    const json_t *list = json_object_get(job->outputs, format_name(format));
    struct digest digest = {0};
    digest_parse(json_string_value(json_array_get(list, json_array_size(list) - 1)), &digest);
    return digest;
}

static int use_lfmmi(struct job *job, const struct nnet *net, struct trainer_options *options)
{
    struct warm_training *training = &job->warm->training;
    training->lfmmi = LF_MMI;
    training->lfmmi.denominator = &training->denominator;
    training->lfmmi.broad = LFMMI_UNKNOWN_PDFS;
    training->lfmmi.leak = (float)job_params(job, trainer)->leak;
    training->lfmmi.objective.weights[1] = (float)job_params(job, trainer)->cross_entropy;
    options->objective = &training->lfmmi.objective;
    options->shifts_frames = options->drops_by_chunk = true;
    return job_denominator(job, net->classes, &training->denominator);
}

static struct trainer *new_trainer(struct job *job, struct nnet *net)
{
    const struct trainer_params *params = job_params(job, trainer);
    /* Each attempt that ran out of memory halves the minibatch of the next. */
    struct trainer_options options = {
        .objective = &CROSS_ENTROPY,
        .chunks = MAX(params->chunks >> CLAMP(job->memory_failures, 0, 30), 2),
        .frames = MAX(params->frames, 1),
        .optimizer = {params->adam, (float)params->momentum, (float)params->l2,
                      (float)params->max_gradient_norm, (float)params->max_layer_change,
                      (float)params->max_param_change, (float)params->levelling, params->has_peers,
                      (float)params->gang_momentum},
        .backstitch = (float)params->backstitch,
        .backstitch_interval = params->backstitch_interval,
        .warp = (float)params->warp_bins,
        .filter = (float)params->filter,
        .time_masks = {params->time_masks, params->time_mask_frames},
        .frequency_masks = {params->frequency_masks, params->frequency_mask_bins},
        .bands = CLAMP(params->fbank_bins, 0, net->inputs),
        .shuffle_chunks = params->shuffle_buffer,
        .levelling_steps = params->levelling_minibatches,
        .sync_steps = params->sync_minibatches};
    if (job_objective(job) != &CROSS_ENTROPY && use_lfmmi(job, net, &options))
        return NULL;
    warm_drop_model(job->warm);
    return trainer_new(job->backend, net, &options, job->err);
}

/* A trainer borrows its network, so a kept one takes the new numbers in place. */
static int load_checkpoint(struct job *job, struct warm_training *training)
{
    struct reader in;
    if (job_open(job, FORMAT_CHECKPOINT, 0, &in))
        return -1;
    struct checkpoint loaded = checkpoint_read(&in);
    if (job_check(job, FORMAT_CHECKPOINT, &in))
        return -1;
    job_release_inputs(job);
    struct nnet *kept = training->checkpoint.net;
    if (kept && kept->param_count == loaded.net->param_count) {
        struct nnet old = *kept;
        *kept = *loaded.net;
        *loaded.net = old;
        training->checkpoint.net = loaded.net;
        loaded.net = kept;
    } else {
        warm_drop_trainer(job->warm);
    }
    checkpoint_free(&training->checkpoint);
    training->checkpoint = loaded;
    training->is_placed = false;
    return 0;
}

struct warm_training *job_training(struct job *job)
{
    struct warm_training *training = &job->warm->training;
    const struct trainer_params *params = job_params(job, trainer);
    struct digest digest;
    if (job_input_digest(job, FORMAT_CHECKPOINT, 0, &digest) ||
        (!training->progress.has_begun &&
         strcmp(digest.hex, training->checkpoint_digest.hex) != 0 &&
         load_checkpoint(job, training)))
        return NULL;
    training->checkpoint_digest = digest;
    json_t *spec = json_pack("{s:{}}", "params");
    job_spec_write(spec, trainer_params, params);
    digest = json_digest(spec);
    json_decref(spec);
    if (strcmp(digest.hex, training->params_digest.hex) != 0) {
        warm_drop_trainer(job->warm);
        training->trainer = new_trainer(job, training->checkpoint.net);
        if (!training->trainer)
            return NULL;
        training->params_digest = digest;
        training->is_placed = true;
    }
    int32_t chunks = trainer_pass(training->trainer)->chunks;
    if (chunks < params->chunks) {
        fprintf(stderr, "For lack of memory, a minibatch has %d chunks and not %d.\n", chunks,
                params->chunks);
        json_set_int(job->metrics, "minibatch_chunks", chunks);
    }
    return training;
}

void training_place(struct warm_training *training)
{
    if (!training->is_placed)
        pass_load(trainer_pass(training->trainer));
    training->is_placed = true;
}

static int load_egs(struct job *job, enum format format, size_t index, struct egs *egs)
{
    struct reader in;
    if (job_open(job, format, index, &in))
        return -1;
    *egs = objective_read_egs(job_objective(job), &in);
    return job_check(job, format, &in);
}

int job_load_validation(struct job *job, size_t shards, struct validation *v)
{
    v->shard_count = MIN(job_input_count(job, FORMAT_EGS), shards);
    v->shards = arena_new(&job->arena, struct egs, v->shard_count);
    for (size_t i = 0; i < v->shard_count; i++) {
        if (load_egs(job, FORMAT_EGS, i, &v->shards[i]))
            return -1;
    }
    return load_egs(job, FORMAT_HELD_OUT, 0, &v->held_out);
}

/* With LF-MMI, guessing pays the phone n-gram's cost of each phone. For speech, that comes to more
 * than this in each output frame. */
#define LFMMI_GUESSING (-0.7)

/* A small held-out set may be unlike the rest, so a good training objective then counts too. */
static int check_learning(struct job *job, const struct validation *v, double trained)
{
    enum { TELLING_FRAMES = 2000 };
    double held_out = v->totals.frames > 0 ? v->totals.log_probability / v->totals.frames : trained;
    double objective = v->totals.frames < TELLING_FRAMES ? MAX(held_out, trained) : held_out;
    bool is_lfmmi = job_objective(job) != &CROSS_ENTROPY;
    double guessing = is_lfmmi ? LFMMI_GUESSING : cross_entropy_of_priors(v->shards);
    if (objective > guessing)
        return 0;
    return fail(job->err, FAULT_INPUT,
                "the network has learnt nothing: its objective is %.3f, and guessing by the pdfs' "
                "frequencies gives %.3f. "
                "Check nnet.learning_rate and nnet.epochs, and that any given alignments belong to "
                "their features",
                objective, guessing);
}

static int validate(struct job *job, struct warm_training *training, double objective)
{
    const struct ending_params *params = job_params(job, ending);
    struct validation v = {0};
    training_place(training);
    if (job_load_validation(job, params->moment_frames > MOMENT_FRAMES ? MOMENT_SHARDS : 1, &v) ||
        trainer_validate(training->trainer, &v, params->moment_frames, job->err))
        return -1;
    if (v.totals.frames > 0) {
        double held_out = v.totals.log_probability / v.totals.frames;
        json_set_real(job->metrics, "held_out_objective", held_out);
        json_set_real(job->metrics, "held_out_accuracy", v.totals.correct / v.totals.frames);
        if (params->is_last && params->snapshots == 0)
            json_set_real(job->metrics, "final_held_out_objective", held_out);
    }
    return params->checks_learning ? check_learning(job, &v, objective) : 0;
}

/* The job's snapshots are those before it, less any that are too old, and its own. */
static int put_snapshot(struct job *job, const struct nnet *net, size_t wanted)
{
    const json_t *before = json_object_get(job->spec.inputs, format_name(FORMAT_SNAPSHOTS));
    size_t count = json_array_size(before);
    for (size_t i = count - MIN(count, wanted - 1); i < count; i++)
        json_array_append(json_array_at(job->outputs, format_name(FORMAT_SNAPSHOTS)),
                          json_array_get(before, i));
    struct buffer out = job_begin_output(FORMAT_SNAPSHOTS);
    nnet_write(net, &out);
    return job_put(job, FORMAT_SNAPSHOTS, &out);
}

int job_judge_iteration(struct job *job, struct warm_training *training, double objective)
{
    const struct ending_params *params = job_params(job, ending);
    json_set_real(job->metrics, "objective", objective);
    json_set_int(job->metrics, "trained_frames", params->trained_frames);
    if (params->is_last && params->snapshots == 0)
        json_set_int(job->metrics, "networks_combined", 1);
    return params->moment_frames > 0 ? validate(job, training, objective) : 0;
}

int job_put_iteration(struct job *job, struct warm_training *training)
{
    const struct ending_params *params = job_params(job, ending);
    if ((params->snapshots > 0 &&
         put_snapshot(job, training->checkpoint.net, (size_t)params->snapshots)) ||
        job_put_checkpoint(job, &training->checkpoint))
        return -1;
    training->checkpoint_digest = job_last_output(job, FORMAT_CHECKPOINT);
    return 0;
}
