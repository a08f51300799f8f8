#include "gmm/shortlist.h"

#include "base/memory.h"
#include "base/progress.h"
#include "compute/cpu/vector.h"

#include <math.h>
#include <stdlib.h>

void shortlist_coarsen(struct gmm *coarse, const struct gmm *gmm)
{
    int32_t dim = gmm->dim;
    size_t width = gmm_width(dim);
    int32_t *first = mem_alloc((size_t)gmm->pdf_count + 1, sizeof *first);
    float *parameters = mem_alloc((size_t)gmm->pdf_count * width, sizeof *parameters);
    for (int32_t pdf = 0; pdf < gmm->pdf_count; pdf++) {
        float *merged = parameters + (size_t)pdf * width;
        const float *start = gmm->parameters + (size_t)gmm->first[pdf] * width;
        const float *end = gmm->parameters + (size_t)gmm->first[pdf + 1] * width;
        for (int32_t i = 1; i <= dim; i++) {
            for (const float *g = start; g < end; g += width)
                merged[i] += g[0] * g[i];
            for (const float *g = start; g < end; g += width)
                merged[dim + i] += g[0] * (g[dim + i] + (g[i] - merged[i]) * (g[i] - merged[i]));
        }
        merged[0] = 1;
        first[pdf + 1] = pdf + 1;
    }
    gmm_init(coarse, dim, gmm->pdf_count, first, parameters);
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

/* `rows` is [pdf_count][PANEL_COLUMNS]. */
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

void shortlist_score(const struct gmm *gmm, const struct gmm *coarse, int32_t exact_pdfs,
                     float beam, const float *features, int32_t frames, float *scores)
{
    size_t pdfs = (size_t)gmm->pdf_count;
    size_t width = gmm_width(gmm->dim);
    float *panel = mem_resize(NULL, (width + pdfs + PANEL_ROWS) * PANEL_COLUMNS, sizeof *panel);
    float *rows = panel + width * PANEL_COLUMNS;
    for (int32_t first = 0; first < frames; first += PANEL_COLUMNS) {
        fill_panel(features + (size_t)first * (size_t)gmm->dim, frames - first, gmm->dim, panel);
        vector_product_panel(pdfs, width, coarse->linear, panel, rows);
        refine(gmm, exact_pdfs, beam, panel, rows);
        for (int32_t t = 0; t < MIN(PANEL_COLUMNS, frames - first); t++) {
            for (size_t pdf = 0; pdf < pdfs; pdf++)
                *scores++ = rows[pdf * PANEL_COLUMNS + (size_t)t];
        }
    }
    free(panel);
    progress_tick();
}
