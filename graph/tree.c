#include "graph/tree.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void tree_init(struct tree *tree, int32_t roots, int32_t set_width)
{
    *tree = (struct tree){roots, 0, set_width, mem_alloc((size_t)roots, sizeof *tree->nodes), NULL};
    for (int32_t i = 0; i < roots; i++)
        tree->nodes[i] = (struct tree_node){TREE_LEAF, 0, i, 0};
}

void tree_free(struct tree *tree)
{
    free(tree->nodes);
    free(tree->sets);
    *tree = (struct tree){0};
}

int32_t tree_pdf(const struct tree *tree, int32_t root, const struct context *context)
{
    const struct tree_node *node = &tree->nodes[root];
    while (node->key != TREE_LEAF) {
        const uint8_t *set = tree->sets + (size_t)node->set * (size_t)tree->set_width;
        node = &tree->nodes[set[context->values[node->key]] ? node->yes : node->no];
    }
    return node->yes;
}

bool tree_asks(const struct tree *tree, enum context_key key)
{
    for (int32_t i = 0; i < tree->node_count; i++) {
        if (tree->nodes[i].key == (int32_t)key)
            return true;
    }
    return false;
}

void tree_write(const struct tree *tree, struct buffer *out)
{
    put_i32(out, tree->node_count);
    put_i32(out, tree->set_count);
    put_array(out, tree->nodes, (size_t)tree->node_count, sizeof *tree->nodes);
    put_array(out, tree->sets, (size_t)tree->set_count, (size_t)tree->set_width);
}

void tree_read(struct tree *tree, struct reader *in, int32_t set_width, int32_t pdf_count)
{
    int32_t count = get_count(in);
    int32_t set_count = get_count(in);
    const struct tree_node *nodes = get_array(in, (size_t)count, sizeof *nodes);
    const uint8_t *sets = get_array(in, (size_t)set_count, (size_t)set_width);
    for (int32_t i = 0; i < count && !in->failed; i++) {
        const struct tree_node *n = &nodes[i];
        if (n->key == TREE_LEAF)
            reader_require(in, is_index(n->yes, (size_t)pdf_count));
        else
            reader_require(in, is_index(n->key, CONTEXT_KEYS) &&
                                   is_index(n->set, (size_t)set_count) && MIN(n->yes, n->no) > i &&
                                   MAX(n->yes, n->no) < count);
    }
    if (!in->failed)
        *tree = (struct tree){count, set_count, set_width,
                              mem_copy(nodes, (size_t)count, sizeof *nodes),
                              mem_copy(sets, (size_t)set_count, (size_t)set_width)};
}
