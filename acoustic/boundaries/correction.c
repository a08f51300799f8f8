/* A correction as the utterance's timing, and as it is stored. */
#include "acoustic/boundaries/correction.h"

#include "corpus/labels/timed_labels.h"

#include <math.h>
#include <string.h>

/* A word's edge is moved so far at most, to meet that of a corrected phone. */
#define SNAP_SECONDS_MAX 0.06
/* As for a filler, a token beyond the transcript's marks a word that it lacks. */
enum { TOKEN_ADDED = INT32_MAX - 1 };

/* `next` is the first phone that may still be near, since times come in order. */
static double nearest_edge(const struct tier *phones, int32_t *next, double time)
{
    while (*next < phones->count && phones->intervals[*next].end < time - SNAP_SECONDS_MAX)
        ++*next;
    double nearest = time;
    double least = SNAP_SECONDS_MAX;
    for (int32_t i = *next; i < phones->count && phones->intervals[i].start < time + least; i++) {
        const double edges[] = {phones->intervals[i].start, phones->intervals[i].end};
        for (size_t side = 0; side < COUNT_OF(edges); side++) {
            nearest = fabs(edges[side] - time) < least ? edges[side] : nearest;
            least = MIN(least, fabs(edges[side] - time));
        }
    }
    return nearest;
}

static void fit_words(struct timing *t, const struct timing *found, struct arena *arena)
{
    size_t count = (size_t)found->words.count;
    t->words = found->words;
    t->words.intervals = arena_copy(arena, found->words.intervals, count, sizeof(struct interval));
    t->tokens = arena_copy(arena, found->tokens, count, sizeof *t->tokens);
    int32_t next = 0;
    for (struct interval *word = t->words.intervals; word + 1 < t->words.intervals + count;
         word++) {
        double edge = nearest_edge(&t->phones, &next, word->end);
        if (edge > word->start && edge < word[1].end)
            word->end = word[1].start = edge;
    }
}

/* A word gets the phones that were found for it, stretched evenly. Any other interval gets those
 * that were found at its time, but for the phones of such words. */
static void fit_phones(struct timing *t, const struct timing *found, struct arena *arena)
{
    SCOPED_FREE VECTOR(struct interval) phones = {0};
    SCOPED_FREE bool *is_placed = mem_alloc((size_t)found->words.count, sizeof *is_placed);
    for (int32_t i = 0; i < t->words.count; i++) {
        for (int32_t at = 0; t->tokens[i].token >= 0 && at < found->words.count; at++)
            is_placed[at] |= found->tokens[at].token == t->tokens[i].token;
    }
    for (int32_t i = 0; i < t->words.count; i++) {
        const struct interval *word = &t->words.intervals[i];
        for (int32_t at = 0; at < found->words.count; at++) {
            const struct timed_token *timed = &found->tokens[at];
            const struct interval *from = is_placed[at] ? &found->words.intervals[at] : word;
            if (is_placed[at] ? timed->token != t->tokens[i].token : t->tokens[i].token >= 0)
                continue;
            double scale = (word->end - word->start) / (from->end - from->start);
            for (int32_t phone = timed->first_segment; phone < timed->end_segment; phone++) {
                struct interval moved = found->phones.intervals[phone];
                moved.start = word->start + scale * (MAX(moved.start, from->start) - from->start);
                moved.end = word->end - scale * (from->end - MIN(moved.end, from->end));
                if (moved.start < moved.end)
                    vector_push(&phones, moved);
            }
        }
    }
    t->phones =
        (struct tier){"phones", arena_copy(arena, phones.items, phones.count, sizeof *phones.items),
                      (int32_t)phones.count, false};
}

struct timing correction_timing(const struct correction *c, const struct timing *found,
                                double seconds, struct arena *arena)
{
    struct timing t = {c->words, c->phones,
                       arena_new(arena, struct timed_token, c->words.count + 1)};
    for (int32_t i = 0; i < c->words.count; i++)
        t.tokens[i] = (struct timed_token){c->tokens[i], c->tokens[i] + 1, .symbol = -1};
    if (!c->phones.name)
        fit_phones(&t, found, arena);
    if (!c->words.name && found->words.count > 0)
        fit_words(&t, found, arena);
    if (t.words.count == 0) {
        t.words = (struct tier){"words", arena_new(arena, struct interval, 1), 1, false};
        t.words.intervals[0] = (struct interval){0, seconds, "", 1};
        t.tokens[0].token = -1;
    }
    for (int32_t i = 0, phone = 0; i < t.words.count; i++) {
        const struct interval *word = &t.words.intervals[i];
        const struct interval *phones = t.phones.intervals;
        if (c->words.name && t.tokens[i].token < 0 && label_is_speech(word->label, TIER_WORDS))
            t.tokens[i].token = TOKEN_ADDED;
        t.tokens[i].first_segment = phone;
        while (phone < t.phones.count &&
               (i + 1 == t.words.count || phones[phone].start + phones[phone].end < 2 * word->end))
            phone++;
        t.tokens[i].end_segment = phone;
    }
    return t;
}

