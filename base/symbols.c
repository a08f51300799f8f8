#include "base/symbols.h"

#include <string.h>

#include "base/digest.h"

/* With the hash at hand, neither a collision nor growing has to read a name. */
struct symbol_slot {
    uint32_t hash;
    int32_t number; /* from 1; 0 in an empty slot */
};

static struct symbol_slot *find_slot(const struct symbols *symbols, uint32_t hash, const char *name)
{
    for (size_t at = hash;; at++) {
        struct symbol_slot *slot = &symbols->slots[at & (symbols->slot_count - 1)];
        if (!slot->number ||
            (name && slot->hash == hash && strcmp(symbols->names[slot->number - 1], name) == 0))
            return slot;
    }
}

static void grow(struct symbols *symbols)
{
    SCOPED_FREE struct symbol_slot *old = symbols->slots;
    size_t old_count = symbols->slot_count;
    symbols->slot_count = MAX(old_count * 2, (size_t)64);
    symbols->slots = mem_alloc(symbols->slot_count, sizeof *old);
    symbols->names = mem_resize(symbols->names, symbols->slot_count / 2, sizeof *symbols->names);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].number)
            *find_slot(symbols, old[i].hash, NULL) = old[i];
    }
}

int32_t symbols_add(struct symbols *symbols, const char *name)
{
    if ((size_t)symbols->count >= symbols->slot_count / 2)
        grow(symbols);
    uint32_t hash = (uint32_t)digest_hash_text(name);
    struct symbol_slot *slot = find_slot(symbols, hash, name);
    if (!slot->number) {
        symbols->names[symbols->count] = arena_strdup(&symbols->text, name);
        *slot = (struct symbol_slot){hash, ++symbols->count};
    }
    return slot->number - 1;
}

int32_t symbols_find(const struct symbols *symbols, const char *name)
{
    return symbols->slot_count
               ? find_slot(symbols, (uint32_t)digest_hash_text(name), name)->number - 1
               : -1;
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->names);
    free(symbols->slots);
    arena_free(&symbols->text);
    *symbols = (struct symbols){0};
}

void symbols_write(const struct symbols *symbols, struct buffer *out)
{
    put_i32(out, symbols->count);
    for (int32_t i = 0; i < symbols->count; i++)
        put_string(out, symbols->names[i]);
}

void symbols_read(struct symbols *symbols, struct reader *in)
{
    int32_t count = get_count(in);
    for (int32_t i = 0; i < count && !in->failed; i++)
        reader_require(in, symbols_add(symbols, get_string(in)) == i);
}
