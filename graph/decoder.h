/* Beam search through a network, a frame at a time. Memory follows the beam and the length of the
 * result, so a recording may be of any length. */
#ifndef DROVER_GRAPH_DECODER_H
#define DROVER_GRAPH_DECODER_H

#include "graph/decoding_graph.h"

struct decoder;

struct decoding {
    int32_t frames;
    float scale; /* multiplies the scores and the costs inside units, and not those of arcs */
    float output_cost;
    float beam;
    int32_t active_max; /* the beam narrows to keep about this many arcs in use */
};

/* One arc of a path that has a unit or an output. */
struct passage {
    int32_t label, output; /* 0 for none */
    int32_t end;           /* the frame after it */
};

/* Start from {0}; release with free(passages.items). */
struct path {
    VECTOR(struct passage) passages;
    double cost;
    bool is_whole; /* it ends in a final state */
};

/* Borrows the network. With `heads_for_end`, paths that could not reach a final state in time are
 * dropped, which keeps them from crowding out the others; the network must then have no epsilons.
 */
struct decoder *decoder_new(const struct network *network, bool heads_for_end);
void decoder_free(struct decoder *decoder);
/* The frames of the shortest whole path, if the decoder heads for the end. */
int32_t decoder_frames_min(const struct decoder *decoder);

void decoder_start(struct decoder *decoder, const struct decoding *decoding);
/* Takes a frame's log likelihoods, by pdf. */
void decoder_step(struct decoder *decoder, const float *scores);
/* The best whole path; failing that, the best of any, up to its last finished unit. */
void decoder_finish(const struct decoder *decoder, struct path *path);

#endif
