#include "acoustic/model.h"

#include "base/files/inputs.h"
#include "corpus/features/cmvn.h"
#include "schemas/recipe/recipe.h"

#define MODEL_BYTES_MAX ((size_t)8 << 30)

struct feature_options feature_options_from(const json_t *features)
{
    return (struct feature_options){.sample_rate = json_get_int(features, "sample_rate"),
                                    .frame_shift_ms = json_get_real(features, "frame_shift_ms"),
                                    .frame_length_ms = json_get_real(features, "frame_length_ms"),
                                    .cepstra = json_get_int(features, "cepstra"),
                                    .mfcc_bins = json_get_int(features, "mfcc_bins"),
                                    .fbank_bins = json_get_int(features, "fbank_bins"),
                                    .low_hz = json_get_real(features, "low_hz"),
                                    .high_hz = json_get_real(features, "high_hz"),
                                    .dither = json_get_real(features, "dither"),
                                    .use_energy = json_get_bool(features, "use_energy")};
}

void model_free(struct model *model)
{
    json_decref(model->settings);
    hmm_free(&model->hmm);
    gmm_free(&model->gmm);
    free(model->projection);
    nnet_free(model->nnet);
    *model = (struct model){0};
}

int32_t model_cepstra(const struct model *model)
{
    return json_get_int(json_object_get(model->settings, "features"), "cepstra");
}

int32_t model_nnet_inputs(const struct model *model)
{
    return json_get_int(json_object_get(model->settings, "features"), "fbank_bins") +
           model->gmm.dim;
}

static size_t projection_size(const struct model *model)
{
    return (size_t)model->gmm.dim * (size_t)spliced_dim(model_cepstra(model));
}

struct buffer model_encode(const struct model *model)
{
    struct buffer out = job_begin_output(FORMAT_MODEL);
    char *settings = json_canonical(model->settings);
    put_string(&out, settings);
    free(settings);
    hmm_write(&model->hmm, &out);
    gmm_write(&model->gmm, &out);
    put_i32(&out, model->projection != NULL);
    if (model->projection)
        put_array(&out, model->projection, projection_size(model), sizeof(float));
    put_i32(&out, model->nnet != NULL);
    if (model->nnet)
        nnet_write(model->nnet, &out);
    return out;
}

static void decode(struct model *model, struct reader *in)
{
    model->settings = json_loads(get_string(in), 0, NULL);
    hmm_read(&model->hmm, in);
    gmm_read(&model->gmm, in);
    if (!reader_require(in, recipe_section_is_in_range(json_object_get(model->settings, "features"),
                                                       "features")))
        return;
    const float *projection =
        get_bounded(in, 0, 1) ? get_array(in, projection_size(model), sizeof(float)) : NULL;
    if (projection)
        model->projection = mem_copy(projection, projection_size(model), sizeof(float));
    if (get_bounded(in, 0, 1))
        model->nnet = nnet_read(in);
    reader_require(in, model->gmm.pdf_count == model->hmm.pdf_count &&
                           (projection || model->gmm.dim == DELTA_ORDERS * model_cepstra(model)));
    reader_require(in, !model->nnet || (model->nnet->classes == model->hmm.pdf_count &&
                                        model->nnet->subsampling == 1 &&
                                        model->nnet->inputs == model_nnet_inputs(model)));
}

int model_load(struct job *job, struct model *model)
{
    struct reader in;
    if (job_open(job, FORMAT_MODEL, 0, &in))
        return -1;
    decode(model, &in);
    return job_check(job, FORMAT_MODEL, &in);
}

int model_put(struct job *job, const struct model *model)
{
    struct buffer out = model_encode(model);
    return job_put(job, FORMAT_MODEL, &out);
}

static int decode_file(const struct buffer *bytes, const char *path, struct model *model,
                       struct error *err)
{
    struct digest digest;
    struct reader in;
    if (!artifact_has_magic(bytes))
        return fail(err, FAULT_INPUT, "%s is not a drover model; name the model.drover of a run",
                    path);
    if (!artifact_is_intact(bytes, &digest))
        return fail(err, FAULT_INPUT, "%s is damaged or cut short; copy it again", path);
    if (artifact_open(bytes, &FORMATS[FORMAT_MODEL].header, path, &in, err))
        return -1;
    decode(model, &in);
    if (in.failed)
        return fail(err, FAULT_INPUT, "%s is malformed at byte %zu; train it again", path,
                    in.position);
    return 0;
}

int model_read_file(const char *path, struct model *model, struct error *err)
{
    struct buffer bytes = {0};
    int status =
        input_read(path, MODEL_BYTES_MAX, &bytes, err) ? -1 : decode_file(&bytes, path, model, err);
    buffer_free(&bytes);
    return status;
}
