/* One utterance's phones with their times. Viterbi picks the phones; each boundary is then placed
 * at its mean over all timings of those phones, which is steadier than the best path's and is not
 * bound to the frame grid. */
#ifndef DROVER_GRAPH_ALIGNMENT_H
#define DROVER_GRAPH_ALIGNMENT_H

#include "graph/search.h"

struct segment {
    int32_t phone;
    int32_t token;     /* the word's index in the transcript; -1 in a gap */
    double end_frame;  /* it starts where the one before it ends, or at 0 */
    double confidence; /* the mean posterior of the phone over its frames, given no transcript */
};

struct alignment {
    int32_t segment_count, frames;
    const struct segment *segments;
    const int32_t *pdfs; /* [frames], on the best path */
    double score;        /* the mean over frames of the log posterior of that pdf */
};

/* Scores are log p(frame | pdf) - log p(frame), so that score + log prior is a log posterior.
 * False if the frames are too few for the graph. The result lives in the arena. */
bool alignment_find(const struct phone_graph *graph, const struct hmm *hmm,
                    const struct search *search, float boundary_scale, struct arena *arena,
                    struct alignment *alignment);

void alignment_write(const struct alignment *alignment, struct buffer *out);
/* The alignment points into the reader's bytes. */
struct alignment alignment_read(struct reader *in, const struct hmm *hmm);

#endif
