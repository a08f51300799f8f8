#include "schemas/recipe/test_sets.h"

#include "base/memory.h"
#include "base/symbols.h"

#include <ctype.h>
#include <string.h>

#define SECTION "tests."

json_t *test_set_names(const json_t *recipe)
{
    SCOPED(symbols_free) struct symbols found = {0};
    json_each_key (key, recipe) {
        if (strcmp(key, "test.corpus") == 0)
            symbols_add(&found, "");
        if (strncmp(key, SECTION, strlen(SECTION)) != 0)
            continue;
        SCOPED_FREE char *name = mem_strdup(key + strlen(SECTION));
        *strchrnul(name, '.') = '\0';
        symbols_add(&found, name);
    }
    json_t *names = json_array();
    if (found.count > 0)
        qsort((void *)found.names, (size_t)found.count, sizeof *found.names, compare_strings);
    for (int32_t i = 0; i < found.count; i++)
        json_array_append_new(names, json_string(found.names[i]));
    return names;
}

int32_t test_set_count(const json_t *recipe)
{
    json_auto_t *names = test_set_names(recipe);
    return (int32_t)json_array_size(names);
}

static json_t *value_of(const json_t *recipe, const char *name, const char *field)
{
    SCOPED_FREE char *key =
        *name ? mem_printf(SECTION "%s.%s", name, field) : mem_printf("test.%s", field);
    return json_object_get(recipe, key);
}

json_t *test_set_corpora(const json_t *recipe)
{
    json_auto_t *names = test_set_names(recipe);
    json_t *corpora = json_array();
    json_each_item (name, names)
        json_array_append(corpora, value_of(recipe, json_string_value(name), "corpus"));
    return corpora;
}

json_t *test_set_recipe(const json_t *recipe, const char *name)
{
    json_t *own = json_copy((json_t *)recipe);
    json_object_set(own, "test.corpus", value_of(recipe, name, "corpus"));
    json_object_set(own, "test.lm", value_of(recipe, name, "lm"));
    return own;
}

static bool suits_a_folder(const char *name)
{
    bool suits = strlen(name) <= TEST_SET_NAME_BYTES_MAX;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        suits &= isalnum(*at) || *at == '-' || *at == '_' || *at >= 0x80;
    return suits;
}

int test_sets_validate(const json_t *recipe, const char *place, struct error *err)
{
    json_auto_t *names = test_set_names(recipe);
    bool has_lm = value_of(recipe, "", "lm") != NULL;
    if (has_lm && json_array_size(names) == 0)
        json_array_append_new(names, json_string(""));
    json_each_item (item, names) {
        const char *name = json_string_value(item);
        const char *section = *name ? SECTION : "test";
        if (!suits_a_folder(name))
            return fail(err, FAULT_INPUT,
                        "%s: '%s' cannot name a test set; use up to %d letters, digits, - and _",
                        place, name, TEST_SET_NAME_BYTES_MAX);
        if (!value_of(recipe, name, "corpus"))
            return fail(err, FAULT_INPUT,
                        "%s: no %s%s.corpus is named; add a line '%s%s.corpus: PATH'", place,
                        section, name, section, name);
        if (!has_lm && !value_of(recipe, name, "lm"))
            return fail(err, FAULT_INPUT, "%s: no test.lm is named; add a line 'test.lm: PATH'",
                        place);
    }
    return 0;
}
