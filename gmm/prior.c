#include "gmm/prior.h"

/* A pdf with so many frames has half a say in the fit. */
#define HALF_WEIGHT_FRAMES 20.0
/* While the alignment is still vague, all pdfs have much the same mean, and a line through those
 * would be too flat. So its slope is taken to be this much nearer to 1. */
#define SLOPE_PRIOR_SHARE 0.5
#define VARIANCE_MIN 1e-4

/* How one feature of the corpus's speech follows from what was expected. */
struct line {
    double mean, variance, expected_mean, expected_variance, slope;
};

/* The sums [pdf_count][gmm_width] of each pdf's Gaussians. */
static double *sums_by_pdf(const struct gmm *gmm, const struct statistics *stats)
{
    size_t width = gmm_width(gmm->dim);
    double *sums = mem_alloc((size_t)gmm->pdf_count * width, sizeof *sums);
    for (size_t pdf = 0; pdf < (size_t)gmm->pdf_count; pdf++) {
        for (size_t i = (size_t)gmm->first[pdf] * width; i < (size_t)gmm->first[pdf + 1] * width;
             i++)
            sums[pdf * width + i % width] += stats->sums[i];
    }
    return sums;
}

static double variance_of(const double *sums, int32_t dim, int32_t i)
{
    double mean = sums[i] / sums[0];
    return MAX(sums[dim + i] / sums[0] - mean * mean, VARIANCE_MIN);
}

/* A regression of the speech pdfs' means on their expected ones. An unknown phone's is 0, which is
 * the mean of all speech. */
static struct line fit_line(const struct hmm *hmm, const double *sums, const float *expected,
                            int32_t dim, int32_t i)
{
    double total = 1e-9, known = 1e-9, x = 0, y = 0, xx = 0, xy = 0;
    struct line line = {0};
    for (int32_t pdf = hmm->first_pdf[hmm->first_speech_phone]; pdf < hmm->pdf_count; pdf++) {
        const double *own = sums + (size_t)pdf * gmm_width(dim);
        const float *row = expected + (size_t)pdf * gmm_width(dim);
        if (own[0] < 1)
            continue;
        double weight = own[0] / (own[0] + HALF_WEIGHT_FRAMES);
        total += weight;
        known += row[dim + i] > 0 ? weight : 0;
        x += weight * row[i];
        y += weight * own[i] / own[0];
        xx += weight * row[i] * row[i];
        xy += weight * row[i] * own[i] / own[0];
        line.variance += weight * variance_of(own, dim, i);
        line.expected_variance += weight * row[dim + i];
    }
    double slope = MAX(xy - x * y / total, 0) / MAX(xx - x * x / total, 1e-9);
    return (struct line){y / total, MAX(line.variance / total, VARIANCE_MIN), x / total,
                         line.expected_variance / known, slope + SLOPE_PRIOR_SHARE * (1 - slope)};
}

/* A pause sounds as the corpus's own do, so only the way its edges differ from it is expected. */
static void fit_pause_edge(float *prior, const double *sums, const float *expected, int32_t dim,
                           size_t pdf)
{
    size_t width = gmm_width(dim);
    const double *pause = sums + PAUSE_PDF * width;
    const float *middle = expected + PAUSE_PDF * width;
    const float *edge = expected + pdf * width;
    if (pause[0] < HALF_WEIGHT_FRAMES)
        return;
    float *row = prior + pdf * width;
    row[0] = 1;
    for (int32_t i = 1; i <= dim; i++) {
        row[i] = (float)(pause[i] / pause[0] + edge[i] - middle[i]);
        row[dim + i] = (float)variance_of(pause, dim, i) + MAX(edge[dim + i] - middle[dim + i], 0);
    }
}

float *prior_fit(const struct gmm *gmm, const struct hmm *hmm, const struct statistics *stats,
                 const float *expected)
{
    int32_t dim = gmm->dim;
    size_t width = gmm_width(dim);
    float *prior = mem_alloc((size_t)gmm->pdf_count * width, sizeof *prior);
    SCOPED_FREE double *sums = sums_by_pdf(gmm, stats);
    for (int32_t i = 1; i <= dim; i++) {
        struct line line = fit_line(hmm, sums, expected, dim, i);
        for (int32_t pdf = hmm->first_pdf[hmm->first_speech_phone]; pdf < hmm->pdf_count; pdf++) {
            const float *from = expected + (size_t)pdf * width;
            float *row = prior + (size_t)pdf * width;
            bool is_known = from[dim + i] > 0 && line.expected_variance > 0;
            row[0] = 1;
            row[i] = (float)(line.mean + line.slope * (from[i] - line.expected_mean));
            row[dim + i] =
                (float)(line.variance * (is_known ? from[dim + i] / line.expected_variance : 1));
        }
    }
    fit_pause_edge(prior, sums, expected, dim, PAUSE_PDF - 1);
    fit_pause_edge(prior, sums, expected, dim, PAUSE_PDF + 1);
    return prior;
}
