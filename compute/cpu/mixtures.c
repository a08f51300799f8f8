/* The scores of frames: Gaussian mixtures, and their combination with a network's. */
#include "base/buffer.h"
#include "base/progress.h"
#include "compute/cpu/speech.h"
#include "compute/cpu/vector.h"

#include <float.h>

/* A block's products for a thousand Gaussians stay in the second-level cache. */
enum { BLOCK_FRAMES = 128 };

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

/* `scores` is the row of the span's frame t. */
static void penalise_held(const struct score_op *op, const struct score_span *span, int32_t t,
                          float *scores)
{
    for (int32_t c = 0; span->loudness[t] == op->held_loudness && c < span->column_count &&
                        (span->pdfs ? span->pdfs[c] : c) < op->gap_pdfs;
         c++)
        scores[c] -= op->held_penalty;
}

void cpu_mixtures(struct backend *b, const struct score_op *op)
{
    (void)b;
    for (const struct score_span *span = op->spans; span < op->spans + op->span_count; span++) {
        gmm_score(&op->gmm, span->features, span->frames, span->pdfs, span->column_count,
                  span->scores);
        for (int32_t t = 0; t < span->frames; t++)
            penalise_held(op, span, t, span->scores + (size_t)t * (size_t)span->column_count);
    }
}

/* PANEL_COLUMNS scored frames, with a column for each. */
struct panel {
    panel_row *expanded; /* [gmm_width] */
    panel_row *gmm;      /* [pdf_count]; log likelihoods, and then the weighted sums of scores */
    panel_row *rest;     /* [pdf_count]; what a pdf's log posterior has beside the GMM's part */
    panel_row *phones;   /* [phone_count]; posteriors */
    panel_row evidence;  /* the frames' log likelihoods */
};

/* The frames are `period` apart, and the last is repeated to fill the panel. */
static void expand_panel(const float *features, int32_t frames, int32_t period, int32_t dim,
                         panel_row *expanded)
{
    for (int32_t t = 0; t < PANEL_COLUMNS; t++) {
        const float *frame = features + (size_t)(MIN(t, frames - 1) * period) * (size_t)dim;
        expanded[0][t] = 1;
        for (int32_t i = 0; i < dim; i++) {
            expanded[1 + i][t] = frame[i];
            expanded[1 + dim + i][t] = frame[i] * frame[i];
        }
    }
}

VECTORISED static void take_network(const struct score_op *op, const float *nnet, int32_t frames,
                                    panel_row *restrict rest)
{
    size_t pdfs = (size_t)op->pdf_count;
    float weight = nnet ? op->nnet_weight : 0;
    const float *rows[PANEL_COLUMNS];
    for (int32_t t = 0; t < PANEL_COLUMNS; t++)
        rows[t] = nnet ? nnet + (size_t)MIN(t, frames - 1) * pdfs : op->log_priors;
    vector_transpose_panel(rows, pdfs, rest);
    for (size_t pdf = 0; pdf < pdfs; pdf++) {
        float prior = (1 - weight) * op->log_priors[pdf];
#pragma omp simd
        for (size_t t = 0; t < PANEL_COLUMNS; t++)
            rest[pdf][t] = weight * rest[pdf][t] + prior;
    }
}

/* Replaces the coarse scores of the pdfs on the shortlist. */
VECTORISED static void refine(const struct score_op *op, const struct panel *p)
{
    const struct gmm *gmm = &op->gmm;
    size_t width = gmm_width(gmm->dim);
    float guidance = op->period > 1 ? 1 / op->gmm_weight : 0;
    float products[MIXTURE_MAX * PANEL_COLUMNS];
    panel_row least;
    for (size_t t = 0; t < PANEL_COLUMNS; t++)
        least[t] = -INFINITY;
    for (size_t pdf = 0; pdf < (size_t)gmm->pdf_count; pdf++) {
#pragma omp simd
        for (size_t t = 0; t < PANEL_COLUMNS; t++)
            least[t] =
                MAX(least[t], p->gmm[pdf][t] + guidance * p->rest[pdf][t] - op->shortlist_beam);
    }
    for (int32_t pdf = 0; pdf < gmm->pdf_count; pdf++) {
        int wanted = pdf < op->exact_pdfs;
#pragma omp simd reduction(| : wanted)
        for (size_t t = 0; t < PANEL_COLUMNS; t++)
            wanted |= p->gmm[pdf][t] + guidance * p->rest[pdf][t] > least[t];
        size_t count = (size_t)(gmm->first[pdf + 1] - gmm->first[pdf]);
        if (!wanted || count == 1)
            continue;
        vector_product_panel(count, width, gmm->linear + (size_t)gmm->first[pdf] * width,
                             (const float *)p->expanded, products);
        vector_log_sum_rows(products, count, PANEL_COLUMNS, p->gmm[pdf]);
    }
}

/* Turns the GMM's log likelihoods into weighted sums, and finds the evidence and the phones'
 * posteriors. It uses up `rest`. */
