/* Decision trees that choose a distribution for a state of a phone from the phone's context. */
#ifndef DROVER_GRAPH_TREE_H
#define DROVER_GRAPH_TREE_H

#include "base/buffer.h"

enum context_key {
    CONTEXT_LEFT,
    CONTEXT_RIGHT,
    CONTEXT_PLACE,
    CONTEXT_KEYS,
    TREE_LEAF = CONTEXT_KEYS
};

/* The phones on either side, as hmm_context_value() gives them, and the place in the word. */
struct context {
    int32_t values[CONTEXT_KEYS];
};

struct tree_node {
    int32_t key, set; /* whether that value of the context is in this set */
    int32_t yes, no;  /* later nodes; at a leaf, which asks nothing, `yes` is the pdf */
};

/* Start from {0}. The first nodes are the roots. */
struct tree {
    int32_t node_count, set_count, set_width;
    struct tree_node *nodes;
    uint8_t *sets; /* [set_count][set_width] */
};

/* Every root is a leaf, whose pdf has the root's number. */
void tree_init(struct tree *tree, int32_t roots, int32_t set_width);
void tree_free(struct tree *tree);
int32_t tree_pdf(const struct tree *tree, int32_t root, const struct context *context);
bool tree_asks(const struct tree *tree, enum context_key key);

void tree_write(const struct tree *tree, struct buffer *out);
void tree_read(struct tree *tree, struct reader *in, int32_t set_width, int32_t pdf_count);

#endif
