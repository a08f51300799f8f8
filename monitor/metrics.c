/* The gauges for Prometheus, added up over the monitor's databases. */
#include "monitor/answers.h"

#include <string.h>

static const struct gauge {
    const char *name, *help, *label;
} GAUGES[] = {{"runs", "Runs, by state.", "state"},
              {"jobs", "Jobs, by state.", "state"},
              {"failures", "Failed attempts and utterances left out, by class.", "class"},
              {"workers", "Workers, by state.", "state"},
              {"slots", "Slots of the workers that are present.", "kind"}};

/* `counts` has an object for each gauge, by label. */
static int add_counts(const char *database, const json_t *counts, struct error *err)
{
    struct database *db = database_open_reader(database, err);
    if (!db)
        return -1;
    database_begin(db);
    sqlite3_stmt *rows = sql_select(
        db,
        "SELECT 'runs', state, count(*) FROM runs GROUP BY 2 UNION ALL "
        "SELECT 'jobs', state, count(*) FROM jobs GROUP BY run, state UNION ALL "
        "SELECT 'failures', class, count(*) FROM failures GROUP BY 2 UNION ALL "
        "SELECT 'workers', state, count(*) FROM workers GROUP BY 2 UNION ALL "
        "SELECT 'slots', 'cpu', total(cpu_slots) FROM workers WHERE state = 'present' UNION ALL "
        "SELECT 'slots', 'gpu', total(gpu_slots) FROM workers WHERE state = 'present'");
    while (database_next(db, rows)) {
        json_t *gauge = json_object_get(counts, database_text(rows, 0));
        const char *value = database_text(rows, 1);
        json_set_int(gauge, value, json_get_i64(gauge, value) + sqlite3_column_int64(rows, 2));
    }
    int status = database_commit(db, err);
    database_close(db);
    return status;
}

/* Folders that one coordinator wrote share its database. */
static bool is_repeated(const struct monitor_source *sources, size_t i)
{
    bool found = false;
    for (size_t k = 0; k < i; k++)
        found |= strcmp(sources[k].database, sources[i].database) == 0;
    return found;
}

/* Labels come from drover's own short lists, but anyone can read this, so nothing else gets
 * through. */
int answer_metrics(const struct monitor_request *q, struct buffer *out)
{
    json_auto_t *counts = json_object();
    for (size_t i = 0; i < COUNT_OF(GAUGES); i++)
        json_object_set_new(counts, GAUGES[i].name, json_object());
    const struct monitor_source *sources = q->settings->sources;
    for (size_t i = 0; i < q->settings->source_count; i++) {
        if (!is_repeated(sources, i) && add_counts(sources[i].database, counts, q->err))
            return -1;
    }
    for (size_t i = 0; i < COUNT_OF(GAUGES); i++) {
        const struct gauge *g = &GAUGES[i];
        buffer_printf(out, "# HELP drover_%s %s\n# TYPE drover_%s gauge\n", g->name, g->help,
                      g->name);
        json_each_key (value, json_object_get(counts, g->name))
            buffer_printf(out, "drover_%s{%s=\"%.*s\"} %lld\n", g->name, g->label,
                          (int)strspn(value, "abcdefghijklmnopqrstuvwxyz-"), value,
                          (long long)json_get_i64(json_object_get(counts, g->name), value));
    }
    return 0;
}
