#include "graph/hmm.h"

#include <assert.h>

/* The weight of the present loop probability against new counts. */
#define PRIOR_VISITS 5.0

struct compiler {
    VECTOR(struct hmm_state) states;
    VECTOR(struct transition) transitions;
    VECTOR(float) loops; /* by root */
};

static int compare_transitions(const void *left, const void *right)
{
    const struct transition *a = left;
    const struct transition *b = right;
    return a->to != b->to ? a->to - b->to : a->from - b->from;
}

/* Adds the states of a phone, and fills first [state_count + 1] with what each of the topology's
 * has become. */
static void add_states(struct compiler *c, const struct topology *topology, int32_t *first)
{
    int32_t first_root = (int32_t)c->loops.count;
    for (int32_t i = 0; i < topology->state_count; i++) {
        struct topology_arc loop = topology_self_loop(topology, i);
        int32_t forward_root = first_root + topology_forward(topology, i).pdf_class;
        int32_t loop_root = first_root + loop.pdf_class;
        size_t roots = (size_t)MAX(forward_root, loop_root) + 1;
        vector_reserve(&c->loops, roots);
        while (c->loops.count < roots)
            c->loops.items[c->loops.count++] = 0.5F; /* unused, unless a self-loop sets it */
        if (forward_root != loop_root)
            vector_push(&c->states, (struct hmm_state){forward_root, false});
        vector_push(&c->states, (struct hmm_state){loop_root, loop.probability > 0});
        if (loop.probability > 0)
            c->loops.items[loop_root] = loop.probability;
        first[i + 1] = first[i] + 1 + (forward_root != loop_root);
    }
}

static void add_phone(struct compiler *c, const struct topology *topology)
{
    int32_t *first = mem_alloc((size_t)topology->state_count + 1, sizeof *first);
    size_t before = c->transitions.count;
    add_states(c, topology, first);
    for (int32_t i = 0; i < topology->arc_count; i++) {
        struct topology_arc arc = topology->arcs[i];
        int32_t head = first[arc.from];
        int32_t tail = first[arc.from + 1] - 1; /* the same state, unless it was split */
        bool is_loop = arc.to == arc.from;
        assert(is_loop || arc.to > 0);
        if (head != tail)
            vector_push(&c->transitions,
                        (struct transition){head, is_loop ? tail : first[arc.to], arc.probability});
        float share = arc.probability / topology_forward(topology, arc.from).probability;
        if (!is_loop)
            vector_push(&c->transitions, (struct transition){tail, first[arc.to], share});
    }
    assert(c->transitions.count > before);
    qsort(c->transitions.items + before, c->transitions.count - before, sizeof(struct transition),
          compare_transitions);
    free(first);
}

static void allocate_offsets(struct hmm *hmm, int32_t phones)
{
    hmm->first_state = mem_alloc((size_t)phones + 1, sizeof *hmm->first_state);
    hmm->first_transition = mem_alloc((size_t)phones + 1, sizeof *hmm->first_transition);
    hmm->first_pdf = mem_alloc((size_t)phones + 1, sizeof *hmm->first_pdf);
}

void hmm_compile(struct hmm *hmm, const struct symbols *phones, int32_t first_speech_phone,
                 const struct topology *topologies)
{
    struct compiler c = {0};
    hmm->first_speech_phone = first_speech_phone;
    allocate_offsets(hmm, phones->count);
    for (int32_t phone = 0; phone < phones->count; phone++) {
        symbols_add(&hmm->phones, phones->names[phone]);
        add_phone(&c, &topologies[phone]);
        hmm->first_state[phone + 1] = (int32_t)c.states.count;
        hmm->first_transition[phone + 1] = (int32_t)c.transitions.count;
        hmm->first_pdf[phone + 1] = (int32_t)c.loops.count;
    }
    hmm->states = c.states.items;
    hmm->state_count = (int32_t)c.states.count;
    hmm->transitions = c.transitions.items;
    hmm->loops = c.loops.items;
    hmm->root_count = hmm->pdf_count = (int32_t)c.loops.count;
    tree_init(&hmm->tree, hmm->root_count, hmm_context_values(hmm));
    hmm->priors = mem_alloc((size_t)hmm->pdf_count, sizeof *hmm->priors);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        hmm->priors[pdf] = 1 / (float)hmm->pdf_count;
}

