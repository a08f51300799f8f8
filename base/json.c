#include "base/json.h"

#include <string.h>

#include <math.h>

#include "base/text.h"

int64_t json_get_i64(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

int32_t json_get_int(const json_t *object, const char *key)
{
    int64_t value = json_get_i64(object, key);
    return (int32_t)CLAMP(value, INT32_MIN, INT32_MAX);
}

double json_get_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

const char *json_get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void json_set_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void json_set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

json_t *json_text(const char *text)
{
    SCOPED(buffer_free) struct buffer repaired = {0};
    text_add_repaired(&repaired, text);
    return json_string(buffer_text(&repaired));
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}

json_t *json_array_at(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

char *json_canonical(const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    return text ? text : mem_strdup("null");
}

struct digest json_digest(const json_t *value)
{
    SCOPED_FREE char *text = json_canonical(value);
    return digest_of(text, strlen(text));
}
