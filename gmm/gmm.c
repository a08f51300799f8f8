#include "gmm/gmm.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "compute/cpu/vector.h"

/* A block's products for a thousand Gaussians stay in the second-level cache. */
enum { BLOCK_FRAMES = 128, DIM_MAX = 4096 };

void gmm_init(struct gmm *gmm, int32_t dim, int32_t pdf_count, int32_t *first, float *parameters)
{
    size_t width = gmm_width(dim);
    gmm->dim = dim;
    gmm->pdf_count = pdf_count;
    gmm->first = first;
    gmm->parameters = parameters;
    gmm->linear = mem_alloc((size_t)gmm_size(gmm) * width, sizeof(float));
    for (size_t g = 0; g < (size_t)gmm_size(gmm); g++) {
        const float *gaussian = parameters + g * width;
        float *linear = gmm->linear + g * width;
        double constant = log((double)gaussian[0]);
        for (int32_t i = 1; i <= dim; i++) {
            double mean = gaussian[i];
            double variance = gaussian[dim + i];
            constant -= 0.5 * (log(2 * M_PI * variance) + mean * mean / variance);
            linear[i] = (float)(mean / variance);
            linear[dim + i] = (float)(-0.5 / variance);
        }
        linear[0] = (float)constant;
    }
}

void gmm_free(struct gmm *gmm)
{
    free(gmm->first);
    free(gmm->parameters);
    free(gmm->linear);
    *gmm = (struct gmm){0};
}

void gmm_expand(const float *features, int32_t frames, int32_t dim, float *expanded)
{
    for (int32_t t = 0; t < frames; t++, features += dim, expanded += gmm_width(dim)) {
        expanded[0] = 1;
        for (int32_t i = 0; i < dim; i++) {
            expanded[1 + i] = features[i];
            expanded[1 + dim + i] = features[i] * features[i];
        }
    }
}

void gmm_score(const struct gmm *gmm, const float *features, int32_t frames, const int32_t *pdfs,
               int32_t count, float *scores)
{
    size_t width = gmm_width(gmm->dim);
    struct buffer chosen = {0};
    for (int32_t c = 0; c < count; c++)
        buffer_add(&chosen, gmm->linear + (size_t)gmm->first[pdfs[c]] * width,
                   (size_t)(gmm->first[pdfs[c] + 1] - gmm->first[pdfs[c]]) * width * sizeof(float));
    size_t gaussians = chosen.size / (width * sizeof(float));
    float *expanded = mem_resize(NULL, BLOCK_FRAMES * width, sizeof(float));
    float *products = mem_resize(NULL, BLOCK_FRAMES * gaussians, sizeof(float));
    float sums[BLOCK_FRAMES];
    for (int32_t start = 0; start < frames; start += BLOCK_FRAMES) {
        int32_t block = MIN(BLOCK_FRAMES, frames - start);
        gmm_expand(features + (size_t)start * (size_t)gmm->dim, block, gmm->dim, expanded);
        vector_product_nt((int32_t)gaussians, block, (int32_t)width, (const float *)chosen.data,
                          expanded, products);
        float *rows = products;
        for (int32_t c = 0; c < count; c++) {
            size_t mixed = (size_t)(gmm->first[pdfs[c] + 1] - gmm->first[pdfs[c]]);
            vector_log_sum_rows(rows, mixed, (size_t)block, sums);
            rows += mixed * (size_t)block;
            for (int32_t t = 0; t < block; t++)
                scores[(size_t)(start + t) * (size_t)count + (size_t)c] = sums[t];
        }
        progress_tick();
    }
    free(products);
    free(expanded);
    buffer_free(&chosen);
}

float gmm_shares(const struct gmm *gmm, int32_t pdf, const float *expanded,
                 float shares[MIXTURE_MAX])
{
    size_t width = gmm_width(gmm->dim);
    size_t first = (size_t)gmm->first[pdf];
    size_t count = (size_t)gmm->first[pdf + 1] - first;
    for (size_t g = 0; g < count; g++)
        shares[g] = vector_dot(gmm->linear + (first + g) * width, expanded, width);
    float top = vector_max(shares, count);
    float sum = vector_exp(shares, top, count);
    for (size_t g = 0; g < count; g++)
        shares[g] /= sum;
    return top + logf(sum);
}

void gmm_write(const struct gmm *gmm, struct buffer *out)
{
    put_i32(out, gmm->dim);
    put_i32(out, gmm->pdf_count);
    for (int32_t pdf = 0; pdf < gmm->pdf_count; pdf++)
        put_i32(out, gmm->first[pdf + 1]);
    put_array(out, gmm->parameters, (size_t)gmm_size(gmm) * gmm_width(gmm->dim), sizeof(float));
}

void gmm_read(struct gmm *gmm, struct reader *in)
{
    int32_t dim = get_bounded(in, 1, DIM_MAX);
    int32_t pdf_count = get_count(in);
    int32_t *first = mem_alloc((size_t)pdf_count + 1, sizeof *first);
    for (int32_t pdf = 0; pdf < pdf_count; pdf++)
        first[pdf + 1] =
            get_bounded(in, first[pdf] + 1, MIN(first[pdf] + MIXTURE_MAX, INT32_MAX / 2));
    size_t count = (size_t)first[pdf_count] * gmm_width(dim);
    const float *stored = get_array(in, count, sizeof *stored);
    for (size_t i = 0; i < count && !in->failed; i++) {
        bool is_mean = i % gmm_width(dim) >= 1 && i % gmm_width(dim) <= (size_t)dim;
        reader_require(in, isfinite(stored[i]) && (is_mean || stored[i] > 0));
    }
    if (in->failed) {
        free(first);
        return;
    }
    gmm_init(gmm, dim, pdf_count, first,
             memcpy(mem_alloc(count, sizeof(float)), stored, count * sizeof(float)));
}
