#include "nnet/lfmmi/numerator.h"

/* For a step that the denominator has no arc for, and so takes through its leak. */
#define UNSEEN_PROBABILITY 1e-4F

_Static_assert(sizeof(struct numerator_state) == NUMERATOR_STATE_WORDS * sizeof(int32_t),
               "a state is stored as it is");

static const struct denominator_arc *find_arc(const struct denominator_graph *g, int32_t from,
                                              const struct numerator_phone *phone)
{
    for (int32_t i = g->first_arc[from]; i < g->first_arc[from + 1]; i++) {
        const struct denominator_state *to = &g->states[g->arcs[i].to];
        if (to->entry_pdf == phone->entry_pdf && to->loop_pdf == phone->loop_pdf)
            return &g->arcs[i];
    }
    return NULL;
}

/* A phone has one weight, so where branches join it takes the likeliest of their arcs. */
void numerator_weigh(const struct numerator_utterance *u, const struct denominator *d)
{
    SCOPED_FREE int32_t *reached = mem_alloc((size_t)u->phone_count, sizeof *reached);
    for (int32_t i = 0; i < u->phone_count; i++) {
        struct numerator_phone *phone = &u->phones[i];
        const struct entry_summary *entry = &d->entries[phone->entry_pdf];
        const struct denominator_arc *best =
            phone->predecessors ? NULL : find_arc(&d->graph, 0, phone);
        for (uint32_t bits = phone->predecessors; bits; bits &= bits - 1) {
            const struct denominator_arc *arc =
                find_arc(&d->graph, reached[i - 1 - __builtin_ctz(bits)], phone);
            best = arc && (!best || arc->probability > best->probability) ? arc : best;
        }
        reached[i] = best ? best->to : entry->likeliest;
        phone->weight += logf(MAX(best ? best->probability : 0, UNSEEN_PROBABILITY));
        phone->initial = logf(MAX(entry->initial, UNSEEN_PROBABILITY));
    }
}

/* A phone's window, in output frames from the chunk's first; and the state that it becomes. */
struct window {
    int32_t first, end;
    uint32_t predecessors;
    bool has_successor;
    float initial;
};

/* The first output frame that stands at or after an input frame, both from the chunk's start. */
static int32_t output_frame(int32_t frame, int32_t subsampling)
{
    int32_t middle = subsampling / 2;
    return (int32_t)ceil((double)(frame - middle) / subsampling);
}

/* Window 0 is a state before the utterance, from which its first phones are entered; so phone i has
 * window i + 1. Phones that are too short for a frame each push the later ones on. */
static void open_windows(const struct numerator_utterance *u, int32_t start, struct window *windows)
{
    int32_t begin = -(start / u->subsampling);
    windows[0] = (struct window){.first = begin - 1, .end = begin};
    for (int32_t n = 1; n <= u->phone_count; n++) {
        const struct numerator_phone *phone = &u->phones[n - 1];
        struct window *w = &windows[n];
        *w = (struct window){
            output_frame(phone->start_frame - u->tolerance_frames - start, u->subsampling),
            output_frame(phone->end_frame + u->tolerance_frames - start, u->subsampling),
            phone->predecessors, false, phone->initial};
        if (!w->predecessors && n <= NUMERATOR_REACH) {
            w->predecessors = 1U << (n - 1);
            w->first = begin;
        }
        int32_t earliest = INT32_MAX - 1;
        for (uint32_t bits = w->predecessors; bits; bits &= bits - 1)
            earliest = MIN(earliest, w[-1 - __builtin_ctz(bits)].first + 1);
        w->first = MAX(w->first, earliest);
        w->end = MAX(w->end, w->first + 1);
        for (uint32_t bits = w->predecessors; bits; bits &= bits - 1)
            w[-1 - __builtin_ctz(bits)].has_successor = true;
    }
}

/* Ends each window in time for the phones that must follow, of which the last end at `end`. */
static void close_windows(struct window *windows, int32_t count, int32_t end)
{
    for (int32_t n = count - 1; n > 0; n--) {
        int32_t latest = INT32_MIN;
        for (int32_t k = 0; k < NUMERATOR_REACH && n + 1 + k < count; k++) {
            if (windows[n + 1 + k].predecessors >> k & 1)
                latest = MAX(latest, windows[n + 1 + k].end - 1);
        }
        struct window *w = &windows[n];
        w->end = w->has_successor ? MAX(MIN(w->end, latest), w->first + 1) : end;
    }
}

