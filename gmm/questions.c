#include "gmm/questions.h"

#include "base/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double sums_separation(const double *a, const double *b, int32_t dim)
{
    double distance = 0;
    for (int32_t i = 1; i <= dim; i++) {
        double difference = a[i] * b[0] - b[i] * a[0];
        distance += difference * difference;
    }
    return a[0] > 0 && b[0] > 0 ? distance / (2 * a[0] * b[0] * (a[0] + b[0])) : 0;
}

static void add_set(struct buffer *sets, const uint8_t *set, size_t width)
{
    for (size_t at = PLACE_SETS * width; at < sets->size; at += width) {
        if (memcmp(sets->data + at, set, width) == 0)
            return;
    }
    buffer_add(sets, set, width);
}

struct cluster {
    double *sums;
    uint8_t *members;
};

/* Each phone is heard at its root that lies this `fraction` of the way through it. Counts are
 * flattened by a square root, so that clusters follow the sound more than the frequency. */
static size_t start_clusters(const struct hmm *hmm, const double *sums, int32_t dim,
                             double fraction, struct cluster *clusters, struct arena *arena)
{
    size_t count = 0;
    for (int32_t phone = 0; phone < hmm->phones.count; phone++) {
        const int32_t *first = hmm->first_pdf + phone;
        size_t root = (size_t)(first[0] + fraction * (first[1] - first[0]));
        const double *own = sums + root * (1 + (size_t)dim);
        if (own[0] == 0 || hmm_is_catch_all(hmm, hmm->first_pdf[phone]))
            continue;
        clusters[count] = (struct cluster){arena_new(arena, double, 1 + dim),
                                           arena_new(arena, uint8_t, hmm->tree.set_width)};
        for (int32_t i = 0; i <= dim; i++)
            clusters[count].sums[i] = own[i] / sqrt(own[0]);
        clusters[count++].members[phone] = 1;
    }
    return count;
}

/* Returns the merged cluster, after moving the last one into the place that it freed. */
static struct cluster merge_nearest(struct cluster *clusters, size_t count, int32_t dim,
                                    size_t width)
{
    size_t first = 0;
    size_t second = 1;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count; j++) {
            double loss = sums_separation(clusters[i].sums, clusters[j].sums, dim);
            if (loss < least) {
                least = loss;
                first = i;
                second = j;
            }
        }
    }
    for (int32_t i = 0; i <= dim; i++)
        clusters[first].sums[i] += clusters[second].sums[i];
    for (size_t i = 0; i < width; i++)
        clusters[first].members[i] |= clusters[second].members[i];
    clusters[second] = clusters[count - 1];
    progress_tick();
    return clusters[first];
}

void questions_find(struct tree *tree, const struct hmm *hmm, const double *sums, int32_t dim)
{
    static const enum place PLACES[PLACE_SETS][2] = {{PLACE_BEGIN, PLACE_WHOLE},
                                                     {PLACE_END, PLACE_WHOLE},
                                                     {PLACE_INSIDE, PLACE_INSIDE},
                                                     {PLACE_BEGIN, PLACE_BEGIN},
                                                     {PLACE_END, PLACE_END}};
    struct arena scratch = {0};
    struct buffer sets = {0};
    size_t width = (size_t)tree->set_width;
    for (size_t i = 0; i < PLACE_SETS; i++) {
        char *set = memset(buffer_extend(&sets, width), 0, width);
        set[PLACES[i][0]] = set[PLACES[i][1]] = 1;
    }
    struct cluster *clusters = arena_new(&scratch, struct cluster, hmm->phones.count);
    int32_t roots_max = 1;
    for (int32_t phone = hmm->first_speech_phone; phone < hmm->phones.count; phone++)
        roots_max = MAX(roots_max, hmm->first_pdf[phone + 1] - hmm->first_pdf[phone]);
    for (int32_t root = 0; root < roots_max; root++) {
        size_t count = start_clusters(hmm, sums, dim, (root + 0.5) / roots_max, clusters, &scratch);
        for (size_t i = 0; i < count; i++)
            add_set(&sets, clusters[i].members, width);
        for (; count > 2; count--)
            add_set(&sets, merge_nearest(clusters, count, dim, width).members, width);
    }
    free(tree->sets);
    tree->sets = (uint8_t *)sets.data;
    tree->set_count = (int32_t)(sets.size / width);
    arena_free(&scratch);
}
