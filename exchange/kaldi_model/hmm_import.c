#include "exchange/kaldi_model/hmm_import.h"

#include "exchange/kaldi_model/event_map.h"

#include <math.h>
#include <string.h>

#define PROBABILITY_MIN 1e-4
/* A triple that kept its topology's probabilities had too few frames to be trained. */
#define UNTRAINED_WEIGHT 1e-3
enum { STEPS_MAX = 1 << 23, SET_BYTES_MAX = 64 << 20, ALL_PLACES = (1 << PLACE_COUNT) - 1 };
enum { IN = '+', OUT = '-' };

struct importer {
    struct hmm *hmm;
    const struct mdl_file *mdl;
    const struct phone_set *phones;
    const struct kaldi_tying *tying;
    struct arena arena;
    struct topology *topologies;      /* by phone */
    double *loop_sums, *loop_weights; /* by pdf */
    /* The tree that is being made. A set is spelt with IN or OUT for each value. */
    struct event_map map;
    VECTOR(struct tree_node) nodes;
    struct symbols sets;
    int32_t *set_of_node; /* by the event map's node; the set + 1, once it is known */
    size_t steps;         /* bounds the time that an outsized tree can take */
};

static void importer_free(struct importer *m)
{
    arena_free(&m->arena);
    event_map_free(&m->map);
    free(m->nodes.items);
    symbols_free(&m->sets);
}

static const struct topology *kaldi_topology(const struct importer *m, int32_t phone)
{
    return mdl_file_topology(m->mdl, m->phones->ids.items[phone].by_place[PLACE_GAP]);
}

/* Kaldi has probabilities for each triple. Drover has a self-loop's for each pdf, and one share of
 * the rest for each other arc of the phone, so both are means over triples. */
static void add_triple(struct importer *m, const struct triple *triple, int32_t phone)
{
    const struct topology_arc *given = kaldi_topology(m, phone)->arcs + triple->first_arc;
    struct topology_arc *sums =
        (struct topology_arc *)m->topologies[phone].arcs + triple->first_arc;
    const float *logs = m->mdl->log_probabilities.items + triple->first_id;
    double onward = 0;
    double loop = 0;
    double weight = UNTRAINED_WEIGHT;
    for (int32_t i = 0; i < triple->arc_count; i++) {
        *(given[i].to == triple->state ? &loop : &onward) += MAX(expf(logs[i]), PROBABILITY_MIN);
        weight = fabsf(expf(logs[i]) - given[i].probability) > PROBABILITY_MIN ? 1 : weight;
    }
    const struct pdf_source *source =
        kaldi_tying_find(m->tying, m->tying->first_root[phone] + triple->state, triple->pdf);
    weight *= source->weight;
    for (int32_t i = 0; i < triple->arc_count; i++) {
        if (given[i].to != triple->state)
            sums[i].probability += (float)(weight * MAX(expf(logs[i]), PROBABILITY_MIN) / onward);
    }
    m->loop_sums[source->pdf] += weight * loop / (loop + onward);
    m->loop_weights[source->pdf] += weight;
}

/* Each state gets a pdf class of its own. hmm_compile() turns the arcs' sums into shares. */
static void make_topologies(struct importer *m, double frame_seconds)
{
    m->topologies = arena_new(&m->arena, struct topology, m->phones->names.count);
    m->loop_sums = arena_new(&m->arena, double, m->tying->pdf_count);
    m->loop_weights = arena_new(&m->arena, double, m->tying->pdf_count);
    for (int32_t phone = 0; phone < m->phones->names.count; phone++) {
        if (!keeps_topology(m->phones, phone)) {
            m->topologies[phone] =
                topology_default(phone, PHONE_CLASS_UNKNOWN, false, frame_seconds, &m->arena);
            continue;
        }
        const struct topology *given = kaldi_topology(m, phone);
        struct topology_arc *arcs = arena_new(&m->arena, struct topology_arc, given->arc_count);
        for (int32_t i = 0; i < given->arc_count; i++) {
            struct topology_arc arc = given->arcs[i];
            arcs[i] =
                (struct topology_arc){arc.from, arc.to, arc.from, arc.from == arc.to ? 0.5F : 0};
        }
        m->topologies[phone] = (struct topology){given->state_count, given->arc_count, arcs};
    }
    for (size_t i = 0; i < m->mdl->triples.count; i++) {
        int32_t phone = label_phone(m->phones->labels[m->mdl->triples.items[i].phone]);
        if (keeps_topology(m->phones, phone))
            add_triple(m, &m->mdl->triples.items[i], phone);
    }
}

