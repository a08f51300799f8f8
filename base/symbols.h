/* A table of distinct strings, numbered from 0 in the order of adding. Start from {0}. */
#ifndef DROVER_BASE_SYMBOLS_H
#define DROVER_BASE_SYMBOLS_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/memory.h"

struct symbols {
    const char **names; /* [count], owned by the table */
    int32_t count;
    struct symbol_slot *slots; /* open addressing */
    size_t slot_count;
    struct arena text;
};

/* Returns the symbol's number, adding it if it is new. */
int32_t symbols_add(struct symbols *symbols, const char *name);
/* Returns -1 if absent. */
int32_t symbols_find(const struct symbols *symbols, const char *name);
void symbols_free(struct symbols *symbols);

void symbols_write(const struct symbols *symbols, struct buffer *out);
/* Into an empty table. */
void symbols_read(struct symbols *symbols, struct reader *in);

#endif
