#include "graph/alignment.h"

#include <math.h>

static const float *frame_scores(const struct search *search, int32_t frame)
{
    return search->scores + (size_t)frame * (size_t)search->trellis->column_count;
}

static double phone_posterior(const struct hmm *hmm, const struct search *search, int32_t frame,
                              const struct cell *cell, int32_t phone)
{
    /* A phone's pdfs are consecutive and all in the trellis, so their columns are consecutive. */
    int32_t pdf_to_column = cell->column - hmm->states[cell->state].pdf;
    double sum = 0;
    for (int32_t pdf = hmm_first_pdf(hmm, phone); pdf <= hmm_last_pdf(hmm, phone); pdf++)
        sum += hmm->priors[pdf] * expf(frame_scores(search, frame)[pdf + pdf_to_column]);
    return MIN(sum, 1.0);
}

/* Cuts the path into segments, and lists the node of each. */
static int32_t cut_segments(const struct phone_graph *graph, const struct hmm *hmm,
                            const struct search *search, const int32_t *path,
                            struct segment *segments, int32_t *nodes)
{
    const struct cell *cells = search->trellis->cells;
    int32_t count = 0;
    int32_t token = -1;
    for (int32_t start = 0, end = 0; start < search->frames; start = end) {
        const struct phone_node *node = &graph->nodes[cells[path[start]].node];
        int32_t phone = label_phone(node->label);
        double sum = 0;
        for (; end < search->frames && cells[path[end]].node == cells[path[start]].node; end++)
            sum += phone_posterior(hmm, search, end, &cells[path[end]], phone);
        token = node->token >= 0 || label_place(node->label) == PLACE_GAP ? node->token : token;
        nodes[count] = cells[path[start]].node;
        segments[count++] = (struct segment){phone, token, end, sum / (end - start)};
    }
    return count;
}

/* Makes `part`, whose pdfs are among those of `whole`, use the scores of `whole`. */
static void share_columns(struct trellis *part, const struct trellis *whole, struct arena *scratch)
{
    int32_t *renumbered = arena_new(scratch, int32_t, part->column_count);
    for (int32_t column = 0, own = 0; own < part->column_count; column++) {
        if (whole->pdfs[column] == part->pdfs[own])
            renumbered[own++] = column;
    }
    for (int32_t i = 0; i < part->cell_count; i++)
        part->cells[i].column = renumbered[part->cells[i].column];
    part->column_count = whole->column_count;
    part->pdfs = whole->pdfs;
}

static void place_boundaries(const struct phone_graph *chain, const struct hmm *hmm,
                             struct search search, struct segment *segments, struct arena *scratch)
{
    struct trellis trellis = trellis_expand(chain, hmm, GAPS_AS_GIVEN, scratch);
    share_columns(&trellis, search.trellis, scratch);
    search.trellis = &trellis;
    struct posteriors posteriors = {0};
    if (search_posteriors(&search, &posteriors) > -INFINITY) {
        /* Occupancies that were left out would add up to a drift, so each frame is made whole. */
        double *totals = arena_new(scratch, double, search.frames);
        double *lengths = arena_new(scratch, double, chain->node_count);
        const struct occupancy *all = posteriors.occupancies.items;
        for (size_t i = 0; i < posteriors.occupancies.count; i++)
            totals[all[i].frame] += all[i].probability;
        for (size_t i = 0; i < posteriors.occupancies.count; i++)
            lengths[trellis.cells[all[i].cell].node] += all[i].probability / totals[all[i].frame];
        double end = 0;
        for (int32_t i = 0; i + 1 < chain->node_count; i++)
            segments[i].end_frame = end += lengths[i];
    }
    posteriors_free(&posteriors);
}

bool alignment_find(const struct phone_graph *graph, const struct hmm *hmm,
                    const struct search *search, float boundary_scale, struct arena *arena,
                    struct alignment *alignment)
{
    struct arena scratch = {0};
    int32_t frames = search->frames;
    int32_t *path = arena_new(&scratch, int32_t, frames);
    bool found = search_viterbi(search, path) > -INFINITY;
    if (found) {
        struct segment *segments = arena_new(&scratch, struct segment, frames);
        int32_t *nodes = arena_new(&scratch, int32_t, frames);
        int32_t count = cut_segments(graph, hmm, search, path, segments, nodes);
        struct phone_graph chain = phone_graph_chain(graph, nodes, count, &scratch);
        struct search softer = *search;
        softer.scale = boundary_scale;
        place_boundaries(&chain, hmm, softer, segments, &scratch);

        int32_t *pdfs = arena_new(arena, int32_t, frames);
        double score = 0;
        for (int32_t t = 0; t < frames; t++) {
            const struct cell *cell = &search->trellis->cells[path[t]];
            pdfs[t] = hmm->states[cell->state].pdf;
            score += frame_scores(search, t)[cell->column] + logf(hmm->priors[pdfs[t]]);
        }
        *alignment = (struct alignment){
            count, frames, arena_copy(arena, segments, (size_t)count, sizeof *segments), pdfs,
            score / frames};
    }
    arena_free(&scratch);
    return found;
}

void alignment_write(const struct alignment *alignment, struct buffer *out)
{
    put_i32(out, alignment->segment_count);
    put_i32(out, alignment->frames);
    put_f64(out, alignment->score);
    put_array(out, alignment->segments, (size_t)alignment->segment_count, sizeof(struct segment));
    put_array(out, alignment->pdfs, (size_t)alignment->frames, sizeof(int32_t));
}

struct alignment alignment_read(struct reader *in, const struct hmm *hmm)
{
    struct alignment a;
    a.segment_count = get_count(in);
    a.frames = get_count(in);
    a.score = get_f64(in);
    a.segments = get_array(in, (size_t)a.segment_count, sizeof *a.segments);
    a.pdfs = get_array(in, (size_t)a.frames, sizeof *a.pdfs);
    for (int32_t i = 0; i < a.segment_count && !in->failed; i++)
        reader_require(in, a.segments[i].phone >= 0 && a.segments[i].phone < hmm->phones.count);
    for (int32_t t = 0; t < a.frames && !in->failed; t++)
        reader_require(in, a.pdfs[t] >= 0 && a.pdfs[t] < hmm->pdf_count);
    return a;
}
