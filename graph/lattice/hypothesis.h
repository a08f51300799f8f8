/* Paths through all of a recording's lattice, which comes a piece at a time. They keep their words
 * and costs alone, so a piece can be freed once it has been added. */
#ifndef DROVER_GRAPH_LATTICE_HYPOTHESIS_H
#define DROVER_GRAPH_LATTICE_HYPOTHESIS_H

#include "graph/lattice/word_lattice.h"

/* A path up to the end of some piece. It lives in an arena, and NULL is the empty one. */
struct hypothesis {
    const struct hypothesis *before; /* up to the end of the piece before */
    const int32_t *words;            /* this piece's */
    /* The rest is of the whole path. A word is finished once all its phones have been passed. */
    int32_t word_count, finished_count;
    uint64_t hash; /* of the words */
    double graph_cost, acoustic_cost;
};

const struct hypothesis *hypothesis_extend(const struct hypothesis *before,
                                           const struct word_lattice *piece,
                                           const lattice_path *path,
                                           const struct decoding_graph *graph, struct arena *arena);
/* Returns its words [word_count], to release with free(). */
int32_t *hypothesis_words(const struct hypothesis *hypothesis);

/* The best hypotheses that differ in their words, best first. Start from {count_max, scale}. */
struct n_best {
    int32_t count_max;
    float scale;
    int32_t count;
    const struct hypothesis **hypotheses; /* in the arena */
    double total_cost;                    /* of all the lattice's paths together */
};

void n_best_extend(struct n_best *list, const struct word_lattice *piece,
                   const struct decoding_graph *graph, struct arena *arena);

#endif
