/* Lhotse's manifests. A supervision is an utterance: a stretch of a recording, with its text. It is
 * a line of a file *supervisions*, whose recordings are in the file *recordings* beside it; or it
 * is within a cut, which holds its recording and from whose start it counts. */
#include "base/symbols.h"
#include "corpus/layouts/json_lines.h"

#include <string.h>

struct lhotse_reader {
    struct table *table;
    /* The companion's lines by their ids. They are smaller as text than as values. */
    struct symbols ids;
    VECTOR(const char *) recordings;
    struct arena arena;
};

static json_t *first_object(const struct table *table)
{
    for (int32_t i = 0; i < table->head_count; i++) {
        json_auto_t *value = json_loads(table->head[i], 0, NULL);
        if (json_is_object(value))
            return json_incref(value);
    }
    return NULL;
}

static bool is_cut(const json_t *object)
{
    return json_object_get(object, "supervisions") || json_object_get(object, "tracks");
}

static bool is_supervision(const json_t *object)
{
    return json_object_get(object, "recording_id") && json_object_get(object, "start") &&
           json_object_get(object, "duration") && json_object_get(object, "id");
}

/* Either of the two may have been unpacked. */
static const char *find_sibling(struct table *table, const char *own, const char *other)
{
    const char *found = table_sibling(table, own, other);
    bool is_packed = table_name_is(table->path, "*.gz");
    struct table repacked = {.path = arena_printf(table->arena, "%.*s%s",
                                                  (int)strlen(table->path) - 3 * is_packed,
                                                  table->path, is_packed ? "" : ".gz"),
                             .arena = table->arena};
    return found ? found : table_sibling(&repacked, own, other);
}

bool lhotse_recognises(struct table *table)
{
    json_auto_t *first = first_object(table);
    bool has_supervisions = is_supervision(first);
    bool is_recording = json_object_get(first, "sources") && table->is_named;
    const char *supervisions =
        is_recording ? find_sibling(table, "recordings", "supervisions") : NULL;
    if (supervisions) {
        table->companion = table->path;
        table->path = supervisions;
    } else if (has_supervisions) {
        table->companion = find_sibling(table, "supervisions", "recordings");
    }
    return has_supervisions || is_recording || is_cut(first);
}

static void take_recording(void *context, char *line, int32_t number)
{
    (void)number;
    struct lhotse_reader *r = context;
    json_auto_t *recording = json_loads(line, 0, NULL);
    if (recording &&
        (size_t)symbols_add(&r->ids, json_get_text(recording, "id")) == r->recordings.count)
        vector_push_pointer(&r->recordings, arena_strdup(&r->arena, line));
}

/* Gives the row the file that holds the channel, or the first file if there are several channels.
 */
static void choose_source(const json_t *recording, const json_t *channel, struct table_row *row)
{
    const json_t *sources = json_object_get(recording, "sources");
    const json_t *chosen = json_array_get(sources, 0);
    channel = json_array_size(channel) == 1 ? json_array_get(channel, 0) : channel;
    json_each_item (source, sources) {
        const json_t *channels = json_object_get(source, "channels");
        for (size_t i = 0; i < MIN(json_array_size(channels), (size_t)INT16_MAX); i++) {
            if (json_equal(json_array_get(channels, i), channel)) {
                chosen = source;
                row->channel = json_array_size(channels) > 1 ? (int32_t)i + 1 : 0;
            }
        }
    }
    row->file = json_string_value(json_object_get(chosen, "source"));
    if (chosen && strcmp(json_get_text(chosen, "type"), "file") != 0)
        row->problem = "its recording is a command, a URL or an archive, which is never run or "
                       "opened; save it as a file, as CutSet.save_audios() does";
    json_each_item (transform, json_object_get(recording, "transforms")) {
        if (strcmp(json_get_text(transform, "name"), "Resample") != 0)
            row->problem = "its recording is perturbed as it is loaded, so the times are not the "
                           "file's; use the manifest from before that";
    }
}

/* A cut or a recording that has no supervision stands for one. */
static void add_supervision(struct table *table, const json_t *supervision, const json_t *recording,
                            double offset, struct table_row row)
{
    const json_t *start = json_object_get(supervision, "start");
    const char *text = json_get_text(supervision, "text");
    row.id = json_lines_text(table, json_object_get(supervision, "id"));
    row.recording =
        json_lines_text(table, recording ? json_object_get(recording, "id")
                                         : json_object_get(supervision, "recording_id"));
    row.speaker = json_lines_text(table, json_object_get(supervision, "speaker"));
    row.text = line_is_blank(text) ? NULL : text;
    row.file = row.recording;
    row.start = offset + json_number_value(start);
    row.end = row.start + json_get_real(supervision, "duration");
    if (!row.problem && ((start && !json_is_number(start)) || !(row.start > -1e-3) ||
                         !(row.end > MAX(row.start, 0))))
        row.problem =
            "its start and duration are not those of a stretch of a recording; correct them";
    row.start = MAX(row.start, 0);
    if (recording && !row.problem)
        choose_source(recording, json_object_get(supervision, "channel"), &row);
    table_give_row(table, &row);
}

static void add_cut(struct table *table, const json_t *cut, struct table_row row)
{
    const json_t *recording = json_object_get(cut, "recording");
    const json_t *supervisions = json_object_get(cut, "supervisions");
    if (!recording)
        row.problem =
            "the cut is a mixture or has features alone; use the cuts that it was made from";
    if (json_array_size(supervisions) == 0)
        add_supervision(table, cut, recording, 0, row);
    json_each_item (supervision, supervisions)
        add_supervision(table, supervision, recording, json_get_real(cut, "start"), row);
}

static void take_line(void *context, char *line, int32_t number)
{
    struct lhotse_reader *r = context;
    struct table *table = r->table;
    struct table_row row = {.line = number};
    json_auto_t *object = json_lines_parse(table, line, number);
    if (is_cut(object)) {
        add_cut(table, object, row);
    } else if (json_object_get(object, "sources")) {
        add_supervision(table, object, object, 0, row);
    } else if (object) {
        const char *id = json_get_text(object, "recording_id");
        int32_t known = symbols_find(&r->ids, id);
        json_auto_t *recording = known < 0 ? NULL : json_loads(r->recordings.items[known], 0, NULL);
        if (!recording && table->companion)
            row.problem = arena_printf(&table->row_arena,
                                       "%s has no recording '%s'; add it, or drop the line",
                                       table->companion, id);
        add_supervision(table, object, recording, 0, row);
    }
}

int lhotse_read(struct table *table, struct error *err)
{
    struct lhotse_reader r = {.table = table};
    bool failed =
        (table->companion && table_each_line(table, table->companion, take_recording, &r, err)) ||
        table_each_line(table, table->path, take_line, &r, err);
    symbols_free(&r.ids);
    free((void *)r.recordings.items);
    arena_free(&r.arena);
    return failed ? -1 : 0;
}
