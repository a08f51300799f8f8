/* The answers about a test set's word errors, from the files of its folder.
 *
 * edit: [kind, word of the reference, word of the hypothesis, start, end]. A word that it lacks is
 * null, and so are the times of a deletion. */
#include "corpus/labels/word_errors.h"
#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/symbols.h"
#include "base/text.h"
#include "corpus/labels/tiers.h"
#include "monitor/search.h"
#include "monitor/sources.h"
#include "schemas/paths.h"
#include "schemas/recipe/test_sets.h"

#include <string.h>

/* A row of the list has so many of its edits, from a few before the first error. */
enum { LISTED_EDITS = 80, LEADING_MATCHES = 8 };

enum { HYPOTHESES, REFERENCES, SOURCES, FILES };
static const struct {
    const char *stem, *extension;
} FILE_NAMES[FILES] = {{"hyp", ".txt"}, {"ref", ".txt"}, {"", OUTPUT_SOURCES}};

/* The columns of a test set's OUTPUT_SOURCES. */
enum { ID, ERRORS, WORDS, SPEAKER, SECONDS, PATH, OFFSET, CHANNEL, START, TIMES, COLUMNS };

struct entry {
    const char *id;
    const char *lines[FILES]; /* after the id; NULL where a file lacks it */
    int32_t row, errors, words;
    struct edits edits; /* kept once found, since those of an hour's recording take a second */
};

struct error_index {
    char *folder;
    int64_t changed_ns;
    struct buffer files[FILES];
    VECTOR(struct entry) entries; /* worst first, and then those with no reference */
    int32_t *place_of_row;
};

void error_index_free(struct error_index *index)
{
    if (!index)
        return;
    free(index->folder);
    for (size_t i = 0; i < FILES; i++)
        buffer_free(&index->files[i]);
    for (size_t i = 0; i < index->entries.count; i++)
        free(index->entries.items[i].edits.steps.items);
    free(index->entries.items);
    free(index->place_of_row);
    free(index);
}

typedef VECTOR(const char *) word_list;

static word_list split_words(const char *line, struct arena *arena)
{
    word_list words = {0};
    char *rest = arena_strdup(arena, line ? line : "");
    for (const char *word = strsep(&rest, " "); word; word = strsep(&rest, " ")) {
        if (*word)
            vector_push(&words, word);
    }
    return words;
}

/* Finds the entry's edits, unless it has them. With no reference, each word is an insertion. */
static struct word_errors count_errors(struct entry *entry)
{
    if (entry->edits.steps.count == 0) {
        SCOPED(arena_free) struct arena arena = {0};
        SCOPED_FREE word_list said = split_words(entry->lines[REFERENCES], &arena);
        SCOPED_FREE word_list heard = split_words(entry->lines[HYPOTHESES], &arena);
        entry->edits =
            word_edits_find(said.items, (int32_t)said.count, heard.items, (int32_t)heard.count);
    }
    struct word_errors errors = {0};
    word_errors_count(&errors, &entry->edits);
    return errors;
}

/* The score jobs' counts save comparing every utterance. Release 0.1.0 stored none. */
static void rate(struct entry *entry)
{
    if (!entry->lines[REFERENCES]) {
        entry->errors = -1;
    } else if (entry->lines[SOURCES]) {
        char *next = NULL;
        entry->errors = (int32_t)strtol(entry->lines[SOURCES], &next, 10);
        entry->words = (int32_t)strtol(next, NULL, 10);
    } else {
        struct word_errors errors = count_errors(entry);
        entry->errors = (int32_t)word_errors_sum(&errors);
        entry->words = (int32_t)errors.words;
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->errors != b->errors)
        return a->errors < b->errors ? 1 : -1;
    return a->words != b->words ? (a->words > b->words ? 1 : -1) : a->row - b->row;
}

