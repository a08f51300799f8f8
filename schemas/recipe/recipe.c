#include "schemas/recipe/recipe.h"

#include "base/files/file.h"
#include "base/files/text_file.h"
#include "base/settings/model_names.h"
#include "schemas/recipe/recipe_keys.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <yaml.h>

enum { RECIPE_BYTES_MAX = 1 << 20, DEPTH_MAX = 16, ALIASES_MAX = 256 };

/* Where values come from: a file, or one argument. */
struct source {
    json_t *recipe;
    const char *place;
    const char *folder; /* of the file; NULL for an argument */
    yaml_document_t document;
    struct arena arena;
    json_t *seen;
    struct error *err;
};

static const char *place_at(struct source *s, const yaml_mark_t *mark)
{
    return s->folder && mark ? arena_printf(&s->arena, "%s:%zu", s->place, mark->line + 1)
                             : s->place;
}

#define reject(s, node, format, ...)                                                               \
    fail((s)->err, FAULT_INPUT, "%s: " format, place_at(s, (node) ? &(node)->start_mark : NULL),   \
         __VA_ARGS__)

static const char *scalar_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool parse_number(const char *text, bool whole, double low, double high, double *value)
{
    char *end = NULL;
    *value = text ? strtod(text, &end) : NAN;
    return end && end != text && !*end && *value >= low && *value <= high &&
           (!whole || *value == floor(*value));
}

static bool is_among(const char *text, const char *choices)
{
    for (const char *at = choices; *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ",");
        if (length == strlen(text) && strncasecmp(at, text, length) == 0)
            return true;
        at += length;
    }
    return false;
}

static json_t *parse_path(struct source *s, const char *text)
{
    const char *home = getenv("HOME");
    if (home && strncmp(text, "~/", 2) == 0)
        text = arena_printf(&s->arena, "%s%s", home, text + 1);
    return *text ? json_string(path_absolute(s->folder, text).text) : NULL;
}

/* A recording or a table may be a link into a cache, and what belongs to it lies beside the link.
 */
static json_t *parse_corpus(struct source *s, const char *text)
{
    json_auto_t *resolved = parse_path(s, text);
    struct stat info;
    if (!resolved || stat(json_string_value(resolved), &info) != 0 || !S_ISREG(info.st_mode))
        return json_incref(resolved);
    json_auto_t *folder = parse_path(s, path_printf("%s/", path_parent(text).text).text);
    const char *parent = json_string_value(folder);
    return parent ? json_string(path_printf("%s/%s", strcmp(parent, "/") == 0 ? "" : parent,
                                            path_name(text))
                                    .text)
                  : NULL;
}

static json_t *parse_model(struct source *s, const char *text)
{
    const char *named = model_find_by_name(s->folder, text, &s->arena);
    return named ? json_string(path_absolute(NULL, named).text) : parse_path(s, text);
}

static json_t *parse_choice(const char *text, const char *choices)
{
    SCOPED(buffer_free) struct buffer folded = {0};
    text_key(text, strlen(text), FOLD_CASE, &folded);
    return is_among(text, choices) ? json_string(buffer_text(&folded)) : NULL;
}

/* "all", or an array of what stands between the marks. */
static json_t *parse_words(struct source *s, const char *text, const char *marks)
{
    if (strcmp(text, "all") == 0)
        return json_string(text);
    json_t *words = json_array();
    for (text += strspn(text, ", "); *text; text += strspn(text, ", ")) {
        size_t length = strcspn(text, marks);
        json_array_append_new(words, json_string(arena_strndup(&s->arena, text, length)));
        text += length;
    }
    return words;
}

static json_t *parse_choices(struct source *s, const char *text, const char *choices)
{
    json_auto_t *words = parse_words(s, strcmp(text, "all") == 0 ? choices : text, ", ");
    json_auto_t *chosen = json_array();
    json_each_item (word, words) {
        if (json_array_append_new(chosen, parse_choice(json_string_value(word), choices)))
            return NULL;
    }
    return json_incref(chosen);
}