/* A count of -1 stands for a tier with no name. */
static void write_tier(const struct tier *tier, struct buffer *out)
{
    put_i32(out, tier->name ? tier->count : -1);
    for (int32_t i = 0; i < tier->count; i++) {
        put_f64(out, tier->intervals[i].start);
        put_f64(out, tier->intervals[i].end);
        put_string(out, tier->intervals[i].label);
    }
}

static struct tier read_tier(struct reader *in, const char *name, struct arena *arena)
{
    int32_t count = get_bounded(in, -1, (int32_t)MIN(in->size - in->position, (size_t)INT32_MAX));
    if (count < 0)
        return (struct tier){0};
    struct tier tier = {name, arena_new(arena, struct interval, count), count, false};
    for (struct interval *at = tier.intervals; at < tier.intervals + count; at++) {
        at->start = get_f64(in);
        at->end = get_f64(in);
        at->label = get_string(in);
        at->confidence = 1;
    }
    return tier;
}

static int compare_ids(const void *left, const void *right)
{
    return strcmp(((const struct correction *)left)->id, ((const struct correction *)right)->id);
}

void corrections_write(struct correction *all, size_t count, struct buffer *out)
{
    qsort(all, count, sizeof *all, compare_ids);
    SCOPED_FREE int64_t *offsets = mem_alloc(count, sizeof *offsets);
    put_i32(out, (int32_t)count);
    put_array(out, offsets, count, sizeof *offsets);
    size_t first = out->size;
    for (const struct correction *c = all; c < all + count; c++) {
        offsets[c - all] = (int64_t)(out->size - first);
        put_string(out, c->id);
        put_i32(out, c->spans.count);
        put_array(out, c->spans.items, (size_t)c->spans.count, sizeof *c->spans.items);
        write_tier(&c->words, out);
        write_tier(&c->phones, out);
        put_array(out, c->tokens, (size_t)c->words.count, sizeof *c->tokens);
        put_string(out, c->text);
        put_i32(out, c->byte_count);
        put_array(out, c->bytes, (size_t)c->byte_count, 1);
    }
    memcpy(out->data + first - count * sizeof *offsets, offsets, count * sizeof *offsets);
}

/* Leaves the reader after the id, if it finds that. */
static bool seek(struct reader *in, const char *id)
{
    int32_t end = get_count(in);
    const int64_t *offsets = get_array(in, (size_t)end, sizeof *offsets);
    size_t first = in->position;
    for (int32_t low = 0; low < end && !in->failed;) {
        int32_t middle = low + (end - low) / 2;
        if (!reader_require(in, is_index(offsets[middle], in->size - first)))
            break;
        in->position = first + (size_t)offsets[middle];
        int order = strcmp(get_string(in), id);
        if (order == 0)
            return true;
        *(order < 0 ? &low : &end) = middle + (order < 0);
    }
    return false;
}

bool corrections_find(struct reader *in, const struct utterance *u, struct arena *arena,
                      struct correction *found)
{
    struct reader at = *in;
    bool is_found = u->role != ROLE_EXAMPLE && seek(&at, u->id);
    *found = (struct correction){u->id, .text = ""};
    if (is_found) {
        found->spans.count = get_count(&at);
        found->spans.items = get_array(&at, (size_t)found->spans.count, sizeof(struct fixed_span));
    }
    if (is_found && arena) {
        found->words = read_tier(&at, "words", arena);
        found->phones = read_tier(&at, "phones", arena);
        found->tokens = get_array(&at, (size_t)found->words.count, sizeof *found->tokens);
        found->text = get_string(&at);
        found->byte_count = get_bounded(&at, 0, INT32_MAX);
        found->bytes = get_array(&at, (size_t)found->byte_count, 1);
    }
    return reader_require(in, !at.failed) && is_found;
}
