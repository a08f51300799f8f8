/* Finds a model by its name: NAME.drover, NAME.zip or a folder NAME. It is looked for in the
 * folders of $DROVER_MODELS, which colons part, and then among the models that come with drover. */
#ifndef DROVER_BASE_SETTINGS_MODEL_NAMES_H
#define DROVER_BASE_SETTINGS_MODEL_NAMES_H

#include "base/buffer.h"
#include "base/memory.h"

/* NULL if there is none, or if the text is a path from `folder`, which NULL makes the working one.
 * A file there goes before a model of that name, but a folder does not: it may well be the corpus.
 */
const char *model_find_by_name(const char *folder, const char *text, struct arena *arena);
/* Adds the names that can be found, parted by commas. */
void model_names_list(struct buffer *out);

#endif