/* NULL if the text does not suit the key. */
static json_t *parse_scalar(struct source *s, const struct recipe_key *key, const char *text)
{
    double number = 0;
    if (key->fallback && strcmp(key->fallback, "auto") == 0 && strcmp(text, "auto") == 0)
        return json_string("auto");
    switch (key->type) {
    case KEY_PATH:
        return is_among(key->name, "model, start_from") ? parse_model(s, text)
               : strstr(key->name, "corpus")            ? parse_corpus(s, text)
                                                        : parse_path(s, text);
    case KEY_LABEL:
        return *text && !strpbrk(text, " \t\r\n") ? json_string(text) : NULL;
    case KEY_CHOICE:
        return parse_choice(text, key->choices);
    case KEY_WORDS:
    case KEY_NAMES:
        if (key->choices)
            return text_is_valid(text) ? parse_choices(s, text, key->choices) : NULL;
        return text_is_valid(text) ? parse_words(s, text, key->type == KEY_WORDS ? ", " : ",")
                                   : NULL;
    case KEY_ENCODING:
        return text_encoding_is_known(text) ? json_string(text) : NULL;
    case KEY_LANGUAGE:
        return text_language_is_known(text) ? json_string(text) : NULL;
    case KEY_BOOL:
        return is_among(text, "true, yes, on")    ? json_true()
               : is_among(text, "false, no, off") ? json_false()
                                                  : NULL;
    case KEY_INT:
        return parse_number(text, true, key->low, key->high, &number)
                   ? json_integer((json_int_t)number)
                   : NULL;
    case KEY_REAL:
        return parse_number(text, false, key->low, key->high, &number) ? json_real(number) : NULL;
    default:
        return NULL;
    }
}

static const char *describe(struct source *s, const struct recipe_key *key)
{
    switch (key->type) {
    case KEY_PATH:
        return "a path in UTF-8";
    case KEY_LABEL:
        return "a label with no spaces";
    case KEY_CHOICE:
        return arena_printf(&s->arena, "one of %s", key->choices);
    case KEY_BOOL:
        return "true or false";
    case KEY_WORDS:
        return key->choices ? arena_printf(&s->arena, "all, or a list of some of %s", key->choices)
                            : "a list of words, such as [uh, um]";
    case KEY_NAMES:
        return "a list of names, such as [Ann, Bob]";
    case KEY_ENCODING:
        return "auto or the name of an encoding, such as latin1, cp1252, gbk or utf-16le";
    case KEY_LANGUAGE:
        return "the code of a language, such as en, tr, yue or pt-BR";
    case KEY_LAYERS:
        return "auto or a list such as [{offsets: [-1, 0, 1], dim: 256}]";
    default:
        return arena_printf(&s->arena, "%sa %snumber from %.10g to %.10g",
                            key->fallback && strcmp(key->fallback, "auto") == 0 ? "auto or " : "",
                            key->type == KEY_INT ? "whole " : "", key->low, key->high);
    }
}

static int set_scalar(struct source *s, const struct recipe_key *key, const char *name,
                      const char *text, const yaml_node_t *node)
{
    json_t *value = text ? parse_scalar(s, key, text) : NULL;
    if (!value)
        return reject(s, node, "%s is %s; make it %s", name,
                      text ? arena_printf(&s->arena, "'%.*s'", text_fit(text, 80), text)
                           : "a list or a section",
                      describe(s, key));
    json_object_set_new(s->recipe, name, value);
    return 0;
}

static int read_offsets(struct source *s, const yaml_node_t *node, json_t *offsets)
{
    double offset = -RECIPE_OFFSET_MAX - 1;
    bool good = node->type == YAML_SEQUENCE_NODE;
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         good && item < node->data.sequence.items.top; item++) {
        good = parse_number(scalar_of(yaml_document_get_node(&s->document, *item)), true,
                            offset + 1, RECIPE_OFFSET_MAX, &offset);
        json_array_append_new(offsets, json_integer(good ? (json_int_t)offset : 0));
    }
    if (!good || json_array_size(offsets) == 0 || json_array_size(offsets) > RECIPE_TAPS_MAX)
        return reject(s, node, "make offsets a list of 1 to %d rising whole numbers within %d of 0",
                      RECIPE_TAPS_MAX, RECIPE_OFFSET_MAX);
    return 0;
}

