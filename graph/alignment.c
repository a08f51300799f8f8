#include "graph/alignment.h"

#include <math.h>

/* Minus the log posterior of a frame that fits, at the most. */
#define FITTING_COST 3.0F

/* Cuts the path into segments, and returns their number. */
static int32_t cut_segments(const struct phone_graph *graph, const struct cell *cells,
                            int32_t frames, const struct path_frame *path, struct segment *segments)
{
    int32_t count = 0;
    int32_t token = -1;
    for (int32_t t = 0; t < frames; t++) {
        if (t == 0 || (path[t].cell != path[t - 1].cell && cells[path[t].cell].is_first)) {
            const struct phone_node *node = &graph->nodes[cells[path[t].cell].node];
            token = node->token >= 0 || label_place(node->label) == PLACE_GAP ? node->token : token;
            segments[count++] = (struct segment){.label = node->label, .token = token};
        }
        segments[count - 1].end_frame = segments[count - 1].path_end = t + 1;
    }
    return count;
}

/* `running` is the cost of the worst stretch that ends at the frame before, and then at the last.
 * An unknown word or an event fits anything. */
static void rate_segment(struct segment *segment, int32_t start, const struct path_frame *path,
                         float *running)
{
    bool fits_anything = segment->token >= 0 && label_phone(segment->label) < PHONES_BUILT_IN;
    float share = 1 / (float)(segment->path_end - start);
    for (size_t t = (size_t)start; t < (size_t)segment->path_end; t++) {
        float log_posterior = logf(CLAMP(path[t].phone_posterior, POSTERIOR_MIN, 1));
        segment->confidence += share * path[t].phone_posterior;
        segment->log_posterior += share * log_posterior;
        *running = fits_anything ? 0 : MAX(*running - log_posterior - FITTING_COST, 0);
        if (-log_posterior > FITTING_COST)
            segment->misfit = MAX(segment->misfit, *running);
    }
}

struct alignment alignment_of_path(const struct phone_graph *graph, const struct trellis *trellis,
                                   const struct path_frame *path, int32_t frames,
                                   struct arena *arena)
{
    struct segment *segments = mem_resize(NULL, (size_t)frames, sizeof *segments);
    int32_t count = cut_segments(graph, trellis->cells, frames, path, segments);
    float running = 0;
    for (int32_t i = 0; i < count; i++)
        rate_segment(&segments[i], i ? segments[i - 1].path_end : 0, path, &running);
    int32_t *pdfs = arena_new(arena, int32_t, frames);
    for (int32_t t = 0; t < frames; t++)
        pdfs[t] = trellis->pdfs[trellis->cells[path[t].cell].column];
    struct alignment alignment = {
        count, frames, arena_copy(arena, segments, (size_t)count, sizeof *segments), pdfs};
    free(segments);
    return alignment;
}

struct trellis alignment_timings(const struct alignment *alignment, const struct hmm *hmm,
                                 const struct trellis *whole, struct arena *arena)
{
    struct phone_node *nodes = arena_new(arena, struct phone_node, alignment->segment_count);
    for (int32_t i = 0; i < alignment->segment_count; i++)
        nodes[i].label = alignment->segments[i].label;
    struct phone_graph chain = phone_graph_chain(nodes, alignment->segment_count, arena);
    struct trellis timings = trellis_expand(&chain, hmm, arena);
    int32_t *renumbered = arena_new(arena, int32_t, timings.column_count);
    for (int32_t column = 0, own = 0; own < timings.column_count; column++) {
        if (whole->pdfs[column] == timings.pdfs[own])
            renumbered[own++] = column;
    }
    for (int32_t i = 0; i < timings.cell_count; i++)
        timings.cells[i].column = renumbered[timings.cells[i].column];
    timings.column_count = whole->column_count;
    timings.pdfs = whole->pdfs;
    return timings;
}

void alignment_place(struct alignment *draft, const struct trellis *timings,
                     const struct posteriors *posteriors)
{
    /* Occupancies that were left out would add up to a drift, so each frame is made whole. */
    double *totals =
        mem_alloc((size_t)draft->frames + (size_t)draft->segment_count, sizeof *totals);
    double *lengths = totals + draft->frames;
    const struct occupancy *all = posteriors->occupancies.items;
    for (size_t i = 0; i < posteriors->occupancies.count; i++)
        totals[all[i].frame] += all[i].probability;
    for (size_t i = 0; i < posteriors->occupancies.count; i++)
        lengths[timings->cells[all[i].cell].node] += all[i].probability / totals[all[i].frame];
    struct segment *segments = (struct segment *)draft->segments;
    double end = 0;
    for (int32_t i = 0; posteriors->occupancies.count > 0 && i + 1 < draft->segment_count; i++)
        segments[i].end_frame = end += lengths[i];
    free(totals);
}

struct context alignment_context(const struct alignment *alignment, const struct hmm *hmm,
                                 int32_t segment)
{
    const struct segment *at = &alignment->segments[segment];
    struct context context = {{0, 0, (int32_t)label_place(at->label)}};
    if (hmm_is_speech(hmm, at->label) && segment > 0)
        context.values[CONTEXT_LEFT] = hmm_context_value(hmm, at[-1].label);
    if (hmm_is_speech(hmm, at->label) && segment + 1 < alignment->segment_count)
        context.values[CONTEXT_RIGHT] = hmm_context_value(hmm, at[1].label);
    return context;
}

void alignment_write(const struct alignment *alignment, struct buffer *out)
{
    put_i32(out, alignment->segment_count);
    put_i32(out, alignment->frames);
    put_array(out, alignment->segments, (size_t)alignment->segment_count, sizeof(struct segment));
    put_array(out, alignment->pdfs, (size_t)alignment->frames, sizeof(int32_t));
}

struct alignment alignment_read(struct reader *in, const struct hmm *hmm)
{
    struct alignment a;
    a.segment_count = get_count(in);
    a.frames = get_count(in);
    a.segments = get_array(in, (size_t)a.segment_count, sizeof *a.segments);
    a.pdfs = get_array(in, (size_t)a.frames, sizeof *a.pdfs);
    for (int32_t i = 0; i < a.segment_count && !in->failed; i++) {
        const struct segment *s = &a.segments[i];
        reader_require(in, label_is_phone(s->label, hmm->phones.count) &&
                               s->path_end > (i ? s[-1].path_end : 0) && s->path_end <= a.frames);
    }
    for (int32_t t = 0; t < a.frames && !in->failed; t++)
        reader_require(in, a.pdfs[t] >= NO_PDF && a.pdfs[t] < hmm->pdf_count);
    return a;
}
