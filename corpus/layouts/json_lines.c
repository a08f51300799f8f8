/* NeMo's manifests have audio_filepath, text and duration, and for a part of a recording offset.
 * Others, such as Hugging Face's metadata.jsonl, have keys that are named as columns are. */
#include "corpus/layouts/json_lines.h"

#include "corpus/layouts/fields.h"

#include <string.h>

json_t *json_lines_parse(struct table *table, const char *line, int32_t number)
{
    if (line_is_blank(line))
        return NULL;
    struct table_row row = {.line = number, .problem = table_check_line(table, line)};
    json_error_t cause = {0};
    json_auto_t *value = row.problem ? NULL : json_loads(line, 0, &cause);
    if (json_is_object(value))
        return json_incref(value);
    if (!row.problem)
        row.problem = arena_printf(&table->row_arena,
                                   "not a JSON object%s%s; write one whole object on each line",
                                   value ? "" : ": ", value ? "" : cause.text);
    table_give_row(table, &row);
    return NULL;
}

const char *json_lines_text(struct table *table, const json_t *value)
{
    if (json_is_integer(value))
        return arena_printf(&table->row_arena, "%lld", (long long)json_integer_value(value));
    return json_is_real(value) ? arena_printf(&table->row_arena, "%.15g", json_real_value(value))
                               : json_string_value(value);
}

/* Rows share their keys, so each key's meaning is kept. */
struct manifest_reader {
    struct table *table;
    json_t *index_of_key;
    VECTOR(struct field_name) names;
};

static struct field_name name_of(struct manifest_reader *r, const char *key)
{
    enum { KEYS_KEPT_MAX = 1000 };
    const json_t *index = json_object_get(r->index_of_key, key);
    if (index)
        return r->names.items[json_integer_value(index)];
    struct field_name name = field_name_of(key);
    if (r->names.count < KEYS_KEPT_MAX) {
        json_set_int(r->index_of_key, key, (int64_t)r->names.count);
        vector_push(&r->names, name);
    }
    return name;
}

static void take_line(void *context, char *line, int32_t number)
{
    struct manifest_reader *r = context;
    json_auto_t *object = json_lines_parse(r->table, line, number);
    struct field_values values = {0};
    int ranks[FIELD_OTHER] = {0};
    json_each_key (key, object) {
        struct field_name name = name_of(r, key);
        const json_t *value = json_object_get(object, key);
        /* Hugging Face writes a recording as {"path": ...}. */
        const char *text = json_lines_text(
            r->table, json_is_object(value) ? json_object_get(value, "path") : value);
        if (name.role >= FIELD_START && name.role < FIELD_OTHER && !text && !json_is_null(value))
            text = "a list, an object or a truth value";
        if (name.role >= FIELD_OTHER || !text ||
            (values.of[name.role] && ranks[name.role] <= name.rank))
            continue;
        values.of[name.role] = text;
        values.in_milliseconds[name.role] = name.in_milliseconds;
        ranks[name.role] = name.rank;
    }
    struct table_row row = {.line = number};
    field_values_apply(&values, r->table, &row);
    if (object)
        table_give_row(r->table, &row);
}

int json_lines_read(struct table *table, struct error *err)
{
    struct manifest_reader r = {.table = table, .index_of_key = json_object()};
    int status = table_each_line(table, table->path, take_line, &r, err);
    json_decref(r.index_of_key);
    free(r.names.items);
    return status;
}

bool json_lines_recognises(struct table *table)
{
    bool has_file = false;
    bool has_text = table->is_named;
    for (int32_t i = 0; i < table->head_count && !(has_file && has_text); i++) {
        json_auto_t *object = json_loads(table->head[i], 0, NULL);
        json_each_key (key, object) {
            struct field_name name = field_name_of(key);
            has_text |= name.role == FIELD_TEXT && !name.is_vague;
            has_file |=
                name.role == FIELD_FILE &&
                (!name.is_vague || table->names_recording(table, json_get_text(object, key)));
        }
    }
    return has_file && has_text;
}

/* One that was saved as an indented array is known too, so that its lines get the remedy. */
bool nemo_recognises(struct table *table)
{
    bool has_file = false;
    bool has_text = table->is_named;
    for (int32_t i = 0; i < table->head_count; i++) {
        has_file |= strstr(table->head[i], "\"audio_filepath\":") != NULL;
        has_text |= strstr(table->head[i], "\"text\":") != NULL;
    }
    return has_file && has_text;
}
