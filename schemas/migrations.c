#include "schemas/migrations.h"

#include <stddef.h>

/* Builds a file of schemas/sql/ into the program as a string. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n"             \
            ".incbin \"" path "\"\n.byte 0\n.popsection\n");                                       \
    extern const char(name)[]

EMBED(migration_001, "schemas/sql/001.sql");

const char *const MIGRATIONS[] = {migration_001, NULL};
