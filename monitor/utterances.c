/* The answers about utterances, from a run's outputs. */
#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/text_file.h"
#include "base/json.h"
#include "corpus/transcripts/textgrid_turns.h"
#include "monitor/search.h"
#include "monitor/sources.h"
#include "schemas/paths.h"

#include <math.h>
#include <string.h>

/* The columns of utterances.tsv, and of OUTPUT_SOURCES. */
enum {
    ID,
    STATUS,
    REASON,
    SPEAKER,
    SECONDS,
    WORDS,
    UNKNOWN,
    SCORE,
    CONFIDENCE,
    WORST,
    SKIPPED,
    INSERTED,
    RECORDING,
    START,
    NOTE,
    COLUMNS
};
enum { FILE_NAME, TIER, PATH, OFFSET, CHANNEL, FROM, TO, SOURCE_COLUMNS };

struct entry {
    const char *line, *source;
    int32_t row;
    float confidence, score;
};

struct utterance_index {
    char *folder;
    int64_t changed_ns;
    struct buffer table, sources;
    VECTOR(struct entry) entries; /* worst first, and then those with no confidence */
    int32_t *place_of_row;
};

void utterance_index_free(struct utterance_index *index)
{
    if (!index)
        return;
    free(index->folder);
    buffer_free(&index->table);
    buffer_free(&index->sources);
    free(index->entries.items);
    free(index->place_of_row);
    free(index);
}

static float number_in(const char *line, int column)
{
    for (; column > 0 && *line; line++)
        column -= *line == '\t';
    float value = *line && *line != '\t' ? strtof(line, NULL) : NAN;
    return isnan(value) ? INFINITY : value;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->confidence != b->confidence)
        return a->confidence > b->confidence ? 1 : -1;
    return a->score != b->score ? (a->score > b->score ? 1 : -1) : a->row - b->row;
}

/* Files that are not there yet are an empty index. */
static void fill(struct utterance_index *index)
{
    rows_read(index->folder, "utterances", ".tsv", true, &index->table);
    rows_read(index->folder, "", OUTPUT_SOURCES, false, &index->sources);
    if (index->table.size == 0 || index->sources.size == 0)
        return;
    char *lines = index->table.data;
    char *source_lines = index->sources.data;
    for (char *line = text_next_line(&lines); line; line = text_next_line(&lines)) {
        const char *source = text_next_line(&source_lines);
        vector_push(&index->entries,
                    (struct entry){line, source ? source : "", (int32_t)index->entries.count,
                                   number_in(line, CONFIDENCE), number_in(line, SCORE)});
    }
    vector_sort(&index->entries, compare_entries);
    index->place_of_row = mem_alloc(index->entries.count, sizeof *index->place_of_row);
    for (size_t i = 0; i < index->entries.count; i++)
        index->place_of_row[index->entries.items[i].row] = (int32_t)i;
}

/* The caller unlocks the cache. */
static const struct utterance_index *lock_index(const struct monitor_request *q)
{
    const char *folder = json_get_text(q->run_row, "out");
    static const char *const NAMES[] = {"utterances.tsv", "utterances.1.tsv", OUTPUT_SOURCES};
    int64_t changed_ns = 0;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        struct input_info info;
        input_inspect(path_printf("%s/%s", folder, NAMES[i]).text, &info);
        changed_ns = MAX(changed_ns, info.changed_ns);
    }
    pthread_mutex_lock(&q->cache->lock);
    struct utterance_index *index = q->cache->utterances;
    if (!index || strcmp(index->folder, folder) != 0 || index->changed_ns != changed_ns) {
        utterance_index_free(index);
        index = q->cache->utterances = mem_alloc(1, sizeof *index);
        *index = (struct utterance_index){.folder = mem_strdup(folder), .changed_ns = changed_ns};
        if (*folder)
            fill(index);
    }
    return index;
}

static json_t *describe(const struct entry *entry, struct arena *arena)
{
    static const char *const names[COLUMNS] = {
        [ID] = "id",           [STATUS] = "status",    [REASON] = "reason",
        [SPEAKER] = "speaker", [WORST] = "worst_word", [NOTE] = "note"};
    char *cells[COLUMNS];
    row_split(entry->line, cells, COLUMNS, arena);
    json_t *row = json_pack("{s:i}", "row", entry->row);
    for (size_t i = 0; i < COLUMNS; i++) {
        if (names[i])
            json_set_text(row, names[i], cells[i]);
    }
    json_set_real(row, "seconds", strtod(cells[SECONDS], NULL));
    json_set_int(row, "words", strtol(cells[WORDS], NULL, 10));
    json_set_int(row, "unknown_words", strtol(cells[UNKNOWN], NULL, 10));
    json_set_int(row, "skipped_words", strtol(cells[SKIPPED], NULL, 10));
    json_set_int(row, "inserted_words", strtol(cells[INSERTED], NULL, 10));
    json_set_real(row, "confidence", entry->confidence);
    return row;
}

json_t *answer_utterances(const struct monitor_request *q)
{
    const struct utterance_index *index = lock_index(q);
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(search_free) struct search search = search_for(q->search);
    json_t *rows = json_array();
    int64_t total = 0;
    for (size_t i = 0; i < index->entries.count; i++) {
        const struct entry *entry = &index->entries.items[i];
        if (search_finds(&search, entry->line) && total++ >= q->first &&
            json_array_size(rows) < PAGE_ROWS)
            json_array_append_new(rows, describe(entry, &arena));
    }
    pthread_mutex_unlock(&q->cache->lock);
    return json_pack("{s:o,s:I,s:i}", "rows", rows, "total", (json_int_t)total, "page_rows",
                     PAGE_ROWS);
}

