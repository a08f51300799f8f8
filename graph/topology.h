/* The shape of one phone's HMM, as a table of arcs, like an entry of Kaldi's `topo` file.
 *
 * state:     a number from 0 within the phone. A path starts in state 0, and leaves the phone when
 *            it reaches state_count.
 * arc:       takes one frame. Arcs are listed by their `from` state. They may skip states and lead
 *            backwards, but only its self-loop leads to state 0, which marks where a phone starts.
 * pdf class: which of the phone's pdfs scores that frame, from 0. The arcs that leave a state share
 *            one class; its self-loop may have another, as in LF-MMI. */
#ifndef DROVER_GRAPH_TOPOLOGY_H
#define DROVER_GRAPH_TOPOLOGY_H

#include "base/buffer.h"
#include "base/memory.h"
#include "lexicon/phone_class.h"

struct topology_arc {
    int32_t from, to, pdf_class;
    float probability;
};

struct topology {
    int32_t state_count, arc_count;
    const struct topology_arc *arcs;
};

/* Kaldi's usual three states in a row, and its five-state silence. */
extern const struct topology TOPOLOGY_KALDI_SPEECH, TOPOLOGY_KALDI_SILENCE;
/* LF-MMI's one state. A phone's first frame has one pdf class, and any others have the other. Every
 * frame costs the same, so durations are the network's to judge. */
enum { LFMMI_FORWARD_CLASS, LFMMI_LOOP_CLASS, LFMMI_CLASSES };
extern const struct topology TOPOLOGY_LFMMI;

/* The topology that training gives a phone of a lexicon. It lives in the arena. */
struct topology topology_default(int32_t phone, enum phone_class phone_class, bool is_speech,
                                 double frame_seconds, struct arena *arena);

/* The pdf class of the arcs that leave a state, and the sum of their probabilities. */
struct topology_arc topology_forward(const struct topology *topology, int32_t state);
/* A state's self-loop. If it has none, the probability is 0 and the class is the forward one. */
struct topology_arc topology_self_loop(const struct topology *topology, int32_t state);

/* Adds the <State> lines of a <TopologyEntry>. */
void topology_write_kaldi(const struct topology *topology, struct buffer *out);

#endif
