#include "gmm/map.h"

/* With a weak prior, a Gaussian could otherwise collapse onto a frame or two. */
#define VARIANCE_SHARE_MIN 0.1

static void adapt_gaussian(float *gaussian, const double *sums, int32_t dim, double prior_frames)
{
    double count = sums[0] + prior_frames;
    for (int32_t i = 1; i <= dim; i++) {
        double old_mean = gaussian[i];
        double old_variance = gaussian[dim + i];
        double mean = (sums[i] + prior_frames * old_mean) / count;
        double square =
            (sums[dim + i] + prior_frames * (old_variance + old_mean * old_mean)) / count;
        gaussian[i] = (float)mean;
        gaussian[dim + i] = (float)MAX(square - mean * mean, VARIANCE_SHARE_MIN * old_variance);
    }
}

static void adapt_hmm(struct hmm *hmm, const struct pdf_counts *counts, double prior_frames)
{
    SCOPED_FREE float *old = mem_copy(hmm->priors, (size_t)hmm->pdf_count, sizeof *old);
    double old_frames = prior_frames * hmm->pdf_count;
    double total = old_frames;
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        total += counts[pdf].frames;
    hmm_update(hmm, counts);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        hmm->priors[pdf] = (float)((counts[pdf].frames + old_frames * old[pdf]) / total);
}

void gmm_map_update(struct gmm *gmm, struct hmm *hmm, const struct statistics *stats,
                    double prior_frames)
{
    int32_t dim = gmm->dim;
    int32_t pdf_count = gmm->pdf_count;
    size_t width = gmm_width(dim);
    int32_t *first = mem_copy(gmm->first, (size_t)pdf_count + 1, sizeof *first);
    float *parameters = mem_copy(gmm->parameters, (size_t)gmm_size(gmm) * width, sizeof(float));
    for (int32_t pdf = 0; pdf < pdf_count; pdf++) {
        double old_frames = prior_frames * (first[pdf + 1] - first[pdf]);
        double total = old_frames;
        for (size_t g = (size_t)first[pdf]; g < (size_t)first[pdf + 1]; g++)
            total += stats->sums[g * width];
        for (size_t g = (size_t)first[pdf]; g < (size_t)first[pdf + 1]; g++) {
            float *gaussian = parameters + g * width;
            gaussian[0] = (float)((stats->sums[g * width] + old_frames * gaussian[0]) / total);
            adapt_gaussian(gaussian, stats->sums + g * width, dim, prior_frames);
        }
    }
    gmm_free(gmm);
    gmm_init(gmm, dim, pdf_count, first, parameters);
    adapt_hmm(hmm, stats->counts, prior_frames);
}