static void set_loops_and_priors(struct importer *m)
{
    struct hmm *hmm = m->hmm;
    const struct pdf_source *sources = m->tying->sources.items;
    double *frames = arena_new(&m->arena, double, hmm->pdf_count);
    double total = 0;
    for (size_t i = 0; i < m->tying->sources.count; i++) {
        frames[sources[i].pdf] += sources[i].weight;
        total += sources[i].weight;
    }
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        hmm->priors[pdf] = (float)(frames[pdf] / total);
        if (m->loop_sums[pdf] > 0)
            hmm->loops[pdf] = (float)CLAMP(m->loop_sums[pdf] / m->loop_weights[pdf],
                                           PROBABILITY_MIN, 1 - PROBABILITY_MIN);
    }
}

static char *empty_set(const struct importer *m)
{
    size_t width = (size_t)hmm_context_values(m->hmm);
    return memset(mem_alloc(width + 1, 1), OUT, width);
}

static int32_t set_of_places(struct importer *m, unsigned places)
{
    SCOPED_FREE char *set = empty_set(m);
    for (int place = 0; place < PLACE_COUNT; place++)
        set[place] = places >> place & 1 ? IN : OUT;
    return symbols_add(&m->sets, set);
}

/* The optional silence stands for every neighbour that is not speech, and for none. */
static int32_t set_of_neighbours(struct importer *m, int32_t node)
{
    if (m->set_of_node[node] == 0) {
        const struct event_node *n = &m->map.nodes.items[node];
        SCOPED_FREE char *set = empty_set(m);
        for (int32_t i = n->first; i < n->first + n->count; i++) {
            int32_t id = MAX(m->map.values.items[i], 0);
            int32_t label = m->phones->labels[id];
            if (id == m->phones->ids.items[PHONE_SILENCE].by_place[PLACE_GAP] ||
                (label && hmm_is_speech(m->hmm, label)))
                set[hmm_context_value(m->hmm, label)] = IN;
        }
        m->set_of_node[node] = symbols_add(&m->sets, set) + 1;
    }
    return m->set_of_node[node] - 1;
}

/* A part of the event map that is still to become drover's node `slot`, for these places. */
struct branch {
    int32_t slot, node;
    unsigned places;
};

/* Of the branch's places, the node that the first leads to, and all those that lead there too. */
static struct branch follow_phone(const struct importer *m, struct branch b, int32_t phone)
{
    const int32_t *ids = m->phones->ids.items[phone].by_place;
    struct branch next = {b.slot, event_map_follow(&m->map, b.node, ids[__builtin_ctz(b.places)]),
                          0};
    for (int place = 0; place < PLACE_COUNT; place++) {
        if (event_map_follow(&m->map, b.node, ids[place]) == next.node)
            next.places |= b.places & 1U << place;
    }
    return next;
}

/* Copies what the event map asks of one state. Questions about the phone and its pdf class are
 * answered here, and those that part its positions become questions about the place. False if the
 * map gives a pdf that final.mdl does not expect. */