#define FACTORISED_BYPASS 0.66
enum { FILTERS_MULTIPLE = 8 };

static int read_layer_field(struct source *s, const yaml_node_pair_t *pair, json_t *layer)
{
    const yaml_node_t *name_node = yaml_document_get_node(&s->document, pair->key);
    const yaml_node_t *value = yaml_document_get_node(&s->document, pair->value);
    const char *name = scalar_of(name_node) ? scalar_of(name_node) : "";
    bool is_width =
        strcmp(name, "dim") == 0 || strcmp(name, "bottleneck") == 0 || strcmp(name, "height") == 0;
    if (json_object_get(layer, name) ||
        !(is_width || strcmp(name, "offsets") == 0 || strcmp(name, "bypass") == 0))
        return reject(s, name_node,
                      "'%.*s' is out of place; a layer has one offsets and one dim, and may have "
                      "a bottleneck, a bypass and a height",
                      text_fit(name, 80), name);
    if (strcmp(name, "offsets") == 0)
        return read_offsets(s, value, json_array_at(layer, name));
    double number = 0;
    if (!parse_number(scalar_of(value), is_width, is_width, is_width ? RECIPE_DIM_MAX : 1, &number))
        return is_width
                   ? reject(s, value, "make %s a whole number from 1 to %d", name, RECIPE_DIM_MAX)
                   : reject(s, value, "make %s a number from 0 to 1", name);
    json_object_set_new(layer, name,
                        is_width ? json_integer((json_int_t)number) : json_real(number));
    return 0;
}

/* `below` is NULL for the first layer. */
static int read_layer(struct source *s, const yaml_node_t *node, const json_t *below, json_t *layer)
{
    bool is_map = node->type == YAML_MAPPING_NODE;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         is_map && pair < node->data.mapping.pairs.top; pair++) {
        if (read_layer_field(s, pair, layer))
            return -1;
    }
    const json_t *offsets = json_object_get(layer, "offsets");
    int32_t bottleneck = json_get_int(layer, "bottleneck");
    if (!offsets || !json_object_get(layer, "dim"))
        return reject(s, node, "write a layer as %s", "{offsets: [-1, 0, 1], dim: 256}");
    bool has_zero = false;
    for (size_t i = 0; i < json_array_size(offsets); i++)
        has_zero |= json_integer_value(json_array_get(offsets, i)) == 0;
    bool keeps_width = json_get_int(below, "dim") == json_get_int(layer, "dim");
    if (bottleneck > 0 && (!has_zero || bottleneck > json_get_int(below, "dim")))
        return reject(
            s, node,
            "a layer with a %s needs the offset 0, and a layer below it that is at least that wide",
            "bottleneck");
    if (json_get_real(layer, "bypass") > 0 && (!has_zero || !keeps_width))
        return reject(s, node,
                      "a layer with a %s needs the offset 0, and a layer below it of the same dim",
                      "bypass");
    int32_t height = json_get_int(layer, "height");
    if (height > 0 &&
        (bottleneck > 0 || json_get_int(layer, "dim") % (FILTERS_MULTIPLE * height) != 0 ||
         (below && json_get_int(below, "height") < height)))
        return reject(s, node,
                      "a layer with a height needs a dim that is a multiple of %d times that, no "
                      "bottleneck, and at least that height in every layer below it",
                      FILTERS_MULTIPLE);
    if (bottleneck > 0 && keeps_width && !json_object_get(layer, "bypass"))
        json_set_real(layer, "bypass", FACTORISED_BYPASS);
    return 0;
}

static int read_layers(struct source *s, const struct recipe_key *key, const yaml_node_t *node)
{
    json_t *layers = json_array();
    json_object_set_new(s->recipe, key->name, layers);
    const yaml_node_item_t *items = node->data.sequence.items.start;
    ptrdiff_t count = node->data.sequence.items.top - items;
    if (count < 1 || count > RECIPE_LAYERS_MAX)
        return reject(s, node, "give %s from 1 to %d layers", key->name, RECIPE_LAYERS_MAX);
    for (ptrdiff_t i = 0; i < count; i++) {
        json_t *layer = json_object();
        json_array_append_new(layers, layer);
        if (read_layer(s, yaml_document_get_node(&s->document, items[i]),
                       json_array_get(layers, (size_t)i - 1), layer))
            return -1;
    }
    return 0;
}

