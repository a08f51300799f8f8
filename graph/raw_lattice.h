/* The paths that a search found within a beam of the best, before any determinization.
 *
 * A node is a state of the decoding graph at a frame, and an arc is one of the graph's: a whole
 * phone, or an epsilon. Of the paths that end one arc at one frame from one HMM state, only that
 * with the best start is kept.
 *
 * A long recording comes in pieces. Each ends in one node of the best path, between two words. */
#ifndef DROVER_GRAPH_RAW_LATTICE_H
#define DROVER_GRAPH_RAW_LATTICE_H

#include "compute/beam_search.h"
#include "graph/decoding_graph.h"

/* A path pays graph_cost + scale * acoustic_cost for an arc, and output_cost for an output. */
struct raw_arc {
    int32_t from, to;
    int32_t unit;          /* NO_UNIT for an epsilon */
    int32_t label, output; /* 0 for none */
    float graph_cost;
    float acoustic_cost; /* not scaled; with the transitions inside the unit */
};

/* Node 0 is the start, and every node is on a whole path. Arcs lead to higher nodes. */
struct raw_lattice {
    int32_t node_count, arc_count;
    int32_t *node_frames; /* [node_count], rising, from the start of the recording */
    float *final_costs;   /* [node_count] */
    int32_t *first_arc;   /* [node_count + 1] */
    struct raw_arc *arcs;
    float scale, output_cost;
    bool is_last;       /* of its recording's pieces */
    bool reached_final; /* or else its paths end wherever the search was, perhaps inside a word */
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

/* Appends to the path of the pieces before. */
void raw_lattice_best_path(const struct raw_lattice *lattice, struct path *path);

/* What a search has delivered of one recording, and no piece has taken yet. Start from {0}, with
 * the first two set; release with free(arcs.items). */
struct lattice_builder {
    const struct decoding_graph *graph;
    const struct beam_options *options;
    VECTOR(struct beam_arc) arcs;
    int32_t start_state, start_frame;
};

/* Takes a piece of at least `frames_min`, if the best paths to all nodes from `open_frame` on share
 * one. Lattices live in the arena. */
bool lattice_builder_cut(struct lattice_builder *builder, int32_t open_frame, int32_t frames_min,
                         struct raw_lattice *piece, struct arena *arena);
/* Takes the last piece of a recording of so many frames, and leaves the builder as at first. */
struct raw_lattice lattice_builder_finish(struct lattice_builder *builder, int32_t frames,
                                          struct arena *arena);

#endif
