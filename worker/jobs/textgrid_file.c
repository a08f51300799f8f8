#include "worker/jobs/textgrid_file.h"

#include "base/files/file.h"
#include "corpus/transcripts/textgrid_turns.h"
#include "schemas/paths.h"
#include "worker/io/outputs.h"
#include "worker/io/sources.h"

#include <string.h>

/* A smaller overlap comes from rounding. */
#define OVERLAP_SECONDS_MIN 1e-6

typedef VECTOR(struct tier) tier_list;

static void move_to_recording(struct textgrid_file *s)
{
    for (size_t i = 0; i < s->parts.count; i++) {
        source_move_tier(s->origins.items[i].source, &s->parts.items[i].words);
        source_move_tier(s->origins.items[i].source, &s->parts.items[i].phones);
    }
}

/* From the start of a tier's first label to the end of its last. */
static struct interval labelled_span(const struct tier *tier)
{
    struct interval span = {0};
    for (int32_t i = 0; i < tier->count; i++) {
        if (*tier->intervals[i].label) {
            span = span.label ? span : tier->intervals[i];
            span.end = tier->intervals[i].end;
        }
    }
    return span;
}

/* A TextGrid's tier cannot hold an overlap, so what overlaps goes to a further tier. Gives each
 * span, in order of start, the first lane that is free, and returns the number of lanes. */
static int32_t assign_lanes(const struct interval *spans, size_t count, int32_t *lanes)
{
    VECTOR(double) ends = {0};
    for (size_t i = 0; i < count; i++) {
        size_t lane = 0;
        while (lane < ends.count && ends.items[lane] > spans[i].start + OVERLAP_SECONDS_MIN)
            lane++;
        if (lane == ends.count)
            vector_push(&ends, 0);
        ends.items[lane] = spans[i].end;
        lanes[i] = (int32_t)lane;
    }
    free(ends.items);
    return (int32_t)ends.count;
}

/* The pause that ends one turn gives way to the first word of the next. */
static void append_turn(struct tier *joined, const struct tier *turn, double first_word_start)
{
    while (joined->count > 0 && joined->intervals[joined->count - 1].start >= first_word_start)
        joined->count--;
    double reached = 0;
    if (joined->count > 0) {
        struct interval *last = &joined->intervals[joined->count - 1];
        reached = last->end = MIN(last->end, first_word_start);
    }
    for (const struct interval *at = turn->intervals; at < turn->intervals + turn->count; at++) {
        if (at->start >= first_word_start || at->end > reached + OVERLAP_SECONDS_MIN)
            joined->intervals[joined->count++] = *at;
    }
}

/* Adds the words and the phones of one speaker's turns. */
static void add_speaker(tier_list *tiers, const struct timed_utterance *parts, size_t count,
                        const char *speaker, bool is_alone, struct arena *arena)
{
    struct interval *spans = arena_new(arena, struct interval, count);
    int32_t *lanes = arena_new(arena, int32_t, count);
    for (size_t i = 0; i < count; i++)
        spans[i] = labelled_span(&parts[i].words);
    int32_t lane_count = assign_lanes(spans, count, lanes);
    for (int32_t lane = 0; lane < lane_count; lane++) {
        const char *prefix = lane > 0   ? arena_printf(arena, "%s (%d) - ", speaker, lane + 1)
                             : is_alone ? ""
                                        : arena_printf(arena, "%s - ", speaker);
        size_t room = 0;
        for (size_t i = 0; i < count; i++)
            room += lanes[i] == lane ? (size_t)parts[i].phones.count : 0;
        struct tier words = {.name = arena_printf(arena, "%swords", prefix),
                             .intervals = arena_new(arena, struct interval, room)};
        struct tier phones = {.name = arena_printf(arena, "%sphones", prefix),
                              .intervals = arena_new(arena, struct interval, room)};
        for (size_t i = 0; i < count; i++) {
            if (lanes[i] != lane)
                continue;
            append_turn(&words, &parts[i].words, spans[i].start);
            append_turn(&phones, &parts[i].phones, spans[i].start);
        }
        vector_push(tiers, words);
        vector_push(tiers, phones);
    }
}

