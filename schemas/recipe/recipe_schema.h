/* The table of recipe keys in forms for people and their editors. */
#ifndef DROVER_SCHEMAS_RECIPE_RECIPE_SCHEMA_H
#define DROVER_SCHEMAS_RECIPE_RECIPE_SCHEMA_H

#include "base/json.h"
#include "schemas/recipe/recipe_keys.h"

/* What the manual says of a key, as plain text. A new string. */
char *recipe_key_meaning(const struct recipe_key *key);
/* A JSON Schema, as a new value. */
json_t *recipe_schema(void);

#endif