static int read_words(struct source *s, const struct recipe_key *key, const yaml_node_t *node)
{
    json_t *words = json_array();
    json_object_set_new(s->recipe, key->name, words);
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++) {
        const yaml_node_t *word = yaml_document_get_node(&s->document, *item);
        const char *text = scalar_of(word);
        if (!text || !*text || (key->type == KEY_WORDS && strpbrk(text, " \t\r\n")))
            return reject(s, word, "make each item of %s one word; quote one with brackets",
                          key->name);
        if (json_array_append_new(words, key->choices ? parse_choice(text, key->choices)
                                                      : json_string(text)))
            return reject(s, word, "%s has '%.*s'; make it %s", key->name, text_fit(text, 80), text,
                          describe(s, key));
    }
    return 0;
}

static bool is_list_of_text(const struct recipe_key *key)
{
    return key->type == KEY_WORDS || key->type == KEY_NAMES;
}

static int reject_unknown(struct source *s, const char *name, const yaml_node_t *node)
{
    const char *shown = arena_printf(&s->arena, "%.*s", text_fit(name, 80), name);
    SCOPED_FREE char *nearest = recipe_key_nearest(shown);
    return reject(s, node, "unknown key '%s'; did you mean '%s'?", shown, nearest);
}

/* The recursion is no deeper than the longest key, since only known sections are entered. */
static int read_node(struct source *s, const char *name, const yaml_node_t *name_node,
                     const yaml_node_t *node)
{
    const struct recipe_key *key = recipe_key_find(name);
    if (key && json_object_get(s->seen, name))
        return reject(s, name_node, "%s is given twice; drop one", name);

    if (s->folder && strcmp(name, RECIPE_FLAG_KEY) == 0)
        return reject(s, name_node, "%s cannot be set in a file; give --allow-commands", name);
    if (key) {
        json_object_set_new(s->seen, name, json_true());
        if (node->type == YAML_SEQUENCE_NODE && key->type == KEY_LAYERS)
            return read_layers(s, key, node);
        if (node->type == YAML_SEQUENCE_NODE && is_list_of_text(key))
            return read_words(s, key, node);
        return set_scalar(s, key, name, scalar_of(node), name_node);
    }
    if (name_node != node && !recipe_key_is_section(name))
        return reject_unknown(s, name, name_node);
    if (scalar_of(node) && !*scalar_of(node))
        return 0;
    if (node->type != YAML_MAPPING_NODE)
        return reject(s, name_node, "%s holds keys; write them as 'key: value'",
                      *name ? name : "a recipe");
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *inner = yaml_document_get_node(&s->document, pair->key);
        const char *inner_name = arena_printf(&s->arena, "%s%s%s", name, *name ? "." : "",
                                              scalar_of(inner) ? scalar_of(inner) : "?");
        if (read_node(s, inner_name, inner, yaml_document_get_node(&s->document, pair->value)))
            return -1;
    }
    return 0;
}

static int load_document(struct source *s, yaml_parser_t *parser, const char *text)
{
    if (yaml_parser_load(parser, &s->document))
        return 0;
    yaml_mark_t mark = parser->problem_mark;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        mark.line += text[i] == '\n';
    const char *context = parser->context
                              ? arena_printf(&s->arena, " %s from line %zu", parser->context,
                                             parser->context_mark.line + 1)
                              : "";
    return fail(s->err, FAULT_INPUT,
                "%s: not YAML: %s%s; check the indentation (spaces, not tabs), colons and brackets",
                place_at(s, &mark), parser->problem ? parser->problem : "unreadable", context);
}

