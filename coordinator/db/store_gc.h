/* Garbage collection: deletes the artifacts that no run refers to. It is safe while jobs run. */
#ifndef DROVER_COORDINATOR_DB_STORE_GC_H
#define DROVER_COORDINATOR_DB_STORE_GC_H

#include "base/error.h"
#include "base/json.h"

/* Returns a new {artifacts, bytes, kept_bytes}, or NULL. */
json_t *store_gc(const char *database, const char *store, int64_t now_ms, struct error *err);

#endif
