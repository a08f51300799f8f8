#include "base/symbols.h"

#include <string.h>

#include "base/digest.h"

static int32_t *find_slot(const struct symbols *symbols, const char *name)
{
    size_t mask = symbols->slot_count - 1;
    size_t at = digest_hash_text(name) & mask;
    while (symbols->slots[at] && strcmp(symbols->names[symbols->slots[at] - 1], name) != 0)
        at = (at + 1) & mask;
    return &symbols->slots[at];
}

static void grow(struct symbols *symbols)
{
    symbols->slot_count = MAX(symbols->slot_count * 2, (size_t)64);
    int32_t *slots = mem_alloc(symbols->slot_count, sizeof *slots);
    free(symbols->slots);
    symbols->slots = slots;
    symbols->names = mem_resize(symbols->names, symbols->slot_count / 2, sizeof *symbols->names);
    for (int32_t i = 0; i < symbols->count; i++)
        *find_slot(symbols, symbols->names[i]) = i + 1;
}

int32_t symbols_add(struct symbols *symbols, const char *name)
{
    if ((size_t)symbols->count >= symbols->slot_count / 2)
        grow(symbols);
    int32_t *slot = find_slot(symbols, name);
    if (*slot == 0) {
        symbols->names[symbols->count] = arena_strdup(&symbols->text, name);
        *slot = ++symbols->count;
    }
    return *slot - 1;
}

int32_t symbols_find(const struct symbols *symbols, const char *name)
{
    return symbols->slot_count ? *find_slot(symbols, name) - 1 : -1;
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
