/* The two ends of neural training: nnet-start makes the first checkpoint, and nnet-attach puts the
 * last one's network into the model. */
#include "worker/jobs/jobs.h"

#include <string.h>

#include "nnet/checkpoint.h"
#include "schemas/recipe_keys.h"
#include "worker/model.h"

_Static_assert((int)RECIPE_LAYERS_MAX <= (int)NNET_HIDDEN_MAX &&
                   (int)RECIPE_TAPS_MAX <= (int)TAPS_MAX &&
                   (int)RECIPE_OFFSET_MAX <= (int)NNET_OFFSET_MAX,
               "every network that a recipe can list can be built");

int32_t job_layers(const struct job *job, struct layer_spec layers[NNET_HIDDEN_MAX])
{
    const json_t *list = json_object_get(job->params, "layers");
    size_t count = MIN(json_array_size(list), (size_t)NNET_HIDDEN_MAX);
    for (size_t i = 0; i < count; i++) {
        const json_t *layer = json_array_get(list, i);
        const json_t *offsets = json_object_get(layer, "offsets");
        layers[i] = (struct layer_spec){
            json_get_int(layer, "dim"),
            (int32_t)CLAMP(json_array_size(offsets), (size_t)1, (size_t)TAPS_MAX),
            {0}};
        for (int32_t tap = 0; tap < layers[i].taps; tap++)
            layers[i].offsets[tap] =
                (int32_t)json_integer_value(json_array_get(offsets, (size_t)tap));
    }
    return (int32_t)count;
}

static int start(struct job *job, const struct model *model)
{
    struct layer_spec layers[NNET_HIDDEN_MAX];
    int32_t count = job_layers(job, layers);
    int32_t inputs = model_nnet_inputs(model);
    bool adam = strcmp(json_get_text(job->params, "nnet.optimizer"), "adam") == 0;
    struct checkpoint *checkpoint =
        checkpoint_new(nnet_new(inputs, layers, count, model->hmm.pdf_count,
                                (uint64_t)json_get_i64(job->params, "seed")),
                       adam ? OPTIMIZER_ADAM : OPTIMIZER_SGD);
    struct buffer out = job_begin_output(FORMAT_CHECKPOINT);
    checkpoint_write(checkpoint, &out);
    checkpoint_free(checkpoint);
    return job_put(job, FORMAT_CHECKPOINT, &out);
}

int run_nnet_start(struct job *job)
{
    struct model model = {0};
    bool failed = model_load(job, &model) || start(job, &model);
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
