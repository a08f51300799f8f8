/* Sums of frames by state and context: all that LDA and the growing of trees need.
 *
 * event: one root in one context.
 * sums:  a count of frames, and then their sum [dim]. */
#ifndef DROVER_GMM_CONTEXTS_H
#define DROVER_GMM_CONTEXTS_H

#include "base/key_table.h"
#include "graph/alignment.h"

struct tree_event {
    int32_t root;
    struct context context;
};

/* Start from {dim}. */
struct tree_stats {
    int32_t dim;
    bool ignores_right; /* for left biphones: every right context counts as 0 */
    struct key_table keys;
    VECTOR(struct tree_event) events;
    VECTOR(double) sums; /* [events][1 + dim] */
    double *scatter;     /* [dim][dim]; the sum of every frame's outer product */
};

void tree_stats_free(struct tree_stats *sums);
/* Adds `features`, which are frames [first, first + count) of an alignment that monophones made. */
void tree_stats_add(struct tree_stats *sums, const struct hmm *hmm,
                    const struct alignment *alignment, const float *features, int32_t first,
                    int32_t count);
void tree_stats_write(const struct tree_stats *sums, struct buffer *out);
void tree_stats_add_stored(struct tree_stats *sums, const struct hmm *hmm, struct reader *in);

/* Fills out [classes][1 + dim] with the sums of the events that the tree gives to each pdf. */
void tree_stats_by_pdf(const struct tree_stats *sums, const struct tree *tree, double *out);
/* Linear discriminant analysis: fills projection [kept][dim] with the directions that best tell the
 * tree's pdfs apart, scaled to a variance of 1 within a pdf. */
void tree_stats_lda(const struct tree_stats *sums, const struct tree *tree, int32_t pdf_count,
                    int32_t kept, float *projection);
/* Fills out [rows][1 + kept] from sums [rows][1 + dim]. */
void project_sums(const double *sums, size_t rows, int32_t dim, const float *projection,
                  int32_t kept, double *out);

#endif