static bool has_overlap(const struct tier *tier)
{
    bool found = false;
    for (int32_t i = 1; i < tier->count && !tier->has_points; i++)
        found |= tier->intervals[i - 1].end > tier->intervals[i].start + OVERLAP_SECONDS_MIN;
    return found;
}

/* Leaves the first lane of a transcript's own tier in its place, and adds the others. */
static void split_original(tier_list *tiers, size_t index, struct arena *arena)
{
    struct tier whole = tiers->items[index];
    size_t count = 0;
    for (int32_t i = 0; i < whole.count; i++) {
        if (*whole.intervals[i].label)
            whole.intervals[count++] = whole.intervals[i];
    }
    int32_t *lanes = arena_new(arena, int32_t, count);
    int32_t lane_count = MAX(assign_lanes(whole.intervals, count, lanes), 1);
    for (int32_t lane = 0; lane < lane_count; lane++) {
        size_t room = 0;
        for (size_t i = 0; i < count; i++)
            room += lanes[i] == lane;
        struct tier part = {.name = lane ? arena_printf(arena, "%s (%d)", whole.name, lane + 1)
                                         : whole.name,
                            .intervals = arena_new(arena, struct interval, room)};
        for (size_t i = 0; i < count; i++) {
            if (lanes[i] == lane)
                part.intervals[part.count++] = whole.intervals[i];
        }
        if (lane == 0)
            tiers->items[index] = part;
        else
            vector_push(tiers, part);
    }
}

/* A speaker is a tier of the transcript, or a label in its text. They come in order of appearance.
 */
static void add_speakers(struct textgrid_file *s, const struct textgrid *grid, tier_list *tiers)
{
    SCOPED(symbols_free) struct symbols keys = {0};
    size_t count = s->parts.count;
    /* A part's speaker and then its index, as one number to sort by. */
    double *order = arena_new(&s->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        const struct part_origin *origin = &s->origins.items[i];
        const char *key =
            origin->label ? origin->label : arena_printf(&s->arena, "%d", origin->source->tier);
        order[i] = (double)((size_t)symbols_add(&keys, key) * count + i);
    }
    qsort(order, count, sizeof *order, compare_doubles);
    struct timed_utterance *parts = arena_new(&s->arena, struct timed_utterance, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && (size_t)order[end] / count == (size_t)order[first] / count; end++)
            parts[end] = s->parts.items[(size_t)order[end] % count];
        const struct part_origin *origin = &s->origins.items[(size_t)order[first] % count];
        int32_t number = origin->source->tier;
        bool is_tier = number >= 1 && number <= grid->count;
        const char *name = is_tier ? turns_speaker(grid->tiers[number - 1].name, &s->arena) : "";
        if (origin->label)
            name = *origin->label ? origin->label : "unnamed";
        add_speaker(tiers, parts + first, end - first, name,
                    !origin->label && (!is_tier || s->first->tier == s->last_tier), &s->arena);
    }
}

/* The transcript's own tiers stay where they were, and each speaker's words and phones follow them.
 */
static int make_turn_tiers(struct textgrid_file *s, struct timed_recording *recording)
{
    struct textgrid grid = {0};
    if (*s->first->grid &&
        textgrid_parse(s->first->grid, s->first->file, &s->arena, &grid, s->job->err))
        return -1;
    textgrid_fit(&grid, s->first->recording_seconds);
    tier_list tiers = {0};
    for (int32_t i = 0; i < grid.count; i++)
        vector_push(&tiers, grid.tiers[i]);
    for (int32_t i = 0; i < grid.count; i++) {
        if (has_overlap(&grid.tiers[i]))
            split_original(&tiers, (size_t)i, &s->arena);
    }
    size_t originals = tiers.count;
    add_speakers(s, &grid, &tiers);
    for (size_t i = 0; i < originals; i++) {
        for (size_t added = originals; added < tiers.count; added++) {
            if (strcmp(tiers.items[added].name, tiers.items[i].name) == 0)
                tiers.items[i].name = arena_printf(&s->arena, "%s (original)", tiers.items[i].name);
        }
    }
    recording->seconds = MAX(s->first->recording_seconds, grid.end);
    for (size_t i = 0; i < tiers.count; i++) {
        struct tier *tier = &tiers.items[i];
        if (i >= originals)
            tier_close_slivers(tier, (i - originals) % 2 ? s->pause : "", recording->seconds);
        else if (tier->count > 0 && !tier->has_points &&
                 recording->seconds - tier->intervals[tier->count - 1].end < SLIVER_SECONDS)
            tier->intervals[tier->count - 1].end = recording->seconds;
    }
    recording->tiers = arena_copy(&s->arena, tiers.items, tiers.count, sizeof *tiers.items);
    recording->tier_count = (int32_t)tiers.count;
    free(tiers.items);
    return 0;
}

