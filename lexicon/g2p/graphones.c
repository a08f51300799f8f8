#include "lexicon/g2p/graphones.h"

#include "base/progress.h"

#include <math.h>
#include <string.h>

enum { SAMPLE_ENTRIES = 5000, SAMPLE_PER_LETTER = 40, EM_PASSES = 8 };
enum { PHONES_MAX = 96 };

/* The share of entries that must fit, when choosing how many phones a letter may stand for. */
static const double FITTING_SHARE = 0.97;
/* A graphone that is expected less often than this in the sample is dropped. */
static const double COUNT_MIN = 0.3;
/* A cut is given up when it falls this far behind the best with as many letters. */
static const double CUT_BEAM = 1e-7;

struct entry {
    int32_t first_letter, letter_count, phone_count;
    const int32_t *phones;
};

/* A step from `from` phones and some letters, to `to` phones and one more letter. */
struct step {
    int32_t node;
    int16_t from, to;
};

/* A node of the trie is a letter and some phones, so a candidate graphone. Its key is its parent
 * and its last phone, or -1 and the letter for a root. The roots come first. */
struct learner {
    VECTOR(struct entry) entries;
    VECTOR(int32_t) letters;
    int32_t phones_per_letter;
    struct key_table trie;
    double *probabilities;
    /* The sample's lattices: its entries, and where each letter's steps end. */
    VECTOR(int32_t) sample;
    VECTOR(struct step) steps;
    VECTOR(size_t) step_ends;
};

static void learner_free(struct learner *l)
{
    free(l->entries.items);
    free(l->letters.items);
    key_table_free(&l->trie);
    free(l->probabilities);
    free(l->sample.items);
    free(l->steps.items);
    free(l->step_ends.items);
}

void graphones_free(struct graphones *graphones)
{
    key_table_free(&graphones->letters);
    free(graphones->all.items);
    free(graphones->first_of_letter);
    free(graphones->cuts.items);
}

int32_t graphones_spell(const struct graphones *graphones, const char *word,
                        int32_t letters[G2P_LETTERS_MAX])
{
    int32_t count = graphemes_of(word, letters);
    for (int32_t i = 0; i < count; i++) {
        letters[i] = key_table_find(&graphones->letters, (uint64_t)letters[i]);
        if (letters[i] < 0)
            return 0;
    }
    return count;
}

static bool is_speech(const struct lexicon *lexicon, const struct pronunciation *entry)
{
    const int32_t *phones = lexicon_phones(lexicon, entry);
    for (int32_t i = 0; i < entry->length; i++) {
        if (phones[i] < lexicon->first_speech_phone)
            return false;
    }
    return entry->length > 0;
}

static void read_entries(struct learner *l, struct key_table *alphabet,
                         const struct lexicon *lexicon, const int32_t *indexes, size_t count)
{
    size_t needing[GRAPHONE_PHONES_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct pronunciation *p = &lexicon->pronunciations.items[indexes[i]];
        int32_t codes[G2P_LETTERS_MAX];
        int32_t length = graphemes_of(lexicon->words.names[p->word], codes);
        if (p->length > MIN(length * GRAPHONE_PHONES_MAX, PHONES_MAX) || !is_speech(lexicon, p))
            continue;
        vector_push(&l->entries, (struct entry){(int32_t)l->letters.count, length, p->length,
                                                lexicon_phones(lexicon, p)});
        for (int32_t at = 0; at < length; at++)
            vector_push(&l->letters, key_table_add(alphabet, (uint64_t)codes[at]));
        needing[(p->length + length - 1) / length]++;
    }
    /* One more than the average that most entries need, since some letters take more than that. */
    size_t fitting = 0;
    while (l->phones_per_letter < GRAPHONE_PHONES_MAX &&
           (double)fitting <= FITTING_SHARE * (double)l->entries.count)
        fitting += needing[l->phones_per_letter++];
    l->phones_per_letter = MAX(l->phones_per_letter, 2);
}

static void add_lattice(struct learner *l, const struct entry *e)
{
    int32_t most = l->phones_per_letter;
    for (int32_t at = 0; at < e->letter_count; at++) {
        int32_t left = e->letter_count - at;
        int32_t least_to = e->phone_count - (left - 1) * most;
        for (int32_t from = MAX(least_to - most, 0); from <= MIN(at * most, e->phone_count);
             from++) {
            int32_t node = l->letters.items[e->first_letter + at];
            for (int32_t to = from; to <= MIN(from + most, e->phone_count); to++) {
                if (to > from)
                    node = key_table_add(&l->trie, key_of_pair(node, e->phones[to - 1]));
                if (to >= least_to)
                    vector_push(&l->steps, (struct step){node, (int16_t)from, (int16_t)to});
            }
        }
        vector_push(&l->step_ends, l->steps.count);
    }
}

