/* Finds a model by its name: NAME.drover, NAME.zip or a folder NAME. It is looked for in the
 * folders of $DROVER_MODELS, which colons part, and then among the models that come with drover. */
#ifndef DROVER_SCHEMAS_RECIPE_MODEL_NAMES_H
#define DROVER_SCHEMAS_RECIPE_MODEL_NAMES_H

#include "base/buffer.h"
#include "base/json.h"
#include "base/memory.h"

/* NULL if there is none, or if the text is a path and no name. */
const char *model_find_by_name(const char *name, struct arena *arena);
/* Adds the names that can be found, parted by commas. */
void model_names_list(struct buffer *out);

/* False where a model may bring one, or letters serve as phones. */
bool recipe_needs_lexicon(const json_t *recipe);

#endif