static bool grow_root(struct importer *m, int32_t phone, int32_t state)
{
    int32_t root = m->tying->first_root[phone] + state;
    int32_t pdf_class = topology_forward(kaldi_topology(m, phone), state).pdf_class;
    SCOPED_FREE VECTOR(struct branch) pending = {0};
    vector_push(&pending, (struct branch){root, m->map.root, ALL_PLACES});
    while (pending.count > 0) {
        struct branch b = pending.items[--pending.count];
        if (b.node == EVENT_NONE || m->steps++ > STEPS_MAX ||
            (int64_t)m->sets.count * hmm_context_values(m->hmm) > SET_BYTES_MAX)
            return false;
        const struct event_node *n = &m->map.nodes.items[b.node];
        if (n->key == EVENT_LEAF) {
            const struct pdf_source *source = kaldi_tying_find(m->tying, root, n->yes);
            if (!source)
                return false;
            m->nodes.items[b.slot] = (struct tree_node){TREE_LEAF, 0, source->pdf, 0};
            continue;
        }
        struct branch yes = {b.slot, n->yes, b.places};
        struct branch no = {0, n->no, b.places};
        if (n->key == EVENT_PDF_CLASS)
            yes.node = event_map_follow(&m->map, b.node, pdf_class);
        if (n->key == EVENT_PHONE) {
            yes = follow_phone(m, b, phone);
            no = (struct branch){0, b.node, b.places & ~yes.places};
        }
        if (n->key != EVENT_PDF_CLASS && no.places) {
            yes.slot = (int32_t)m->nodes.count;
            no.slot = yes.slot + 1;
            m->nodes.count += 2;
            vector_reserve(&m->nodes, m->nodes.count)[b.slot] =
                n->key == EVENT_PHONE
                    ? (struct tree_node){CONTEXT_PLACE, set_of_places(m, yes.places), yes.slot,
                                         no.slot}
                    : (struct tree_node){n->key == EVENT_LEFT ? CONTEXT_LEFT : CONTEXT_RIGHT,
                                         set_of_neighbours(m, b.node), yes.slot, no.slot};
            vector_push(&pending, no);
        }
        vector_push(&pending, yes);
    }
    return true;
}

static bool grow_tree(struct importer *m)
{
    const struct kaldi_tying *tying = m->tying;
    m->set_of_node = arena_new(&m->arena, int32_t, m->map.nodes.count);
    for (int32_t root = 0; root < tying->root_count; root++)
        vector_push(&m->nodes, (struct tree_node){TREE_LEAF, 0, tying->first_pdf[root], 0});
    for (int32_t phone = m->phones->first_speech_phone; phone < m->phones->names.count; phone++) {
        for (int32_t state = 0; state < m->topologies[phone].state_count; state++) {
            if (!grow_root(m, phone, state))
                return false;
        }
    }
    size_t width = (size_t)hmm_context_values(m->hmm);
    uint8_t *sets = mem_alloc((size_t)m->sets.count, width);
    for (size_t i = 0; i < (size_t)m->sets.count * width; i++)
        sets[i] = m->sets.names[i / width][i % width] == IN;
    hmm_set_tree(
        m->hmm,
        (struct tree){(int32_t)m->nodes.count, m->sets.count, (int32_t)width, m->nodes.items, sets},
        tying->first_pdf);
    m->nodes.items = NULL;
    return true;
}

int hmm_import(struct hmm *hmm, const struct mdl_file *mdl, const struct phone_set *phones,
               const struct kaldi_tying *tying, double frame_seconds,
               const struct model_files *files, struct error *err)
{
    SCOPED(importer_free) struct importer m = {hmm, mdl, phones, .tying = tying};
    if (event_map_read(&m.map, files, err))
        return -1;
    make_topologies(&m, frame_seconds);
    for (int32_t phone = 0; phone < phones->first_speech_phone; phone++) {
        bool loops = false;
        for (int32_t state = 0; state < m.topologies[phone].state_count; state++)
            loops |= topology_self_loop(&m.topologies[phone], state).probability > 0;
        if (!loops)
            return model_files_refuse(files, "final.mdl", "a silence phone with no self-loop", err);
    }
    hmm->has_placed_neighbours = phones->has_positions;
    hmm_compile(hmm, &phones->names, phones->first_speech_phone, m.topologies);
    if (!grow_tree(&m))
        return model_files_mismatch(files, "tree", err);
    set_loops_and_priors(&m);
    return 0;
}
