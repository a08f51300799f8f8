#include "schemas/migrations.h"
#include "base/embed.h"

#include <stddef.h>

EMBED(migration_001, "schemas/sql/001.sql");

const char *const MIGRATIONS[] = {migration_001, NULL};
