#include "gmm/gmm.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { DIM_MAX = 4096 };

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
        /* One logarithm serves as many variances as a double can hold the product of. */
        double constant = log((double)gaussian[0]);
        double product = 1;
        for (int32_t i = 1; i <= dim; i++) {
            product *= 2 * M_PI * gaussian[dim + i];
            if (i == dim || product < 1e-250 || product > 1e250) {
                constant -= 0.5 * log(product);
                product = 1;
            }
        }
        for (int32_t i = 1; i <= dim; i++) {
            double mean = gaussian[i];
            double variance = gaussian[dim + i];
            constant -= 0.5 * mean * (mean / variance);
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

void gmm_coarsen(struct gmm *coarse, const struct gmm *gmm)
{
    int32_t dim = gmm->dim;
    size_t width = gmm_width(dim);
    int32_t *first = mem_alloc((size_t)gmm->pdf_count + 1, sizeof *first);
    float *parameters = mem_alloc((size_t)gmm->pdf_count * width, sizeof *parameters);
    for (int32_t pdf = 0; pdf < gmm->pdf_count; pdf++) {
        float *merged = parameters + (size_t)pdf * width;
        const float *start = gmm->parameters + (size_t)gmm->first[pdf] * width;
        const float *end = gmm->parameters + (size_t)gmm->first[pdf + 1] * width;
        for (const float *g = start; g < end; g += width) {
            for (int32_t i = 1; i <= dim; i++)
                merged[i] += g[0] * g[i];
        }
        for (const float *g = start; g < end; g += width) {
            for (int32_t i = 1; i <= dim; i++)
                merged[dim + i] += g[0] * (g[dim + i] + (g[i] - merged[i]) * (g[i] - merged[i]));
        }
        merged[0] = 1;
        first[pdf + 1] = pdf + 1;
    }
    gmm_init(coarse, dim, gmm->pdf_count, first, parameters);
}

struct gmm gmm_send(const struct gmm *gmm, struct workspace *space)
{
    struct gmm sent = {.dim = gmm->dim, .pdf_count = gmm->pdf_count};
    sent.first = workspace_put(space, gmm->first, (size_t)gmm->pdf_count + 1, sizeof *gmm->first);
    sent.linear = workspace_put(space, gmm->linear, (size_t)gmm_size(gmm),
                                gmm_width(gmm->dim) * sizeof(float));
    return sent;
}

size_t gmm_bytes(const struct gmm *gmm)
{
    return (size_t)gmm_size(gmm) * (gmm_width(gmm->dim) + 1) * sizeof(float) +
           3 * (size_t)WORKSPACE_ALIGNMENT;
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
    for (size_t at = 0; at < count && !in->failed; at += gmm_width(dim)) {
        const float *gaussian = stored + at;
        int is_sound = isfinite(gaussian[0]) && gaussian[0] > 0;
        for (int32_t i = 1; i <= dim; i++)
            is_sound &= (fabsf(gaussian[i]) <= FLT_MAX) & (gaussian[dim + i] > 0) &
                        (gaussian[dim + i] <= FLT_MAX);
        reader_require(in, is_sound);
    }
    if (in->failed) {
        free(first);
        return;
    }
    gmm_init(gmm, dim, pdf_count, first,
             memcpy(mem_alloc(count, sizeof(float)), stored, count * sizeof(float)));
}
