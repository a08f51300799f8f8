/* The two ends of neural training: nnet-start makes the first checkpoint, of the model's network if
 * it has one, and nnet-attach puts the last one's network into the model. With no model,
 * nnet-export writes it for Kaldi. */
#include "schemas/paths.h"
#include "worker/io/outputs.h"
#include "worker/jobs/nnet_jobs.h"

#include "acoustic/lfmmi/start.h"
#include "exchange/imported_frames.h"
#include "exchange/nnet3.h"
#include "schemas/recipe/recipe_keys.h"

_Static_assert(2 * (int)RECIPE_LAYERS_MAX + LFMMI_HEAD_LAYERS <= (int)NNET_LAYERS_MAX &&
                   (int)RECIPE_TAPS_MAX <= (int)TAPS_MAX &&
                   (int)RECIPE_OFFSET_MAX <= (int)NNET_OFFSET_MAX,
               "every network that a recipe can list can be built");

int32_t job_layers(const struct job *job, struct layer_spec layers[NNET_LAYERS_MAX])
{
    const json_t *list = job_params(job, layers)->layers;
    int32_t count = 0;
    for (size_t i = 0; i < MIN(json_array_size(list), (size_t)RECIPE_LAYERS_MAX); i++) {
        const json_t *layer = json_array_get(list, i);
        const json_t *offsets = json_object_get(layer, "offsets");
        struct layer_spec spec = {.dim = json_get_int(layer, "dim"),
                                  .taps = (int32_t)MIN(json_array_size(offsets), (size_t)TAPS_MAX),
                                  .bypass = (float)json_get_real(layer, "bypass"),
                                  .height = json_get_int(layer, "height")};
        for (int32_t tap = 0; tap < spec.taps; tap++)
            spec.offsets[tap] = (int32_t)json_integer_value(json_array_get(offsets, (size_t)tap));
        count = layers_append(layers, count, spec, json_get_int(layer, "bottleneck"));
    }
    return count;
}

static int start(struct job *job, int32_t inputs, int32_t classes)
{
    const struct nnet_start_params *params = job_params(job, nnet_start);
    struct layer_spec layers[NNET_LAYERS_MAX];
    int32_t count = job_layers(job, layers);
    if (job_input_count(job, FORMAT_UNTRAINED) > 0)
        count = lfmmi_complete_layers(layers, count, classes);
    else
        layers[count++] = (struct layer_spec){.dim = classes, .taps = 1, .kind = LAYER_OUTPUT};
    struct nnet *net =
        nnet_new(inputs, layers, count, params->weight_range, (uint64_t)params->seed);
    if (!net)
        return fail(
            job->err, FAULT_INPUT,
            "nnet.layers make no network; check each bypass, and that each height is the one below "
            "it, or the first the %d inputs, divided by a whole number and rounded up",
            inputs);
    int status = job_put_checkpoint(job, &(struct checkpoint){net, NULL});
    nnet_free(net);
    return status;
}

int run_nnet_start(struct job *job)
{
    struct outline outline;
    if (job_input_count(job, FORMAT_OUTLINE) > 0)
        return outline_load(job, &outline) ? -1 : start(job, outline.inputs, outline.classes);
    struct model model = {0};
    bool failed = model_load_target(job, &model) ||
                  (model.nnet ? job_put_checkpoint(job, &(struct checkpoint){model.nnet, NULL})
                              : start(job, model_nnet_inputs(&model), model.hmm.pdf_count));
    model_free(&model);
    return failed ? -1 : 0;
}

/* A new LF-MMI model takes over what corrections have taught the one that aligned for it. */
static int take_refiner(struct job *job, struct model *model)
{
    SCOPED(model_free) struct model aligning = {0};
    if (job_input_count(job, FORMAT_UNTRAINED) == 0)
        return 0;
    int status = model_load(job, &aligning);
    free(model->refiner);
    model->refiner = aligning.refiner;
    aligning.refiner = NULL;
    return status;
}

int run_nnet_attach(struct job *job)
{
    struct model model = {0};
    bool failed = model_load_target(job, &model) || take_refiner(job, &model);
    if (!failed) {
        nnet_free(model.nnet);
        model.nnet = job_nnet(job, FORMAT_CHECKPOINT, 0);
        model.scorer = scorer_from_name(job_params(job, scorer)->scorer);
        facts_state(job->facts, scorer, job_params(job, scorer)->scorer);
        facts_state(job->facts, adapted, model.is_adapted);
        facts_state(job->facts, is_lfmmi, model.is_lfmmi);
        failed = !model.nnet || model_put(job, &model);
    }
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
    return job_write_file(job, "counts.vec", &text) ||
           outputs_prune(job, output_groups_outdated_by(GROUP_NETWORK));
}
