/* Cuts a long recording into pieces that can be searched exactly, along a path through its
 * transcript. The pieces follow one another from its first frame to its last. */
#ifndef DROVER_GRAPH_CUTS_H
#define DROVER_GRAPH_CUTS_H

#include "graph/decoder.h"

enum piece_kind { PIECE_WORDS, PIECE_PAUSE, PIECE_UNTRANSCRIBED, PIECE_KINDS };

struct cut {
    enum piece_kind kind;
    int32_t end_frame, end_token; /* it starts where the one before it ends */
};

/* Start from {0}; release with free(all.items). */
struct cuts {
    VECTOR(struct cut) all;
};

/* Whether any piece is untranscribed. */
bool cuts_interrupt(const struct cuts *cuts);
/* Replaces `cuts`. The path is through decoding_graph_from_phones(). */
void cuts_find(struct cuts *cuts, const struct path *path, double frame_seconds);

#endif
