/* The two ends of neural training: nnet-start makes the first checkpoint, and nnet-attach puts the
 * last one's network into the model. With no model, nnet-export writes it for Kaldi. */
#include "worker/jobs/jobs.h"

#include <string.h>

#include "nnet/checkpoint.h"
#include "nnet/nnet3.h"
#include "schemas/recipe_keys.h"
#include "worker/labelled.h"
#include "worker/model.h"
#include "worker/warm.h"

_Static_assert(2 * (int)RECIPE_LAYERS_MAX <= (int)NNET_HIDDEN_MAX &&
                   (int)RECIPE_TAPS_MAX <= (int)TAPS_MAX &&
                   (int)RECIPE_OFFSET_MAX <= (int)NNET_OFFSET_MAX,
               "every network that a recipe can list can be built");

static struct layer_spec take_offsets(const json_t *offsets, int32_t dim, int64_t low, int64_t high)
{
    struct layer_spec spec = {.dim = dim};
    for (size_t i = 0; i < MIN(json_array_size(offsets), (size_t)TAPS_MAX); i++) {
        int64_t offset = json_integer_value(json_array_get(offsets, i));
        if (offset >= low && offset <= high)
            spec.offsets[spec.taps++] = (int32_t)offset;
    }
    spec.taps = MAX(spec.taps, 1);
    return spec;
}

/* Of a factorised layer's offsets, the bottleneck takes those up to 0, and the rest those from 0.
 */
int32_t job_layers(const struct job *job, struct layer_spec layers[NNET_HIDDEN_MAX])
{
    const json_t *list = json_object_get(job->params, "layers");
    int32_t count = 0;
    for (size_t i = 0; i < MIN(json_array_size(list), (size_t)RECIPE_LAYERS_MAX); i++) {
        const json_t *layer = json_array_get(list, i);
        const json_t *offsets = json_object_get(layer, "offsets");
        int32_t bottleneck = json_get_int(layer, "bottleneck");
        if (bottleneck > 0) {
            layers[count] = take_offsets(offsets, bottleneck, -NNET_OFFSET_MAX, 0);
            layers[count++].is_linear = true;
        }
        layers[count] = take_offsets(offsets, json_get_int(layer, "dim"),
                                     bottleneck > 0 ? 0 : -NNET_OFFSET_MAX, NNET_OFFSET_MAX);
        layers[count++].bypass = (float)json_get_real(layer, "bypass");
    }
    return count;
}

static float param(const struct job *job, const char *name)
{
    return (float)json_get_real(job->params, name);
}

struct trainer *job_trainer(struct job *job, struct checkpoint *checkpoint, const struct egs *egs)
{
    /* Each attempt that ran out of memory halves the minibatch of the next. */
    int32_t wanted = json_get_int(job->params, "minibatch_chunks");
    struct training training = {
        .chunks = MAX(wanted >> CLAMP(job->shortages, 0, 30), 2),
        .frames = egs->shape.frames,
        .optimizer = {param(job, "nnet.momentum"), param(job, "nnet.l2"),
                      param(job, "nnet.max_gradient_norm"), param(job, "nnet.max_layer_change"),
                      param(job, "nnet.max_param_change")},
        .backstitch = param(job, "nnet.backstitch"),
        .backstitch_interval = json_get_int(job->params, "nnet.backstitch_interval"),
        .shuffle_chunks = json_get_int(job->params, "nnet.shuffle_buffer"),
        .sync_steps = json_get_int(job->params, "nnet.sync_minibatches")};
    warm_drop_model(job->warm);
    struct trainer *trainer = trainer_new(job->backend, checkpoint, &training, job->err);
    if (trainer && trainer_chunks(trainer) < wanted) {
        fprintf(stderr, "For lack of memory, a minibatch has %d chunks and not %d.\n",
                trainer_chunks(trainer), wanted);
        json_set_int(job->metrics, "minibatch_chunks", trainer_chunks(trainer));
    }
    return trainer;
}

static int start(struct job *job, int32_t inputs, int32_t classes)
{
    struct layer_spec layers[NNET_HIDDEN_MAX];
    int32_t count = job_layers(job, layers);

    bool adam = strcmp(json_get_text(job->params, "nnet.optimizer"), "adam") == 0;
    struct checkpoint *checkpoint = checkpoint_new(
        nnet_new(inputs, layers, count, classes, json_get_real(job->params, "weight_range"),
                 (uint64_t)json_get_i64(job->params, "seed")),
        adam ? OPTIMIZER_ADAM : OPTIMIZER_SGD);
    struct buffer out = job_begin_output(FORMAT_CHECKPOINT);
    checkpoint_write(checkpoint, &out);
    checkpoint_free(checkpoint);
    return job_put(job, FORMAT_CHECKPOINT, &out);
}

int run_nnet_start(struct job *job)
{
    struct outline outline;
    if (job_input_count(job, FORMAT_OUTLINE) > 0)
        return outline_load(job, &outline) ? -1 : start(job, outline.inputs, outline.classes);
    struct model model = {0};
    bool failed =
        model_load(job, &model) || start(job, model_nnet_inputs(&model), model.hmm.pdf_count);
    model_free(&model);
    return failed ? -1 : 0;
}

static int attach(struct job *job, struct model *model)
{
    struct reader in;
    if (job_open(job, FORMAT_CHECKPOINT, 0, &in))
        return -1;
    nnet_free(model->nnet);
    model->nnet = nnet_read(&in); /* a checkpoint starts with its network */
    json_set_text(model->settings, "scorer", json_get_text(job->params, "scorer"));
    json_set_text(job->facts, "scorer", json_get_text(job->params, "scorer"));
    return job_check(job, FORMAT_CHECKPOINT, &in) ? -1 : model_put(job, model);
}

int run_nnet_attach(struct job *job)
{
    struct model model = {0};
    bool failed = model_load(job, &model) || attach(job, &model);
    model_free(&model);
    return failed ? -1 : 0;
}

int run_nnet_export(struct job *job)
{
    struct outline outline;
    struct reader in;
    if (outline_load(job, &outline) || job_open(job, FORMAT_CHECKPOINT, 0, &in))
        return -1;
    struct nnet *net = nnet_read(&in);
    struct buffer text = {0};
    if (reader_require(&in, net && net->inputs == outline.inputs))
        nnet3_write(net, outline.transform, &text);
    nnet_free(net);
    if (job_check(job, FORMAT_CHECKPOINT, &in) || job_write_file(job, "final.raw", &text))
        return -1;
    buffer_add_text(&text, " [");
    for (int32_t i = 0; i < outline.classes; i++)
        buffer_printf(&text, " %.0f", outline.counts[i]);
    buffer_add_text(&text, " ]\n");
    return job_write_file(job, "counts.vec", &text);
}
