/* From a corrected TextGrid to each utterance's tiers, and from those to its spans. */
#include "acoustic/boundaries/correction.h"

#include "base/text.h"
#include "corpus/labels/edits.h"
#include "corpus/labels/timed_labels.h"

#include <math.h>
#include <string.h>

/* Someone who has moved a boundary has checked those within this reach. */
#define CHECKED_SECONDS 10.0

typedef VECTOR(struct interval) interval_list;

/* The tiers whose names start alike, as "Ann - words" and "Ann - phones" do. Either may be NULL. */
struct speaker_tiers {
    const char *name;
    const struct tier *of[TIER_KINDS];
};

static int32_t find_speakers(const struct textgrid *grid, struct arena *arena,
                             struct speaker_tiers *speakers)
{
    int32_t count = 0;
    for (const struct tier *tier = grid->tiers; tier - grid->tiers < grid->count; tier++) {
        enum tier_kind kind = tier_holds(tier, TIER_WORDS) ? TIER_WORDS : TIER_PHONES;
        if (!tier_holds(tier, kind))
            continue;
        const char *dash = strrchr(tier->name, '-');
        const char *name =
            arena_strndup(arena, tier->name, dash ? (size_t)(dash - tier->name) - 1 : 0);
        int32_t at = 0;
        while (at < count && strcmp(speakers[at].name, name) != 0)
            at++;
        if (at == count)
            speakers[count++] = (struct speaker_tiers){.name = name};
        speakers[at].of[kind] = speakers[at].of[kind] ? speakers[at].of[kind] : tier;
    }
    return count;
}

int correction_check_tiers(const struct textgrid *grid, const char *path, struct error *err)
{
    bool has_any = false;
    for (const struct tier *tier = grid->tiers; tier - grid->tiers < grid->count; tier++) {
        if (!tier_holds(tier, TIER_WORDS) && !tier_holds(tier, TIER_PHONES))
            continue;
        has_any = true;
        for (const struct interval *at = tier->intervals; at - tier->intervals < tier->count;
             at++) {
            if (!(at->start >= grid->start - SLIVER_SECONDS && at->start <= at->end &&
                  at->end <= grid->end + SLIVER_SECONDS))
                return fail(err, FAULT_INPUT,
                            "%s has an interval from %g to %g s in tier %d; correct its times",
                            path, at->start, at->end, (int)(tier - grid->tiers) + 1);
        }
    }
    return has_any ? 0
                   : fail(err, FAULT_INPUT,
                          "%s has no interval tier called words or phones; rename its tiers", path);
}

/* A space around a label cannot be seen in an editor. */
static const char *trimmed(const char *label, struct arena *arena)
{
    label += strspn(label, " \t\n");
    size_t length = strlen(label);
    while (length > 0 && strchr(" \t\n", label[length - 1]))
        length--;
    return label[length] ? arena_strndup(arena, label, length) : label;
}

static double middle_of(const struct interval *interval)
{
    return (interval->start + interval->end) / 2;
}

struct spellings {
    int32_t *of[2];
    const struct interval *words;
    double start, seconds_per_token;
};

/* In a file that has only some of the words, a repeated one pairs with that which is due then. */
static double spelling_cost(const void *context, int32_t i, int32_t j, bool *same)
{
    const struct spellings *spellings = context;
    *same = spellings->of[0][i] == spellings->of[1][j];
    double due = spellings->start + (j + 0.5) * spellings->seconds_per_token;
    double apart = fabs(middle_of(&spellings->words[i]) - due);
    return *same ? 1e-3 * apart / (1 + apart) : 2;
}

/* Fills tokens [count] by edit distance, and returns how many are not -1. */
static int32_t find_tokens(const struct interval *words, int32_t count,
                           const struct transcript *transcript, int32_t *tokens)
{
    SCOPED(symbols_free) struct symbols keys = {0};
    SCOPED(buffer_free) struct buffer key = {0};
    SCOPED_FREE int32_t *all = mem_alloc((size_t)count + (size_t)transcript->count, sizeof *all);
    for (int32_t i = 0; i < count + transcript->count; i++) {
        const char *text = i < count ? words[i].label : transcript->tokens[i - count].text;
        all[i] = symbols_add(&keys, text_key(text, strlen(text), FOLD_CASE, &key));
    }
    struct edits edits = {0};
    struct spellings spellings = {{all, all + count}, words, count ? words->start : 0, 0};
    if (count > 0 && transcript->count > 0)
        spellings.seconds_per_token = (words[count - 1].end - words->start) / transcript->count;
    edits_find(count, transcript->count, &(struct edit_costs){spelling_cost, &spellings, 1},
               &edits);
    int32_t matches = 0;
    for (int32_t step = 0, i = 0, j = 0; step < (int32_t)edits.steps.count; step++) {
        enum edit edit = edits.steps.items[step];
        if (edit != EDIT_INSERT)
            tokens[i++] = edit == EDIT_MATCH ? j : -1;
        j += edit != EDIT_DELETE;
        matches += edit == EDIT_MATCH;
    }
    free(edits.steps.items);
    return matches;
}

