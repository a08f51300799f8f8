/* The object is OpenFst's file of a vector FST: a header, and for each state its final weight, an
 * int64 count and its arcs. An arc is two labels, a weight and a state. A weight is the graph cost
 * and the acoustic cost as floats, and a string: an int32 count, and an int32 for each frame. */
#include "exchange/kaldi_lattice.h"

#include "exchange/transition_model.h"

#include <string.h>

enum { FST_MAGIC = 2125659606, VECTOR_FST_VERSION = 2, EXPANDED_AND_MUTABLE = 3 };
/* An arc that leaves the best path costs this much more, so that Kaldi breaks a tie, as between two
 * homophones, the same way. */
#define TIE_COST 0.001F

struct writer {
    const struct word_lattice *lattice;
    const struct decoding_graph *graph;
    const int32_t *ids;
    struct squeeze squeeze;
    const int32_t *state_frames;
    int32_t first_state;
    const struct word_arc *best; /* the next arc of the best path */
    struct buffer *out;
};

const int32_t *kaldi_lattice_ids(const struct decoding_graph *graph, const struct hmm *hmm,
                                 struct arena *arena)
{
    int32_t *ids = arena_new(arena, int32_t, graph->unit_states.count);
    for (size_t i = 0; i < graph->unit_states.count; i++)
        ids[i] = graph->unit_states.items[i].pdf + 1;
    if (!transition_model_suits(hmm))
        return ids;
    SCOPED(transition_model_free) struct transition_model model = transition_model_make(hmm);
    for (size_t i = 0; i < graph->units.count; i++) {
        const struct unit *unit = &graph->units.items[i];
        const struct unit_state *states = graph->unit_states.items + unit->first;
        int32_t forward = transition_model_forward_id(
            &model, (struct transition_tuple){unit->label, states[LFMMI_FORWARD_CLASS].pdf,
                                              states[LFMMI_LOOP_CLASS].pdf});
        ids[unit->first + LFMMI_FORWARD_CLASS] = forward;
        ids[unit->first + LFMMI_LOOP_CLASS] = transition_loop_id(forward);
    }
    return ids;
}

static void put_name(struct buffer *out, const char *name)
{
    put_i32(out, (int32_t)strlen(name));
    buffer_add_text(out, name);
}

static void put_phone(const struct writer *w, struct lattice_phone phone)
{
    const struct unit *unit = &w->graph->units.items[phone.unit];
    const struct unit_state *states = w->graph->unit_states.items + unit->first;
    int32_t count = MIN(unit->count, phone.frames);
    int32_t spare = phone.frames - count;
    int32_t loops = 0;
    for (int32_t i = 0; i < count; i++)
        loops += isfinite(states[i].self_loop) != 0;
    char *next = buffer_extend(w->out, (size_t)phone.frames * sizeof *w->ids);
    for (int32_t i = 0; i < count; i++) {
        int32_t extra = loops > 0 && isfinite(states[i].self_loop) ? spare / loops--
                        : i == count - 1                           ? spare
                                                                   : 0;
        spare -= extra;
        for (int32_t frame = 0; frame <= extra; frame++)
            next = mempcpy(next, &w->ids[unit->first + i], sizeof *w->ids);
    }
}

static int32_t recorded_frames(const struct writer *w, int32_t first, int32_t count)
{
    return (int32_t)(squeeze_place(w->squeeze, first + count) - squeeze_place(w->squeeze, first));
}

static void put_weight(const struct writer *w, const struct word_arc *arc)
{
    int32_t frame = w->lattice->first_frame + w->state_frames[arc->from];
    float tie = arc->from == w->best->from && arc != w->best ? TIE_COST : 0;
    buffer_add(w->out, (float[]){arc->graph_cost + tie, arc->acoustic_cost}, 2 * sizeof(float));
    put_i32(w->out,
            recorded_frames(w, frame, w->state_frames[arc->to] - w->state_frames[arc->from]));
    for (int32_t i = 0; i < arc->phone_count; i++) {
        struct lattice_phone phone = w->lattice->phones.items[arc->first_phone + i];
        put_phone(w, (struct lattice_phone){phone.unit, recorded_frames(w, frame, phone.frames)});
        frame += phone.frames;
    }
}

/* An arc to the last piece's end becomes a final weight, and a state has at most one. */
static void put_state(const struct writer *w, const struct word_arc *arcs, int64_t count)
{
    const struct word_arc not_final = {.graph_cost = INFINITY, .acoustic_cost = INFINITY};
    const struct word_arc *last = &not_final;
    for (int64_t i = 0; i < count && w->lattice->is_last; i++)
        last = arcs[i].to == w->lattice->end ? &arcs[i] : last;
    put_weight(w, last);
    put_i64(w->out, count - (last != &not_final));
    for (const struct word_arc *arc = arcs; arc < arcs + count; arc++) {
        if (arc == last)
            continue;
        put_i32(w->out, arc->word);
        put_i32(w->out, arc->word);
        put_weight(w, arc);
        put_i32(w->out, w->first_state + arc->to);
    }
}

void kaldi_lattice_write_header(int64_t states, struct buffer *out)
{
    put_i32(out, FST_MAGIC);
    put_name(out, "vector");
    put_name(out, "compactlattice44");
    put_i32(out, VECTOR_FST_VERSION);
    put_i32(out, 0); /* no symbol tables */
    put_i64(out, EXPANDED_AND_MUTABLE);
    put_i64(out, 0); /* the start */
    put_i64(out, states);
    put_i64(out, 0); /* a vector FST does not give its number of arcs */
}

void kaldi_lattice_write_states(const struct word_lattice *lattice, const lattice_path *best,
                                int32_t first_state, const struct decoding_graph *graph,
                                const int32_t *ids, struct squeeze squeeze, struct buffer *out)
{
    SCOPED_FREE int32_t *frames = word_lattice_frames(lattice);
    struct writer w = {lattice, graph, ids, squeeze, frames, first_state, .out = out};
    const struct word_arc *arcs = lattice->arcs.items;
    for (size_t first = 0, end = 0, place = 0; first < lattice->arcs.count; first = end) {
        place += (size_t)best->items[place] < first && place + 1 < best->count;
        w.best = &arcs[best->items[place]];
        while (end < lattice->arcs.count && arcs[end].from == arcs[first].from)
            end++;
        put_state(&w, arcs + first, (int64_t)(end - first));
    }
}

void kaldi_lattice_write_words(const struct symbols *words, struct buffer *out)
{
    buffer_add_text(out, "<eps> 0\n");
    for (int32_t i = 0; i < words->count; i++)
        buffer_printf(out, "%s %d\n", words->names[i], i + 1);
}
