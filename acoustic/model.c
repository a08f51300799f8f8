#include "acoustic/model.h"

#include "base/artifact.h"
#include "compute/refiner.h"

#include <string.h>

enum { VERSION_1_CONTEXT = 3, TRIPHONE_DIM_MAX = 40, BINS_MAX = 128 };
enum { DELTA_ORDER_MAX = 2, SPLICE_CONTEXT_MAX = 32, FEATURE_DIM_MAX = 4096 };

static const char *const SCORER_NAMES[] = {"gmm", "nnet", "combined"};
static const char *const SOURCE_NAMES[] = {"", "cepstra", "filterbank"};
static const char *const CMVN_NAMES[] = {"", "mean", "mean and variance", "none"};
static const char *const WINDOW_NAMES[] = {"", "hamming", "hanning", "rectangular"};

/* `count` if the name is not among them. */
static size_t index_of(const char *const *names, size_t count, const char *name)
{
    size_t i = 0;
    while (i < count && strcmp(names[i], name) != 0)
        i++;
    return i;
}

const char *scorer_name(enum scorer_kind scorer)
{
    return SCORER_NAMES[scorer];
}

enum scorer_kind scorer_from_name(const char *name)
{
    return (enum scorer_kind)index_of(SCORER_NAMES, SCORER_KINDS, name);
}

struct feature_options feature_options_from(const json_t *features)
{
    return (struct feature_options){
        .sample_rate = json_get_int(features, "sample_rate"),
        .frame_shift_ms = json_get_real(features, "frame_shift_ms"),
        .frame_length_ms = json_get_real(features, "frame_length_ms"),
        .cepstra = json_get_int(features, "cepstra"),
        .mfcc_bins = json_get_int(features, "mfcc_bins"),
        .fbank_bins = json_get_int(features, "fbank_bins"),
        .low_hz = json_get_real(features, "low_hz"),
        .high_hz = json_get_real(features, "high_hz"),
        .dither = json_get_real(features, "dither"),
        .use_energy = json_get_bool(features, "use_energy"),
        .squeeze = json_get_bool(features, "squeeze"),
        .source = (enum feature_source)index_of(SOURCE_NAMES, FEATURE_SOURCES,
                                                json_get_text(features, "given")),
        .cmvn = (enum cmvn_kind)index_of(CMVN_NAMES, CMVN_KINDS, json_get_text(features, "cmvn")),
        .window = (enum window_type)index_of(WINDOW_NAMES, WINDOW_TYPES,
                                             json_get_text(features, "window"))};
}

json_t *feature_options_to_json(const struct feature_options *options)
{
    const struct feature_options *o = options;
    return json_pack("{s:i,s:f,s:f,s:i,s:i,s:i,s:f,s:f,s:f,s:b,s:b,s:s*,s:s*,s:s*}", "sample_rate",
                     o->sample_rate, "frame_shift_ms", o->frame_shift_ms, "frame_length_ms",
                     o->frame_length_ms, "cepstra", o->cepstra, "mfcc_bins", o->mfcc_bins,
                     "fbank_bins", o->fbank_bins, "low_hz", o->low_hz, "high_hz", o->high_hz,
                     "dither", o->dither, "use_energy", o->use_energy, "squeeze", o->squeeze,
                     "given", o->source == FROM_AUDIO ? NULL : SOURCE_NAMES[o->source], "cmvn",
                     o->cmvn ? CMVN_NAMES[o->cmvn] : NULL, "window",
                     o->window ? WINDOW_NAMES[o->window] : NULL);
}

/* Bounds what a stored model can make a reader allocate. */
bool feature_options_are_in_range(const struct feature_options *options)
{
    const struct feature_options *o = options;
    return o->sample_rate >= 4000 && o->sample_rate <= 96000 && o->frame_shift_ms >= 2 &&
           o->frame_shift_ms <= 30 && o->frame_length_ms >= 5 && o->frame_length_ms <= 100 &&
           o->cepstra >= 1 && MIN(o->mfcc_bins, o->fbank_bins) >= 3 &&
           MAX(o->cepstra, MAX(o->mfcc_bins, o->fbank_bins)) <= BINS_MAX && o->low_hz >= 0 &&
           o->dither >= 0 && o->dither <= 1000 && o->source < FEATURE_SOURCES &&
           o->cmvn < CMVN_KINDS && o->window < WINDOW_TYPES;
}

