#include "gmm/tying.h"

#include "base/progress.h"
#include "gmm/questions.h"

#include <stdlib.h>
#include <string.h>

#define LEAF_FRAMES_MIN 50.0
/* Chance alone gains about half for each dimension, and several times that on overlapping frames.
 */
#define GAIN_MIN_PER_DIM 1.5

/* A leaf's events are [first, end) in the builder's order. */
struct leaf {
    int32_t root, node;
    size_t first, end;
    double gain;
    int32_t key, set;
};

struct tree_builder {
    const struct tree_event *events;
    const double *sums; /* [events][1 + dim] */
    int32_t dim;
    bool asks_place;
    size_t *order;
    struct tree tree;
    VECTOR(struct leaf) leaves;
    double *by_value, *sides; /* [set_width][1 + dim], [2][1 + dim] */
    int32_t *present;         /* [set_width] */
};

static void add_row(double *to, const double *row, int32_t dim, double sign)
{
    for (int32_t i = 0; i <= dim; i++)
        to[i] += sign * row[i];
}

static void try_questions(struct tree_builder *b, struct leaf *leaf, int32_t key)
{
    size_t length = 1 + (size_t)b->dim;
    double *yes = b->sides;
    double *no = memset(b->sides + length, 0, length * sizeof *no);
    int32_t count = 0;
    for (size_t i = leaf->first; i < leaf->end; i++) {
        int32_t value = b->events[b->order[i]].context.values[key];
        double *row = b->by_value + (size_t)value * length;
        if (row[0] == 0)
            b->present[count++] = value;
        add_row(row, b->sums + b->order[i] * length, b->dim, 1);
        add_row(no, b->sums + b->order[i] * length, b->dim, 1);
    }
    int32_t end = key == CONTEXT_PLACE ? PLACE_SETS : b->tree.set_count;
    for (int32_t set = key == CONTEXT_PLACE ? 0 : PLACE_SETS; set < end && count > 1; set++) {
        memset(yes, 0, length * sizeof *yes);
        for (int32_t i = 0; i < count; i++) {
            if (b->tree.sets[set * b->tree.set_width + b->present[i]])
                add_row(yes, b->by_value + (size_t)b->present[i] * length, b->dim, 1);
        }
        if (yes[0] < LEAF_FRAMES_MIN || no[0] - yes[0] < LEAF_FRAMES_MIN)
            continue;
        add_row(no, yes, b->dim, -1);
        double gain = sums_separation(yes, no, b->dim);
        add_row(no, yes, b->dim, 1);
        if (gain > leaf->gain * (1 + 1e-9)) {
            leaf->gain = gain;
            leaf->key = key;
            leaf->set = set;
        }
    }
    for (int32_t i = 0; i < count; i++)
        memset(b->by_value + (size_t)b->present[i] * length, 0, length * sizeof(double));
}

static struct leaf new_leaf(struct tree_builder *b, int32_t root, int32_t node, size_t first,
                            size_t end)
{
    struct leaf leaf = {.root = root, .node = node, .first = first, .end = end};
    for (int32_t key = 0; key < (b->asks_place ? CONTEXT_KEYS : CONTEXT_PLACE); key++)
        try_questions(b, &leaf, key);
    b->tree.nodes[node] = (struct tree_node){.key = TREE_LEAF};
    progress_tick();
    return leaf;
}

static void split(struct tree_builder *b, size_t index)
{
    struct leaf leaf = b->leaves.items[index];
    size_t middle = leaf.first;
    for (size_t i = leaf.first; i < leaf.end; i++) {
        size_t event = b->order[i];
        if (!b->tree.sets[leaf.set * b->tree.set_width + b->events[event].context.values[leaf.key]])
            continue;
        b->order[i] = b->order[middle];
        b->order[middle++] = event;
    }
    int32_t yes = b->tree.node_count;
    b->tree.node_count += 2;
    b->tree.nodes[leaf.node] = (struct tree_node){leaf.key, leaf.set, yes, yes + 1};
    b->leaves.items[index] = new_leaf(b, leaf.root, yes, leaf.first, middle);
    vector_push(&b->leaves, new_leaf(b, leaf.root, yes + 1, middle, leaf.end));
}

