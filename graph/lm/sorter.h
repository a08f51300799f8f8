/* Sorts more records than memory holds, and adds up the values of those with equal keys.
 *
 * A record is a key of `key_length` 32-bit numbers, compared from the first, and a 64-bit value.
 * When the memory is full, its records go to a nameless temporary file as one sorted run. Reading
 * merges the runs. */
#ifndef DROVER_GRAPH_LM_SORTER_H
#define DROVER_GRAPH_LM_SORTER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* With a NULL `folder`, memory grows as needed and nothing can fail. */
struct sorter_limits {
    size_t bytes;
    const char *folder; /* for the temporary file; borrowed */
};

struct sorter *sorter_new(int32_t key_length, struct sorter_limits limits);
void sorter_free(struct sorter *sorter);

void sorter_add(struct sorter *sorter, const uint32_t *key, uint64_t value);
/* The next key in rising order, valid until the next call, or NULL at the end or after a failure.
 * Nothing may be added after the first call. */
const uint32_t *sorter_next(struct sorter *sorter, uint64_t *value);
/* Reports the first failure of the temporary file, if any. */
int sorter_check(const struct sorter *sorter, struct error *err);

#endif
