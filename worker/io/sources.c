#include "worker/io/sources.h"

#include <string.h>

bool source_shares_file(const struct utterance_source *source)
{
    return source->tier > 0 && !*source->grid;
}

void source_move_tier(const struct utterance_source *source, struct tier *tier)
{
    for (int32_t i = 0; i < tier->count; i++) {
        tier->intervals[i].start += source->audio.start;
        tier->intervals[i].end += source->audio.start;
    }
}

void source_write_ctm(const struct utterance_source *source, const struct tier *tier,
                      struct buffer *out)
{
    ctm_write(out, source->recording, MAX(source->audio.channel, 1), tier);
}

void source_add_speaker(struct buffer *speakers, int32_t word, const char *name)
{
    buffer_printf(speakers, "%d ", word);
    tsv_write_cell(speakers, name);
    buffer_add_text(speakers, "\n");
}

const char *source_next_speaker(const char **speakers, int32_t word, struct arena *arena)
{
    const char *name = NULL;
    for (char *at = NULL; **speakers && strtol(*speakers, &at, 10) <= word;) {
        at += *at == ' ';
        size_t length = strcspn(at, "\n");
        name = cell_unescape(arena_strndup(arena, at, length));
        *speakers = at + length + (at[length] == '\n');
    }
    return name;
}

void source_entry_write(const struct source_entry *entry, struct buffer *out)
{
    const struct utterance_source *o = &entry->source;
    const char *strings[] = {entry->speaker,   o->audio.path, o->audio.folder,
                             o->features.path, o->recording,  o->file,
                             o->note,          o->grid,       o->speakers};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        put_string(out, strings[i]);
    put_i32(out, entry->is_example);
    put_i32(out, o->audio.is_command);
    put_i32(out, o->audio.channel);
    put_i32(out, o->tier);
    for (size_t i = 0; i < COUNT_OF(o->features.first); i++) {
        put_i32(out, o->features.first[i]);
        put_i32(out, o->features.last[i]);
    }
    put_i64(out, o->audio.offset);
    put_i64(out, o->features.offset);
    put_i64(out, o->bytes);
    put_i64(out, o->stamp);
    put_f64(out, o->audio.start);
    put_f64(out, o->audio.end);
    put_f64(out, o->recording_seconds);
}

void source_entry_read(struct source_entry *entry, struct reader *in)
{
    struct utterance_source *o = &entry->source;
    const char **strings[] = {&entry->speaker,   &o->audio.path, &o->audio.folder,
                              &o->features.path, &o->recording,  &o->file,
                              &o->note,          &o->grid,       &o->speakers};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = get_string(in);
    entry->is_example = get_bounded(in, 0, 1);
    o->audio.is_command = get_bounded(in, 0, 1);
    o->audio.channel = get_bounded(in, 0, INT16_MAX);
    o->tier = get_bounded(in, 0, INT32_MAX);
    for (size_t i = 0; i < COUNT_OF(o->features.first); i++) {
        o->features.first[i] = get_bounded(in, 0, INT32_MAX - 1);
        o->features.last[i] = get_bounded(in, -1, INT32_MAX - 1);
        reader_require(in, o->features.first[i] <= MAX(o->features.last[i], 0));
    }
    o->audio.offset = get_i64(in);
    o->features.offset = get_i64(in);
    o->bytes = get_i64(in);
    o->stamp = get_i64(in);
    o->audio.start = get_f64(in);
    o->audio.end = get_f64(in);
    o->recording_seconds = get_f64(in);
    const double longest = AUDIO_HOURS_MAX * 3600.0 + 1;
    reader_require(in, o->audio.offset >= 0 && o->features.offset >= 0 && o->audio.start >= 0 &&
                           o->audio.start <= longest && o->audio.end >= 0 &&
                           o->audio.end <= longest);
}

int sources_load(struct job *job, size_t index, struct source_entry **all, int32_t *count)
{
    struct reader in;
    if (job_open(job, FORMAT_RECORDINGS, index, &in))
        return -1;
    *count = get_count(&in);
    *all = arena_new(&job->arena, struct source_entry, *count);
    for (int32_t i = 0; i < *count && !in.failed; i++)
        source_entry_read(&(*all)[i], &in);
    return job_check(job, FORMAT_RECORDINGS, &in);
}
