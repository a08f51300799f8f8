/* The sums from which Gaussians are re-estimated. */
#include "compute/cpu/vector.h"
#include "gmm/estimate.h"

#include <stdlib.h>

#define SHARE_MIN 1e-3F

void statistics_init(struct statistics *stats, const struct gmm *gmm)
{
    *stats = (struct statistics){
        .dim = gmm->dim, .gaussian_count = gmm_size(gmm), .pdf_count = gmm->pdf_count};
    stats->sums = mem_alloc((size_t)gmm_size(gmm) * gmm_width(gmm->dim), sizeof *stats->sums);
    stats->counts = mem_alloc((size_t)gmm->pdf_count, sizeof *stats->counts);
}

void statistics_free(struct statistics *stats)
{
    free(stats->sums);
    free(stats->counts);
    *stats = (struct statistics){0};
}

static size_t sum_count(const struct statistics *stats)
{
    return (size_t)stats->gaussian_count * gmm_width(stats->dim);
}

void statistics_write(const struct statistics *stats, struct buffer *out)
{
    put_i32(out, stats->dim);
    put_i32(out, stats->gaussian_count);
    put_i32(out, stats->pdf_count);
    put_f64(out, stats->log_likelihood);
    put_f64(out, stats->frames);
    put_array(out, stats->sums, sum_count(stats), sizeof *stats->sums);
    put_array(out, stats->counts, (size_t)stats->pdf_count, sizeof *stats->counts);
}

void statistics_add_stored(struct statistics *stats, struct reader *in)
{
    get_bounded(in, stats->dim, stats->dim);
    get_bounded(in, stats->gaussian_count, stats->gaussian_count);
    get_bounded(in, stats->pdf_count, stats->pdf_count);
    stats->log_likelihood += get_f64(in);
    stats->frames += get_f64(in);
    get_and_add(in, stats->sums, sum_count(stats));
    const struct pdf_counts *counts = get_array(in, (size_t)stats->pdf_count, sizeof *counts);
    for (int32_t i = 0; counts && i < stats->pdf_count; i++) {
        stats->counts[i].frames += counts[i].frames;
        stats->counts[i].looping_frames += counts[i].looping_frames;
        stats->counts[i].visits += counts[i].visits;
    }
}

void statistics_add_frame(struct statistics *stats, const struct gmm *gmm, int32_t pdf,
                          const float *expanded, float weight)
{
    size_t width = gmm_width(gmm->dim);
    float shares[MIXTURE_MAX];
    stats->log_likelihood += weight * gmm_shares(gmm, pdf, expanded, shares);
    stats->frames += weight;
    for (int32_t g = gmm->first[pdf]; g < gmm->first[pdf + 1]; g++) {
        float share = shares[g - gmm->first[pdf]];
        if (share > SHARE_MIN)
            vector_add_scaled(stats->sums + (size_t)g * width, expanded, weight * share, width);
    }
}