/* A turn ends where its transcript says, and not at its last sample. */
static void end_with_turn(struct tier *tier, const struct utterance_source *source)
{
    struct interval *last = tier->count > 0 ? &tier->intervals[tier->count - 1] : NULL;
    double end = source->audio.end > 0 ? source->audio.end : source->recording_seconds;
    if (last && end > last->start + OVERLAP_SECONDS_MIN)
        last->end = end;
}

bool export_is_wanted(const struct job *job, const struct export_format *format)
{
    const json_t *names = job_params(job, exports)->formats;
    bool found = false;
    json_each_item (name, names)
        found |= json_is_string(name) && strcmp(json_string_value(name), format->name) == 0;
    return found;
}

static void export_textgrid(const struct timed_recording *recording, struct buffer *out)
{
    textgrid_write(out, recording->tiers, recording->tier_count, recording->seconds);
}

static int write_one(struct job *job, const char *name, export_writer *write,
                     const struct timed_recording *recording)
{
    if (!output_name_is_valid(name))
        return fail(job->err, FAULT_INPUT, "'%s' cannot name a file; rename the utterance",
                    recording->id);
    SCOPED(buffer_free) struct buffer text = {0};
    write(recording, &text);
    return output_write(job, name, &text, NOT_DURABLE);
}

/* A corrected TextGrid is copied, or left where it is. The other formats take its tiers. */
static int write_corrected(struct textgrid_file *s, struct timed_recording *recording)
{
    const struct correction *c = &s->correction;
    struct textgrid grid;
    if (textgrid_parse(c->text, recording->id, &s->arena, &grid, s->job->err))
        return -1;
    textgrid_fit(&grid, s->first->tier > 0 ? s->first->recording_seconds : s->seconds);
    recording->tiers = grid.tiers;
    recording->tier_count = grid.count;
    recording->seconds = grid.end;
    return c->byte_count == 0
               ? 0
               : output_write(s->job, output_textgrid_name(recording->id, &s->arena),
                              &(struct buffer){(char *)c->bytes, (size_t)c->byte_count, 0},
                              NOT_DURABLE);
}

static int write_files(struct textgrid_file *s)
{
    const struct audio_source *audio = &s->first->audio;
    const char *file = s->first->file;
    struct tier own[] = {s->parts.items->words, s->parts.items->phones};
    struct timed_recording recording = {.id = file,
                                        .audio =
                                            audio->is_command || audio->offset ? "" : audio->path,
                                        .audio_offset = s->first->tier > 0 ? 0 : audio->start,
                                        .seconds = s->seconds,
                                        .utterances = s->parts.items,
                                        .count = s->parts.count,
                                        .tiers = own,
                                        .tier_count = COUNT_OF(own)};
    char group = *job_params(s->job, output)->stamp;
    int status = s->correction.id                            ? write_corrected(s, &recording)
                 : s->first->tier > 0 || *s->first->speakers ? make_turn_tiers(s, &recording)
                                                             : 0;
    if (status == 0 && group == GROUP_ALIGNMENT && !s->correction.id)
        status =
            write_one(s->job, output_textgrid_name(file, &s->arena), export_textgrid, &recording);
    for (const struct export_format *format = EXPORT_FORMATS; format->name && !status; format++) {
        if (export_is_wanted(s->job, format))
            status = write_one(s->job,
                               output_export_name(job_params(s->job, output)->folder, file,
                                                  format->name, &s->arena),
                               format->write, &recording);
    }
    return status;
}