/* There is an entry for each hypothesis. A file that is not there yet has no lines. */
static void fill(struct error_index *index)
{
    SCOPED(symbols_free) struct symbols ids = {0};
    for (size_t i = 0; i < FILES; i++) {
        rows_read(index->folder, FILE_NAMES[i].stem, FILE_NAMES[i].extension, false,
                  &index->files[i]);
        if (index->files[i].size == 0)
            continue;
        char *cursor = index->files[i].data;
        for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor)) {
            const char *id = cell_unescape(strsep(&line, i == SOURCES ? "\t" : " "));
            int32_t row = i == HYPOTHESES ? symbols_add(&ids, id) : symbols_find(&ids, id);
            if (row == (int32_t)index->entries.count)
                vector_push(&index->entries, (struct entry){.id = id, .row = row});
            if (row >= 0)
                index->entries.items[row].lines[i] = line ? line : "";
        }
    }
    for (size_t i = 0; i < index->entries.count; i++)
        rate(&index->entries.items[i]);
    vector_sort(&index->entries, compare_entries);
    index->place_of_row = mem_alloc(index->entries.count, sizeof *index->place_of_row);
    for (size_t i = 0; i < index->entries.count; i++)
        index->place_of_row[index->entries.items[i].row] = (int32_t)i;
}

static bool has_test_set(const struct monitor_request *q)
{
    json_auto_t *recipe = request_recipe(q);
    json_auto_t *names = test_set_names(recipe);
    bool found = false;
    json_each_item (name, names)
        found |= strcmp(json_string_value(name), q->test_set) == 0;
    return found;
}

/* The caller unlocks the cache, unless this gives NULL. */
static struct error_index *lock_index(const struct monitor_request *q, struct arena *arena)
{
    const char *name = output_decode_folder(q->test_set, arena);
    if (!has_test_set(q) || !output_name_is_valid(arena_printf(arena, "%shyp.txt", name))) {
        error_set(q->err, FAULT_INPUT, "the run has no such test set");
        return NULL;
    }
    const char *folder = arena_printf(arena, "%s/%s", json_get_text(q->run_row, "out"), name);
    /* Each new part of a file changes the folder. */
    struct input_info info;
    input_inspect(folder, &info);
    int64_t changed_ns = info.changed_ns;
    for (size_t i = 0; i < FILES; i++) {
        input_inspect(
            arena_printf(arena, "%s%s%s", folder, FILE_NAMES[i].stem, FILE_NAMES[i].extension),
            &info);
        changed_ns = MAX(changed_ns, info.changed_ns);
    }
    pthread_mutex_lock(&q->cache->lock);
    struct error_index *index = q->cache->errors;
    if (!index || strcmp(index->folder, folder) != 0 || index->changed_ns != changed_ns) {
        error_index_free(index);
        index = q->cache->errors = mem_alloc(1, sizeof *index);
        *index = (struct error_index){.folder = mem_strdup(folder), .changed_ns = changed_ns};
        fill(index);
    }
    return index;
}

static json_t *next_word(const word_list *words, size_t *at)
{
    return *at < words->count ? json_text(words->items[(*at)++]) : NULL;
}

/* The next number in a cell of times, or null. */
static json_t *next_time(char **times)
{
    char *before = *times;
    double seconds = strtod(before, times);
    return *times == before ? json_null() : json_real(seconds_bounded(seconds));
}

static json_t *list_edits(const struct entry *entry, char *times, size_t first, size_t count,
                          struct arena *arena)
{
    static const char *const kinds[EDIT_KINDS] = {"match", "substitution", "insertion", "deletion"};
    SCOPED_FREE word_list said = split_words(entry->lines[REFERENCES], arena);
    SCOPED_FREE word_list heard = split_words(entry->lines[HYPOTHESES], arena);
    json_t *list = json_array();
    for (size_t i = 0, r = 0, h = 0; i < entry->edits.steps.count && i < first + count; i++) {
        enum edit edit = entry->edits.steps.items[i];
        bool is_heard = edit != EDIT_DELETE;
        json_auto_t *start = is_heard ? next_time(&times) : NULL;
        json_auto_t *end = is_heard ? next_time(&times) : NULL;
        json_auto_t *reference = edit != EDIT_INSERT ? next_word(&said, &r) : NULL;
        json_auto_t *hypothesis = is_heard ? next_word(&heard, &h) : NULL;
        if (i >= first)
            json_array_append_new(list,
                                  json_pack("[s,O?,O?,O?,O?]",
                                            kinds[entry->lines[REFERENCES] ? edit : EDIT_MATCH],
                                            reference, hypothesis, start, end));
    }
    return list;
}

