#include "exchange/kaldi_model/event_map.h"

enum { NODES_MAX = 1 << 18, DEPTH_MAX = 2000, WIDTH_MAX = 100 };

struct parser {
    struct ark *ark;
    struct event_map *map;
    int32_t width, centre;
    const char *unsupported;
};

static int compare_values(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

static int32_t read_node(struct parser *p, int depth);

static enum event_key read_key(struct parser *p)
{
    int32_t position = ark_int(p->ark, -1, p->width - 1);
    return position < 0 ? EVENT_PDF_CLASS : (enum event_key)(EVENT_PHONE + position - p->centre);
}

static struct event_node read_table(struct parser *p, int depth)
{
    SCOPED_FREE integers children = {0};
    struct event_node node = {read_key(p), .is_table = true};
    if (node.key == EVENT_LEFT || node.key == EVENT_RIGHT)
        p->unsupported = "a table of neighbouring phones in place of questions";
    node.count = kaldi_read_size(p->ark, KALDI_PHONES_MAX);
    ark_expect(p->ark, "(");
    while (children.count < (size_t)node.count && !p->ark->failed)
        vector_push(&children, read_node(p, depth + 1));
    ark_expect(p->ark, ")");
    node.first = (int32_t)p->map->values.count;
    for (size_t i = 0; i < children.count; i++)
        vector_push(&p->map->values, children.items[i]);
    return node;
}

static struct event_node read_question(struct parser *p, int depth)
{
    integers *values = &p->map->values;
    struct event_node node = {read_key(p), .first = (int32_t)values->count};
    kaldi_read_ints(p->ark, values);
    node.count = (int32_t)values->count - node.first;
    qsort(vector_reserve(values, 0) + node.first, (size_t)node.count, sizeof(int32_t),
          compare_values);
    ark_expect(p->ark, "{");
    node.yes = read_node(p, depth + 1);
    node.no = read_node(p, depth + 1);
    ark_expect(p->ark, "}");
    return node;
}

static int32_t read_node(struct parser *p, int depth)
{
    struct ark *ark = p->ark;
    struct event_node node = {.key = EVENT_LEAF};
    ark_token(ark);
    if (!kaldi_require(ark, depth < DEPTH_MAX && p->map->nodes.count < NODES_MAX) ||
        kaldi_token_is(ark, "NULL"))
        return EVENT_NONE;
    if (kaldi_token_is(ark, "TE"))
        node = read_table(p, depth);
    else if (kaldi_token_is(ark, "SE"))
        node = read_question(p, depth);
    else if (kaldi_require(ark, kaldi_token_is(ark, "CE")))
        node.yes = ark_int(ark, 0, INT32_MAX);
    vector_push(&p->map->nodes, node);
    return (int32_t)p->map->nodes.count - 1;
}

static const char *parse(struct ark *ark, void *result)
{
    struct parser p = {.ark = ark, .map = result};
    ark_expect(ark, "ContextDependency");
    p.width = ark_int(ark, 1, WIDTH_MAX);
    p.centre = ark_int(ark, 0, MAX(p.width - 1, 0));
    if (p.centre > 1 || p.width - p.centre > 2)
        return "a context wider than one phone on each side (quinphones, say)";
    ark_expect(ark, "ToPdf");
    p.map->root = read_node(&p, 0);
    ark_expect(ark, "EndContextDependency");
    return p.unsupported;
}

int event_map_read(struct event_map *map, const struct model_files *files, struct error *err)
{
    return model_files_parse(files, "tree", parse, map, err);
}

void event_map_free(struct event_map *map)
{
    free(map->nodes.items);
    free(map->values.items);
}

int32_t event_map_follow(const struct event_map *map, int32_t node, int32_t value)
{
    const struct event_node *n = &map->nodes.items[node];
    if (n->is_table)
        return value < n->count ? map->values.items[n->first + value] : EVENT_NONE;
    return bsearch(&value, map->values.items + n->first, (size_t)n->count, sizeof value,
                   compare_values)
               ? n->yes
               : n->no;
}