/* A turn's tiers are those with most of its words, and among equals those named for its speaker. */
static int32_t choose_speaker(const struct speaker_tiers *speakers, int32_t count,
                              const struct corrected_turn *turn)
{
    int32_t best = 0;
    int32_t top = -1;
    for (int32_t i = 0; i < count && count > 1; i++) {
        const struct tier *tier = speakers[i].of[TIER_WORDS];
        SCOPED_FREE interval_list words = {0};
        for (int32_t at = 0; tier && at < tier->count; at++) {
            if (tier->intervals[at].end > turn->start && tier->intervals[at].start < turn->end)
                vector_push(&words, tier->intervals[at]);
        }
        SCOPED_FREE int32_t *tokens = mem_alloc(words.count, sizeof *tokens);
        const char *own = strrchr(turn->u->speaker, '/');
        int32_t score =
            2 * find_tokens(words.items, (int32_t)words.count, &turn->u->transcript, tokens) +
            (strcmp(own ? own + 1 : turn->u->speaker, speakers[i].name) == 0);
        best = score > top ? i : best;
        top = MAX(top, score);
    }
    return best;
}

/* Gives each label of one speaker's tier to the nearest of the turns that use it. A person may have
 * moved it out of its turn. */
static void share_tier(const struct tier *tier, const struct corrected_turn *turns,
                       const bool *uses, int32_t count, struct arena *arena, interval_list *lists)
{
    for (int32_t i = 0; i < tier->count; i++) {
        struct interval interval = tier->intervals[i];
        interval.label = trimmed(interval.label, arena);
        int32_t nearest = -1;
        double least = INFINITY;
        for (int32_t at = 0; at < count && least > 0 && *interval.label; at++) {
            double distance =
                MAX(turns[at].start - middle_of(&interval), middle_of(&interval) - turns[at].end);
            nearest = uses[at] && distance < least ? at : nearest;
            least = nearest == at ? distance : least;
        }
        if (nearest >= 0)
            vector_push(&lists[nearest],
                        (struct interval){interval.start - turns[nearest].start,
                                          interval.end - turns[nearest].start, interval.label, 1});
    }
}

static struct tier with_gaps(const interval_list *words, double seconds, struct arena *arena)
{
    struct tier tier = {"words", arena_new(arena, struct interval, (2 * words->count + 1)), 0,
                        false};
    double reached = 0;
    for (size_t i = 0; i <= words->count; i++) {
        double next = i < words->count ? words->items[i].start : seconds;
        if (next > reached + 1e-6 || words->count == 0)
            tier.intervals[tier.count++] = (struct interval){reached, next, "", 1};
        if (i < words->count) {
            tier.intervals[tier.count++] = words->items[i];
            reached = MAX(reached, words->items[i].end);
        }
    }
    return tier;
}

static void take_tier(struct correction *c, const struct corrected_turn *turn, enum tier_kind kind,
                      interval_list *list, struct arena *arena)
{
    vector_sort(list, interval_compare);
    if (kind == TIER_PHONES) {
        c->phones = (struct tier){"phones",
                                  arena_copy(arena, list->items, list->count, sizeof *list->items),
                                  (int32_t)list->count, false};
        return;
    }
    c->words = with_gaps(list, turn->end - turn->start, arena);
    int32_t *tokens = arena_new(arena, int32_t, c->words.count);
    find_tokens(c->words.intervals, c->words.count, &turn->u->transcript, tokens);
    c->tokens = tokens;
}

void corrections_of_grid(const struct textgrid *grid, const struct corrected_turn *turns,
                         int32_t count, struct arena *arena, struct correction *out)
{
    struct speaker_tiers *speakers = arena_new(arena, struct speaker_tiers, grid->count);
    int32_t speaker_count = find_speakers(grid, arena, speakers);
    int32_t *chosen = arena_new(arena, int32_t, count);
    bool *uses = arena_new(arena, bool, count);
    for (int32_t i = 0; i < count; i++) {
        out[i] = (struct correction){turns[i].u->id, .text = ""};
        chosen[i] = choose_speaker(speakers, speaker_count, &turns[i]);
    }
    for (enum tier_kind kind = 0; kind < TIER_KINDS; kind++) {
        interval_list *lists = arena_new(arena, interval_list, count);
        for (int32_t speaker = 0; speaker < speaker_count; speaker++) {
            for (int32_t i = 0; i < count; i++)
                uses[i] = chosen[i] == speaker || turns[i].has_speakers;
            if (speakers[speaker].of[kind])
                share_tier(speakers[speaker].of[kind], turns, uses, count, arena, lists);
        }
        for (int32_t i = 0; i < count; i++) {
            if (speakers[chosen[i]].of[kind] || lists[i].count > 0)
                take_tier(&out[i], &turns[i], kind, &lists[i], arena);
            free(lists[i].items);
        }
    }
}