struct found_utterance {
    struct arena arena;
    struct entry entry; /* a copy, since another thread may replace the index */
    char *cells[SOURCE_COLUMNS];
    double start, seconds; /* within the recording */
};

/* Free its arena after a failure too. */
static int locate(const struct monitor_request *q, struct found_utterance *u)
{
    *u = (struct found_utterance){0};
    const struct utterance_index *index = lock_index(q);
    bool is_there = is_index(q->row, index->entries.count);
    if (is_there) {
        u->entry = index->entries.items[index->place_of_row[q->row]];
        u->entry.line = arena_strdup(&u->arena, u->entry.line);
        row_split(u->entry.source, u->cells, SOURCE_COLUMNS, &u->arena);
    }
    pthread_mutex_unlock(&q->cache->lock);
    if (!is_there)
        return fail(q->err, FAULT_INPUT, "there is no such utterance");
    u->start = seconds_bounded(strtod(u->cells[FROM], NULL));
    u->seconds = seconds_bounded(number_in(u->entry.line, SECONDS));
    return 0;
}

/* "Ann - " or "", before the names of the tiers that are this utterance's alone. NULL if there are
 * none, as with speaker labels, for which each speaker has tiers. */
static const char *own_prefix(const struct textgrid *grid, int32_t source, struct arena *arena)
{
    const char *own = "";
    if (source >= 1 && source <= grid->count) {
        char *name = arena_strdup(arena, grid->tiers[source - 1].name);
        *(strstr(name, " (original)") ? strstr(name, " (original)") : strchr(name, '\0')) = '\0';
        own = arena_printf(arena, "%s - ", turns_speaker(name, arena));
    }
    const char *own_words = arena_printf(arena, "%swords", own);
    for (int32_t i = grid->count - 1; i >= 0; i--) {
        if (strcmp(grid->tiers[i].name, own_words) == 0)
            return own;
        if (strcmp(grid->tiers[i].name, "words") == 0)
            return "";
    }
    return NULL;
}

/* [start, end, label] for the intervals in the window, in seconds from the utterance's start. */
static json_t *list_intervals(const struct tier *tier, double shift, double from, double to)
{
    json_t *list = json_array();
    for (int32_t i = 0; i < tier->count; i++) {
        const struct interval *at = &tier->intervals[i];
        if (*at->label && at->end - shift > from + 1e-6 && at->start - shift < to - 1e-6)
            json_array_append_new(
                list, json_pack("[f,f,s]", at->start - shift, at->end - shift, at->label));
    }
    return list;
}

static int add_tiers(const struct monitor_request *q, struct found_utterance *u, json_t *answer)
{
    const char *name = arena_printf(&u->arena, "textgrids/%s.TextGrid", u->cells[FILE_NAME]);
    const char *path = arena_printf(&u->arena, "%s/%s", json_get_text(q->run_row, "out"), name);
    SCOPED(buffer_free) struct buffer text = {0};
    struct textgrid grid;
    if ((!output_name_is_valid(name) &&
         fail(q->err, FAULT_INPUT, "its TextGrid is not in the run's folder")) ||
        text_read_valid_file(path, "", FILE_BYTES_MAX, &text, q->err) ||
        textgrid_parse(text.data, path, &u->arena, &grid, q->err))
        return -1;
    int32_t source = (int32_t)strtol(u->cells[TIER], NULL, 10);
    json_set_text(answer, "textgrid", path);
    const char *own = own_prefix(&grid, source, &u->arena);
    json_t *tiers = json_array_at(answer, "tiers");
    static const char *const kinds[] = {"words", "phones"};
    for (const struct tier *tier = grid.tiers; tier < grid.tiers + grid.count; tier++) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            if (!tier_is_called(tier->name, kinds[i]))
                continue;
            const char *prefix =
                arena_strndup(&u->arena, tier->name, strlen(tier->name) - strlen(kinds[i]));
            if (own && strcmp(prefix, own) != 0)
                continue;
            json_array_append_new(
                tiers, json_pack("{s:s,s:s%,s:o}", "kind", kinds[i], "speaker", prefix,
                                 own || !*prefix ? 0 : strlen(prefix) - strlen(" - "), "intervals",
                                 list_intervals(tier, source > 0 ? u->start : 0, q->from,
                                                fmin(q->from + WINDOW_SECONDS, u->seconds))));
        }
    }
    return 0;
}

json_t *answer_utterance(const struct monitor_request *q)
{
    struct found_utterance u;
    json_t *answer = locate(q, &u) ? NULL : describe(&u.entry, &u.arena);
    if (answer) {
        json_object_set(answer, "optional",
                        json_object_get(json_object_get(q->run_row, "facts"), "optional"));
        json_set_real(answer, "window", WINDOW_SECONDS);
        if (strcmp(json_get_text(answer, "status"), "aligned") == 0 && add_tiers(q, &u, answer))
            json_set_text(answer, "reason", q->err->message);
    }
    arena_free(&u.arena);
    return answer;
}

int answer_audio(const struct monitor_request *q, struct buffer *out)
{
    struct found_utterance u;
    int status = locate(q, &u) ? -1 : sound_write(q, "corpus", u.cells + PATH, u.seconds, out);
    arena_free(&u.arena);
    return status;
}
