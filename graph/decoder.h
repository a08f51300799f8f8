/* Drives compute/beam_search.h: gives recordings to lanes, has them scored and searched a chunk at
 * a time, and makes lattices of what the lanes deliver. A back end's memory is all taken at the
 * start, so recordings may be of any number and length. */
#ifndef DROVER_GRAPH_DECODER_H
#define DROVER_GRAPH_DECODER_H

#include "compute/workspace.h"
#include "graph/raw_lattice.h"

struct decoder;

/* The most frames that are scored and searched at once. */
enum { DECODER_ROUND_FRAMES = 1 << 16 };

struct decoder_options {
    struct beam_options search;
    /* The least length of a piece of a long recording's lattice; most are about twice that. */
    int32_t piece_frames;
    /* Drops the paths that could not reach a final state in time, which keeps them from crowding
     * out the others. The graph must then have no epsilons. */
    bool heads_for_end;
};

struct score_chunk {
    size_t recording;
    int32_t first_frame, frames;
    float *scores; /* to be filled: [frames][pdf_count], in the source's workspace */
};

struct score_source {
    struct workspace *space; /* the decoder takes up to half of it */
    void (*score)(void *context, const struct score_chunk *chunks, size_t count);
    void *context;
};

/* Takes a recording's pieces in order, each good for that call alone. Recordings come in any order.
 * A failure ends the decoding. */
struct lattice_sink {
    int (*take)(void *context, size_t recording, const struct raw_lattice *piece);
    void *context;
};

struct decoder_counts {
    int64_t frames, narrowed_frames; /* all, and those that had too many moves for the beam */
};

/* Borrows the graph. It searches on the CPU if `backend` is NULL, or cannot hold the graph and a
 * lane. */
struct decoder *decoder_new(const struct decoding_graph *graph,
                            const struct decoder_options *options, struct backend *backend,
                            struct error *err);
void decoder_free(struct decoder *decoder);
/* The frames of the shortest whole path, if the decoder heads for the end. */
int32_t decoder_frames_min(const struct decoder *decoder);
struct decoder_counts decoder_counts(const struct decoder *decoder);

/* Searches recordings of frames [count], but for those of -1. The source must be on the decoder's
 * back end, unless that is the CPU. */
int decoder_run(struct decoder *decoder, const int32_t *frames, size_t count,
                const struct score_source *source, const struct lattice_sink *sink,
                struct error *err);

#endif