void model_free(struct model *model)
{
    json_decref(model->optional);
    free(model->language);
    free(model->lexicon);
    free(model->refiner);
    hmm_free(&model->hmm);
    gmm_free(&model->gmm);
    gmm_free(&model->unadapted_gmm);
    free(model->frontend.projection);
    free(model->frontend.online_cmvn);
    nnet_free(model->nnet);
    nnet_free(model->posterior_nnet);
    *model = (struct model){0};
}

struct frontend frontend_of_monophones(int32_t cepstra)
{
    return (struct frontend){2, 0, 3 * cepstra, NULL, true, true, NULL};
}

struct frontend frontend_of_triphones(int32_t cepstra, int32_t context)
{
    int32_t dim = MIN((2 * context + 1) * cepstra, TRIPHONE_DIM_MAX);
    return (struct frontend){0, context, dim, NULL, true, true, NULL};
}

int32_t model_nnet_inputs(const struct model *model)
{
    return (model->frontend.nnet_takes_fbank ? model->features.fbank_bins : 0) +
           (model->frontend.nnet_takes_features ? model->frontend.dim : 0);
}

int model_check_scorer(const struct model *model, enum scorer_kind scorer, const char *name,
                       struct error *err)
{
    if (scorer != SCORER_GMM && !model->nnet)
        return fail(err, FAULT_INPUT, "%s holds no network; set final_model to gmm or auto", name);
    if (scorer != SCORER_NNET && !model_has_gmm(model))
        return fail(err, FAULT_INPUT, "%s holds no GMM; set final_model to nnet or auto", name);
    return 0;
}

static size_t projection_size(const struct model *model)
{
    return (size_t)model->frontend.dim *
           (size_t)frontend_spliced_dim(&model->frontend, model->features.cepstra);
}

static size_t online_cmvn_size(const struct model *model)
{
    return 3 * (size_t)model->features.fbank_bins;
}

void model_write(const struct model *model, struct buffer *out)
{
    json_t *settings =
        json_pack("{s:o,s:O*,s:s,s:b,s:i}", "features", feature_options_to_json(&model->features),
                  "optional", model->optional, "scorer", scorer_name(model->scorer), "adapted",
                  model->is_adapted, "passes", model->gmm_passes);
    if (model->is_lfmmi)
        json_object_set_new(settings, "lf_mmi", json_true());
    if (model->language)
        json_set_text(settings, "language", model->language);
    if (model->lexicon)
        json_object_set_new(settings, "lexicon", json_true());
    if (model->refiner)
        json_object_set_new(settings, "refiner", json_true());
    if (model->unadapted_gmm.pdf_count > 0)
        json_object_set_new(settings, "unadapted_gmm", json_true());
    if (model->hmm.has_placed_neighbours)
        json_object_set_new(settings, "placed_neighbours", json_true());
    if (model->is_imported)
        json_set_real(settings, "toolkit_lead_ms", model->toolkit_lead_ms);
    char *text = json_canonical(settings);
    put_string(out, text);
    free(text);
    json_decref(settings);
    if (model->lexicon)
        put_string(out, model->lexicon);
    hmm_write(&model->hmm, out);
    const struct frontend *f = &model->frontend;
    const int32_t fields[] = {f->delta_order,      f->splice_context,      f->dim,
                              f->nnet_takes_fbank, f->nnet_takes_features, model_has_gmm(model)};
    buffer_add(out, fields, sizeof fields);
    if (model_has_gmm(model))
        gmm_write(&model->gmm, out);
    put_i32(out, model->frontend.projection != NULL);
    if (model->frontend.projection)
        put_array(out, model->frontend.projection, projection_size(model), sizeof(float));
    put_i32(out, model->nnet != NULL);
    if (model->nnet)
        nnet_write(model->nnet, out);
    if (model->is_lfmmi)
        put_array(out, f->online_cmvn, online_cmvn_size(model), sizeof(float));
    if (model->refiner)
        put_array(out, model->refiner, refiner_length(model->hmm.phones.count), sizeof(float));
    if (model->unadapted_gmm.pdf_count > 0)
        gmm_write(&model->unadapted_gmm, out);
}

