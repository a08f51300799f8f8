/* Looks values up in a recipe that has been read. */
#include "schemas/recipe/recipe.h"

#include <string.h>

#include "schemas/recipe/recipe_keys.h"

void recipe_add_paths(const json_t *recipe, json_t *paths)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)recipe, name, value) {
        const struct recipe_key *key = json_is_string(value) && *json_string_value(value) == '/'
                                           ? recipe_key_find(name)
                                           : NULL;
        if (key && key->type == KEY_PATH)
            json_array_append(paths, value);
    }
}

double recipe_number(const json_t *recipe, const char *name, double automatic)
{
    const json_t *value = json_object_get(recipe, name);
    return json_is_number(value) ? json_number_value(value) : automatic;
}

/* What follows "SECTION." in a name, or NULL. */
static const char *name_within(const char *name, const char *section)
{
    size_t length = strlen(section);
    return strncmp(name, section, length) == 0 && name[length] == '.' ? name + length + 1 : NULL;
}

json_t *recipe_section(const json_t *recipe, const char *section)
{
    json_t *found = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)recipe, name, value) {
        if (name_within(name, section))
            json_object_set(found, name_within(name, section), value);
    }
    return found;
}

bool recipe_section_is_in_range(const json_t *values, const char *section)
{
    bool good = true;
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        const char *name = name_within(key->name, section);
        if (!name || (key->type != KEY_INT && key->type != KEY_REAL))
            continue;
        double value =
            key->type == KEY_INT ? json_get_int(values, name) : json_get_real(values, name);
        good &= value >= key->low && value <= key->high;
    }
    return good;
}
