#include "base/key_table.h"

#include "base/random.h"

static int32_t *slot_of(const struct key_table *table, uint64_t key)
{
    struct rng mixer = {key};
    size_t mask = table->slot_count - 1;
    size_t at = rng_next(&mixer) & mask;
    while (table->slots[at] && table->keys.items[table->slots[at] - 1] != key)
        at = (at + 1) & mask;
    return &table->slots[at];
}

int32_t key_table_add(struct key_table *table, uint64_t key)
{
    if (2 * table->keys.count >= table->slot_count) {
        table->slot_count = MAX(2 * table->slot_count, (size_t)64);
        int32_t *slots = mem_alloc(table->slot_count, sizeof *slots);
        free(table->slots);
        table->slots = slots;
        for (size_t i = 0; i < table->keys.count; i++)
            *slot_of(table, table->keys.items[i]) = (int32_t)i + 1;
    }
    int32_t *slot = slot_of(table, key);
    if (!*slot) {
        vector_push(&table->keys, key);
        *slot = (int32_t)table->keys.count;
    }
    return *slot - 1;
}

int32_t key_table_find(const struct key_table *table, uint64_t key)
{
    return table->slot_count ? *slot_of(table, key) - 1 : -1;
}

void key_table_free(struct key_table *table)
{
    free(table->keys.items);
    free(table->slots);
    *table = (struct key_table){0};
}
