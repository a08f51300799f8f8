#include "graph/lattice/rescore.h"

#include "base/progress.h"
#include "base/random.h"
#include "base/text.h"
#include "graph/lm/arpa.h"

#include <string.h>

#define COST_QUANTUM (1.0F / 1024)
/* A state keeps its best histories, so that no order of model can make the work explode. */
enum { HISTORIES_MAX = 32, NONE = -1 };
/* The words of earlier pieces that a history is made from. */
enum { CONTEXT_WORDS = 64 };

/* The second model's spellings that differ at most in case from a word of the first. */
struct matching {
    struct symbols folded; /* the first model's words */
    int32_t *first_labels; /* [folded.count]; of the first spelling of each, or 0 */
    struct symbols spellings;
    struct buffer key;
};

static const char *fold(struct matching *m, const char *word)
{
    return text_key(word, strlen(word), FOLD_CASE, &m->key);
}

static int32_t match_word(void *context, const char *spelling)
{
    struct matching *m = context;
    int32_t folded = symbols_find(&m->folded, fold(m, spelling));
    if (folded < 0)
        return 0;
    int32_t label = symbols_add(&m->spellings, spelling) + 1;
    m->first_labels[folded] = m->first_labels[folded] ? m->first_labels[folded] : label;
    return label;
}

static void write_words(struct matching *m, const struct symbols *words, struct buffer *out)
{
    SCOPED_FREE int32_t *labels = mem_alloc((size_t)words->count, sizeof *labels);
    int32_t lacking = 0;
    const char *first_lacking = "";
    for (int32_t i = 0; i < words->count; i++) {
        labels[i] = symbols_find(&m->spellings, words->names[i]) + 1;
        if (!labels[i])
            labels[i] = m->first_labels[symbols_find(&m->folded, fold(m, words->names[i]))];
        if (!labels[i] && lacking++ == 0)
            first_lacking = words->names[i];
    }
    put_i32(out, words->count);
    put_array(out, labels, (size_t)words->count, sizeof *labels);
    put_i32(out, lacking);
    put_string(out, first_lacking);
}

int rescorer_write(const struct arc_list *g, const struct symbols *words, const char *arpa_path,
                   struct buffer *out, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct matching m = {.first_labels = arena_new(&arena, int32_t, words->count)};
    for (int32_t i = 0; i < words->count; i++)
        symbols_add(&m.folded, fold(&m, words->names[i]));
    SCOPED(ngrams_free) struct ngrams model = {0};
    int status =
        arpa_read(arpa_path, &(struct arpa_words){.label = match_word, .context = &m}, &model, err);
    if (status == 0) {
        struct arc_list second = ngrams_arcs(&model, 0, &arena);
        ngrams_free(&model);
        write_words(&m, words, out);
        compact_lm_write(g, out);
        compact_lm_write(&second, out);
    }
    symbols_free(&m.folded);
    symbols_free(&m.spellings);
    buffer_free(&m.key);
    return status;
}

struct rescorer rescorer_read(struct reader *in)
{
    struct rescorer r = {.word_count = get_count(in)};
    r.second_words = get_array(in, (size_t)r.word_count, sizeof *r.second_words);
    r.lacking_count = get_bounded(in, 0, r.word_count);
    r.first_lacking = get_string(in);
    r.first = compact_lm_read(in);
    r.second = compact_lm_read(in);
    return r;
}

/* What both models know of the words so far. The first may be in the state `longest` or in any that
 * this backs off to, each at a cost beyond what has been taken out. */
struct history {
    int32_t longest, first_cost; /* in `costs`, one for each of those states */
    int32_t second;
};

/* A state of the lattice with one history. */
struct copy {
    double forward;
    struct history history;
    int32_t next;   /* of the same state */
    int32_t number; /* in the new lattice, or NONE */
};

