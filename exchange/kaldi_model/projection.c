#include "exchange/kaldi_model/projection.h"

#include "corpus/kaldi/matrix.h"
#include "exchange/kaldi_model/fields.h"

#include <math.h>

enum { CONTEXT_MAX = 32, DELTA_ORDER_MAX = 2, PITCH_FEATURES_MAX = 4 };
#define WEIGHT_MAX 1e6F

/* Kaldi's features are this matrix times the spliced frames, plus any column that is left over. */
struct transform {
    struct matrix matrix;
    int32_t left_context, inputs;
};

static void transform_free(struct transform *t)
{
    matrix_free(&t->matrix);
}

static const char *parse_matrix(struct ark *ark, void *result)
{
    struct matrix *matrix = result;
    matrix_read(ark, matrix);
    for (size_t i = 0; i < matrix->values.count; i++)
        kaldi_require(ark, fabsf(matrix->values.items[i]) < WEIGHT_MAX);
    return NULL;
}

/* `found` values stand where `blocks` frames or orders of the cepstra belong, and perhaps an
 * offset. Kaldi's recipes paste pitch on without leaving word of it in the model's folder. */
static int refuse_width(const struct model_files *files, const char *name, int32_t found,
                        int32_t blocks, const struct kaldi_options *o, struct error *err)
{
    int32_t extra = found / blocks - o->features.cepstra;
    if (found % blocks <= 1 && extra > 0 && extra <= PITCH_FEATURES_MAX) {
        SCOPED_FREE char *what = mem_printf("pitch features (%d beside the %d cepstra of %s)",
                                            extra, o->features.cepstra, o->file);
        return model_files_refuse(files, name, what, err);
    }
    return fail(err, FAULT_INPUT,
                "%s takes %d values for each frame, and %s gives %d; copy in all the files that it "
                "was trained with, such as final.mat or lda.mat, splice_opts and delta_opts",
                model_files_name(files, name).text, found, o->file, blocks * o->features.cepstra);
}

/* The matrix's width has the last word on the splicing, which MFA does not always record. */
static int read_lda(struct transform *t, struct frontend *frontend, const char *name,
                    const struct kaldi_options *o, const struct model_files *files,
                    struct error *err)
{
    if (model_files_parse(files, name, parse_matrix, &t->matrix, err))
        return -1;
    if (t->matrix.rows != frontend->dim)
        return model_files_mismatch(files, name, err);
    int32_t cepstra = o->features.cepstra;
    int32_t columns = t->matrix.columns;
    int32_t left = MAX(o->left_context, 0);
    int32_t right = MAX(o->right_context, 0);
    if (columns / cepstra != left + 1 + right && columns % (2 * cepstra) == cepstra)
        left = right = columns / cepstra / 2;
    t->left_context = left;
    t->inputs = (left + 1 + right) * cepstra;
    frontend->splice_context = MAX(left, right);
    if (columns != t->inputs && columns != t->inputs + 1)
        return refuse_width(files, name, columns, left + 1 + right, o, err);
    return frontend->splice_context > CONTEXT_MAX
               ? model_files_refuse(files, name, "splicing of over 32 frames on a side", err)
               : 0;
}

static int take_deltas(struct transform *t, struct frontend *frontend,
                       const struct kaldi_options *o, const struct model_files *files,
                       struct error *err)
{
    if (o->delta_order < 0 || o->delta_order > DELTA_ORDER_MAX)
        return model_files_refuse(files, "delta_opts", "a --delta-order above 2", err);
    int32_t dim = frontend->dim;
    frontend->delta_order = o->delta_order;
    if (dim != frontend_spliced_dim(frontend, o->features.cepstra))
        return refuse_width(files, "final.mdl", dim, o->delta_order + 1, o, err);
    t->inputs = t->matrix.rows = t->matrix.columns = dim;
    float *identity = vector_reserve(&t->matrix.values, (size_t)dim * (size_t)dim);
    for (int32_t i = 0; i < dim * dim; i++)
        identity[i] = i / dim == i % dim ? 1 : 0;
    return 0;
}

/* What turns a cepstrum of drover's into the model's. Normalised variance leaves only the sign. */
static double lifter_ratio(const struct kaldi_options *o, int32_t cepstrum)
{
    double ratio =
        features_lifter(o->lifter, cepstrum) / features_lifter(FEATURES_LIFTER, cepstrum);
    return o->features.cmvn == CMVN_MEAN_AND_VARIANCE ? copysign(1, ratio) : ratio;
}

/* 1 over the deviation of one feature within a Gaussian. */
static float scale_of(const struct mixtures *pdfs, int32_t feature)
{
    double sum = 0;
    for (size_t at = 0; at < pdfs->parameters.count; at += gmm_width(pdfs->dim)) {
        const float *gaussian = pdfs->parameters.items + at;
        sum += gaussian[0] * gaussian[1 + pdfs->dim + feature];
    }
    return (float)sqrt((double)pdfs->ends.count / sum);
}

static void move_feature(struct mixtures *pdfs, int32_t feature, float offset, float scale)
{
    for (size_t at = 0; at < pdfs->parameters.count; at += gmm_width(pdfs->dim)) {
        float *mean = pdfs->parameters.items + at + 1 + feature;
        *mean = (*mean - offset) * scale;
        mean[pdfs->dim] *= scale * scale;
    }
}

int projection_import(struct frontend *frontend, struct mixtures *pdfs, struct mixtures *unadapted,
                      const struct kaldi_options *options, const struct model_files *files,
                      struct error *err)
{
    SCOPED(transform_free) struct transform t = {0};
    *frontend =
        (struct frontend){.dim = pdfs->dim, .nnet_takes_fbank = true, .nnet_takes_features = true};
    const char *lda = model_files_have(files, "final.mat") ? "final.mat" : "lda.mat";
    if (model_files_have(files, lda) ? read_lda(&t, frontend, lda, options, files, err)
                                     : take_deltas(&t, frontend, options, files, err))
        return -1;
    int32_t cepstra = options->features.cepstra;
    size_t width = (size_t)frontend_spliced_dim(frontend, cepstra);
    size_t unused = (size_t)(frontend->splice_context - t.left_context) * (size_t)cepstra;
    frontend->projection = mem_alloc((size_t)frontend->dim * width, sizeof(float));
    for (int32_t feature = 0; feature < frontend->dim; feature++) {
        const float *given = t.matrix.values.items + (size_t)feature * (size_t)t.matrix.columns;
        float *row = frontend->projection + (size_t)feature * width + unused;
        float scale = scale_of(pdfs, feature);
        for (int32_t i = 0; i < t.inputs; i++)
            row[i] = (float)(scale * given[i] * lifter_ratio(options, i % cepstra));
        float offset = t.matrix.columns > t.inputs ? given[t.inputs] : 0;
        move_feature(pdfs, feature, offset, scale);
        move_feature(unadapted, feature, offset, scale);
    }
    return 0;
}
