#include "gmm/occupancy.h"

#include <stdlib.h>

/* Cells of one frame that share a pdf are pooled; early passes spread a frame widely. */
static void pool_cells(struct occupancies *out, const struct trellis *trellis,
                       const struct posteriors *posteriors)
{
    size_t *places = mem_alloc((size_t)trellis->column_count, sizeof *places); /* index + 1 */
    for (size_t i = 0; i < posteriors->occupancies.count; i++) {
        const struct occupancy *o = &posteriors->occupancies.items[i];
        int32_t column = trellis->cells[o->cell].column;
        if (!places[column] || out->shares.items[places[column] - 1].frame != o->frame) {
            vector_push(&out->shares, (struct pdf_share){o->frame, trellis->pdfs[column], 0});
            places[column] = out->shares.count;
        }
        out->shares.items[places[column] - 1].weight += o->probability;
    }
    free(places);
}

static void count_cells(struct pdf_counts *counts, const struct trellis *trellis,
                        const struct posteriors *posteriors)
{
    for (size_t i = 0; i < posteriors->occupancies.count; i++) {
        const struct occupancy *o = &posteriors->occupancies.items[i];
        const struct cell *cell = &trellis->cells[o->cell];
        counts[trellis->pdfs[cell->column]].frames += o->probability;
        counts[trellis->pdfs[cell->column]].looping_frames += cell->loop > 0 ? o->probability : 0;
    }
    for (int32_t i = 0; i < trellis->cell_count; i++) {
        if (trellis->cells[i].loop > 0)
            counts[trellis->pdfs[trellis->cells[i].column]].visits += posteriors->visits.items[i];
    }
}

void occupancies_pool(struct occupancies *out, const struct trellis *trellis,
                      const struct posteriors *posteriors, struct pdf_counts *counts)
{
    out->shares.count = 0;
    pool_cells(out, trellis, posteriors);
    if (counts)
        count_cells(counts, trellis, posteriors);
}

void occupancies_follow(struct occupancies *out, const struct hmm *hmm,
                        const struct alignment *alignment, struct pdf_counts *counts)
{
    const int32_t *roots = alignment->pdfs;
    out->shares.count = 0;
    for (int32_t i = 0, t = 0; i < alignment->segment_count; i++) {
        struct context context = alignment_context(alignment, hmm, i);
        struct phone_hmm phone = hmm_phone(hmm, label_phone(alignment->segments[i].label));
        for (int32_t state = -1; t < alignment->segments[i].path_end; t++) {
            if (roots[t] == NO_PDF)
                continue;
            int32_t before = state;
            state = before < 0 ? 0 : phone_hmm_follow(&phone, before, roots[t]);
            int32_t pdf = tree_pdf(&hmm->tree, roots[t], &context);
            vector_push(&out->shares, (struct pdf_share){t, pdf, 1});
            if (counts) {
                counts[pdf].frames += 1;
                counts[pdf].looping_frames += phone.states[state].loops;
                counts[pdf].visits += phone.states[state].loops && state != before;
            }
        }
    }
}