struct expansion {
    const struct rescorer *rescorer;
    const struct word_lattice *lattice;
    float scale, beam;
    struct key_table hashes; /* of the copies */
    VECTOR(struct copy) copies;
    VECTOR(float) costs;
    int32_t *last_copy; /* of each state, + 1 */
    struct word_lattice expanded;
};

static int32_t shorter(const struct compact_lm *lm, int32_t state)
{
    return lm->states[state].shorter;
}

/* Adds the costs of a history, with none yet but the longest state's. */
static int32_t add_costs(struct expansion *x, int32_t longest, float cost)
{
    const struct compact_lm *lm = &x->rescorer->first;
    int32_t first = (int32_t)x->costs.count;
    for (int32_t s = longest; s != NO_HISTORY; s = shorter(lm, s)) {
        vector_push(&x->costs, cost);
        cost += lm->states[s].backoff;
    }
    return first;
}

/* Returns the word's cost in the first model, by the cheapest way. */
static float step_first(struct expansion *x, struct history *history, int32_t word)
{
    const struct compact_lm *lm = &x->rescorer->first;
    struct history before = *history;
    history->longest = NO_HISTORY;
    history->first_cost = (int32_t)x->costs.count;
    for (int32_t s = before.longest, at = before.first_cost; s != NO_HISTORY;
         s = shorter(lm, s), at++) {
        const struct lm_arc *arc = compact_lm_find(lm, s, word);
        if (!arc)
            continue;
        if (history->longest == NO_HISTORY)
            add_costs(x, history->longest = arc->to, INFINITY);
        float cost = INFINITY;
        float *costs = x->costs.items + history->first_cost;
        for (int32_t to = history->longest; to != NO_HISTORY; to = shorter(lm, to), costs++) {
            cost = to == arc->to ? x->costs.items[at] + arc->cost : cost;
            *costs = MIN(*costs, cost);
            cost += lm->states[to].backoff;
        }
    }
    float least = INFINITY;
    for (size_t i = (size_t)history->first_cost; i < x->costs.count; i++)
        least = MIN(least, x->costs.items[i]);
    for (size_t i = (size_t)history->first_cost; i < x->costs.count; i++)
        x->costs.items[i] -= least;
    return least;
}

static float end_first(const struct expansion *x, struct history history)
{
    const struct compact_lm *lm = &x->rescorer->first;
    const float *costs = x->costs.items + history.first_cost;
    float least = INFINITY;
    for (int32_t s = history.longest; s != NO_HISTORY; s = shorter(lm, s), costs++)
        least = MIN(least, *costs + lm->states[s].final_cost);
    return least;
}

/* Takes the history over the arc, and returns what that adds to the arc's graph cost. */
static float change_of_cost(struct expansion *x, struct history *history,
                            const struct word_arc *arc)
{
    const struct rescorer *r = x->rescorer;
    float change = 0;
    if (arc->word) {
        change = compact_lm_step(&r->second, &history->second, r->second_words[arc->word - 1]);
        change -= step_first(x, history, arc->word);
    } else if (arc->to == x->lattice->end && x->lattice->is_last && x->lattice->reached_final) {
        change = compact_lm_end(&r->second, history->second) - end_first(x, *history);
    }
    return isfinite(change) ? change : 0;
}

/* The end has one copy, whatever the history. */
static uint64_t hash_copy(const struct expansion *x, int32_t state, struct history history)
{
    if (state == x->lattice->end)
        return 0;
    uint64_t hash = rng_stream((uint64_t)state, key_of_pair(history.longest, history.second)).state;
    const float *costs = x->costs.items + history.first_cost;
    for (int32_t s = history.longest; s != NO_HISTORY; s = shorter(&x->rescorer->first, s))
        hash = rng_stream(hash, (uint64_t)llrintf(*costs++ / COST_QUANTUM)).state;
    return hash;
}

static int32_t reach(struct expansion *x, int32_t state, struct history history, double forward)
{
    int32_t index = key_table_add(&x->hashes, hash_copy(x, state, history));
    if ((size_t)index == x->copies.count) {
        vector_push(&x->copies, (struct copy){forward, history, x->last_copy[state] - 1, NONE});
        x->last_copy[state] = index + 1;
    }
    x->copies.items[index].forward = MIN(x->copies.items[index].forward, forward);
    return index;
}

