#include "lexicon/arcs.h"

#include "base/buffer.h"

#include <math.h>

void arcs_write(const struct arc_list *list, struct buffer *out)
{
    put_i32(out, list->state_count);
    put_i64(out, (int64_t)list->arc_count);
    put_array(out, list->arcs, list->arc_count, sizeof *list->arcs);
    put_array(out, list->final_costs, (size_t)list->state_count, sizeof *list->final_costs);
}

struct arc_list arcs_read(struct reader *in)
{
    struct arc_list list;
    list.state_count = get_count(in);
    list.arc_count = (size_t)get_i64(in);
    list.arcs = (struct arc *)get_array(in, list.arc_count, sizeof *list.arcs);
    list.final_costs = (float *)get_array(in, (size_t)list.state_count, sizeof *list.final_costs);
    size_t states = (size_t)list.state_count;
    reader_require(in, states > 0);
    for (size_t i = 0; i < list.arc_count && !in->failed; i++) {
        const struct arc *arc = &list.arcs[i];
        reader_require(in, is_index(arc->from, states) && is_index(arc->to, states) &&
                               arc->input >= 0 && arc->output >= 0 && arc->cost > -INFINITY);
    }
    for (size_t i = 0; i < states && !in->failed; i++)
        reader_require(in, list.final_costs[i] > -INFINITY);
    return list;
}
