/* A lattice of words, as Kaldi's compact lattices are: each arc has a word, two costs and some
 * phones. A path's phones are those of its words, but an arc's need not be its own word's.
 *
 * State 0 is the start and `end` the only final state. Arcs are sorted by `from`, lead to higher
 * states, and all lie on whole paths. Those that reach the end have no word, and no two paths have
 * the same words. A long recording has one for each piece of its raw lattice (graph/raw_lattice.h).
 */
#ifndef DROVER_GRAPH_LATTICE_WORD_LATTICE_H
#define DROVER_GRAPH_LATTICE_WORD_LATTICE_H

#include "graph/raw_lattice.h"

struct lattice_phone {
    int32_t unit, frames;
};

struct word_arc {
    int32_t from, to;
    int32_t word; /* an output of the decoding graph, or 0 */
    int32_t first_phone, phone_count;
    float graph_cost;    /* with the word penalty */
    float acoustic_cost; /* not scaled */
};

/* Start from {0}. */
struct word_lattice {
    int32_t end;
    VECTOR(struct word_arc) arcs;
    VECTOR(struct lattice_phone) phones;
    int32_t first_frame;         /* in its recording */
    bool is_last, reached_final; /* as in struct raw_lattice */
    bool has_narrowed;           /* it was too large to determinize within the beam */
};

void word_lattice_free(struct word_lattice *lattice);

static inline double word_arc_cost(const struct word_arc *arc, float scale)
{
    return arc->graph_cost + (double)scale * arc->acoustic_cost;
}

/* How the costs of several paths combine: as the least, or as their probabilities add up. */
enum semiring { TROPICAL, LOGARITHMIC };

/* Each state's cost from the start, or to the end. Release with free(). */
double *word_lattice_forward(const struct word_lattice *lattice, float scale,
                             enum semiring semiring);
double *word_lattice_backward(const struct word_lattice *lattice, float scale);
/* Each state's frame, from the lattice's first. Release with free(). */
int32_t *word_lattice_frames(const struct word_lattice *lattice);

/* Keeps the arcs of the paths within `beam` of the best. Accepts arcs that lead nowhere. */
void word_lattice_prune(struct word_lattice *lattice, float scale, float beam);

/* The numbers of a path's arcs. Release with free(items). */
typedef VECTOR(int32_t) lattice_path;

lattice_path word_lattice_best_path(const struct word_lattice *lattice, float scale);
/* Fills `paths` with the best ones, best first, and returns how many. */
int32_t word_lattice_n_best(const struct word_lattice *lattice, float scale, int32_t count_max,
                            lattice_path *paths);
/* Appends the path, as the search would give it, to that of the pieces before. */
void word_lattice_spell(const struct word_lattice *lattice, const lattice_path *arcs,
                        const struct decoding_graph *graph, struct path *path);

#endif