void hmm_init(struct hmm *hmm, const struct symbols *phones, int32_t first_speech_phone,
              double frame_seconds)
{
    struct arena scratch = {0};
    struct topology *topologies = arena_new(&scratch, struct topology, phones->count);
    enum phone_notation notation = phone_notation_guess(phones->names + first_speech_phone,
                                                        phones->count - first_speech_phone);
    for (int32_t phone = 0; phone < phones->count; phone++)
        topologies[phone] =
            topology_default(phone, phone_class_guess(phones->names[phone], notation),
                             phone >= first_speech_phone, frame_seconds, &scratch);
    hmm_compile(hmm, phones, first_speech_phone, topologies);
    arena_free(&scratch);
}

int32_t phone_hmm_follow(const struct phone_hmm *phone, int32_t state, int32_t root)
{
    if (phone->states[state].loops && phone->states[state].root == root)
        return state;
    for (const struct transition *t = phone->transitions; t->to < phone->state_count; t++) {
        if (t->from == state && phone->states[t->to].root == root)
            return t->to;
    }
    return state;
}

void hmm_set_tree(struct hmm *hmm, struct tree tree, const int32_t *first_leaf)
{
    hmm->pdf_count = first_leaf[hmm->root_count];
    float *loops = mem_alloc((size_t)hmm->pdf_count, sizeof *loops);
    float *priors = mem_alloc((size_t)hmm->pdf_count, sizeof *priors);
    for (int32_t root = 0; root < hmm->root_count; root++) {
        for (int32_t pdf = first_leaf[root]; pdf < first_leaf[root + 1]; pdf++) {
            loops[pdf] = hmm->loops[root];
            priors[pdf] = hmm->priors[root] / (float)(first_leaf[root + 1] - first_leaf[root]);
        }
    }
    for (int32_t phone = 0; phone <= hmm->phones.count; phone++)
        hmm->first_pdf[phone] = first_leaf[hmm->first_pdf[phone]];
    tree_free(&hmm->tree);
    free(hmm->loops);
    free(hmm->priors);
    hmm->tree = tree;
    hmm->loops = loops;
    hmm->priors = priors;
}

void hmm_free(struct hmm *hmm)
{
    symbols_free(&hmm->phones);
    tree_free(&hmm->tree);
    free(hmm->first_state);
    free(hmm->first_pdf);
    free(hmm->first_transition);
    free(hmm->states);
    free(hmm->transitions);
    free(hmm->loops);
    free(hmm->priors);
    *hmm = (struct hmm){0};
}

void hmm_update(struct hmm *hmm, const struct pdf_counts *counts)
{
    /* Every pdf is given a few frames, so that no prior is zero. */
    enum { PRIOR_FRAMES = 10 };
    double total = 0;
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        total += counts[pdf].frames + PRIOR_FRAMES;
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        hmm->priors[pdf] = (float)((counts[pdf].frames + PRIOR_FRAMES) / total);
        double frames = counts[pdf].looping_frames + PRIOR_VISITS / (1 - hmm->loops[pdf]);
        hmm->loops[pdf] =
            (float)CLAMP(1 - (counts[pdf].visits + PRIOR_VISITS) / frames, 0.05, 0.999);
    }
}

