/* The maximisation step, and the growing of mixtures. */
#include "gmm/estimate.h"

#include <string.h>

#include "base/random.h"
#include "gmm/prior.h"

/* Each variance is pulled towards the pooled within-Gaussian variance by this many frames' worth.
 * That keeps rare phones from collapsing onto a few frames. */
#define VARIANCE_PRIOR_FRAMES 20.0
#define VARIANCE_FLOOR_SHARE 0.02 /* of the pooled variance */
#define KEEP_FRAMES_MIN 5.0       /* a Gaussian with fewer is dropped */
#define SPLIT_FRAMES_MIN 40.0     /* for each Gaussian of a pdf after a split */
#define SPLIT_DEVIATIONS 0.2
/* Gaussians are shared out in proportion to a pdf's frames to this power. */
#define SPLIT_POWER 0.3

/* One pdf of noise covers what hundreds do for speech. */
#define CATCH_ALL_WEIGHT 2.0
/* The corpus's voices are not the built-in model's, so its Gaussians start wider, by this share of
 * the variance of all speech. */
#define START_VARIANCE_SHARE 0.3F

static void set_gaussian(float *gaussian, const double *sums, const double *pooled, int32_t dim)
{
    double count = sums[0];
    for (int32_t i = 1; i <= dim; i++) {
        double mean = sums[i] / count;
        double scatter = sums[dim + i] - count * mean * mean;
        double variance =
            (scatter + VARIANCE_PRIOR_FRAMES * pooled[i - 1]) / (count + VARIANCE_PRIOR_FRAMES);
        gaussian[i] = (float)mean;
        gaussian[dim + i] = (float)MAX(variance, VARIANCE_FLOOR_SHARE * pooled[i - 1]);
    }
}

/* The maximum a posteriori estimate. The Gaussians of a mixture share the prior by weight. */
static void set_map_gaussian(float *gaussian, const double *sums, const float *prior, int32_t dim)
{
    double count = sums[0];
    double prior_frames = PRIOR_MEAN_FRAMES * gaussian[0];
    for (int32_t i = 1; i <= dim; i++) {
        double mean = (sums[i] + prior_frames * prior[i]) / (count + prior_frames);
        double scatter = sums[dim + i] - 2 * mean * sums[i] + count * mean * mean;
        double variance =
            (scatter + PRIOR_VARIANCE_FRAMES * prior[dim + i]) / (count + PRIOR_VARIANCE_FRAMES);
        gaussian[i] = (float)mean;
        gaussian[dim + i] = (float)MAX(variance, VARIANCE_FLOOR_SHARE * prior[dim + i]);
    }
}

static double *pooled_variance(const double *sums, int32_t gaussians, int32_t dim)
{
    double *pooled = mem_alloc((size_t)dim, sizeof *pooled);
    double total = 0;
    for (int32_t g = 0; g < gaussians; g++, sums += gmm_width(dim)) {
        total += sums[0];
        for (int32_t i = 1; i <= dim && sums[0] > 0; i++)
            pooled[i - 1] += sums[dim + i] - sums[i] * sums[i] / sums[0];
    }
    for (int32_t i = 0; i < dim; i++)
        pooled[i] = MAX(pooled[i] / MAX(total, 1), 1e-4);
    return pooled;
}

/* Silence keeps the corpus's own sound, and takes only the way its edges differ from its middle. */
static void take_expected(float *gaussian, const float *expected, int32_t dim, int32_t pdf)
{
    const float *row = expected + (size_t)pdf * gmm_width(dim);
    const float *pause = expected + PAUSE_PDF * gmm_width(dim);
    bool is_silence = pdf <= PAUSE_PDF + 1;
    for (int32_t i = 1; i <= dim; i++) {
        if (row[dim + i] == 0)
            continue;
        gaussian[i] = is_silence ? gaussian[i] + row[i] - pause[i] : row[i];
        gaussian[dim + i] = is_silence ? gaussian[dim + i] * row[dim + i] / pause[dim + i]
                                       : START_VARIANCE_SHARE * gaussian[dim + i] + row[dim + i];
    }
}

void gmm_flat_start(struct gmm *gmm, const struct hmm *hmm, int32_t dim, const double *quiet,
                    const double *loud, const float *expected)
{
    size_t width = gmm_width(dim);
    double *all = mem_alloc(width, sizeof *all);
    for (size_t i = 0; i < width; i++)
        all[i] = quiet[i] + loud[i];
    all[0] = MAX(all[0], 1);
    double *pooled = pooled_variance(all, 1, dim);
    int32_t *first = mem_alloc((size_t)hmm->pdf_count + 1, sizeof *first);
    float *parameters = mem_alloc((size_t)hmm->pdf_count * width, sizeof *parameters);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        const double *sums = pdf < hmm->first_pdf[PHONE_SILENCE + 1] ? quiet : loud;
        first[pdf + 1] = pdf + 1;
        parameters[(size_t)pdf * width] = 1;
        set_gaussian(parameters + (size_t)pdf * width, sums[0] >= KEEP_FRAMES_MIN ? sums : all,
                     pooled, dim);
        take_expected(parameters + (size_t)pdf * width, expected, dim, pdf);
    }
    gmm_init(gmm, dim, hmm->pdf_count, first, parameters);
    free(pooled);
    free(all);
}