/* An utterance's own edges are where its recording or its transcript puts them. */
static bool is_fine(double time, double seconds)
{
    return time > SLIVER_SECONDS && time < seconds - SLIVER_SECONDS &&
           fabs(remainder(time, 0.001)) > 2e-6;
}

typedef VECTOR(double) time_list;

/* Returns whether the tier has any. */
static bool add_fine_times(const struct tier *tier, enum tier_kind kind, double seconds,
                           time_list *times)
{
    size_t before = times->count;
    for (int32_t i = 0; i < tier->count; i++) {
        const struct interval *at = &tier->intervals[i];
        if (label_is_speech(at->label, kind) &&
            (is_fine(at->start, seconds) || is_fine(at->end, seconds)))
            vector_push(times, at->start);
    }
    return times->count > before;
}

bool correction_has_fine_times(const struct correction *correction, double seconds)
{
    SCOPED_FREE time_list times = {0};
    return add_fine_times(&correction->words, TIER_WORDS, seconds, &times) ||
           add_fine_times(&correction->phones, TIER_PHONES, seconds, &times);
}

struct span_maker {
    const struct symbols *phones;
    int32_t first_speech_phone;
    const char *unknown;
    bool needs_fine_times;
    time_list fine_times; /* rising */
    size_t next_fine;
    VECTOR(struct fixed_span) spans;
};

static void add_span(struct span_maker *m, const struct interval *at, enum span_kind kind,
                     int32_t phone, int32_t token)
{
    const time_list *fine = &m->fine_times;
    while (m->next_fine < fine->count && fine->items[m->next_fine] < at->start - CHECKED_SECONDS)
        m->next_fine++;
    bool is_checked =
        !m->needs_fine_times ||
        (m->next_fine < fine->count && fine->items[m->next_fine] < at->end + CHECKED_SECONDS);
    double start =
        m->spans.count ? MAX(at->start, m->spans.items[m->spans.count - 1].end) : at->start;
    if (is_checked && start < at->end)
        vector_push(&m->spans, (struct fixed_span){start, at->end, (int32_t)kind, phone, token, 0});
}

static void add_phone(struct span_maker *m, const struct interval *at, int32_t token)
{
    int32_t phone = symbols_find(m->phones, at->label);
    bool is_speech =
        phone >= 0 ? phone >= m->first_speech_phone : label_is_speech(at->label, TIER_PHONES);
    if (is_speech && phone < 0 && !m->unknown)
        m->unknown = at->label;
    if (is_speech || (phone > PHONE_SILENCE && token >= 0))
        add_span(m, at, SPAN_PHONE, phone, token);
    else if (phone != PHONE_UNKNOWN)
        add_span(m, at, SPAN_PAUSE, -1, -1);
}

/* A blank is a pause only if no word of the transcript is missing there. */
static bool is_pause(const struct correction *c, int32_t word, int32_t token_count)
{
    int32_t before = word;
    int32_t after = word;
    while (before >= 0 && c->tokens[before] < 0)
        before--;
    while (after < c->words.count && c->tokens[after] < 0)
        after++;
    return !label_is_speech(c->words.intervals[word].label, TIER_WORDS) &&
           (before < 0 ? -1 : c->tokens[before]) + 1 ==
               (after < c->words.count ? c->tokens[after] : token_count);
}

const char *correction_find_spans(struct correction *c, const struct corrected_turn *turn,
                                  const struct symbols *phones, int32_t first_speech_phone,
                                  bool needs_fine_times, struct arena *arena)
{
    struct span_maker m = {phones, first_speech_phone, .needs_fine_times = needs_fine_times};
    double seconds = turn->end - turn->start;
    bool has_moved_words = add_fine_times(&c->words, TIER_WORDS, seconds, &m.fine_times);
    bool has_moved_phones = add_fine_times(&c->phones, TIER_PHONES, seconds, &m.fine_times);
    vector_sort(&m.fine_times, compare_doubles);
    /* Phones that were left behind when the words moved say nothing. */
    int32_t phone_count = has_moved_words && !has_moved_phones ? 0 : c->phones.count;
    int32_t next = 0;
    for (int32_t i = 0; i < c->words.count; i++) {
        const struct interval *word = &c->words.intervals[i];
        int32_t first = next;
        for (; next < phone_count && middle_of(&c->phones.intervals[next]) < word->end; next++)
            add_phone(&m, &c->phones.intervals[next], c->tokens[i]);
        if (next == first && c->tokens[i] >= 0)
            add_span(&m, word, SPAN_WORD, -1, c->tokens[i]);
        else if (next == first && is_pause(c, i, turn->u->transcript.count))
            add_span(&m, word, SPAN_PAUSE, -1, -1);
    }
    for (; next < phone_count; next++)
        add_phone(&m, &c->phones.intervals[next], -1);
    c->spans =
        (struct fixed_spans){(int32_t)m.spans.count, arena_copy(arena, m.spans.items, m.spans.count,
                                                                sizeof *m.spans.items)};
    free(m.spans.items);
    free(m.fine_times.items);
    return m.unknown;
}