void hmm_write(const struct hmm *hmm, struct buffer *out)
{
    symbols_write(&hmm->phones, out);
    const int32_t sizes[] = {hmm->first_speech_phone, hmm->state_count, hmm->root_count,
                             hmm->pdf_count};
    buffer_add(out, sizes, sizeof sizes);
    for (int32_t phone = 1; phone <= hmm->phones.count; phone++) {
        put_i32(out, hmm->first_state[phone]);
        put_i32(out, hmm->first_pdf[phone]);
    }
    for (int32_t i = 0; i < hmm->state_count; i++) {
        put_i32(out, hmm->states[i].root);
        put_i32(out, hmm->states[i].loops);
    }
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        put_f64(out, hmm->loops[pdf]);
        put_f64(out, hmm->priors[pdf]);
    }
    tree_write(&hmm->tree, out);
    for (int32_t phone = 0; phone < hmm->phones.count; phone++) {
        struct phone_hmm own = hmm_phone(hmm, phone);
        put_i32(out, (int32_t)(own.transitions_end - own.transitions));
        for (const struct transition *t = own.transitions; t < own.transitions_end; t++) {
            put_i32(out, t->from);
            put_i32(out, t->to);
            put_f64(out, t->share);
        }
    }
}

/* Version 1 stores no transitions: each of its phones is a left-to-right chain. */
static void read_transitions(struct hmm *hmm, struct reader *in, int32_t version)
{
    VECTOR(struct transition) all = {0};
    for (int32_t phone = 0; phone < hmm->phones.count && !in->failed; phone++) {
        int32_t states = hmm->first_state[phone + 1] - hmm->first_state[phone];
        int32_t count = version == 1 ? states : get_count(in);
        struct transition t = {.to = 1};
        for (int32_t i = 0; i < count && !in->failed; i++) {
            t.from = version == 1 ? i : get_bounded(in, 0, states - 1);
            t.to = version == 1 ? i + 1 : get_bounded(in, t.to, states);
            t.share = version == 1 ? 1 : (float)get_f64(in);
            reader_require(in, t.from != t.to && t.share > 0 && t.share <= 1);
            vector_push(&all, t);
        }
        bool loops = false;
        for (int32_t i = hmm->first_state[phone]; i < hmm->first_state[phone + 1]; i++)
            loops |= hmm->states[i].loops;
        /* MFA can give a short sound, such as a flap, no state that loops. */
        reader_require(in,
                       (loops || phone >= hmm->first_speech_phone) && count > 0 && t.to == states);
        hmm->first_transition[phone + 1] = (int32_t)all.count;
    }
    hmm->transitions = all.items;
}

void hmm_read(struct hmm *hmm, struct reader *in, int32_t version)
{
    symbols_read(&hmm->phones, in);
    int32_t phones = hmm->phones.count;
    hmm->first_speech_phone = get_bounded(in, PHONES_BUILT_IN, phones);
    hmm->state_count = get_count(in);
    hmm->root_count = get_count(in);
    hmm->pdf_count = get_count(in);
    allocate_offsets(hmm, phones);
    hmm->states = mem_alloc((size_t)hmm->state_count, sizeof *hmm->states);
    hmm->loops = mem_alloc((size_t)hmm->pdf_count, sizeof *hmm->loops);
    hmm->priors = mem_alloc((size_t)hmm->pdf_count, sizeof *hmm->priors);
    for (int32_t phone = 0; phone < phones; phone++) {
        hmm->first_state[phone + 1] =
            get_bounded(in, hmm->first_state[phone] + 1, hmm->state_count);
        hmm->first_pdf[phone + 1] = get_bounded(in, hmm->first_pdf[phone] + 1, hmm->pdf_count);
    }
    reader_require(in, hmm->first_state[phones] == hmm->state_count &&
                           hmm->first_pdf[phones] == hmm->pdf_count);
    for (int32_t i = 0; i < hmm->state_count; i++) {
        hmm->states[i].root = get_bounded(in, 0, hmm->root_count - 1);
        hmm->states[i].loops = get_bounded(in, 0, 1);
    }
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        hmm->loops[pdf] = (float)get_f64(in);
        hmm->priors[pdf] = (float)get_f64(in);
        reader_require(in, hmm->loops[pdf] > 0 && hmm->loops[pdf] < 1 && hmm->priors[pdf] > 0 &&
                               hmm->priors[pdf] <= 1);
    }
    tree_read(&hmm->tree, in, hmm_context_values(hmm), hmm->pdf_count);
    reader_require(in, hmm->tree.node_count >= hmm->root_count);
    read_transitions(hmm, in, version);
}
