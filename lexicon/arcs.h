/* A weighted transducer as plain arrays: the form in which C code and OpenFst exchange them.
 * State 0 is the start, label 0 is epsilon, and a cost is minus the log of a probability. */
#ifndef DROVER_LEXICON_ARCS_H
#define DROVER_LEXICON_ARCS_H

#include <stddef.h>
#include <stdint.h>

struct buffer;
struct reader;

struct arc {
    int32_t from, to, input, output;
    float cost;
};

struct arc_list {
    int32_t state_count;
    size_t arc_count;
    struct arc *arcs;
    float *final_costs; /* [state_count]; infinite where a state is not final */
};

void arcs_write(const struct arc_list *list, struct buffer *out);
/* The list points into the reader's bytes, and is not to be changed. */
struct arc_list arcs_read(struct reader *in);

#endif
