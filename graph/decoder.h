/* Beam search through a graph, a frame at a time. Memory follows the beam and the length of the
 * result, so a recording may be of any length. */
#ifndef DROVER_GRAPH_DECODER_H
#define DROVER_GRAPH_DECODER_H

#include "graph/decoding_graph.h"

struct decoder;

struct decoder_options {
    int32_t frames;
    float scale; /* multiplies the scores and the costs inside units, and not those of arcs */
    float output_cost;
    float beam;
    int32_t active_max; /* the beam narrows to keep about this many arcs in use */
};

/* One arc of a path that has a unit or an output. */
struct path_arc {
    int32_t label, output; /* 0 for none */
    int32_t end;           /* the frame after it */
};

/* Start from {0}; release with free(arcs.items). */
struct path {
    VECTOR(struct path_arc) arcs;
    double cost;
    bool reached_final; /* it ends in a final state */
};

/* Borrows the graph. With `heads_for_end`, paths that could not reach a final state in time are
 * dropped, which keeps them from crowding out the others; the graph must then have no epsilons.
 */
struct decoder *decoder_new(const struct decoding_graph *graph, bool heads_for_end);
void decoder_free(struct decoder *decoder);
/* The frames of the shortest whole path, if the decoder heads for the end. */
int32_t decoder_frames_min(const struct decoder *decoder);

void decoder_start(struct decoder *decoder, const struct decoder_options *options);
/* Takes a frame's log likelihoods, by pdf. */
void decoder_step(struct decoder *decoder, const float *scores);
/* The best whole path; failing that, the best of any, up to its last finished unit. */
void decoder_finish(const struct decoder *decoder, struct path *path);

#endif
