/* The optional symbols, between their JSON (base/settings/optional.h) and their struct. */
#ifndef DROVER_ACOUSTIC_OPTIONALS_H
#define DROVER_ACOUSTIC_OPTIONALS_H

#include "base/json.h"
#include "base/memory.h"
#include "lexicon/optional.h"

/* The result lives in the arena, and borrows its strings. */
struct optionals optionals_from_json(const json_t *list, const char *unknown_phone,
                                     struct arena *arena);
/* A new copy of `list` with the probabilities of `optionals`. */
json_t *optionals_to_json(const json_t *list, const struct optionals *optionals);

#endif
