/* The sets of phones that a tree may ask about, found from the sounds themselves.
 *
 * Sums here are a count of frames and then their sum [dim], in a space where the variance within a
 * state is 1. */
#ifndef DROVER_GMM_QUESTIONS_H
#define DROVER_GMM_QUESTIONS_H

#include "graph/hmm.h"

/* The gain in log likelihood from giving two sets of frames a mean each. */
double sums_separation(const double *a, const double *b, int32_t dim);

/* The first sets of a tree are about the place in the word, and the rest about phones. */
enum { PLACE_SETS = 5 };

/* Sets the tree's sets, from the monophones' sums [root_count][1 + dim]. Phones are clustered from
 * the bottom up, once by each of their roots, and every cluster on the way is a set. */
void questions_find(struct tree *tree, const struct hmm *hmm, const double *sums, int32_t dim);

#endif
