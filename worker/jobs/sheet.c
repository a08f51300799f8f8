#include "worker/jobs/sheet.h"

#include "corpus/turns.h"
#include "schemas/paths.h"

#include <string.h>

static void move_to_recording(struct tier *tier, const struct origin *origin)
{
    for (int32_t i = 0; i < tier->count; i++) {
        tier->intervals[i].start += origin->audio.start;
        tier->intervals[i].end += origin->audio.start;
    }
    if (tier->count > 0)
        tier->intervals[tier->count - 1].end =
            origin->audio.end > 0 ? origin->audio.end : origin->recording_seconds;
}

static struct tier join(const struct sheet_part *parts, size_t count, bool of_words,
                        const char *name, struct arena *arena)
{
    struct tier joined = {.name = name};
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += (size_t)(of_words ? parts[i].words : parts[i].phones).count;
    joined.intervals = arena_new(arena, struct interval, total);
    for (size_t i = 0; i < count; i++) {
        const struct tier *tier = of_words ? &parts[i].words : &parts[i].phones;
        memcpy(joined.intervals + joined.count, tier->intervals,
               (size_t)tier->count * sizeof *tier->intervals);
        joined.count += tier->count;
    }
    return joined;
}

/* The transcript's own tiers stay where they were, and each speaker's words and phones follow them.
 */
static void write_turns(struct sheet *s, struct textgrid grid)
{
    struct tier *tiers = arena_new(&s->arena, struct tier, (size_t)grid.count + 2 * s->parts.count);
    const struct sheet_part *parts = s->parts.items;
    bool has_one_speaker = s->first->tier == s->last_tier;
    int32_t count = grid.count;
    for (size_t first = 0, end = 0; first < s->parts.count; first = end) {
        int32_t number = parts[first].origin->tier;
        while (end < s->parts.count && parts[end].origin->tier == number)
            end++;
        const char *prefix =
            has_one_speaker || number < 1 || number > grid.count
                ? ""
                : arena_printf(&s->arena, "%s - ",
                               turns_speaker(grid.tiers[number - 1].name, &s->arena));
        tiers[count++] = join(parts + first, end - first, true,
                              arena_printf(&s->arena, "%swords", prefix), &s->arena);
        tiers[count++] = join(parts + first, end - first, false,
                              arena_printf(&s->arena, "%sphones", prefix), &s->arena);
    }
    for (int32_t i = 0; i < grid.count; i++) {
        tiers[i] = grid.tiers[i];
        for (int32_t added = grid.count; added < count; added++) {
            if (strcmp(tiers[added].name, tiers[i].name) == 0)
                tiers[i].name = arena_printf(&s->arena, "%s (original)", tiers[i].name);
        }
    }
    textgrid_write(&s->text, tiers, count, MAX(s->first->recording_seconds, grid.end));
}

static int compare_parts(const void *left, const void *right)
{
    const struct origin *a = ((const struct sheet_part *)left)->origin;
    const struct origin *b = ((const struct sheet_part *)right)->origin;
    if (a->audio.channel != b->audio.channel)
        return a->audio.channel - b->audio.channel;
    return a->audio.start != b->audio.start ? (a->audio.start > b->audio.start ? 1 : -1)
                                            : (a > b) - (a < b);
}

static int lay_out_turns(struct sheet *s, struct job *job)
{
    struct textgrid grid;
    if (textgrid_parse(s->first->grid, s->first->file, &s->arena, &grid, job->err))
        return -1;
    textgrid_fit(&grid, s->first->recording_seconds);
    for (struct sheet_part *part = s->parts.items; part < s->parts.items + s->parts.count; part++) {
        move_to_recording(&part->words, part->origin);
        move_to_recording(&part->phones, part->origin);
    }
    write_turns(s, grid);
    qsort(s->parts.items, s->parts.count, sizeof *s->parts.items, compare_parts);
    return 0;
}

static int write_parts(struct sheet *s, struct job *job, struct buffer tables[TABLE_COUNT])
{
    const char *name = arena_printf(&s->arena, "textgrids/%s.TextGrid", s->first->file);
    bool has_turns = s->first->tier > 0;
    if (!output_name_is_valid(name))
        return fail(job->err, FAULT_INPUT, "'%s' cannot name a file; rename the utterance",
                    s->first->file);
    if (has_turns && lay_out_turns(s, job))
        return -1;
    if (!has_turns)
        textgrid_write(&s->text, (struct tier[]){s->parts.items[0].words, s->parts.items[0].phones},
                       2, s->seconds);
    for (const struct sheet_part *part = s->parts.items; part < s->parts.items + s->parts.count;
         part++) {
        const char *id = has_turns ? s->first->recording : s->id;
        int32_t channel = MAX(part->origin->audio.channel, 1);
        ctm_write(&tables[TABLE_WORDS], id, channel, &part->words);
        ctm_write(&tables[TABLE_PHONES], id, channel, &part->phones);
    }
    return tables_write_file(job, tables, name, &s->text);
}

int sheet_write(struct sheet *sheet, struct job *job, struct buffer tables[TABLE_COUNT])
{
    int status = sheet->parts.count > 0 ? write_parts(sheet, job, tables) : 0;
    sheet->parts.count = 0;
    buffer_clear(&sheet->text);
    arena_free(&sheet->arena);
    return status;
}

void sheet_free(struct sheet *sheet)
{
    free(sheet->parts.items);
    buffer_free(&sheet->text);
    arena_free(&sheet->arena);
}
