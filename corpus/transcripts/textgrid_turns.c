#include "corpus/transcripts/textgrid_turns.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

enum tier_use { TIER_OTHER, TIER_WORDS, TIER_TURNS };

/* "words" and "Ann - words" are both called "words". */
static bool is_called(const char *name, const char *kind)
{
    size_t length = strlen(name);
    size_t at = length - MIN(length, strlen(kind));
    return strcasecmp(name + at, kind) == 0 &&
           (at == 0 || (at >= 3 && strncmp(name + at - 3, " - ", 3) == 0));
}

const char *turns_speaker(const char *tier, struct arena *arena)
{
    size_t suffix = strlen(" - words");
    return is_called(tier, "words") && strlen(tier) > suffix
               ? arena_strndup(arena, tier, strlen(tier) - suffix)
               : tier;
}

/* Tools mark pauses in several ways. */
static bool has_speech(const char *label)
{
    static const char *const pauses[] = {"sil", "sp", "<sil>", "<eps>", "<p:>", "silent", "#"};
    for (size_t i = 0; i < COUNT_OF(pauses); i++) {
        if (strcmp(label, pauses[i]) == 0)
            return false;
    }
    for (int32_t code = 0; *label;) {
        label += text_decode(label, &code);
        if (!text_is_space(code) && !text_is_invisible(code) && !text_is_punctuation(code))
            return true;
    }
    return false;
}

static enum tier_use use_of(const struct tier *tier, const json_t *listed)
{
    static const char *const others[] = {"phones", "phone", "notes", "note", "comments", "comment"};
    bool is_wanted = !listed || json_is_string(listed);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        is_wanted &= !is_called(tier->name, others[i]);
    for (size_t i = 0; i < json_array_size(listed); i++)
        is_wanted |= strcmp(json_string_value(json_array_get(listed, i)), tier->name) == 0;
    int32_t spoken = 0;
    int32_t phrases = 0;
    for (int32_t i = 0; i < tier->count; i++) {
        spoken += has_speech(tier->intervals[i].label);
        phrases += has_speech(tier->intervals[i].label) && strchr(tier->intervals[i].label, ' ');
    }
    if (!is_wanted || tier->has_points || spoken == 0)
        return TIER_OTHER;
    return (is_called(tier->name, "words") || is_called(tier->name, "word")) && 2 * phrases < spoken
               ? TIER_WORDS
               : TIER_TURNS;
}

/* A tier with a word in each interval becomes one whose intervals run from one long pause to the
 * next. */
static void join_words(struct tier *tier, double seconds, struct arena *arena)
{
    const double pause = 1;
    struct buffer text = {0};
    int32_t kept = 0;
    struct interval turn = {0};
    for (int32_t i = 0; i <= tier->count; i++) {
        struct interval word = i < tier->count ? tier->intervals[i] : (struct interval){0};
        if (i < tier->count && !has_speech(word.label))
            continue;
        if (text.size > 0 && (i == tier->count || word.start > turn.end + pause)) {
            tier->intervals[kept++] = (struct interval){
                turn.start - pause / 2, MAX(turn.end, MIN(turn.end + pause / 2, seconds)),
                arena_strdup(arena, text.data), 0};
            buffer_clear(&text);
        }
        turn.start = text.size > 0 ? turn.start : word.start;
        turn.end = word.end;
        if (word.label)
            buffer_printf(&text, "%s ", word.label);
    }
    tier->count = kept;
    buffer_free(&text);
}

static void add_tier(struct corpus *corpus, const struct corpus_item *whole,
                     const struct probe *probe, const struct tier *tier, int32_t number,
                     struct arena *arena)
{
    const char *name = turns_speaker(tier->name, arena);
    const char *speaker =
        *whole->speaker ? arena_printf(arena, "%s/%s", whole->speaker, name) : name;
    for (int32_t i = 0; i < tier->count; i++) {
        const struct interval *turn = &tier->intervals[i];
        if (!has_speech(turn->label))
            continue;
        struct corpus_item item = *whole;
        item.speaker = speaker;
        item.text = turn->label;
        item.place = arena_printf(arena, "%s, tier '%.80s' at %.2f s", probe->text_path, tier->name,
                                  turn->start);
        item.origin.tier = number;
        item.origin.recording_seconds = probe->header.seconds;
        if (turn->end <= MAX(turn->start, 0))
            item.problem = arena_printf(
                arena, "%s: the interval has no length; correct it in Praat", item.place);
        else
            probe_give_span(probe, MAX(turn->start, 0), turn->end, item.place, &item, arena);
        vector_push(&corpus->items, item);
    }
}

static void add_tiers(struct corpus *corpus, const struct corpus_item *whole,
                      const struct probe *probe, struct textgrid *grid, const json_t *recipe,
                      struct arena *arena)
{
    enum tier_use *uses = arena_new(arena, enum tier_use, grid->count);
    int32_t counts[TIER_TURNS + 1] = {0};
    for (int32_t i = 0; i < grid->count; i++)
        counts[uses[i] = use_of(&grid->tiers[i], json_object_get(recipe, "input.tiers"))]++;
    /* Beside turns, words are those of an earlier alignment. */
    enum tier_use wanted = counts[TIER_TURNS] > 0 ? TIER_TURNS : TIER_WORDS;
    bool by_tier =
        strcmp(json_get_text(recipe, "input.channel"), "tiers") == 0 && counts[wanted] > 1;
    for (int32_t i = 0, speaker = 0; i < grid->count; i++) {
        if (uses[i] != wanted)
            continue;
        struct probe own = *probe;
        if (by_tier)
            own.audio.channel =
                1 + (int32_t)((int64_t)speaker++ * probe->header.channels / counts[wanted]);
        if (wanted == TIER_WORDS)
            join_words(&grid->tiers[i], probe->header.seconds, arena);
        add_tier(corpus, whole, &own, &grid->tiers[i], i + 1, arena);
    }
}

void turns_add(struct corpus *corpus, const struct corpus_item *whole, const struct probe *probe,
               const json_t *recipe, struct arena *arena)
{
    size_t first = corpus->items.count;
    struct textgrid grid = {0};
    struct error problem;
    if (textgrid_parse(probe->text, probe->text_path, arena, &grid, &problem) == 0) {
        textgrid_fit(&grid, probe->header.seconds);
        add_tiers(corpus, whole, probe, &grid, recipe, arena);
        error_set(&problem, FAULT_UTTERANCE,
                  "%s has no words in a speaker's tier; write what is said, or check input.tiers",
                  probe->text_path);
    }
    size_t count = corpus->items.count - first;
    if (count == 0) {
        vector_push(&corpus->items, *whole);
        corpus->items.items[first].problem = arena_strdup(arena, problem.message);
        return;
    }
    corpus->items.items[first].origin.grid = probe->text;
    for (size_t i = 0; count > 1 && i < count; i++) {
        corpus->items.items[first + i].id = arena_printf(arena, "%s#%zu", whole->id, i + 1);
        corpus->items.items[first + i].origin.note =
            i == 0 ? corpus->items.items[first].origin.note : "";
    }
}
