/* Sums of frames by state and context: all that LDA and the growing of trees need.
 *
 * event: one root in one context.
 * sums:  a count of frames, and then their sum [dim]. */
#ifndef DROVER_GMM_CONTEXTS_H
#define DROVER_GMM_CONTEXTS_H

#include "base/key_table.h"
#include "graph/alignment.h"

struct context_event {
    int32_t root;
    struct context context;
};

/* Start from {dim}. */
struct context_sums {
    int32_t dim;
    struct key_table keys;
    VECTOR(struct context_event) events;
    VECTOR(double) sums; /* [events][1 + dim] */
    double *scatter;     /* [dim][dim]; the sum of every frame's outer product */
};

void context_sums_free(struct context_sums *sums);
/* Adds `features`, which are frames [first, first + count) of an alignment that monophones made. */
void context_sums_add(struct context_sums *sums, const struct hmm *hmm,
                      const struct alignment *alignment, const float *features, int32_t first,
                      int32_t count);
void context_sums_write(const struct context_sums *sums, struct buffer *out);
void context_sums_add_stored(struct context_sums *sums, const struct hmm *hmm, struct reader *in);

/* Fills out [classes][1 + dim] with the sums of the events that the tree gives to each pdf. */
void context_sums_by_pdf(const struct context_sums *sums, const struct tree *tree, double *out);
/* Linear discriminant analysis: fills projection [kept][dim] with the directions that best tell the
 * tree's pdfs apart, scaled to a variance of 1 within a pdf. */
void context_sums_lda(const struct context_sums *sums, const struct tree *tree, int32_t pdf_count,
                      int32_t kept, float *projection);
/* Fills out [rows][1 + kept] from sums [rows][1 + dim]. */
void project_sums(const double *sums, size_t rows, int32_t dim, const float *projection,
                  int32_t kept, double *out);

#endif