VECTORISED static void combine_panel(const struct score_op *op, struct panel *p)
{
    size_t pdfs = (size_t)op->pdf_count;
    panel_row *restrict scores = p->gmm;
    panel_row *restrict joint = p->rest;
    float weight = op->gmm_weight;
    panel_row top;
    panel_row total = {0};
    for (size_t t = 0; t < PANEL_COLUMNS; t++)
        top[t] = -INFINITY;
    for (size_t pdf = 0; pdf < pdfs; pdf++) {
        float prior = op->log_priors[pdf];
#pragma omp simd
        for (size_t t = 0; t < PANEL_COLUMNS; t++) {
            joint[pdf][t] += weight * scores[pdf][t];
            scores[pdf][t] = joint[pdf][t] - prior;
            top[t] = MAX(top[t], joint[pdf][t]);
        }
    }
    for (int32_t phone = 0; phone < op->phone_count; phone++) {
        int32_t first = op->first_pdf[phone];
        vector_sum_exp_panel(joint + first, (size_t)(op->first_pdf[phone + 1] - first), top,
                             p->phones[phone]);
#pragma omp simd
        for (size_t t = 0; t < PANEL_COLUMNS; t++)
            total[t] += p->phones[phone][t];
    }
    for (int32_t phone = 0; phone < op->phone_count; phone++) {
#pragma omp simd
        for (size_t t = 0; t < PANEL_COLUMNS; t++)
            p->phones[phone][t] /= total[t];
    }
    for (size_t t = 0; t < PANEL_COLUMNS; t++) {
        p->evidence[t] = top[t] + logf(total[t]);
        scores[op->noise_pdf][t] -= op->noise_penalty;
    }
}

static float *scores_at(const struct score_span *span, int32_t t)
{
    return span->scores + (size_t)t * (size_t)span->column_count;
}

static float *phones_at(const struct score_op *op, const struct score_span *span, int32_t t)
{
    return span->phone_posteriors + (size_t)t * (size_t)op->phone_count;
}

static void put_frame(const struct score_op *op, const struct score_span *span, int32_t t,
                      const struct panel *p, int32_t column)
{
    float *restrict scores = scores_at(span, t);
    for (int32_t c = 0; c < span->column_count; c++)
        scores[c] = p->gmm[span->pdfs ? span->pdfs[c] : c][column] - p->evidence[column];
    for (int32_t phone = 0; span->phone_posteriors && phone < op->phone_count; phone++)
        phones_at(op, span, t)[phone] = p->phones[phone][column];
}

/* Fills frame t with the mean of the logs of two scored frames. The phones' posteriors are then
 * made to sum to 1 again. */
VECTORISED static void interpolate(const struct score_op *op, const struct score_span *span,
                                   int32_t t, int32_t before, int32_t after)
{
    float *restrict out = scores_at(span, t);
    const float *ends[2] = {scores_at(span, before), scores_at(span, after)};
    for (int32_t c = 0; c < span->column_count; c++)
        out[c] = (ends[0][c] + ends[1][c]) / 2;
    if (!span->phone_posteriors)
        return;
    float *restrict phones = phones_at(op, span, t);
    const float *earlier = phones_at(op, span, before);
    const float *later = phones_at(op, span, after);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t i = 0; i < op->phone_count; i++)
        sum += phones[i] = sqrtf(MAX(earlier[i], FLT_MIN)) * sqrtf(MAX(later[i], FLT_MIN));
    for (int32_t i = 0; i < op->phone_count; i++)
        phones[i] /= sum;
}

static void combine_span(const struct score_op *op, const struct score_span *span, struct panel *p)
{
    size_t pdfs = (size_t)op->pdf_count;
    int32_t period = op->period;
    int32_t scored = (span->frames + period - 1) / period;
    for (int32_t first = 0; first < scored; first += PANEL_COLUMNS) {
        int32_t frames = MIN(scored - first, PANEL_COLUMNS);
        take_network(op, span->log_posteriors ? span->log_posteriors + (size_t)first * pdfs : NULL,
                     frames, p->rest);
        if (op->gmm_weight > 0) {
            expand_panel(span->features + (size_t)(first * period) * (size_t)op->gmm.dim, frames,
                         period, op->gmm.dim, p->expanded);
            vector_product_panel(pdfs, gmm_width(op->gmm.dim), op->coarse.linear,
                                 (const float *)p->expanded, (float *)p->gmm);
            refine(op, p);
        }
        combine_panel(op, p);
        for (int32_t column = 0; column < frames; column++)
            put_frame(op, span, (first + column) * period, p, column);
    }
    for (int32_t t = 1; period > 1 && t < span->frames; t += period)
        interpolate(op, span, t, t - 1, t + 1 < span->frames ? t + 1 : t - 1);
    for (int32_t t = 0; t < span->frames; t++)
        penalise_held(op, span, t, scores_at(span, t));
}

void cpu_combine(struct backend *b, const struct score_op *op)
{
    (void)b;
    struct arena arena = {0};
    struct panel panel = {.expanded = vector_new_panel(gmm_width(op->gmm.dim), &arena),
                          .gmm = vector_new_panel((size_t)op->pdf_count, &arena),
                          .rest = vector_new_panel((size_t)op->pdf_count, &arena),
                          .phones = vector_new_panel((size_t)op->phone_count, &arena)};
    for (const struct score_span *span = op->spans; span < op->spans + op->span_count; span++) {
        combine_span(op, span, &panel);
        progress_tick();
    }
    arena_free(&arena);
}