static bool has_path(const struct numerator_state *states, int32_t count, int32_t length)
{
    SCOPED_FREE bool *is_reached = mem_alloc((size_t)count, sizeof *is_reached);
    bool is_any = false;
    for (int32_t n = 0; n < count; n++)
        is_reached[n] = float_of_bfloat16(states[n].initial) > -INFINITY;
    for (int32_t t = 0; t < length; t++) {
        is_any = false;
        for (int32_t n = count - 1; n >= 0; n--) {
            for (uint32_t bits = states[n].predecessors; bits; bits &= bits - 1)
                is_reached[n] |= is_reached[n - 1 - __builtin_ctz(bits)];
            is_reached[n] &= t >= states[n].first_frame && t < states[n].end_frame;
            is_any |= is_reached[n];
        }
    }
    return is_any;
}

/* Fills the states of the windows that meet the chunk or the frame before it. Returns their number,
 * or 0 if there is no room for them. */
static int32_t cut_states(const struct numerator_utterance *u, const struct window *windows,
                          int32_t length, struct numerator_state *states, int32_t room)
{
    int32_t first = 0;
    int32_t end = u->phone_count + 1;
    while (first < end && windows[first].end < 0)
        first++;
    while (first < end && windows[end - 1].first >= length)
        end--;
    if (end - first > room)
        return 0;
    for (int32_t n = first; n < end; n++) {
        const struct window *w = &windows[n];
        struct numerator_phone phone = n > 0 ? u->phones[n - 1] : (struct numerator_phone){0};
        states[n - first] = (struct numerator_state){
            .entry_pdf = (uint16_t)phone.entry_pdf,
            .loop_pdf = (uint16_t)phone.loop_pdf,
            .first_frame = (uint16_t)CLAMP(w->first, 0, length),
            .end_frame = (uint16_t)CLAMP(w->end, 0, length),
            .predecessors = w->predecessors & ((1U << MIN(n - first, NUMERATOR_REACH)) - 1),
            .weight = bfloat16_of(phone.weight),
            .initial = bfloat16_of(w->first < 0 && w->end >= 0 ? w->initial : -INFINITY)};
    }
    return end - first;
}

bool numerator_add_chunk(struct egs_builder *builder, const struct numerator_utterance *u,
                         int32_t first)
{
    int32_t start = egs_chunk_start(&builder->shape, u->frames, first);
    int32_t frames = (builder->shape.frames + u->subsampling - 1) / u->subsampling;
    int32_t end = (u->frames - start + u->subsampling - 1) / u->subsampling;
    int32_t length = MIN(frames, end);
    SCOPED_FREE struct window *windows = mem_alloc((size_t)u->phone_count + 1, sizeof *windows);
    open_windows(u, start, windows);
    close_windows(windows, u->phone_count + 1, end);
    int32_t room = numerator_states_max(frames);
    SCOPED_FREE struct numerator_state *states = mem_alloc((size_t)room, sizeof *states);
    int32_t count = cut_states(u, windows, length, states, room);
    if (!has_path(states, count, length))
        return false;
    egs_add_chunk(builder, u->rows, u->frames, first);
    vector_push(&builder->supervision, length);
    vector_push(&builder->supervision, count);
    size_t used = builder->supervision.count;
    builder->supervision.count += (size_t)room * NUMERATOR_STATE_WORDS;
    vector_reserve(&builder->supervision, builder->supervision.count);
    memcpy(builder->supervision.items + used, states, (size_t)room * sizeof *states);
    return true;
}

int32_t numerator_words(int32_t frames)
{
    return NUMERATOR_HEADER_WORDS + NUMERATOR_STATE_WORDS * numerator_states_max(frames);
}

static bool is_valid(const int32_t *words, int32_t frames, int32_t classes)
{
    int32_t count = words[NUMERATOR_STATE_COUNT];
    bool is_good = words[NUMERATOR_LENGTH] <= frames && count <= numerator_states_max(frames);
    for (int32_t n = 0; is_good && n < count; n++) {
        struct numerator_state state = numerator_state_at(words, 1, n);
        is_good = state.entry_pdf < classes && state.loop_pdf < classes &&
                  state.predecessors >> MIN(n, NUMERATOR_REACH) == 0;
    }
    return is_good;
}

bool numerators_are_valid(const struct egs *egs)
{
    int32_t frames = (egs->supervision_size - numerator_words(0)) / NUMERATOR_STATE_WORDS;
    for (size_t i = 0; i < (size_t)egs->count; i++) {
        const int32_t *words = egs->supervision + i * (size_t)egs->supervision_size;
        if (frames < 1 || !is_valid(words, frames, egs->shape.classes))
            return false;
    }
    return true;
}