/* Entries at even distances, and any with a letter that is still rare in the sample. */
static void take_sample(struct learner *l, int32_t letter_count)
{
    for (int32_t letter = 0; letter < letter_count; letter++)
        key_table_add(&l->trie, key_of_pair(-1, letter));
    SCOPED_FREE int32_t *seen = mem_alloc((size_t)letter_count, sizeof *seen);
    size_t stride = l->entries.count / SAMPLE_ENTRIES + 1;
    vector_push(&l->step_ends, 0);
    for (size_t i = 0; i < l->entries.count; i++) {
        const struct entry *e = &l->entries.items[i];
        const int32_t *letters = l->letters.items + e->first_letter;
        bool is_taken = i % stride == 0;
        for (int32_t at = 0; at < e->letter_count; at++)
            is_taken |= seen[letters[at]] < SAMPLE_PER_LETTER;
        if (!is_taken || e->phone_count > e->letter_count * l->phones_per_letter)
            continue;
        for (int32_t at = 0; at < e->letter_count; at++)
            seen[letters[at]]++;
        vector_push(&l->sample, (int32_t)i);
        add_lattice(l, e);
    }
}

/* Forward-backward over one entry's lattice, whose letters' steps end at ends[1], ends[2], ... */
static void count_entry(const struct learner *l, const struct entry *e, const size_t *ends,
                        double *counts)
{
    double forward[G2P_LETTERS_MAX + 1][PHONES_MAX + 1];
    size_t row = ((size_t)e->phone_count + 1) * sizeof(double);
    memset(forward[0], 0, row);
    forward[0][0] = 1;
    for (int32_t at = 0; at < e->letter_count; at++) {
        memset(forward[at + 1], 0, row);
        for (const struct step *s = l->steps.items + ends[at]; s < l->steps.items + ends[at + 1];
             s++)
            forward[at + 1][s->to] += forward[at][s->from] * l->probabilities[s->node];
    }
    double total = forward[e->letter_count][e->phone_count];
    if (total < 1e-280)
        return;
    double backward[2][PHONES_MAX + 1];
    memset(backward[e->letter_count % 2], 0, row);
    backward[e->letter_count % 2][e->phone_count] = 1 / total;
    for (int32_t at = e->letter_count - 1; at >= 0; at--) {
        memset(backward[at % 2], 0, row);
        for (const struct step *s = l->steps.items + ends[at]; s < l->steps.items + ends[at + 1];
             s++) {
            double onward = l->probabilities[s->node] * backward[(at + 1) % 2][s->to];
            backward[at % 2][s->from] += onward;
            counts[s->node] += forward[at][s->from] * onward;
        }
    }
}

static struct graphone graphone_of(const struct learner *l, int32_t node)
{
    struct graphone g = {0};
    uint64_t key = l->trie.keys.items[node];
    for (; (int32_t)(key >> 32) >= 0; key = l->trie.keys.items[key >> 32], g.length++) {
        memmove(g.phones + 1, g.phones, (size_t)g.length * sizeof *g.phones);
        g.phones[0] = (int32_t)key;
    }
    g.letter = (int32_t)key;
    return g;
}

/* The probabilities are of the phones given the letter. One phone for a letter starts likeliest. */
static void estimate(struct learner *l, int32_t letter_count)
{
    size_t nodes = l->trie.keys.count;
    l->probabilities = mem_alloc(nodes, sizeof(double));
    SCOPED_FREE int32_t *letter_of = mem_alloc(nodes, sizeof *letter_of);
    for (size_t node = 0; node < nodes; node++) {
        struct graphone g = graphone_of(l, (int32_t)node);
        letter_of[node] = g.letter;
        l->probabilities[node] = pow(0.1, abs(g.length - 1));
    }
    for (int pass = 1; pass <= EM_PASSES; pass++) {
        SCOPED_FREE double *counts = mem_alloc(nodes, sizeof *counts);
        SCOPED_FREE double *totals = mem_alloc((size_t)letter_count, sizeof *totals);
        const size_t *ends = l->step_ends.items;
        for (size_t i = 0; i < l->sample.count; i++) {
            const struct entry *e = &l->entries.items[l->sample.items[i]];
            count_entry(l, e, ends, counts);
            ends += e->letter_count;
        }
        for (size_t node = 0; node < nodes; node++)
            totals[letter_of[node]] += counts[node];
        double least = pass == EM_PASSES ? COUNT_MIN : 1e-9;
        for (size_t node = 0; node < nodes; node++)
            l->probabilities[node] =
                counts[node] > least ? counts[node] / totals[letter_of[node]] : 0;
        progress_tick();
    }
}

static int compare_graphones(const void *left, const void *right)
{
    const int32_t *a = left;
    const int32_t *b = right;
    size_t at = 0;
    while (at + 1 < sizeof(struct graphone) / sizeof *a && a[at] == b[at])
        at++;
    return a[at] - b[at];
}

