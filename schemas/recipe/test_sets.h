/* A recipe's test sets. `test.corpus` is the one with the name "", and `tests.NAME.corpus` has a
 * name. The other `test.*` keys hold for all of them. */
#ifndef DROVER_SCHEMAS_RECIPE_TEST_SETS_H
#define DROVER_SCHEMAS_RECIPE_TEST_SETS_H

#include "base/error.h"
#include "base/json.h"

enum { TEST_SET_NAME_BYTES_MAX = 100 };

/* Their names in order, as a new array. */
json_t *test_set_names(const json_t *recipe);
int32_t test_set_count(const json_t *recipe);
/* Their corpora in that order, as a new array. */
json_t *test_set_corpora(const json_t *recipe);
/* A new copy of the recipe, in which `test.corpus` and `test.lm` are those of this set. */
json_t *test_set_recipe(const json_t *recipe, const char *name);

/* Checks that each has a corpus, a language model, and a name that suits a folder. */
int test_sets_validate(const json_t *recipe, const char *place, struct error *err);

#endif
