/* The forward pass finds the expected edit distance between the paths into each state and the first
 * q words of the hypothesis. The backward pass sends each path's probability along the edits
 * chosen. Only a band of q around a state's time is kept, so that the work is linear in the length.
 */
#include "graph/lattice/confidences.h"

enum { HALF_BAND = 8, BAND = 2 * HALF_BAND + 1 };
/* Of two alignments with as many errors, this prefers the one with more matches. */
#define SUBSTITUTION_COST 1.001F

enum step { PAIR, INSERT, DELETE };

struct band {
    int32_t first; /* the q of its first cell */
    float distances[BAND], shares[BAND];
};

struct alignment_bands {
    VECTOR(int32_t) words; /* the hypothesis */
    struct band *bands;    /* of each state */
};

/* Beyond a band, the hypothesis's further words are deleted. */
static float distance_at(const struct band *band, int32_t q)
{
    int32_t cell = q - band->first;
    return cell < 0      ? INFINITY
           : cell < BAND ? band->distances[cell]
                         : band->distances[BAND - 1] + (float)(cell - (BAND - 1));
}

static int32_t word_before(const struct alignment_bands *a, int32_t q)
{
    return q > 0 && (size_t)q <= a->words.count ? a->words.items[q - 1] : -1;
}

static void align_arc(const struct alignment_bands *a, const struct word_arc *arc,
                      float distances[BAND], enum step steps[BAND])
{
    const struct band *from = &a->bands[arc->from];
    for (int32_t cell = 0, q = a->bands[arc->to].first; cell < BAND; cell++, q++) {
        float inserted = distance_at(from, q) + (arc->word ? 1.0F : 0);
        float deleted = cell > 0 ? distances[cell - 1] + 1 : INFINITY;
        float paired = !arc->word ? INFINITY
                                  : distance_at(from, q - 1) +
                                        (arc->word == word_before(a, q) ? 0 : SUBSTITUTION_COST);
        distances[cell] = MIN(paired, MIN(inserted, deleted));
        steps[cell] = distances[cell] == paired     ? PAIR
                      : distances[cell] == inserted ? INSERT
                                                    : DELETE;
    }
}

/* A band is centred on the number of words that the hypothesis has begun by the state's frame. */
static void place_bands(struct alignment_bands *a, const struct word_lattice *l,
                        const lattice_path *path)
{
    SCOPED_FREE int32_t *frames = word_lattice_frames(l);
    SCOPED_FREE int32_t *begun = mem_alloc((size_t)frames[l->end] + 1, sizeof *begun);
    for (size_t i = 0; i < path->count; i++) {
        const struct word_arc *arc = &l->arcs.items[path->items[i]];
        if (arc->word)
            vector_push(&a->words, arc->word);
        begun[frames[arc->from]] += arc->word != 0;
    }
    for (int32_t frame = 0; frame < frames[l->end]; frame++)
        begun[frame + 1] += begun[frame];
    for (int32_t s = 1; s <= l->end; s++)
        a->bands[s].first = MAX(begun[frames[s]] - HALF_BAND, 0);
    for (int32_t cell = 0; cell < BAND; cell++)
        a->bands[0].distances[cell] = (float)cell;
}

static void share_back(struct alignment_bands *a, const struct word_arc *arc, float probability,
                       float *confidences)
{
    float distances[BAND];
    enum step steps[BAND];
    align_arc(a, arc, distances, steps);
    struct band *from = &a->bands[arc->from];
    const struct band *to = &a->bands[arc->to];
    float share = 0;
    for (int32_t cell = BAND - 1, q = to->first + cell; cell >= 0; cell--, q--) {
        share += probability * to->shares[cell];
        if (steps[cell] == DELETE)
            continue;
        if (steps[cell] == PAIR && arc->word == word_before(a, q))
            confidences[q - 1] += share;
        from->shares[MIN(q - (steps[cell] == PAIR) - from->first, BAND - 1)] += share;
        share = 0;
    }
}

float *word_lattice_confidences(const struct word_lattice *lattice, float scale,
                                const lattice_path *path)
{
    const struct word_lattice *l = lattice;
    struct alignment_bands a = {.bands = mem_alloc((size_t)l->end + 1, sizeof(struct band))};
    place_bands(&a, l, path);
    SCOPED_FREE double *forward = word_lattice_forward(l, scale, LOGARITHMIC);
    /* Of each arc, given that a path reaches its end. */
    SCOPED_FREE float *probabilities = mem_alloc(l->arcs.count, sizeof *probabilities);
    for (size_t i = 0; i < l->arcs.count; i++) {
        const struct word_arc *arc = &l->arcs.items[i];
        probabilities[i] =
            (float)exp(forward[arc->to] - forward[arc->from] - word_arc_cost(arc, scale));
        float distances[BAND];
        enum step steps[BAND];
        align_arc(&a, arc, distances, steps);
        for (int32_t cell = 0; cell < BAND; cell++)
            a.bands[arc->to].distances[cell] += probabilities[i] * distances[cell];
    }
    float *confidences = mem_alloc(a.words.count, sizeof *confidences);
    a.bands[l->end].shares[(int32_t)a.words.count - a.bands[l->end].first] = 1;
    for (size_t i = l->arcs.count; i-- > 0;)
        share_back(&a, &l->arcs.items[i], probabilities[i], confidences);
    for (size_t i = 0; i < a.words.count; i++)
        confidences[i] = MIN(confidences[i], 1);
    free(a.words.items);
    free(a.bands);
    return confidences;
}
