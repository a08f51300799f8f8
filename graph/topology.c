#include "graph/topology.h"

#include "lexicon/lexicon.h"

#include <math.h>

#define STATE_SECONDS 0.028
/* When speech is slow or sung, the time goes to the middles of vowels. */
#define VOWEL_MIDDLE_SECONDS 0.15
#define PAUSE_SECONDS 0.2
/* The catch-all models fit anything a little, so a least duration keeps them from nibbling at the
 * edges of words. */
#define NOISE_SECONDS_MIN 0.2
#define UNKNOWN_SECONDS_MIN 0.05

static const struct topology_arc SPEECH_ARCS[] = {{0, 0, 0, 0.75F}, {0, 1, 0, 0.25F},
                                                  {1, 1, 1, 0.75F}, {1, 2, 1, 0.25F},
                                                  {2, 2, 2, 0.75F}, {2, 3, 2, 0.25F}};
static const struct topology_arc SILENCE_ARCS[] = {
    {0, 0, 0, 0.25F}, {0, 1, 0, 0.25F}, {0, 2, 0, 0.25F}, {0, 3, 0, 0.25F}, {1, 1, 1, 0.25F},
    {1, 2, 1, 0.25F}, {1, 3, 1, 0.25F}, {1, 4, 1, 0.25F}, {2, 1, 2, 0.25F}, {2, 2, 2, 0.25F},
    {2, 3, 2, 0.25F}, {2, 4, 2, 0.25F}, {3, 1, 3, 0.25F}, {3, 2, 3, 0.25F}, {3, 3, 3, 0.25F},
    {3, 4, 3, 0.25F}, {4, 4, 4, 0.75F}, {4, 5, 4, 0.25F}};
static const struct topology_arc LFMMI_ARCS[] = {{0, 0, LFMMI_LOOP_CLASS, 0.5F},
                                                 {0, 1, LFMMI_FORWARD_CLASS, 0.5F}};

const struct topology TOPOLOGY_LFMMI = {1, COUNT_OF(LFMMI_ARCS), LFMMI_ARCS};
const struct topology TOPOLOGY_KALDI_SPEECH = {3, COUNT_OF(SPEECH_ARCS), SPEECH_ARCS};
const struct topology TOPOLOGY_KALDI_SILENCE = {5, COUNT_OF(SILENCE_ARCS), SILENCE_ARCS};

/* Speech and silence have three states, with a pdf each. A catch-all phone has one pdf, and a state
 * for each frame of its least duration, of which only the last loops. */
struct topology topology_default(int32_t phone, enum phone_class phone_class, bool is_speech,
                                 double frame_seconds, struct arena *arena)
{
    bool is_catch_all = !is_speech && phone != PHONE_SILENCE;
    double least = phone == PHONE_UNKNOWN ? UNKNOWN_SECONDS_MIN : NOISE_SECONDS_MIN;
    double middle = !is_speech                         ? PAUSE_SECONDS
                    : phone_class == PHONE_CLASS_VOWEL ? VOWEL_MIDDLE_SECONDS
                                                       : STATE_SECONDS;
    int32_t states = is_catch_all ? (int32_t)MAX(lround(least / frame_seconds), 1) : 3;
    struct topology_arc *arcs = arena_new(arena, struct topology_arc, 2 * states);
    int32_t count = 0;
    for (int32_t i = 0; i < states; i++) {
        int32_t pdf_class = is_catch_all ? 0 : i;
        double seconds = is_catch_all || i == 1 ? middle : STATE_SECONDS;
        float loop = 0;
        if (!is_catch_all || i == states - 1) {
            loop = (float)MAX(1 - frame_seconds / seconds, 0.1);
            arcs[count++] = (struct topology_arc){i, i, pdf_class, loop};
        }
        arcs[count++] = (struct topology_arc){i, i + 1, pdf_class, 1 - loop};
    }
    return (struct topology){states, count, arcs};
}

struct topology_arc topology_forward(const struct topology *topology, int32_t state)
{
    struct topology_arc sum = {.from = state};
    for (int32_t i = 0; i < topology->arc_count; i++) {
        const struct topology_arc *arc = &topology->arcs[i];
        if (arc->from == state && arc->to != state) {
            sum.pdf_class = arc->pdf_class;
            sum.probability += arc->probability;
        }
    }
    return sum;
}

struct topology_arc topology_self_loop(const struct topology *topology, int32_t state)
{
    for (int32_t i = 0; i < topology->arc_count; i++) {
        if (topology->arcs[i].from == state && topology->arcs[i].to == state)
            return topology->arcs[i];
    }
    return (struct topology_arc){state, state, topology_forward(topology, state).pdf_class, 0};
}

void topology_write_kaldi(const struct topology *topology, struct buffer *out)
{
    const struct topology_arc *arc = topology->arcs;
    for (int32_t state = 0; state < topology->state_count; state++) {
        int32_t forward = topology_forward(topology, state).pdf_class;
        int32_t self_loop = topology_self_loop(topology, state).pdf_class;
        if (forward == self_loop)
            buffer_printf(out, "<State> %d <PdfClass> %d", state, forward);
        else
            buffer_printf(out, "<State> %d <ForwardPdfClass> %d <SelfLoopPdfClass> %d", state,
                          forward, self_loop);
        for (; arc < topology->arcs + topology->arc_count && arc->from == state; arc++)
            buffer_printf(out, " <Transition> %d %g", arc->to, arc->probability);
        buffer_add_text(out, " </State>\n");
    }
    buffer_printf(out, "<State> %d </State>\n", topology->state_count);
}
