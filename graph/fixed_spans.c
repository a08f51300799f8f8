#include "graph/fixed_spans.h"

#include <string.h>

#define CONFIRMING_SHARE 0.9

bool fixed_spans_confirm(struct fixed_spans spans, const struct transcript *transcript)
{
    int32_t words = 0;
    for (int32_t i = 0, last = -1; i < spans.count; i++) {
        words += spans.items[i].token > last;
        last = MAX(last, spans.items[i].token);
    }
    return words > CONFIRMING_SHARE * transcript->count;
}

/* The word of each node, which the graph gives for a word's first alone; -1 in a gap. */
static int32_t *tokens_of(const struct phone_graph *graph, const struct transcript *transcript)
{
    int32_t *tokens = mem_alloc((size_t)graph->node_count, sizeof *tokens);
    for (int32_t node = 0; node < graph->node_count; node++) {
        int32_t token = graph->nodes[node].token;
        const struct alternative *a = transcript_alternative_of(transcript, token);
        tokens[node] = a && a->is_reading ? a->first : token;
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const struct phone_edge *e = graph->edges; e < graph->edges + graph->edge_count; e++) {
            if (tokens[e->to] < 0 && tokens[e->from] >= 0 &&
                label_continues_word(graph->nodes[e->to].label)) {
                tokens[e->to] = tokens[e->from];
                has_changed = true;
            }
        }
    }
    return tokens;
}

/* Returns whether it has marked any column. */
static bool mark_columns(struct fixed_span span, const struct trellis *trellis,
                         const int32_t *tokens, const struct hmm *hmm, bool *is_spared)
{
    bool has_any = false;
    memset(is_spared, 0, (size_t)trellis->column_count * sizeof *is_spared);
    for (const struct cell *cell = trellis->cells; cell < trellis->cells + trellis->cell_count;
         cell++) {
        bool fits = span.kind == SPAN_PAUSE
                        ? cell->phone < hmm->first_speech_phone
                        : (span.token < 0 || tokens[cell->node] == span.token) &&
                              (span.phone < 0 || cell->phone == span.phone);
        is_spared[cell->column] |= fits;
        has_any |= fits;
    }
    return has_any;
}

void fixed_spans_penalise(struct fixed_spans spans, const struct transcript *transcript,
                          const struct phone_graph *graph, const struct trellis *trellis,
                          const struct hmm *hmm, const double *times, int32_t frames, float penalty,
                          float *scores)
{
    size_t columns = (size_t)trellis->column_count;
    SCOPED_FREE int32_t *tokens = tokens_of(graph, transcript);
    SCOPED_FREE bool *is_spared = mem_alloc(columns, sizeof *is_spared);
    for (int32_t i = 0, t = 0; i < spans.count && t < frames; i++) {
        struct fixed_span span = spans.items[i];
        while (t < frames && times[t] < span.start)
            t++;
        if (t == frames || times[t] >= span.end)
            continue;
        bool is_usable = mark_columns(span, trellis, tokens, hmm, is_spared);
        span.phone = -1;
        is_usable = is_usable || mark_columns(span, trellis, tokens, hmm, is_spared);
        for (; is_usable && t < frames && times[t] < span.end; t++) {
            for (size_t column = 0; column < columns; column++)
                scores[(size_t)t * columns + column] -= is_spared[column] ? 0 : penalty;
        }
    }
}