/* A CTM has the recording's times. The rest have those too if the file is the whole recording. */
static int write_parts(struct textgrid_file *s)
{
    bool has_turns = s->first->tier > 0;
    if (has_turns)
        move_to_recording(s);
    for (size_t i = 0; i < s->parts.count; i++) {
        struct timed_utterance *part = &s->parts.items[i];
        bool ends_turn =
            i + 1 == s->parts.count || s->origins.items[i + 1].source != s->origins.items[i].source;
        if (has_turns && ends_turn && !s->correction.id) {
            end_with_turn(&part->words, s->origins.items[i].source);
            end_with_turn(&part->phones, s->origins.items[i].source);
        }
        export_rows(part, &s->tables[TABLE_WORD_ROWS], &s->tables[TABLE_PHONE_ROWS]);
    }
    if (write_files(s))
        return -1;
    if (!has_turns)
        move_to_recording(s);
    for (size_t i = 0; i < s->parts.count; i++) {
        source_write_ctm(s->origins.items[i].source, &s->parts.items[i].words,
                         &s->tables[TABLE_WORDS]);
        source_write_ctm(s->origins.items[i].source, &s->parts.items[i].phones,
                         &s->tables[TABLE_PHONES]);
    }
    return 0;
}

int textgrid_file_write(struct textgrid_file *file)
{
    int status = file->first && file->parts.count > 0 ? write_parts(file) : 0;
    file->parts.count = file->origins.count = 0;
    file->first = NULL;
    file->correction = (struct correction){0};
    arena_free(&file->arena);
    return status;
}

int textgrid_file_next(struct textgrid_file *file, const struct utterance *u,
                       const struct utterance_source *source)
{
    if (!file->first || !source_shares_file(source)) {
        if (textgrid_file_write(file))
            return -1;
        file->first = source;
        file->seconds = u->seconds;
    }
    file->last_tier = source->tier;
    return 0;
}

/* Adds the words of a timing from `first` up to `end`, with their phones. */
static void add_part(struct textgrid_file *file, const struct utterance *u,
                     struct part_origin origin, const struct timing *timing, int32_t first,
                     int32_t end)
{
    int32_t first_phone = first > 0 ? timing->tokens[first - 1].end_segment : 0;
    struct word_detail *details = arena_new(&file->arena, struct word_detail, end - first);
    for (int32_t i = first; i < end; i++) {
        const struct timed_token *timed = &timing->tokens[i];
        details[i - first] = (struct word_detail){timed->position, timed->end_segment - first_phone,
                                                  timed->token >= 0};
    }
    struct timed_utterance part = {u->id, u->speaker, timing->words, timing->phones, details};
    part.words.intervals += first;
    part.words.count = end - first;
    part.phones.intervals += first_phone;
    part.phones.count = end > first ? details[end - first - 1].end_phone : 0;
    if (origin.label) {
        const char *id = origin.source->file;
        int folder = (int)MAX(path_name(id) - id - !*origin.label, 0);
        part.speaker = arena_printf(&file->arena, "%.*s%s", folder, id, origin.label);
    }
    vector_push(&file->parts, part);
    vector_push(&file->origins, origin);
}

void textgrid_file_add(struct textgrid_file *file, const struct utterance *u,
                       const struct utterance_source *source, const struct timing *timing)
{
    const char *changes = source->speakers;
    struct part_origin origin = {source, NULL};
    int32_t first = 0;
    for (int32_t i = 0; *changes && i < timing->words.count; i++) {
        int32_t token = timing->tokens[i].token;
        const char *label =
            token < u->transcript.count ? source_next_speaker(&changes, token, &file->arena) : NULL;
        /* A pause stays with the speaker before it. */
        if (label && origin.label) {
            add_part(file, u, origin, timing, first, i);
            first = i;
        }
        origin.label = label ? label : origin.label;
    }
    add_part(file, u, origin, timing, first, timing->words.count);
}

void textgrid_file_free(struct textgrid_file *file)
{
    for (size_t i = 0; i < TABLE_COUNT; i++)
        buffer_free(&file->tables[i]);
    free(file->parts.items);
    free(file->origins.items);
    arena_free(&file->arena);
}
