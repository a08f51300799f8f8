#include "exchange/kaldi_model/mixtures.h"

#include <math.h>
#include <string.h>

#define WEIGHT_MIN 1e-20

void mixtures_free(struct mixtures *mixtures)
{
    free(mixtures->ends.items);
    free(mixtures->parameters.items);
    *mixtures = (struct mixtures){0};
}

float *mixtures_extend(struct mixtures *mixtures)
{
    size_t at = mixtures->parameters.count;
    mixtures->parameters.count += gmm_width(mixtures->dim);
    return vector_reserve(&mixtures->parameters, mixtures->parameters.count) + at;
}

void mixtures_add(struct mixtures *mixtures, const struct mixtures *source, int32_t pdf,
                  double weight)
{
    size_t width = gmm_width(source->dim);
    for (int32_t g = mixtures_first(source, pdf); g < source->ends.items[pdf]; g++) {
        float *copy = memcpy(mixtures_extend(mixtures),
                             source->parameters.items + (size_t)g * width, width * sizeof *copy);
        copy[0] = (float)MAX(copy[0] * weight, WEIGHT_MIN);
    }
}

static int compare_weights(const void *left, const void *right)
{
    float a = *(const float *)left;
    float b = *(const float *)right;
    return (a < b) - (a > b);
}

static float distance(const float *a, const float *b, int32_t dim)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t i = 1; i <= dim; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]) / (a[dim + i] + b[dim + i]);
    return sum;
}

/* Gives `into` the moments of both. */
static void merge(float *into, const float *other, int32_t dim)
{
    into[0] += other[0];
    float share = other[0] / into[0];
    for (int32_t i = 1; i <= dim; i++) {
        float step = other[i] - into[i];
        into[i] += share * step;
        into[dim + i] =
            (1 - share) * (into[dim + i] + share * step * step) + share * other[dim + i];
    }
}

static void reduce(float *gaussians, size_t count, size_t kept, int32_t dim)
{
    size_t width = gmm_width(dim);
    qsort(gaussians, count, width * sizeof *gaussians, compare_weights);
    float *lighter = gaussians + kept * width;
    for (const float *g = lighter; g < gaussians + count * width; g += width) {
        float *nearest = gaussians;
        float least = INFINITY;
        for (float *other = gaussians; other < lighter; other += width) {
            float own = distance(g, other, dim);
            nearest = own < least ? other : nearest;
            least = MIN(own, least);
        }
        merge(nearest, g, dim);
    }
}

void mixtures_close(struct mixtures *mixtures, int32_t size_max)
{
    size_t width = gmm_width(mixtures->dim);
    size_t first = (size_t)mixtures_first(mixtures, (int32_t)mixtures->ends.count);
    size_t count = mixtures->parameters.count / width - first;
    float *gaussians = mixtures->parameters.items + first * width;
    double total = 0;
    for (size_t g = 0; g < count; g++)
        total += MAX(gaussians[g * width], WEIGHT_MIN);
    for (size_t g = 0; g < count; g++)
        gaussians[g * width] = (float)MAX(gaussians[g * width] / total, WEIGHT_MIN);
    if (count > (size_t)size_max)
        reduce(gaussians, count, (size_t)size_max, mixtures->dim);
    size_t end = first + MIN(count, (size_t)size_max);
    mixtures->parameters.count = end * width;
    vector_push(&mixtures->ends, (int32_t)end);
}

void mixtures_move_to(struct mixtures *mixtures, struct gmm *gmm)
{
    int32_t *first = mem_alloc(mixtures->ends.count + 1, sizeof *first);
    memcpy(first + 1, mixtures->ends.items, mixtures->ends.count * sizeof *first);
    gmm_init(gmm, mixtures->dim, (int32_t)mixtures->ends.count, first, mixtures->parameters.items);
    mixtures->parameters.items = NULL;
    mixtures_free(mixtures);
}