/* Writes a pdf's surviving Gaussians to `out` and returns their number. A pdf that saw almost no
 * frames takes its prior, or with none stays as it was. */
static int32_t estimate_pdf(const struct gmm *gmm, const struct statistics *stats, int32_t pdf,
                            const double *pooled, const float *prior, float *out)
{
    size_t width = gmm_width(gmm->dim);
    size_t first = (size_t)gmm->first[pdf];
    size_t end = (size_t)gmm->first[pdf + 1];
    double total = 0;
    for (size_t g = first; g < end; g++)
        total += stats->sums[g * width] >= KEEP_FRAMES_MIN ? stats->sums[g * width] : 0;
    if (total == 0 && prior) {
        out[0] = 1;
        set_map_gaussian(out, stats->sums + first * width, prior, gmm->dim);
        return 1;
    }
    if (total == 0) {
        memcpy(out, gmm->parameters + first * width, (end - first) * width * sizeof *out);
        return (int32_t)(end - first);
    }
    int32_t kept = 0;
    for (size_t g = first; g < end; g++) {
        const double *sums = stats->sums + g * width;
        if (sums[0] < KEEP_FRAMES_MIN)
            continue;
        float *gaussian = out + (size_t)kept++ * width;
        gaussian[0] = (float)(sums[0] / total);
        if (prior)
            set_map_gaussian(gaussian, sums, prior, gmm->dim);
        else
            set_gaussian(gaussian, sums, pooled, gmm->dim);
    }
    return kept;
}

static void split_heaviest(float *mixture, int32_t count, int32_t dim, struct rng *rng)
{
    size_t width = gmm_width(dim);
    float *heaviest = mixture;
    for (size_t g = 1; g < (size_t)count; g++)
        heaviest = mixture[g * width] > heaviest[0] ? mixture + g * width : heaviest;
    heaviest[0] /= 2;
    float *copy = memcpy(mixture + (size_t)count * width, heaviest, width * sizeof *copy);
    for (int32_t i = 1; i <= dim; i++) {
        float shift = (float)(SPLIT_DEVIATIONS * rng_normal(rng)) * sqrtf(heaviest[dim + i]);
        heaviest[i] += shift;
        copy[i] -= shift;
    }
}

static double split_weight(const struct hmm *hmm, int32_t pdf, double frames)
{
    return pow(frames, SPLIT_POWER) * (hmm_is_catch_all(hmm, pdf) ? CATCH_ALL_WEIGHT : 1);
}

void gmm_update(struct gmm *gmm, const struct hmm *hmm, const struct statistics *stats,
                const float *prior, int32_t target, uint64_t seed)
{
    int32_t dim = gmm->dim;
    int32_t pdf_count = gmm->pdf_count;
    size_t width = gmm_width(dim);
    double *frames = mem_alloc((size_t)pdf_count, sizeof *frames);
    double total_weight = 1e-9;
    for (int32_t pdf = 0; pdf < pdf_count; pdf++) {
        for (size_t g = (size_t)gmm->first[pdf]; g < (size_t)gmm->first[pdf + 1]; g++)
            frames[pdf] += stats->sums[g * width];
        total_weight += split_weight(hmm, pdf, frames[pdf]);
    }
    double *pooled = pooled_variance(stats->sums, gmm_size(gmm), dim);
    int32_t *first = mem_alloc((size_t)pdf_count + 1, sizeof *first);
    float *parameters = mem_alloc(2 * (size_t)gmm_size(gmm) * width, sizeof *parameters);
    struct rng rng = rng_stream(seed, 0);
    for (int32_t pdf = 0; pdf < pdf_count; pdf++) {
        float *mixture = parameters + (size_t)first[pdf] * width;
        bool has_prior = prior && prior[(size_t)pdf * width] > 0;
        int32_t count = estimate_pdf(gmm, stats, pdf, pooled,
                                     has_prior ? prior + (size_t)pdf * width : NULL, mixture);
        double allotted = target * split_weight(hmm, pdf, frames[pdf]) / total_weight + 0.5;
        double wanted =
            MIN(MIN(allotted, frames[pdf] / SPLIT_FRAMES_MIN), MIN(2 * count, MIXTURE_MAX));
        while (count + 1 <= wanted)
            split_heaviest(mixture, count++, dim, &rng);
        first[pdf + 1] = first[pdf] + count;
    }
    gmm_free(gmm);
    gmm_init(gmm, dim, pdf_count, first, parameters);
    free(pooled);
    free(frames);
}
