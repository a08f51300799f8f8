/* Kaldi's `tree` file. One tree serves all phones, and asks about the pdf class and about the ids
 * of a window of phones. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_EVENT_MAP_H
#define DROVER_EXCHANGE_KALDI_MODEL_EVENT_MAP_H

#include "exchange/kaldi_model/fields.h"
#include "exchange/kaldi_model/model_files.h"

enum event_key { EVENT_LEFT, EVENT_PHONE, EVENT_RIGHT, EVENT_PDF_CLASS, EVENT_LEAF };
enum { EVENT_NONE = -1 };

struct event_node {
    enum event_key key;
    bool is_table;
    /* In the map's `values`: a table's node for each value, or a question's set, sorted. */
    int32_t first, count;
    int32_t yes, no; /* nodes; at a leaf `yes` is the pdf */
};

/* Start from {0}. A node comes after those below it. */
struct event_map {
    VECTOR(struct event_node) nodes;
    integers values;
    int32_t root;
};

int event_map_read(struct event_map *map, const struct model_files *files, struct error *err);
void event_map_free(struct event_map *map);

/* The node that follows for a value of this node's key, or EVENT_NONE. */
int32_t event_map_follow(const struct event_map *map, int32_t node, int32_t value);

#endif
