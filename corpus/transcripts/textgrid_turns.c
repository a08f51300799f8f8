#include "corpus/transcripts/textgrid_turns.h"

#include "base/text.h"
#include "corpus/transcripts/markup.h"

#include <string.h>
#include <strings.h>

enum tier_use { TIER_OTHER, TIER_WORDS, TIER_TURNS };

const char *turns_speaker(const char *tier, struct arena *arena)
{
    size_t suffix = strlen(" - words");
    return tier_is_called(tier, "words") && strlen(tier) > suffix
               ? arena_strndup(arena, tier, strlen(tier) - suffix)
               : tier;
}

/* Tools mark pauses in several ways. */
bool turns_has_speech(const char *label)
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

bool turns_is_listed(const json_t *listed, const char *tier, bool otherwise)
{
    bool is_listed = otherwise && !json_is_array(listed);
    json_each_item (name, listed)
        is_listed |= strcmp(json_string_value(name), tier) == 0;
    return is_listed;
}

static enum tier_use use_of(const struct tier *tier, const json_t *listed)
{
    static const char *const others[] = {"phones", "phone", "notes", "note", "comments", "comment"};
    bool is_other = false;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        is_other |= tier_is_called(tier->name, others[i]);
    bool is_wanted = turns_is_listed(listed, tier->name, !is_other);
    int32_t spoken = 0;
    int32_t phrases = 0;
    for (int32_t i = 0; i < tier->count; i++) {
        spoken += turns_has_speech(tier->intervals[i].label);
        phrases +=
            turns_has_speech(tier->intervals[i].label) && strchr(tier->intervals[i].label, ' ');
    }
    if (!is_wanted || tier->has_points || spoken == 0)
        return TIER_OTHER;
    return (tier_is_called(tier->name, "words") || tier_is_called(tier->name, "word")) &&
                   2 * phrases < spoken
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
        if (i < tier->count && !turns_has_speech(word.label))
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

static void add_tier(struct transcript_file *file, const struct tier *tier, const char *speaker,
                     int32_t number)
{
    for (const struct interval *at = tier->intervals; at < tier->intervals + tier->count; at++) {
        const char *text = markup_strip(at->label, MARKUP_PLAIN, file->arena);
        if (!turns_has_speech(text))
            continue;
        const char *place = arena_printf(file->arena, "%s, tier '%.*s' at %.2f s", file->path,
                                         text_fit(tier->name, 80), tier->name, at->start);
        vector_push(&file->turns, (struct turn){text, place, MAX(at->start, 0), MAX(at->end, 0),
                                                speaker, file->speakers, .tier = number});
    }
    file->speakers++;
}

static int add_tiers(struct textgrid *grid, const char *const *speakers,
                     struct transcript_file *file, struct error *err)
{
    enum tier_use *uses = arena_new(file->arena, enum tier_use, grid->count);
    /* Where there are tiers of turns, a tier of words is from an earlier alignment. */
    enum tier_use wanted = TIER_WORDS;
    for (int32_t i = 0; i < grid->count; i++) {
        uses[i] = !speakers || speakers[i] ? use_of(&grid->tiers[i], file->tiers) : TIER_OTHER;
        wanted = MAX(wanted, uses[i]);
    }
    for (int32_t i = 0; i < grid->count; i++) {
        struct tier *tier = &grid->tiers[i];
        if (uses[i] != wanted)
            continue;
        if (wanted == TIER_WORDS)
            join_words(tier, file->seconds, file->arena);
        add_tier(file, tier, speakers ? speakers[i] : turns_speaker(tier->name, file->arena),
                 i + 1);
    }
    if (file->turns.count == 0)
        return fail(err, FAULT_UTTERANCE,
                    "%s has no words in a speaker's tier; write what is said, or check input.tiers",
                    file->path);
    return 0;
}

const char *turns_grid_text(const struct textgrid *grid, double seconds, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer text = {0};
    textgrid_write_short(&(struct textgrid){grid->tiers, grid->count, 0, seconds}, &text);
    return arena_strdup(arena, buffer_text(&text));
}

int turns_of_tiers(struct textgrid *grid, const char *const *speakers, struct transcript_file *file,
                   struct error *err)
{
    if (grid->count > TRANSCRIPT_SPEAKERS_MAX)
        return fail(err, FAULT_UTTERANCE,
                    "%s has over %d tiers or speakers; save a copy with fewer", file->path,
                    TRANSCRIPT_SPEAKERS_MAX);
    for (struct tier *tier = grid->tiers; tier < grid->tiers + grid->count; tier++)
        qsort(tier->intervals, (size_t)tier->count, sizeof *tier->intervals, interval_compare);
    file->grid = turns_grid_text(grid, file->seconds, file->arena);
    return add_tiers(grid, speakers, file, err);
}

int textgrid_read_turns(struct transcript_file *file, struct error *err)
{
    struct textgrid grid;
    if (textgrid_parse(file->text, file->path, file->arena, &grid, err))
        return -1;
    textgrid_fit(&grid, file->seconds);
    file->grid = file->text;
    return add_tiers(&grid, NULL, file, err);
}