static void split_source(const struct entry *entry, char **cells, struct arena *arena)
{
    row_split(entry->lines[SOURCES] ? entry->lines[SOURCES] : "", cells + ERRORS, COLUMNS - ERRORS,
              arena);
}

static json_t *describe(struct entry *entry, bool is_whole)
{
    SCOPED(arena_free) struct arena arena = {0};
    char *cells[COLUMNS];
    split_source(entry, cells, &arena);
    struct word_errors errors = count_errors(entry);
    json_t *row = entry->lines[REFERENCES] ? word_errors_to_json(&errors) : json_object();
    json_set_int(row, "row", entry->row);
    json_set_text(row, "id", entry->id);
    json_set_text(row, "speaker", cells[SPEAKER]);
    json_set_real(row, "seconds", seconds_bounded(strtod(cells[SECONDS], NULL)));
    size_t total = entry->edits.steps.count;
    size_t count = is_whole ? total : MIN(total, LISTED_EDITS);
    size_t first = 0;
    while (first < total && entry->edits.steps.items[first] == EDIT_MATCH)
        first++;
    first = first == total ? 0 : MIN(first - MIN(first, LEADING_MATCHES), total - count);
    json_set_int(row, "edits_before", (int64_t)first);
    json_set_int(row, "edits_after", (int64_t)(total - first - count));
    json_object_set_new(row, "edits", list_edits(entry, cells[TIMES], first, count, &arena));
    return row;
}

/* In the id, the words of either side, or the speaker. */
static bool is_found(const struct entry *entry, struct search *search)
{
    if (search_finds(search, entry->id) || search_finds(search, entry->lines[HYPOTHESES]) ||
        search_finds(search, entry->lines[REFERENCES]))
        return true;
    const char *speaker = entry->lines[SOURCES];
    for (int column = ERRORS; speaker && column < SPEAKER; column++)
        speaker = strchr(speaker, '\t') ? strchr(speaker, '\t') + 1 : NULL;
    SCOPED_FREE char *cell =
        speaker ? mem_printf("%.*s", (int)strcspn(speaker, "\t"), speaker) : NULL;
    return cell && search_finds(search, cell_unescape(cell));
}

json_t *answer_errors(const struct monitor_request *q)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct error_index *index = lock_index(q, &arena);
    if (!index)
        return NULL;
    SCOPED(search_free) struct search search = search_for(q->search);
    json_t *rows = json_array();
    int64_t total = 0;
    for (size_t i = 0; i < index->entries.count; i++) {
        struct entry *entry = &index->entries.items[i];
        if (is_found(entry, &search) && total++ >= q->first && json_array_size(rows) < PAGE_ROWS)
            json_array_append_new(rows, describe(entry, false));
    }
    pthread_mutex_unlock(&q->cache->lock);
    return json_pack("{s:o,s:I,s:i}", "rows", rows, "total", (json_int_t)total, "page_rows",
                     PAGE_ROWS);
}

/* The caller unlocks the cache, unless this gives NULL. */
static struct entry *lock_entry(const struct monitor_request *q, struct arena *arena)
{
    struct error_index *index = lock_index(q, arena);
    if (!index)
        return NULL;
    if (is_index(q->row, index->entries.count))
        return &index->entries.items[index->place_of_row[q->row]];
    pthread_mutex_unlock(&q->cache->lock);
    error_set(q->err, FAULT_INPUT, "there is no such utterance");
    return NULL;
}

json_t *answer_hypothesis(const struct monitor_request *q)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct entry *entry = lock_entry(q, &arena);
    if (!entry)
        return NULL;
    json_t *answer = describe(entry, true);
    pthread_mutex_unlock(&q->cache->lock);
    json_set_real(answer, "window", WINDOW_SECONDS);
    return answer;
}

int answer_test_audio(const struct monitor_request *q, struct buffer *out)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct entry *entry = lock_entry(q, &arena);
    if (!entry)
        return -1;
    char *cells[COLUMNS];
    split_source(entry, cells, &arena);
    pthread_mutex_unlock(&q->cache->lock);
    const char *key =
        *q->test_set ? arena_printf(&arena, "tests.%s.corpus", q->test_set) : "test.corpus";
    return sound_write(q, key, cells + PATH, seconds_bounded(strtod(cells[SECONDS], NULL)), out);
}