/* Numbers the graphones that are left, and returns their probabilities. */
static double *keep_likely(struct graphones *graphones, const struct learner *l)
{
    struct kept {
        struct graphone graphone;
        double probability;
    };
    SCOPED_FREE VECTOR(struct kept) kept = {0};
    vector_push(&kept, (struct kept){.graphone.letter = -1});
    for (size_t node = 0; node < l->trie.keys.count; node++) {
        if (l->probabilities[node] > 0)
            vector_push(&kept,
                        (struct kept){graphone_of(l, (int32_t)node), l->probabilities[node]});
    }
    vector_sort(&kept, compare_graphones);
    double *probabilities = mem_alloc(kept.count, sizeof *probabilities);
    size_t letters = graphones->letters.keys.count;
    graphones->first_of_letter = mem_alloc(letters + 1, sizeof(int32_t));
    for (size_t i = 0; i < kept.count; i++) {
        vector_push(&graphones->all, kept.items[i].graphone);
        probabilities[i] = kept.items[i].probability;
        graphones->first_of_letter[kept.items[i].graphone.letter + 1]++;
    }
    for (size_t letter = 0; letter < letters; letter++)
        graphones->first_of_letter[letter + 1] += graphones->first_of_letter[letter];
    return probabilities;
}

/* The graphones by their letter and first phone: each is followed by the next with those, or 0.
 * Column 0 is for no phone. */
struct graphone_index {
    int32_t columns;
    int32_t *first, *next;
    double *probabilities;
};

/* `taken` is room for the best graphone at each letter and phone. */
static void cut_entry(struct graphones *graphones, const struct graphone_index *index,
                      const struct entry *e, const int32_t *letters,
                      int32_t taken[][PHONES_MAX + 1])
{
    double rows[2][PHONES_MAX + 1] = {{1}};
    int32_t low = 0;
    int32_t high = 0;
    for (int32_t at = 0; at < e->letter_count; at++) {
        const double *before = rows[at % 2];
        double *after = rows[(at + 1) % 2];
        const int32_t *first = index->first + (size_t)letters[at] * (size_t)index->columns;
        int32_t reach = MIN(high + GRAPHONE_PHONES_MAX, e->phone_count);
        for (int32_t to = low; to <= reach; to++) {
            after[to] = to <= high ? before[to] * index->probabilities[*first] : 0;
            taken[at][to] = *first;
        }
        for (int32_t from = low; from <= MIN(high, e->phone_count - 1); from++) {
            for (int32_t n = first[e->phones[from] + 1]; n; n = index->next[n]) {
                const struct graphone *g = &graphones->all.items[n];
                int32_t to = from + 1;
                while (to < MIN(from + g->length, reach) && g->phones[to - from] == e->phones[to])
                    to++;
                if (to == from + g->length && before[from] * index->probabilities[n] > after[to]) {
                    after[to] = before[from] * index->probabilities[n];
                    taken[at][to] = n;
                }
            }
        }
        double best = 0;
        for (int32_t to = low; to <= reach; to++)
            best = MAX(best, after[to]);
        if (best == 0)
            return;
        for (high = reach; high > low && after[high] < best * CUT_BEAM;)
            high--;
        while (low < high && after[low] < best * CUT_BEAM)
            low++;
    }
    if (high < e->phone_count)
        return;
    vector_reserve(&graphones->cuts, graphones->cuts.count + (size_t)e->letter_count + 1);
    int32_t *cut = graphones->cuts.items + graphones->cuts.count;
    for (int32_t at = e->letter_count - 1; at >= 0; at--) {
        cut[at] = taken[at][high];
        high -= graphones->all.items[cut[at]].length;
    }
    cut[e->letter_count] = 0;
    graphones->cuts.count += (size_t)e->letter_count + 1;
}

void graphones_learn(struct graphones *graphones, const struct lexicon *lexicon,
                     const int32_t *entries, size_t count)
{
    SCOPED(learner_free) struct learner l = {0};
    read_entries(&l, &graphones->letters, lexicon, entries, count);
    int32_t letters = (int32_t)graphones->letters.keys.count;
    take_sample(&l, letters);
    estimate(&l, letters);

    SCOPED_FREE double *probabilities = keep_likely(graphones, &l);
    int32_t columns = lexicon->phones.count + 1;
    SCOPED_FREE int32_t *first = mem_alloc((size_t)letters * (size_t)columns, sizeof *first);
    SCOPED_FREE int32_t *next = mem_alloc(graphones->all.count, sizeof *next);
    for (int32_t n = (int32_t)graphones->all.count - 1; n > 0; n--) {
        const struct graphone *g = &graphones->all.items[n];
        int32_t *head =
            first + (size_t)g->letter * (size_t)columns + (g->length ? g->phones[0] + 1 : 0);
        next[n] = *head;
        *head = n;
    }
    struct graphone_index index = {columns, first, next, probabilities};
    int32_t taken[G2P_LETTERS_MAX][PHONES_MAX + 1] = {{0}};
    for (const struct entry *e = l.entries.items; e < l.entries.items + l.entries.count; e++)
        cut_entry(graphones, &index, e, l.letters.items + e->first_letter, taken);
}
