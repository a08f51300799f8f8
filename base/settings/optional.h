/* A recipe's optional symbols, as an array of {name, probability, phone, label, estimate} and any
 * `examples`. Silence comes first, noise second, and the rest by name.
 *
 * Each field is the recipe's if it gives one, else that of the model's `stored` array, else the
 * default. */
#ifndef DROVER_BASE_SETTINGS_OPTIONAL_H
#define DROVER_BASE_SETTINGS_OPTIONAL_H

#include "base/error.h"
#include "base/json.h"

enum { OPTIONAL_SYMBOLS_MAX = 64 };

/* A new array, or NULL if the symbols cannot be used together. `stored` may be NULL. */
json_t *optional_resolve(const json_t *recipe, const json_t *stored, const char *place,
                         struct error *err);

#endif
