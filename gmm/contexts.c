#include "gmm/contexts.h"

#include "compute/cpu/vector.h"
#include "gmm/algebra.h"

#include <stdlib.h>
#include <string.h>

/* Added to each variance within a pdf. The features have a variance near 1, and neighbouring frames
 * are so alike that some directions would have none. */
#define VARIANCE_MIN 1e-4
#define PRIOR_FRAMES 10.0

void tree_stats_free(struct tree_stats *sums)
{
    key_table_free(&sums->keys);
    free(sums->events.items);
    free(sums->sums.items);
    free(sums->scatter);
    *sums = (struct tree_stats){0};
}

static size_t row_length(const struct tree_stats *s)
{
    return 1 + (size_t)s->dim;
}

static size_t scatter_size(const struct tree_stats *s)
{
    return (size_t)s->dim * (size_t)s->dim;
}

static double *scatter_of(struct tree_stats *s)
{
    s->scatter = s->scatter ? s->scatter : mem_alloc(scatter_size(s), sizeof *s->scatter);
    return s->scatter;
}

static double *row_of(struct tree_stats *s, const struct hmm *hmm, struct tree_event event)
{
    int32_t *values = event.context.values;
    values[CONTEXT_RIGHT] = s->ignores_right ? 0 : values[CONTEXT_RIGHT];
    size_t index = (size_t)key_table_add(
        &s->keys, key_of_pair(event.root * PLACE_COUNT + values[CONTEXT_PLACE],
                              values[CONTEXT_LEFT] * hmm->phones.count + values[CONTEXT_RIGHT]));
    if (index == s->events.count)
        vector_push(&s->events, event);
    while (s->sums.count < s->events.count * row_length(s))
        vector_push(&s->sums, 0);
    return s->sums.items + index * row_length(s);
}

void tree_stats_add(struct tree_stats *sums, const struct hmm *hmm,
                    const struct alignment *alignment, const float *features, int32_t first,
                    int32_t count)
{
    float *product = mem_alloc(scatter_size(sums), sizeof *product);
    vector_product_tn(sums->dim, sums->dim, count, features, features, product);
    vector_add_scaled(scatter_of(sums), product, 1, scatter_size(sums));
    free(product);
    for (int32_t i = 0, t = first; i < alignment->segment_count; i++) {
        for (; t < MIN(alignment->segments[i].path_end, first + count);
             t++, features += sums->dim) {
            double *row = row_of(sums, hmm,
                                 (struct tree_event){MAX(alignment->pdfs[t], 0),
                                                     alignment_context(alignment, hmm, i)});
            row[0] += 1;
            vector_add_scaled(row + 1, features, 1, (size_t)sums->dim);
        }
    }
}

void tree_stats_write(const struct tree_stats *sums, struct buffer *out)
{
    put_i32(out, (int32_t)sums->events.count);
    if (sums->events.count > 0)
        put_array(out, sums->scatter, scatter_size(sums), sizeof(double));
    for (size_t i = 0; i < sums->events.count; i++) {
        buffer_add(out, &sums->events.items[i], sizeof(struct tree_event));
        put_array(out, sums->sums.items + i * row_length(sums), row_length(sums), sizeof(double));
    }
}

void tree_stats_add_stored(struct tree_stats *sums, const struct hmm *hmm, struct reader *in)
{
    int32_t count = get_count(in);
    double *scatter = scatter_of(sums);
    if (count > 0)
        get_and_add(in, scatter, scatter_size(sums));
    for (int32_t i = 0; i < count && !in->failed; i++) {
        struct tree_event event = {.root = get_bounded(in, 0, hmm->root_count - 1)};
        for (int32_t key = 0; key < CONTEXT_KEYS; key++)
            event.context.values[key] = get_bounded(in, 0, hmm->tree.set_width - 1);
        get_and_add(in, row_of(sums, hmm, event), row_length(sums));
    }
}

void tree_stats_by_pdf(const struct tree_stats *sums, const struct tree *tree, double *out)
{
    size_t length = row_length(sums);
    for (size_t i = 0; i < sums->events.count; i++) {
        size_t pdf =
            (size_t)tree_pdf(tree, sums->events.items[i].root, &sums->events.items[i].context);
        for (size_t at = 0; at < length; at++)
            out[pdf * length + at] += sums->sums.items[i * length + at];
    }
}

/* Adds sign x sum sum^T / count. */
static void add_outer(double *matrix, const double *sums, size_t dim, double sign)
{
    for (size_t i = 0; i < dim && sums[0] > 0; i++) {
        for (size_t j = 0; j < dim; j++)
            matrix[i * dim + j] += sign * sums[1 + i] / sums[0] * sums[1 + j];
    }
}

void tree_stats_lda(const struct tree_stats *sums, const struct tree *tree, int32_t pdf_count,
                    int32_t kept, float *projection)
{
    struct arena scratch = {0};
    size_t dim = (size_t)sums->dim;
    double *classes = arena_new(&scratch, double, ((size_t)pdf_count * (1 + dim)));
    double *total = arena_new(&scratch, double, 1 + dim);
    double *between = arena_new(&scratch, double, (dim * dim));
    double *within = arena_new(&scratch, double, (dim * dim));
    tree_stats_by_pdf(sums, tree, classes);
    for (int32_t pdf = 0; pdf < pdf_count; pdf++, classes += 1 + dim) {
        add_outer(between, classes, dim, 1);
        for (size_t i = 0; i <= dim; i++)
            total[i] += classes[i];
    }
    for (size_t i = 0; i < dim * dim; i++) {
        bool diagonal = i % (dim + 1) == 0;
        within[i] =
            (sums->scatter[i] - between[i] + PRIOR_FRAMES * diagonal) / (total[0] + PRIOR_FRAMES) +
            VARIANCE_MIN * diagonal;
    }
    add_outer(between, total, dim, -1);
    bool solved = algebra_eigenvectors(between, within, sums->dim);
    for (size_t row = 0; row < (size_t)kept; row++) {
        for (size_t i = 0; i < dim; i++)
            projection[row * dim + i] =
                (float)(solved ? between[(dim - 1 - row) * dim + i] : row == i);
    }
    arena_free(&scratch);
}

void project_sums(const double *sums, size_t rows, int32_t dim, const float *projection,
                  int32_t kept, double *out)
{
    /* With the projection transposed, the inner loop is over independent sums, and is vectorised.
     */
    double *columns = mem_alloc((size_t)dim * (size_t)kept, sizeof *columns);
    for (int32_t i = 0; i < kept * dim; i++)
        columns[i % dim * kept + i / dim] = projection[i];
    for (size_t row = 0; row < rows; row++, sums += 1 + dim, out += 1 + kept) {
        out[0] = sums[0];
        memset(out + 1, 0, (size_t)kept * sizeof *out);
        for (int32_t j = 0; j < dim; j++) {
            double sum = sums[1 + j];
            for (int32_t i = 0; i < kept; i++)
                out[1 + i] += columns[j * kept + i] * sum;
        }
    }
    free(columns);
}
