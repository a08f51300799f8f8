#include "graph/lattice/word_lattice.h"

/* Allows for rounding, so that a beam of 0 keeps the best path. */
#define BEAM_MARGIN 1e-4
enum { NONE = -1 };

void word_lattice_free(struct word_lattice *lattice)
{
    free(lattice->arcs.items);
    free(lattice->phones.items);
    *lattice = (struct word_lattice){0};
}

static double *unreached_but(const struct word_lattice *l, int32_t state)
{
    double *costs = mem_alloc((size_t)l->end + 1, sizeof *costs);
    for (int32_t s = 0; s <= l->end; s++)
        costs[s] = s == state ? 0 : INFINITY;
    return costs;
}

double *word_lattice_forward(const struct word_lattice *lattice, float scale,
                             enum semiring semiring)
{
    double *costs = unreached_but(lattice, 0);
    for (size_t i = 0; i < lattice->arcs.count; i++) {
        const struct word_arc *arc = &lattice->arcs.items[i];
        double known = costs[arc->to];
        double cost = costs[arc->from] + word_arc_cost(arc, scale);
        costs[arc->to] = MIN(known, cost);
        if (semiring == LOGARITHMIC && isfinite(known))
            costs[arc->to] -= log1p(exp(-fabs(known - cost)));
    }
    return costs;
}

double *word_lattice_backward(const struct word_lattice *lattice, float scale)
{
    double *costs = unreached_but(lattice, lattice->end);
    for (size_t i = lattice->arcs.count; i-- > 0;) {
        const struct word_arc *arc = &lattice->arcs.items[i];
        costs[arc->from] = MIN(costs[arc->from], word_arc_cost(arc, scale) + costs[arc->to]);
    }
    return costs;
}

int32_t *word_lattice_frames(const struct word_lattice *lattice)
{
    int32_t *frames = mem_alloc((size_t)lattice->end + 1, sizeof *frames);
    for (size_t i = 0; i < lattice->arcs.count; i++) {
        const struct word_arc *arc = &lattice->arcs.items[i];
        frames[arc->to] = frames[arc->from];
        for (int32_t p = 0; p < arc->phone_count; p++)
            frames[arc->to] += lattice->phones.items[arc->first_phone + p].frames;
    }
    return frames;
}

void word_lattice_prune(struct word_lattice *lattice, float scale, float beam)
{
    struct word_lattice *l = lattice;
    SCOPED_FREE double *forward = word_lattice_forward(l, scale, TROPICAL);
    SCOPED_FREE double *backward = word_lattice_backward(l, scale);
    SCOPED_FREE int32_t *numbers = mem_alloc((size_t)l->end + 1, sizeof *numbers);
    double limit = backward[0] + beam + BEAM_MARGIN;
    int32_t states = 0;
    for (int32_t s = 0; s <= l->end; s++)
        numbers[s] = forward[s] + backward[s] <= limit ? states++ : NONE;
    size_t kept = 0;
    for (size_t i = 0; i < l->arcs.count; i++) {
        struct word_arc arc = l->arcs.items[i];
        if (forward[arc.from] + word_arc_cost(&arc, scale) + backward[arc.to] > limit)
            continue;
        arc.from = numbers[arc.from];
        arc.to = numbers[arc.to];
        if (arc.from != NONE && arc.to != NONE)
            l->arcs.items[kept++] = arc;
    }
    l->arcs.count = kept;
    l->end = states - 1;
}

/* Any path is an earlier one up to some state, one other arc, and then the best way to the end. */
struct deviation {
    double loss; /* against the earlier path */
    int32_t place, arc;
};

struct ranked_path {
    lattice_path arcs;
    double loss;           /* against the best path */
    int32_t first_place;   /* at which others may leave it: after its own deviation */
    struct deviation next; /* the best that is not taken yet */
};

struct ranking {
    const struct word_lattice *lattice;
    float scale;
    double *backward;
    int32_t *first_arc, *best_arc; /* of each state */
};

static void ranking_free(struct ranking *r)
{
    free(r->backward);
    free(r->first_arc);
    free(r->best_arc);
}

static double arc_loss(const struct ranking *r, int32_t index)
{
    const struct word_arc *arc = &r->lattice->arcs.items[index];
    return word_arc_cost(arc, r->scale) + r->backward[arc->to] - r->backward[arc->from];
}

