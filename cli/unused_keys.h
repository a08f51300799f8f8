/* Keys whose lack of effect shows only once the corpus has been read. Those that the recipe alone
 * rules out are refused before the run (schemas/recipe/recipe.h). */
#ifndef DROVER_CLI_UNUSED_KEYS_H
#define DROVER_CLI_UNUSED_KEYS_H

#include "schemas/facts.h"

/* Prints a note for each cause, given the recipe and the facts of a run that is done. */
void unused_keys_print(FILE *stream, const json_t *recipe, const struct facts *facts);

#endif
