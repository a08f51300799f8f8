#include "schemas/recipe/recipe_schema.h"

#include "base/buffer.h"
#include "base/embed.h"
#include "base/memory.h"
#include "schemas/recipe/recipe.h"

#include <ctype.h>
#include <string.h>

EMBED(recipe_manual, "docs/recipe.md");

char *recipe_key_meaning(const struct recipe_key *key)
{
    SCOPED_FREE char *start = mem_printf("\n| `%s` |", key->name);
    const char *at = strstr(recipe_manual, start);
    at = at ? strchrnul(at + strlen(start), '|') : "";
    struct buffer text = {0};
    buffer_add_text(&text, "");
    /* A link keeps its words, and loses its target. */
    bool is_code = false;
    for (at += strspn(at, "| "); *at && *at != '\n' && strncmp(at, " |", 2) != 0; at++) {
        is_code ^= *at == '`';
        if (!is_code && strncmp(at, "](", 2) == 0)
            at += strcspn(at, ")\n");
        else if (*at != '`' && (is_code || *at != '['))
            buffer_add(&text, at, 1);
    }
    return text.data;
}

/* YAML reads a bare 4 as a number, and "no" as false. */
static json_t *choices_of(const char *choices)
{
    json_t *all = json_array();
    for (const char *at = choices; *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ",");
        json_array_append_new(all, json_stringn(at, length));
        if (isdigit((unsigned char)*at))
            json_array_append_new(all, json_integer(strtol(at, NULL, 10)));
        if (strncmp(at, "no,", length + 1) == 0)
            json_array_append_new(all, json_false());
        at += length;
    }
    return json_pack("{s:o}", "enum", all);
}

static json_t *whole(int low, int high)
{
    return json_pack("{s:s,s:i,s:i}", "type", "integer", "minimum", low, "maximum", high);
}

static json_t *list_of(json_t *items, int most)
{
    return json_pack("{s:s,s:o,s:i,s:i}", "type", "array", "items", items, "minItems", 1,
                     "maxItems", most);
}

static json_t *layers(void)
{
    json_t *fields =
        json_pack("{s:o,s:o,s:o,s:o,s:{s:s,s:i,s:i}}", "offsets",
                  list_of(whole(-RECIPE_OFFSET_MAX, RECIPE_OFFSET_MAX), RECIPE_TAPS_MAX), "dim",
                  whole(1, RECIPE_DIM_MAX), "bottleneck", whole(1, RECIPE_DIM_MAX), "height",
                  whole(1, RECIPE_DIM_MAX), "bypass", "type", "number", "minimum", 0, "maximum", 1);
    return list_of(json_pack("{s:s,s:o,s:[ss],s:b}", "type", "object", "properties", fields,
                             "required", "offsets", "dim", "additionalProperties", 0),
                   RECIPE_LAYERS_MAX);
}

static json_t *values_of(const struct recipe_key *key)
{
    switch (key->type) {
    case KEY_CHOICE:
        return choices_of(key->choices);
    case KEY_BOOL:
        return json_pack("{s:[bbssss]}", "enum", 1, 0, "yes", "no", "on", "off");
    case KEY_INT:
        return whole((int)key->low, (int)key->high);
    case KEY_REAL:
        return json_pack("{s:s,s:f,s:f}", "type", "number", "minimum", key->low, "maximum",
                         key->high);
    case KEY_LAYERS:
        return layers();
    case KEY_WORDS:
    case KEY_NAMES:
        return json_pack("{s:[ss],s:{s:[sss]}}", "type", "string", "array", "items", "type",
                         "string", "number", "boolean");
    case KEY_LABEL:
        return json_pack("{s:[ss],s:s}", "type", "string", "number", "pattern", "^\\S+$");
    default:
        return json_pack("{s:[ss],s:i}", "type", "string", "number", "minLength", 1);
    }
}

static json_t *leaf_of(const struct recipe_key *key, const json_t *defaults)
{
    json_t *leaf = values_of(key);
    if (key->fallback && strcmp(key->fallback, "auto") == 0 && key->type != KEY_CHOICE)
        leaf = json_pack("{s:[o,{s:s}]}", "anyOf", leaf, "const", "auto");
    SCOPED_FREE char *meaning = recipe_key_meaning(key);
    if (*meaning)
        json_set_text(leaf, "description", meaning);
    json_object_set(leaf, "default", json_object_get(defaults, key->name));
    return leaf;
}

static json_t *new_section(void)
{
    return json_pack("{s:[ss],s:{},s:{},s:b}", "type", "object", "null", "properties",
                     "patternProperties", "additionalProperties", 0);
}

/* The member for a name's first `length` bytes. If there is none yet, it is `fresh`, which is taken
 * over. */
static json_t *member(json_t *section, const char *name, size_t length, json_t *fresh)
{
    const char *hole = strstr(name, "NAME");
    bool is_pattern = hole && hole < name + length;
    SCOPED(buffer_free) struct buffer spelled = {0};
    buffer_add_text(&spelled, is_pattern ? "^" : "");
    for (const char *at = name; at < name + length; at += at == hole ? strlen("NAME") : 1) {
        if (at == hole || (is_pattern && *at == '.'))
            buffer_add_text(&spelled, at == hole ? "[^.\\s]+" : "\\.");
        else
            buffer_add(&spelled, at, 1);
    }
    buffer_add_text(&spelled, is_pattern ? "$" : "");
    json_t *members = json_object_get(section, is_pattern ? "patternProperties" : "properties");
    if (!json_object_get(members, spelled.data))
        json_object_set(members, spelled.data, fresh);
    json_decref(fresh);
    return json_object_get(members, spelled.data);
}

/* A key may be written with its dots, in sections, or partly each way. */
static void add_key(json_t *section, const char *name, json_t *leaf)
{
    member(section, name, strlen(name), json_incref(leaf));
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        add_key(member(section, name, (size_t)(dot - name), new_section()), dot + 1, leaf);
}

json_t *recipe_schema(void)
{
    json_t *schema = json_pack("{s:s,s:s}", "$schema", "http://json-schema.org/draft-07/schema#",
                               "title", "A drover recipe");
    json_auto_t *defaults = recipe_defaults();
    json_object_update_new(schema, new_section());
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        json_auto_t *leaf = leaf_of(key, defaults);
        if (strcmp(key->name, RECIPE_FLAG_KEY) != 0)
            add_key(schema, key->name, leaf);
    }
    return schema;
}
