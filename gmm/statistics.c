/* The expectation step. */
#include "gmm/estimate.h"

#include <math.h>

#include "compute/cpu/vector.h"

enum { MIXTURE_MAX = 256 };

#define SHARE_MIN 1e-3F

void statistics_init(struct statistics *stats, int32_t dim, int32_t gaussian_count,
                     int32_t state_count)
{
    *stats = (struct statistics){
        .dim = dim, .gaussian_count = gaussian_count, .state_count = state_count};
    stats->sums = mem_alloc((size_t)gaussian_count * gmm_width(dim), sizeof *stats->sums);
    stats->states = mem_alloc((size_t)state_count, sizeof *stats->states);
}

void statistics_free(struct statistics *stats)
{
    free(stats->sums);
    free(stats->states);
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
    put_i32(out, stats->state_count);
    put_f64(out, stats->log_likelihood);
    put_f64(out, stats->frames);
    put_array(out, stats->sums, sum_count(stats), sizeof *stats->sums);
    put_array(out, stats->states, (size_t)stats->state_count, sizeof *stats->states);
}

void statistics_add_stored(struct statistics *stats, struct reader *in)
{
    get_bounded(in, stats->dim, stats->dim);
    get_bounded(in, stats->gaussian_count, stats->gaussian_count);
    get_bounded(in, stats->state_count, stats->state_count);
    stats->log_likelihood += get_f64(in);
    stats->frames += get_f64(in);
    const double *sums = get_array(in, sum_count(stats), sizeof *sums);
    const struct state_counts *states = get_array(in, (size_t)stats->state_count, sizeof *states);
    if (in->failed)
        return;
    for (size_t i = 0; i < sum_count(stats); i++)
        stats->sums[i] += sums[i];
    for (int32_t i = 0; i < stats->state_count; i++) {
        stats->states[i].frames += states[i].frames;
        stats->states[i].visits += states[i].visits;
    }
}

void statistics_add_frame(struct statistics *stats, const struct gmm *gmm, int32_t pdf,
                          const float *expanded, float weight)
{
    size_t width = gmm_width(gmm->dim);
    size_t first = (size_t)gmm->first[pdf];
    size_t count = MIN((size_t)gmm->first[pdf + 1] - first, (size_t)MIXTURE_MAX);
    float shares[MIXTURE_MAX];
    shares[0] = 1;
    if (count > 1) {
        for (size_t g = 0; g < count; g++)
            shares[g] = vector_dot(gmm->linear + (first + g) * width, expanded, width);
        weight /= vector_exp(shares, vector_max(shares, count), count);
    }
    for (size_t g = 0; g < count; g++) {
        if (shares[g] > SHARE_MIN)
            vector_add_scaled(stats->sums + (first + g) * width, expanded, weight * shares[g],
                              width);
    }
}

/* Cells of one frame that share a pdf are pooled first; early passes spread a frame widely. */
static void add_occupancies(struct statistics *stats, const struct gmm *gmm,
                            const struct search *search, const struct posteriors *posteriors,
                            const float *features)
{
    const struct trellis *trellis = search->trellis;
    float *weights = mem_alloc((size_t)trellis->column_count, sizeof *weights);
    float *expanded = mem_alloc(gmm_width(gmm->dim), sizeof *expanded);
    const struct occupancy *all = posteriors->occupancies.items;
    for (size_t start = 0, end = 0; start < posteriors->occupancies.count; start = end) {
        size_t frame = (size_t)all[start].frame;
        for (; end < posteriors->occupancies.count && all[end].frame == all[start].frame; end++) {
            const struct cell *cell = &trellis->cells[all[end].cell];
            weights[cell->column] += all[end].probability;
            stats->states[cell->state].frames += all[end].probability;
        }
        gmm_expand(features + frame * (size_t)gmm->dim, 1, gmm->dim, expanded);
        for (size_t i = start; i < end; i++) {
            size_t column = (size_t)trellis->cells[all[i].cell].column;
            if (weights[column] == 0)
                continue;
            statistics_add_frame(stats, gmm, trellis->pdfs[column], expanded, weights[column]);
            stats->log_likelihood +=
                weights[column] * search->scores[frame * (size_t)trellis->column_count + column];
            stats->frames += weights[column];
            weights[column] = 0;
        }
    }
    free(expanded);
    free(weights);
}

bool statistics_add_utterance(struct statistics *stats, const struct gmm *gmm,
                              const struct trellis *trellis, const float *features, int32_t frames,
                              float acoustic_scale)
{
    if (frames < trellis->frames_min)
        return false;
    float *scores =
        mem_resize(NULL, (size_t)frames * (size_t)trellis->column_count, sizeof *scores);
    gmm_score(gmm, features, frames, trellis->pdfs, trellis->column_count, scores);
    struct search search = {trellis, scores, frames, acoustic_scale, SEARCH_CELLS_MAX};
    struct posteriors posteriors = {0};
    bool found = search_posteriors(&search, &posteriors) > -INFINITY;
    add_occupancies(stats, gmm, &search, &posteriors, features);
    for (int32_t i = 0; i < trellis->cell_count; i++)
        stats->states[trellis->cells[i].state].visits += posteriors.visits.items[i];
    posteriors_free(&posteriors);
    free(scores);
    return found;
}
