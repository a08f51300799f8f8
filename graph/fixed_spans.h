/* What a person has said of an utterance's times, and how a search is held to it. */
#ifndef DROVER_GRAPH_FIXED_SPANS_H
#define DROVER_GRAPH_FIXED_SPANS_H

#include "graph/trellis.h"

enum span_kind { SPAN_PHONE, SPAN_WORD, SPAN_PAUSE };

/* Spans are in order of time and do not overlap. Of the time between them nothing is known. */
struct fixed_span {
    double start, end; /* seconds */
    int32_t kind;      /* an enum span_kind */
    int32_t phone;     /* -1 if the model has no such phone, and in a word or a pause */
    int32_t token;     /* the word's index in the transcript; -1 if that is not known */
    int32_t padding;
};

struct fixed_spans {
    int32_t count;
    const struct fixed_span *items;
};

/* Whether a person has timed nearly all of the transcript's words. It is then right, however badly
 * a model fits it. */
bool fixed_spans_confirm(struct fixed_spans spans, const struct transcript *transcript);

/* In each frame whose time lies in a span, lowers the scores [frames][column_count] of all pdfs but
 * those of its phone in its word. Where the graph has no such phone, the whole word's are spared.
 * It is a penalty and no ban, so a path remains even if the spans contradict the graph. */
void fixed_spans_penalise(struct fixed_spans spans, const struct transcript *transcript,
                          const struct phone_graph *graph, const struct trellis *trellis,
                          const struct hmm *hmm, const double *times, int32_t frames, float penalty,
                          float *scores);

#endif
