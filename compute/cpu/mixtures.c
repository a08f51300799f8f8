/* The scores of frames: Gaussian mixtures, and their combination with a network's. */
#include "base/buffer.h"
#include "base/progress.h"
#include "compute/cpu/speech.h"
#include "compute/cpu/vector.h"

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

/* The expanded frames become the panel's columns; the last is repeated to fill it. */
static void fill_panel(const float *features, int32_t frames, int32_t dim, float *panel)
{
    for (int32_t t = 0; t < PANEL_COLUMNS; t++) {
        const float *frame = features + (size_t)MIN(t, frames - 1) * (size_t)dim;
        panel[t] = 1;
        for (int32_t i = 0; i < dim; i++) {
            panel[(1 + i) * PANEL_COLUMNS + t] = frame[i];
            panel[(1 + dim + i) * PANEL_COLUMNS + t] = frame[i] * frame[i];
        }
    }
}

/* Replaces the coarse scores in rows [pdf_count][PANEL_COLUMNS] of the pdfs on the shortlist. */
VECTORISED static void refine(const struct gmm *gmm, int32_t exact_pdfs, float beam,
                              const float *panel, float *rows)
{
    size_t width = gmm_width(gmm->dim);
    float products[MIXTURE_MAX * PANEL_COLUMNS];
    float best[PANEL_COLUMNS];
    for (size_t t = 0; t < PANEL_COLUMNS; t++)
        best[t] = -INFINITY;
    for (size_t pdf = 0; pdf < (size_t)gmm->pdf_count; pdf++) {
#pragma omp simd
        for (size_t t = 0; t < PANEL_COLUMNS; t++)
            best[t] = MAX(best[t], rows[pdf * PANEL_COLUMNS + t]);
    }
    for (int32_t pdf = 0; pdf < gmm->pdf_count; pdf++, rows += PANEL_COLUMNS) {
        int wanted = pdf < exact_pdfs;
#pragma omp simd reduction(| : wanted)
        for (size_t t = 0; t < PANEL_COLUMNS; t++)
            wanted |= rows[t] > best[t] - beam;
        size_t count = (size_t)(gmm->first[pdf + 1] - gmm->first[pdf]);
        if (!wanted || count == 1)
            continue;
        vector_product_panel(count, width, gmm->linear + (size_t)gmm->first[pdf] * width, panel,
                             products);
        vector_log_sum_rows(products, count, PANEL_COLUMNS, rows);
    }
}

/* Turns one frame's log likelihoods, in place, into its scores, and fills the pdfs' posteriors. */
VECTORISED static void combine_frame(const struct score_op *op, const float *nnet,
                                     float *restrict scores, float *restrict posteriors)
{
    size_t count = (size_t)op->pdf_count;
    const float *restrict log_priors = op->log_priors;
    float gmm_weight = op->gmm_weight;
    float nnet_weight = op->nnet_weight;
    for (size_t pdf = 0; pdf < count; pdf++) {
        scores[pdf] = gmm_weight * scores[pdf] + nnet_weight * (nnet[pdf] - log_priors[pdf]);
        posteriors[pdf] = scores[pdf] + log_priors[pdf];
    }
    float top = vector_max(posteriors, count);
    float sum = vector_exp(posteriors, top, count);
    float log_evidence = top + logf(sum);
    for (size_t pdf = 0; pdf < count; pdf++) {
        scores[pdf] -= log_evidence;
        posteriors[pdf] *= 1 / sum;
    }
}

static void put_frame(const struct score_op *op, const struct score_span *span, int32_t t,
                      const float *scores, const float *posteriors)
{
    float *out = span->scores + (size_t)t * (size_t)span->column_count;
    for (int32_t c = 0; c < span->column_count; c++)
        out[c] = scores[span->pdfs ? span->pdfs[c] : c];
    penalise_held(op, span, t, out);
    for (int32_t phone = 0; span->phone_posteriors && phone < op->phone_count; phone++) {
        float sum = 0;
        for (int32_t pdf = op->first_pdf[phone]; pdf < op->first_pdf[phone + 1]; pdf++)
            sum += posteriors[pdf];
        span->phone_posteriors[(size_t)t * (size_t)op->phone_count + (size_t)phone] = MIN(sum, 1);
    }
}

void cpu_combine(struct backend *b, const struct score_op *op)
{
    (void)b;
    size_t pdfs = (size_t)op->pdf_count;
    size_t width = gmm_width(op->gmm.dim);
    float *panel = mem_alloc((width + pdfs + PANEL_ROWS) * PANEL_COLUMNS + 2 * pdfs, sizeof *panel);
    float *rows = panel + width * PANEL_COLUMNS;
    float *scores = rows + (pdfs + PANEL_ROWS) * PANEL_COLUMNS;
    for (const struct score_span *span = op->spans; span < op->spans + op->span_count; span++) {
        for (int32_t t = 0; t < span->frames; t++) {
            if (op->gmm_weight > 0 && t % PANEL_COLUMNS == 0) {
                fill_panel(span->features + (size_t)t * (size_t)op->gmm.dim, span->frames - t,
                           op->gmm.dim, panel);
                vector_product_panel(pdfs, width, op->coarse.linear, panel, rows);
                refine(&op->gmm, op->exact_pdfs, op->shortlist_beam, panel, rows);
            }
            for (size_t pdf = 0; pdf < pdfs; pdf++)
                scores[pdf] = rows[pdf * PANEL_COLUMNS + (size_t)t % PANEL_COLUMNS];
            combine_frame(
                op, span->log_posteriors ? span->log_posteriors + (size_t)t * pdfs : op->log_priors,
                scores, scores + pdfs);
            scores[op->noise_pdf] -= op->noise_penalty;
            put_frame(op, span, t, scores, scores + pdfs);
        }
        progress_tick();
    }
    free(panel);
}