static void grow(struct tree_builder *b, const struct hmm *hmm, size_t event_count, int32_t pdfs)
{
    b->tree.nodes = mem_resize(b->tree.nodes, (size_t)hmm->root_count + 2 * (size_t)pdfs,
                               sizeof *b->tree.nodes);
    size_t placed = 0;
    for (int32_t root = 0; root < hmm->root_count; root++) {
        size_t first = placed;
        for (size_t i = 0; i < event_count && root >= hmm->first_pdf[hmm->first_speech_phone];
             i++) {
            if (b->events[i].root == root)
                b->order[placed++] = i;
        }
        vector_push(&b->leaves, new_leaf(b, root, root, first, placed));
    }
    while (b->leaves.count > 0 && b->leaves.count < (size_t)pdfs) {
        size_t best = 0;
        for (size_t i = 0; i < b->leaves.count; i++)
            best = b->leaves.items[i].gain > b->leaves.items[best].gain ? i : best;
        if (b->leaves.items[best].gain < GAIN_MIN_PER_DIM * b->dim)
            break;
        split(b, best);
    }
}

static void number_leaves(struct tree_builder *b, struct hmm *hmm, struct arena *scratch)
{
    int32_t *first_leaf = arena_new(scratch, int32_t, hmm->root_count + 1);
    for (int32_t root = 0, pdf = 0; root < hmm->root_count; root++) {
        for (size_t i = 0; i < b->leaves.count; i++) {
            if (b->leaves.items[i].root == root)
                b->tree.nodes[b->leaves.items[i].node].yes = pdf++;
        }
        first_leaf[root + 1] = pdf;
    }
    hmm_set_tree(hmm, b->tree, first_leaf);
}

static double *projected_by_pdf(const struct tree_stats *sums, const struct hmm *hmm, int32_t dim,
                                float *projection, struct arena *scratch)
{
    size_t count = (size_t)hmm->pdf_count;
    double *raw = arena_new(scratch, double, (count * (1 + (size_t)sums->dim)));
    double *projected = arena_new(scratch, double, (count * (1 + (size_t)dim)));
    tree_stats_lda(sums, &hmm->tree, hmm->pdf_count, dim, projection);
    tree_stats_by_pdf(sums, &hmm->tree, raw);
    project_sums(raw, count, sums->dim, projection, dim, projected);
    return projected;
}

/* A pdf that had no frames, or must stay broad, takes the mean and variance of all frames. */
static void start_gaussians(struct gmm *gmm, const struct hmm *hmm, const double *sums, int32_t dim)
{
    size_t count = (size_t)hmm->pdf_count;
    size_t length = 1 + (size_t)dim;
    double *all = mem_alloc(gmm_width(dim), sizeof *all);
    for (const double *own = sums; own < sums + count * length; own += length) {
        add_row(all, own, dim, 1);
        for (int32_t i = 1; i <= dim && own[0] > 0; i++)
            all[dim + i] += own[0] + own[i] * own[i] / own[0];
    }
    int32_t *first = mem_alloc(count + 1, sizeof *first);
    float *parameters = mem_alloc(count * gmm_width(dim), sizeof *parameters);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++, sums += length) {
        float *gaussian = parameters + (size_t)pdf * gmm_width(dim);
        bool broad = sums[0] == 0 || hmm_is_catch_all(hmm, pdf);
        first[pdf + 1] = pdf + 1;
        gaussian[0] = 1;
        for (int32_t i = 1; i <= dim; i++) {
            double mean = broad ? all[i] / MAX(all[0], 1) : sums[i] / sums[0];
            gaussian[i] = (float)mean;
            gaussian[dim + i] =
                broad ? (float)MAX(all[dim + i] / MAX(all[0], 1) - mean * mean, 1) : 1;
        }
    }
    gmm_free(gmm);
    gmm_init(gmm, dim, hmm->pdf_count, first, parameters);
    free(all);
}

void tie_states(struct hmm *hmm, struct gmm *gmm, const struct tree_stats *sums, struct tying tying,
                int32_t dim, float *projection)
{
    struct arena scratch = {0};
    size_t length = 1 + (size_t)dim;
    size_t count = sums->events.count;
    double *projected = arena_new(&scratch, double, (count * length));
    struct tree_builder b = {
        .events = sums->events.items,
        .sums = projected,
        .dim = dim,
        .asks_place = tying.asks_place,
        .order = arena_new(&scratch, size_t, count),
        .by_value = arena_new(&scratch, double, ((size_t)hmm->tree.set_width * length)),
        .sides = arena_new(&scratch, double, 2 * length),
        .present = arena_new(&scratch, int32_t, hmm->tree.set_width)};
    tree_init(&b.tree, hmm->root_count, hmm->tree.set_width);
    questions_find(&b.tree, hmm, projected_by_pdf(sums, hmm, dim, projection, &scratch), dim);
    project_sums(sums->sums.items, count, sums->dim, projection, dim, projected);
    grow(&b, hmm, count, tying.pdfs);
    number_leaves(&b, hmm, &scratch);
    start_gaussians(gmm, hmm, projected_by_pdf(sums, hmm, dim, projection, &scratch), dim);
    free(b.leaves.items);
    arena_free(&scratch);
}
