#include "graph/alignment.h"

#include <math.h>

/* Keeps one wild frame from deciding a phone's mean. */
#define POSTERIOR_MIN 2e-9F

/* Cuts the path into segments, and lists the node of each. */
static int32_t cut_segments(const struct phone_graph *graph, const struct search *search,
                            const int32_t *path, struct segment *segments, struct phone_node *nodes)
{
    const struct cell *cells = search->trellis->cells;
    int32_t count = 0;
    int32_t token = -1;
    for (int32_t t = 0; t < search->frames; t++) {
        if (t == 0 || (path[t] != path[t - 1] && cells[path[t]].is_first)) {
            const struct phone_node *node = &graph->nodes[cells[path[t]].node];
            token = node->token >= 0 || label_place(node->label) == PLACE_GAP ? node->token : token;
            nodes[count] = *node;
            segments[count++] = (struct segment){.label = node->label, .token = token};
        }
        segments[count - 1].end_frame = segments[count - 1].path_end = t + 1;
    }
    return count;
}

static void rate_segment(struct segment *segment, int32_t start, const float *posteriors,
                         int32_t phones)
{
    float share = 1 / (float)(segment->path_end - start);
    for (size_t t = (size_t)start; t < (size_t)segment->path_end; t++) {
        float posterior = posteriors[t * (size_t)phones + (size_t)label_phone(segment->label)];
        segment->confidence += share * posterior;
        segment->log_posterior += share * logf(CLAMP(posterior, POSTERIOR_MIN, 1));
    }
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
    struct trellis trellis = trellis_expand(chain, hmm, scratch);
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
                    const struct search *search, const float *phone_posteriors,
                    float boundary_scale, struct arena *arena, struct alignment *alignment)
{
    struct arena scratch = {0};
    int32_t frames = search->frames;
    int32_t *path = arena_new(&scratch, int32_t, frames);
    bool found = search_viterbi(search, path) > -INFINITY;
    if (found) {
        struct segment *segments = arena_new(&scratch, struct segment, frames);
        struct phone_node *nodes = arena_new(&scratch, struct phone_node, frames);
        int32_t count = cut_segments(graph, search, path, segments, nodes);
        for (int32_t i = 0; i < count; i++)
            rate_segment(&segments[i], i ? segments[i - 1].path_end : 0, phone_posteriors,
                         hmm->phones.count);
        struct phone_graph chain = phone_graph_chain(nodes, count, &scratch);
        struct search softer = *search;
        softer.scale = boundary_scale;
        place_boundaries(&chain, hmm, softer, segments, &scratch);
        int32_t *pdfs = arena_new(arena, int32_t, frames);
        for (int32_t t = 0; t < frames; t++)
            pdfs[t] = search->trellis->pdfs[search->trellis->cells[path[t]].column];
        *alignment = (struct alignment){
            count, frames, arena_copy(arena, segments, (size_t)count, sizeof *segments), pdfs};
    }
    arena_free(&scratch);
    return found;
}

struct context alignment_context(const struct alignment *alignment, const struct hmm *hmm,
                                 int32_t segment)
{
    const struct segment *at = &alignment->segments[segment];
    struct context context = {{0, 0, (int32_t)label_place(at->label)}};
    if (hmm_is_speech(hmm, at->label) && segment > 0)
        context.values[ASK_LEFT] = hmm_context_value(hmm, at[-1].label);
    if (hmm_is_speech(hmm, at->label) && segment + 1 < alignment->segment_count)
        context.values[ASK_RIGHT] = hmm_context_value(hmm, at[1].label);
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
        reader_require(in, s->label > 0 && label_phone(s->label) < hmm->phones.count &&
                               s->path_end > (i ? s[-1].path_end : 0) && s->path_end <= a.frames);
    }
    for (int32_t t = 0; t < a.frames && !in->failed; t++)
        reader_require(in, a.pdfs[t] >= NO_PDF && a.pdfs[t] < hmm->pdf_count);
    return a;
}