static struct ranking ranking_of(const struct word_lattice *l, float scale)
{
    struct ranking r = {l, scale, word_lattice_backward(l, scale),
                        mem_alloc((size_t)l->end + 1, sizeof(int32_t)),
                        mem_alloc((size_t)l->end + 1, sizeof(int32_t))};
    r.first_arc[l->end] = (int32_t)l->arcs.count;
    for (int32_t i = (int32_t)l->arcs.count; i-- > 0;) {
        int32_t from = l->arcs.items[i].from;
        if (!r.first_arc[from] || arc_loss(&r, i) <= arc_loss(&r, r.best_arc[from]))
            r.best_arc[from] = i;
        r.first_arc[from] = i;
    }
    return r;
}

static void complete(const struct ranking *r, int32_t state, lattice_path *path)
{
    for (; state != r->lattice->end; state = r->lattice->arcs.items[r->best_arc[state]].to)
        vector_push(path, r->best_arc[state]);
}

lattice_path word_lattice_best_path(const struct word_lattice *lattice, float scale)
{
    SCOPED(ranking_free) struct ranking r = ranking_of(lattice, scale);
    lattice_path path = {0};
    complete(&r, 0, &path);
    return path;
}

static bool comes_before(struct deviation a, struct deviation b)
{
    return a.loss != b.loss ? a.loss < b.loss : a.arc < b.arc;
}

static void find_next_deviation(const struct ranking *r, struct ranked_path *path)
{
    struct deviation taken = path->next;
    path->next = (struct deviation){INFINITY, NONE, NONE};
    for (int32_t place = path->first_place; (size_t)place < path->arcs.count; place++) {
        int32_t state = r->lattice->arcs.items[path->arcs.items[place]].from;
        for (int32_t i = r->first_arc[state]; i < r->first_arc[state + 1]; i++) {
            struct deviation found = {arc_loss(r, i), place, i};
            if (i != r->best_arc[state] && comes_before(taken, found) &&
                comes_before(found, path->next))
                path->next = found;
        }
    }
}

static struct ranked_path deviate(const struct ranking *r, struct ranked_path *earlier)
{
    struct deviation d = earlier->next;
    struct ranked_path path = {
        .loss = earlier->loss + d.loss, .first_place = d.place + 1, .next.loss = -INFINITY};
    for (int32_t place = 0; place < d.place; place++)
        vector_push(&path.arcs, earlier->arcs.items[place]);
    vector_push(&path.arcs, d.arc);
    complete(r, r->lattice->arcs.items[d.arc].to, &path.arcs);
    find_next_deviation(r, earlier);
    return path;
}

int32_t word_lattice_n_best(const struct word_lattice *lattice, float scale, int32_t count_max,
                            lattice_path *paths)
{
    SCOPED(ranking_free) struct ranking r = ranking_of(lattice, scale);
    SCOPED_FREE VECTOR(struct ranked_path) found = {0};
    struct ranked_path path = {.next.loss = -INFINITY};
    complete(&r, 0, &path.arcs);
    for (;;) {
        find_next_deviation(&r, &path);
        paths[found.count] = path.arcs;
        vector_push(&found, path);
        struct ranked_path *best = found.items;
        for (struct ranked_path *p = best; p < found.items + found.count; p++)
            best = p->loss + p->next.loss < best->loss + best->next.loss ? p : best;
        if (found.count == (size_t)count_max || best->next.arc == NONE)
            return (int32_t)found.count;
        path = deviate(&r, best);
    }
}

void word_lattice_spell(const struct word_lattice *lattice, const lattice_path *arcs,
                        const struct decoding_graph *graph, struct path *path)
{
    int32_t frame = lattice->first_frame;
    path->reached_final = lattice->reached_final;
    for (size_t i = 0; i < arcs->count; i++) {
        const struct word_arc *arc = &lattice->arcs.items[arcs->items[i]];
        if (arc->word)
            vector_push(&path->arcs, (struct path_arc){0, arc->word, frame});
        for (int32_t p = 0; p < arc->phone_count; p++) {
            struct lattice_phone phone = lattice->phones.items[arc->first_phone + p];
            frame += phone.frames;
            vector_push(&path->arcs,
                        (struct path_arc){graph->units.items[phone.unit].label, 0, frame});
        }
    }
}
