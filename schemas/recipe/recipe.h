/* Reads recipes. A recipe is held as a flat JSON object from dotted keys to checked values, with
 * absolute paths. A key left to the data holds the string "auto". Every failure is FAULT_INPUT. */
#ifndef DROVER_SCHEMAS_RECIPE_RECIPE_H
#define DROVER_SCHEMAS_RECIPE_RECIPE_H

#include "base/error.h"
#include "base/json.h"

json_t *recipe_defaults(void);
int recipe_read_file(json_t *recipe, const char *path, struct error *err);
/* Sets one key from the command line; `place` starts any message. */
int recipe_set(json_t *recipe, const char *name, const char *value, const char *place,
               struct error *err);
/* Applies "KEY=VALUE". */
int recipe_assign(json_t *recipe, const char *assignment, struct error *err);
/* Checks what concerns several keys. */
int recipe_validate(const json_t *recipe, const char *place, struct error *err);

/* Whether a key matches a pattern (of fnmatch(), extended) and has another value than its default.
 */
bool recipe_sets(const json_t *recipe, const char *key, const char *pattern);
/* The keys that mean nothing where the features are given. */
#define RECIPE_AUGMENT_AUDIO_KEYS "augment.!(*mask*|warp_bins|filter)"
#define RECIPE_AUDIO_KEYS "@(input.channel|features.!(cepstra)|" RECIPE_AUGMENT_AUDIO_KEYS ")"
/* Why a key's value can have no effect beside the recipe's other keys, with a remedy. NULL if it
 * can, or is the default. */
const char *recipe_why_no_effect(const json_t *recipe, const char *key);
/* Refuses such a key among those of the object `keys`. */
int recipe_check_effects(const json_t *recipe, const json_t *keys, const char *place,
                         struct error *err);

/* Whether it trains a network on Kaldi's tables, and has no corpus. */
bool recipe_imports(const json_t *recipe);
/* Whether the network that it trains has that objective. */
bool recipe_is_lfmmi(const json_t *recipe);
/* False where a model may bring one, or letters serve as phones. */
bool recipe_needs_lexicon(const json_t *recipe);

/* Checks that this host can read every file and folder that is named. */
int recipe_check_paths(const json_t *recipe, const char *place, struct error *err);

/* The path that `model` or `start_from` names, or "". */
const char *recipe_saved_model(const json_t *recipe);
/* The key's number, or `automatic` if it is "auto". */
double recipe_number(const json_t *recipe, const char *name, double automatic);
/* A new object of the keys in a section, without its name. */
json_t *recipe_section(const json_t *recipe, const char *section);

/* Sets keys from a JSON object of the form in which recipes are held, checking each. */
int recipe_set_all(json_t *recipe, const json_t *values, const char *place, struct error *err);
/* Appends the paths that the keys name. */
void recipe_add_paths(const json_t *recipe, json_t *paths);

#endif