/* The state's best copies that are within the beam, best first. */
static int32_t choose_copies(const struct expansion *x, int32_t state,
                             int32_t chosen[HISTORIES_MAX + 1])
{
    const struct copy *copies = x->copies.items;
    int32_t count = 0;
    for (int32_t c = x->last_copy[state] - 1; c != NONE; c = copies[c].next) {
        int32_t at = count;
        for (; at > 0 && copies[c].forward < copies[chosen[at - 1]].forward; at--)
            chosen[at] = chosen[at - 1];
        chosen[at] = c;
        count = MIN(count + 1, HISTORIES_MAX);
    }
    while (count > 1 && copies[chosen[count - 1]].forward > copies[chosen[0]].forward + x->beam)
        count--;
    return count;
}

/* Gives the copy its number and its arcs, which lead to copies until those have numbers. */
static void expand_copy(struct expansion *x, int32_t index, const struct word_arc *arcs,
                        const struct word_arc *arcs_end)
{
    x->copies.items[index].number = x->expanded.end++;
    struct copy from = x->copies.items[index];
    for (; arcs < arcs_end; arcs++) {
        struct word_arc arc = *arcs;
        struct history history = from.history;
        size_t cost_count = x->costs.count;
        size_t copy_count = x->copies.count;
        arc.graph_cost += change_of_cost(x, &history, &arc);
        arc.from = from.number;
        arc.to = reach(x, arc.to, history, from.forward + word_arc_cost(&arc, x->scale));
        if (x->copies.count == copy_count)
            x->costs.count = cost_count;
        vector_push(&x->expanded.arcs, arc);
    }
}

static struct history history_after(struct expansion *x, const struct path *before)
{
    const struct path_arc *arcs = before->arcs.items;
    size_t first = before->arcs.count;
    for (int32_t words = 0; first > 0 && words < CONTEXT_WORDS;)
        words += arcs[--first].output != 0;
    struct history history = {0, add_costs(x, 0, 0), 0};
    for (size_t i = first; i < before->arcs.count; i++)
        change_of_cost(x, &history, &(struct word_arc){.to = NONE, .word = arcs[i].output});
    return history;
}

void word_lattice_rescore(struct word_lattice *lattice, const struct path *before,
                          const struct rescorer *rescorer, float scale, float beam)
{
    struct word_lattice *l = lattice;
    struct expansion x = {rescorer, l, scale, beam,
                          .last_copy = mem_alloc((size_t)l->end + 1, sizeof(int32_t))};
    reach(&x, 0, history_after(&x, before), 0);
    for (size_t first = 0, end = 0; first < l->arcs.count; first = end) {
        int32_t state = l->arcs.items[first].from;
        while (end < l->arcs.count && l->arcs.items[end].from == state)
            end++;
        int32_t chosen[HISTORIES_MAX + 1];
        for (int32_t i = 0, count = choose_copies(&x, state, chosen); i < count; i++)
            expand_copy(&x, chosen[i], l->arcs.items + first, l->arcs.items + end);
        progress_tick();
    }
    x.copies.items[x.last_copy[l->end] - 1].number = x.expanded.end;
    free(l->arcs.items);
    l->arcs = x.expanded.arcs;
    l->arcs.count = 0;
    l->end = x.expanded.end;
    for (size_t i = 0; i < x.expanded.arcs.count; i++) {
        struct word_arc arc = x.expanded.arcs.items[i];
        arc.to = x.copies.items[arc.to].number;
        if (arc.to != NONE)
            l->arcs.items[l->arcs.count++] = arc;
    }
    word_lattice_prune(l, scale, beam);
    key_table_free(&x.hashes);
    free(x.copies.items);
    free(x.costs.items);
    free(x.last_copy);
}
