/* One utterance's phones with their times. Viterbi picks the phones; each boundary is then placed
 * at its mean over all timings of those phones, which is steadier than the best path's and is not
 * bound to the frame grid. */
#ifndef DROVER_GRAPH_ALIGNMENT_H
#define DROVER_GRAPH_ALIGNMENT_H

#include "graph/trellis.h"

struct segment {
    int32_t label;    /* phone and place, as in L */
    int32_t token;    /* the word's index in the transcript; -1 in a gap */
    int32_t path_end; /* the frame after its last on the best path */
    /* Over those frames, the means of the phone's posterior given no transcript, and of its log. */
    float confidence, log_posterior;
    /* The most that a stretch of the path, ending in this segment, costs beyond what right words
     * do. It shows speech that the transcript lacks, in a pause or in the phones beside it. */
    float misfit;
    /* It starts where the one before it ends, or at 0. Once stored, this counts the recording's own
     * frames, and all else those that corpus/features/squeeze.h has kept. */
    double end_frame;
};

enum { NO_PDF = -1 };
/* Keeps one wild frame from deciding a phone's mean. */
#define POSTERIOR_MIN 2e-9F

struct alignment {
    int32_t segment_count, frames;
    const struct segment *segments;
    const int32_t *pdfs; /* [frames], on the best path; NO_PDF where there was no search */
};

/* With the boundaries where the path [frames] has them. The result lives in the arena. */
struct alignment alignment_of_path(const struct phone_graph *graph, const struct trellis *trellis,
                                   const struct path_frame *path, int32_t frames,
                                   struct arena *arena);
/* The trellis of the alignment's phones alone, with the columns of the one that it was found in. */
struct trellis alignment_timings(const struct alignment *alignment, const struct hmm *hmm,
                                 const struct trellis *whole, struct arena *arena);
/* Moves the boundaries to their means under the posteriors of that trellis. */
void alignment_place(struct alignment *draft, const struct trellis *timings,
                     const struct posteriors *posteriors);

struct context alignment_context(const struct alignment *alignment, const struct hmm *hmm,
                                 int32_t segment);

void alignment_write(const struct alignment *alignment, struct buffer *out);
/* The alignment points into the reader's bytes. */
struct alignment alignment_read(struct reader *in, const struct hmm *hmm);

#endif