/* Returns them, since they also say which parts follow. */
static json_t *read_settings(struct model *model, struct reader *in)
{
    json_t *settings = json_loads(get_string(in), 0, NULL);
    model->features = feature_options_from(json_object_get(settings, "features"));
    model->optional = json_incref(json_object_get(settings, "optional"));
    model->scorer = scorer_from_name(json_get_text(settings, "scorer"));
    model->is_adapted = json_get_bool(settings, "adapted");
    model->is_lfmmi = json_get_bool(settings, "lf_mmi");
    model->gmm_passes = json_get_int(settings, "passes");
    if (json_object_get(settings, "language"))
        model->language = mem_strdup(json_get_text(settings, "language"));
    if (json_get_bool(settings, "lexicon"))
        model->lexicon = mem_strdup(get_string(in));
    model->hmm.has_placed_neighbours = json_get_bool(settings, "placed_neighbours");
    model->is_imported = json_object_get(settings, "toolkit_lead_ms");
    model->toolkit_lead_ms = json_get_real(settings, "toolkit_lead_ms");
    reader_require(in, feature_options_are_in_range(&model->features) &&
                           model->scorer < SCORER_KINDS && model->toolkit_lead_ms >= 0 &&
                           model->toolkit_lead_ms <= model->features.frame_length_ms);
    return settings;
}

/* The bound keeps every score finite. */
static void read_refiner(struct model *model, struct reader *in)
{
    size_t length = refiner_length(model->hmm.phones.count);
    const float *weights = get_array(in, length, sizeof *weights);
    for (size_t i = 0; i < length && !in->failed; i++)
        reader_require(in, fabsf(weights[i]) < 1e4F);
    if (!in->failed)
        model->refiner = mem_copy(weights, length, sizeof *weights);
}

static void read_frontend(struct frontend *frontend, struct reader *in)
{
    frontend->delta_order = get_bounded(in, 0, DELTA_ORDER_MAX);
    frontend->splice_context = get_bounded(in, 0, SPLICE_CONTEXT_MAX);
    frontend->dim = get_bounded(in, 1, FEATURE_DIM_MAX);
    frontend->nnet_takes_fbank = get_bounded(in, 0, 1);
    frontend->nnet_takes_features = get_bounded(in, 0, 1);
}

/* fMLLR is estimated with the GMM, so an adapted model needs one. An LF-MMI model has its tree
 * before it has its network. */
static bool parts_agree(const struct model *m)
{
    bool gmm_agrees = model_has_gmm(m) ? m->gmm.pdf_count == m->hmm.pdf_count &&
                                             m->gmm.dim == m->frontend.dim && !m->is_lfmmi
                                       : (m->nnet || m->is_lfmmi) && !m->is_adapted;
    bool nnet_agrees = !m->nnet || (m->nnet->classes == m->hmm.pdf_count &&
                                    m->nnet->subsampling == model_subsampling(m) &&
                                    m->nnet->inputs == model_nnet_inputs(m));
    const struct gmm *first = model_gmm(m, false);
    return gmm_agrees && nnet_agrees && first->pdf_count == m->gmm.pdf_count &&
           first->dim == m->gmm.dim && !(m->is_lfmmi && m->features.squeeze) &&
           (m->frontend.projection ||
            m->frontend.dim == frontend_spliced_dim(&m->frontend, m->features.cepstra));
}

void model_read(struct model *model, struct reader *in)
{
    int32_t version = artifact_version(in->data);
    struct frontend *frontend = &model->frontend;
    json_auto_t *settings = read_settings(model, in);
    hmm_read(&model->hmm, in, version);
    if (version > 1)
        read_frontend(frontend, in);
    if (version == 1 || get_bounded(in, 0, 1))
        gmm_read(&model->gmm, in);
    bool has_projection = get_bounded(in, 0, 1);
    if (in->failed)
        return;
    if (version == 1)
        *frontend = has_projection
                        ? frontend_of_triphones(model->features.cepstra, VERSION_1_CONTEXT)
                        : frontend_of_monophones(model->features.cepstra);
    const float *projection =
        has_projection ? get_array(in, projection_size(model), sizeof(float)) : NULL;
    if (projection)
        frontend->projection = mem_copy(projection, projection_size(model), sizeof(float));
    if (get_bounded(in, 0, 1))
        model->nnet = nnet_read(in);
    const float *cmvn =
        model->is_lfmmi ? get_array(in, online_cmvn_size(model), sizeof(float)) : NULL;
    if (cmvn)
        frontend->online_cmvn = mem_copy(cmvn, online_cmvn_size(model), sizeof(float));
    if (json_get_bool(settings, "refiner"))
        read_refiner(model, in);
    if (json_get_bool(settings, "unadapted_gmm"))
        gmm_read(&model->unadapted_gmm, in);
    if (reader_require(in, parts_agree(model)) && model->is_lfmmi && model->nnet) {
        model->posterior_nnet = nnet_of_output(model->nnet, model->nnet->output_count - 1);
        reader_require(in, model->posterior_nnet->classes == model->hmm.pdf_count);
    }
}
