#include "lexicon/splits.h"

#include "lexicon/script.h"

enum {
    UNKNOWN_COST = 1000, /* of a character; a word costs 1 */
    /* For the detours that start at one word. */
    DETOURS_MAX = 8,
    STEPS_MAX = 200,
    SOUNDS_MAX = 256
};

/* A place at which a word can start or end. */
struct point {
    const char *at;
    size_t first_arc; /* its arcs end where the next point's start */
    /* The best split of the text before it. */
    int64_t cost;
    int32_t previous;
    bool ends_known_word;
    int32_t word; /* of the first split, that starts here; otherwise -1 */
};

struct splitter {
    struct spellings *spellings;
    VECTOR(struct point) points;
    VECTOR(int32_t) arcs; /* the point at which each known word ends */
    struct splits splits;
    int32_t detours_left, steps_left;
};

static struct text_span between(const struct splitter *s, int32_t from, int32_t to)
{
    return (struct text_span){s->points.items[from].at, s->points.items[to].at};
}

static void relax(struct splitter *s, int32_t from, int32_t to, int32_t cost, bool is_known)
{
    struct point *point = &s->points.items[to];
    if (s->points.items[from].cost + cost >= point->cost)
        return;
    point->cost = s->points.items[from].cost + cost;
    point->previous = from;
    point->ends_known_word = is_known;
}

static bool lacks_spaces(struct text_span span)
{
    return script_lacks_spaces(span.start, span.end);
}

static void find_words(struct splitter *s)
{
    int32_t last = (int32_t)s->points.count - 1;
    for (int32_t from = 0; from < last; from++) {
        for (int32_t to = from + 1; to <= last; to++) {
            if (spellings_match(s->spellings, between(s, from, to)).count > 0) {
                vector_push(&s->arcs, to);
                relax(s, from, to, 1, true);
            }
            if (!spellings_start_with(s->spellings, between(s, from, to)))
                break;
        }
        relax(s, from, from + 1, lacks_spaces(between(s, from, from + 1)) ? UNKNOWN_COST : 1,
              false);
        s->points.items[from + 1].first_arc = s->arcs.count;
    }
}

static void trace_first_split(struct splitter *s)
{
    struct point *points = s->points.items;
    int32_t last = (int32_t)s->points.count - 1;
    bool follows_unknown = false;
    for (int32_t to = last; to > 0; to = points[to].previous) {
        bool is_unknown =
            !points[to].ends_known_word && lacks_spaces(between(s, points[to].previous, to));
        points[to].word = is_unknown && follows_unknown ? -1 : 0;
        follows_unknown = is_unknown;
    }
    points[0].word = 0;
    for (int32_t from = 0, to = 1; to <= last; to++) {
        if (points[to].word < 0)
            continue;
        vector_push(&s->splits.words, between(s, from, to));
        points[from = to].word = (int32_t)s->splits.words.count;
    }
}

/* Hashes of the phone sequences that some words allow; none if a word is unknown. */
struct sounds {
    uint64_t hashes[SOUNDS_MAX];
    size_t count;
};

static void add_sounds(struct sounds *longer, const struct sounds *before,
                       const struct lexicon *dictionary, const struct pronunciation *entry)
{
    for (size_t i = 0; i < before->count && longer->count < SOUNDS_MAX; i++) {
        uint64_t hash = before->hashes[i];
        for (int32_t at = 0; at < entry->length; at++)
            hash = hash * 0x100000001b3 + 1 + (uint64_t)lexicon_phones(dictionary, entry)[at];
        longer->hashes[longer->count++] = hash;
    }
}

static struct sounds sounds_of(struct spellings *s, const struct text_span *words, int32_t count)
{
    const struct lexicon *dictionary = spellings_dictionary(s);
    const struct variants *variants = spellings_variants(s);
    struct sounds sounds = {.count = 1};
    for (int32_t i = 0; i < count; i++) {
        struct sounds before = sounds;
        struct spelling_match match = spellings_match(s, words[i]);
        sounds.count = 0;
        for (int32_t m = 0; m < match.count; m++) {
            for (int32_t at = variants->first[match.words[m]]; at >= 0; at = variants->next[at])
                add_sounds(&sounds, &before, dictionary, &dictionary->pronunciations.items[at]);
        }
    }
    return sounds;
}

/* Nearly every word can be cut into shorter ones that sound the same. Only chance would choose
 * those, so a detour of more words has to sound different. */
static bool is_worth_hearing(struct splitter *s, const struct detour *d)
{
    struct sounds replaced =
        sounds_of(s->spellings, s->splits.words.items + d->first, d->end - d->first);
    if (replaced.count == 0 || d->count <= d->end - d->first)
        return replaced.count > 0;
    struct sounds own = sounds_of(s->spellings, d->words, d->count);
    for (size_t i = 0; i < own.count; i++) {
        for (size_t j = 0; j < replaced.count; j++) {
            if (own.hashes[i] == replaced.hashes[j])
                return false;
        }
    }
    return true;
}

/* Follows the longest words first, until they meet the first split again. */
static void extend_detour(struct splitter *s, struct detour d, int32_t from)
{
    const struct point *points = s->points.items;
    d.count++;
    for (size_t arc = points[from + 1].first_arc;
         arc > points[from].first_arc && s->detours_left > 0 && s->steps_left-- > 0; arc--) {
        int32_t to = s->arcs.items[arc - 1];
        d.words[d.count - 1] = between(s, from, to);
        d.end = points[to].word;
        if (d.end < 0 && d.count < DETOUR_WORDS_MAX) {
            extend_detour(s, d, to);
        } else if (d.end >= 0 && d.count > 1 && is_worth_hearing(s, &d)) {
            vector_push(&s->splits.detours, d);
            s->detours_left--;
        }
    }
}

struct splits splits_find(struct spellings *spellings, struct text_span text)
{
    struct splitter s = {.spellings = spellings};
    vector_push(&s.points, (struct point){.at = text.start});
    for (const char *at = text.start; at < text.end;) {
        at = script_next_break(at, text.end);
        vector_push(&s.points, (struct point){.at = at, .cost = INT64_MAX, .word = -1});
    }
    find_words(&s);
    trace_first_split(&s);
    for (int32_t from = 0; from + 1 < (int32_t)s.points.count; from++) {
        s.detours_left = DETOURS_MAX;
        s.steps_left = STEPS_MAX;
        if (s.points.items[from].word >= 0)
            extend_detour(&s, (struct detour){.first = s.points.items[from].word}, from);
    }
    free(s.points.items);
    free(s.arcs.items);
    return s.splits;
}

void splits_free(struct splits *splits)
{
    free(splits->words.items);
    free(splits->detours.items);
}