/* libyaml takes time with the square of the depth, and of the number of anchors. */
static int check_size(struct source *s, const char *text)
{
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    int depth = 0;
    int aliases = 0;
    int status = 0;
    yaml_event_t event;
    for (bool more = true; more && status == 0 && yaml_parser_parse(&parser, &event);
         yaml_event_delete(&event)) {
        bool opens =
            event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        depth +=
            opens - (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT);
        /* The anchor is the first field of each of these. */
        aliases += (opens || event.type == YAML_SCALAR_EVENT || event.type == YAML_ALIAS_EVENT) &&
                   event.data.alias.anchor;
        more = event.type != YAML_STREAM_END_EVENT;
        if (depth > DEPTH_MAX || aliases > ALIASES_MAX)
            status =
                fail(s->err, FAULT_INPUT,
                     "%s: over %d levels, or over %d anchors and aliases; write it more simply",
                     place_at(s, &event.start_mark), DEPTH_MAX, ALIASES_MAX);
    }
    yaml_parser_delete(&parser);
    return status;
}

static int read_yaml(struct source *s, const char *name, const char *text)
{
    if (check_size(s, text))
        return -1;
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    s->seen = json_object();
    int status = 0;
    for (bool more = true; more && status == 0;) {
        status = load_document(s, &parser, text);
        if (status != 0)
            break;
        const yaml_node_t *root = yaml_document_get_root_node(&s->document);
        more = root != NULL;
        status = root ? read_node(s, name, root, root) : 0;
        yaml_document_delete(&s->document);
    }
    json_decref(s->seen);
    yaml_parser_delete(&parser);
    return status;
}

/* Text that was copied from a web page has no-break spaces, which YAML takes for letters. Those in
 * the indentation or after a colon become plain ones. */
static const char *with_plain_spaces(char *text)
{
    static const char no_break[] = "\u00a0";
    char *out = text;
    for (const char *at = text; *at; out++) {
        bool is_space = strncmp(at, no_break, strlen(no_break)) == 0 &&
                        (out == text || strchr("\n: ", out[-1]));
        *out = (char)(is_space ? ' ' : *at);
        at += is_space ? strlen(no_break) : 1;
    }
    *out = '\0';
    return text;
}

int recipe_read_file(json_t *recipe, const char *path, struct error *err)
{
    struct file_path folder = path_parent(path);
    struct source s = {.recipe = recipe, .place = path, .folder = folder.text, .err = err};
    SCOPED(buffer_free) struct buffer text = {0};
    int status = text_read_file(path, "", RECIPE_BYTES_MAX, &text, err)
                     ? -1
                     : read_yaml(&s, "", with_plain_spaces(text.data));
    arena_free(&s.arena);
    return status;
}

int recipe_set(json_t *recipe, const char *name, const char *value, const char *place,
               struct error *err)
{
    struct source s = {.recipe = recipe, .place = place, .err = err};
    const struct recipe_key *key = recipe_key_find(name);
    int status = 0;
    bool is_list =
        key && ((key->type == KEY_LAYERS && *value) || (is_list_of_text(key) && *value == '['));
    if (is_list || (!key && recipe_key_is_section(name))) {
        status = read_yaml(&s, name, value);
    } else if (key && text_is_valid(name)) {
        status = set_scalar(&s, key, name, value, NULL);
    } else {
        status = reject_unknown(&s, name, NULL);
    }
    arena_free(&s.arena);
    return status;
}

int recipe_assign(json_t *recipe, const char *assignment, struct error *err)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return fail(err, FAULT_INPUT, "--set %s: write it as KEY=VALUE", assignment);
    SCOPED_FREE char *name = mem_printf("%.*s", (int)(equals - assignment), assignment);
    return recipe_set(recipe, name, equals + 1, "--set", err);
}

int recipe_set_all(json_t *recipe, const json_t *values, const char *place, struct error *err)
{
    json_each_key (name, values) {
        json_t *value = json_object_get(values, name);
        const struct recipe_key *key = recipe_key_find(name);
        if (!key)
            return fail(err, FAULT_INPUT,
                        "%s: there is no key '%s'; run the same release of drover everywhere",
                        place, name);
        SCOPED_FREE char *text =
            json_is_string(value) ? mem_strdup(json_string_value(value)) : json_canonical(value);
        if (recipe_set(recipe, name, text, place, err))
            return -1;
    }
    return 0;
}

json_t *recipe_defaults(void)
{
    json_t *recipe = json_object();
    struct error err;
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        int status = key->fallback ? recipe_set(recipe, key->name, key->fallback, "", &err) : 0;
        assert(status == 0);
        (void)status;
    }
    return recipe;
}
