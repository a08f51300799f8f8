/* Looks values up in a recipe that has been read. */
#include "schemas/recipe/recipe.h"

#include "schemas/recipe/recipe_keys.h"

#include <string.h>

void recipe_add_paths(const json_t *recipe, json_t *paths)
{
    json_each_key (name, recipe) {
        json_t *value = json_object_get(recipe, name);
        const struct recipe_key *key = json_is_string(value) && *json_string_value(value) == '/'
                                           ? recipe_key_find(name)
                                           : NULL;
        if (key && key->type == KEY_PATH)
            json_array_append(paths, value);
    }
}

const char *recipe_saved_model(const json_t *recipe)
{
    return json_get_text(recipe, json_object_get(recipe, "model") ? "model" : "start_from");
}

double recipe_number(const json_t *recipe, const char *name, double automatic)
{
    const json_t *value = json_object_get(recipe, name);
    return json_is_number(value) ? json_number_value(value) : automatic;
}

json_t *recipe_section(const json_t *recipe, const char *section)
{
    json_t *found = json_object();
    size_t length = strlen(section);
    json_each_key (name, recipe) {
        if (strncmp(name, section, length) == 0 && name[length] == '.')
            json_object_set(found, name + length + 1, json_object_get(recipe, name));
    }
    return found;
}
