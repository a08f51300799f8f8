#include "coordinator/db/store_gc.h"

#include "base/files/store.h"
#include "base/symbols.h"
#include "coordinator/db/database.h"

/* Allows for a file server whose clock is behind. */
enum { CLOCK_SLACK_MS = 60000 };

/* Marks the artifacts in the results of runs that were not collected. Returns the time from which
 * any artifact may belong to a result that is still to come. */
static int64_t mark_claimed(struct database *db, const struct symbols *names, bool *claimed,
                            int64_t now_ms)
{
    sqlite3_stmt *row =
        sql_select(db, "SELECT atom FROM jobs, json_tree(result, '$.outputs') WHERE state = 'done' "
                       "AND type = 'text' "
                       "AND run IN (SELECT id FROM runs WHERE collected_at IS NULL)");
    while (database_next(db, row)) {
        int32_t index = symbols_find(names, database_text(row, 0));
        if (index >= 0)
            claimed[index] = true;
    }
    int64_t oldest_ms = sql_run(db, "SELECT min(started_at) * 1000 FROM attempts INDEXED BY "
                                    "attempts_open WHERE outcome IS NULL");
    return oldest_ms ? oldest_ms - CLOCK_SLACK_MS : now_ms + CLOCK_SLACK_MS;
}

json_t *store_gc(const char *database, const char *store, int64_t now_ms, struct error *err)
{
    struct database *db = database_open_reader(database, err);
    if (!db)
        return NULL;
    /* The store is listed first, so that artifacts written from here on are kept. */
    SCOPED_FREE stored_list list = store_list(store);
    SCOPED(symbols_free) struct symbols names = {0};
    for (size_t i = 0; i < list.count; i++)
        symbols_add(&names, list.items[i].digest.hex);
    SCOPED_FREE bool *claimed = mem_alloc(list.count, sizeof *claimed);
    database_begin(db);
    int64_t recent_ms = mark_claimed(db, &names, claimed, now_ms);
    int status = database_commit(db, err);
    database_close(db);
    json_int_t count = 0;
    json_int_t bytes[2] = {0, 0};
    for (size_t i = 0; i < list.count && status == 0; i++) {
        bool kept = claimed[i] || list.items[i].written_ms >= recent_ms;
        if (!kept)
            store_remove(store, &list.items[i].digest);
        count += !kept;
        bytes[kept] += list.items[i].bytes;
    }
    SCOPED_FREE stored_list unsorted =
        status == 0 ? store_remove_unsorted(store) : (stored_list){0};
    for (size_t i = 0; i < unsorted.count; i++, count++)
        bytes[0] += unsorted.items[i].bytes;
    return status ? NULL
                  : json_pack("{s:I,s:I,s:I}", "artifacts", count, "bytes", bytes[0], "kept_bytes",
                              bytes[1]);
}
