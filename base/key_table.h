/* A table of distinct 64-bit keys, numbered from 0 in the order of adding. Start from {0}. */
#ifndef DROVER_BASE_KEY_TABLE_H
#define DROVER_BASE_KEY_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

struct key_table {
    VECTOR(uint64_t) keys;
    int32_t *slots; /* open addressing; a key's number + 1, or 0 */
    size_t slot_count;
};

static inline uint64_t key_of_pair(int32_t high, int32_t low)
{
    return (uint64_t)(uint32_t)high << 32 | (uint32_t)low;
}

/* Returns the key's number, adding it if it is new. */
int32_t key_table_add(struct key_table *table, uint64_t key);
/* Returns -1 if absent. */
int32_t key_table_find(const struct key_table *table, uint64_t key);
void key_table_free(struct key_table *table);

#endif
