#include "corpus/table_rows.h"

#include "base/files/inputs.h"
#include "base/files/walk.h"
#include "base/text.h"
#include "corpus/labels/tiers.h"
#include "corpus/row_choice.h"
#include "corpus/scan.h"
#include "corpus/table_search.h"
#include "corpus/transcripts/markup.h"

#include <string.h>

enum { NAME_BYTES_MAX = 230, ID_BYTES_MAX = 1024, SHOWN_BYTES = 200, TABLES_NAMED = 8 };

struct lister {
    struct table_search search; /* first, since it is the tables' context */
    const struct corpus_options *options;
    struct arena *arena;
    struct corpus *corpus;
    struct file_path home;   /* of the table that is being read */
    bool has_several_homes;  /* so that ids start with the table's folder */
    bool is_checking_others; /* in the second reading, of the rows that other listings keep */
    bool has_free_speakers;  /* which do not follow from the ids */
    size_t rows;
    struct symbols ids, paths;
    VECTOR(size_t) item_of_id, item_of_path; /* the first */
    struct buffer id, speaker, recording;
};

/* What follows the folders that a path has in common with the corpus's. */
static const char *beyond_root(const struct lister *l, const char *path)
{
    const char *root = l->search.finder.root.folder;
    size_t shared = 0;
    size_t i = 0;
    for (; root[i] && root[i] == path[i]; i++)
        shared = root[i] == '/' ? i + 1 : shared;
    return path + (!root[i] && path[i] == '/' ? i + 1 : shared);
}

static void add_stem(struct buffer *out, const char *path)
{
    text_add_repaired(out, path);
    buffer_add_text(out, "");
    if (has_audio_extension(path) && path_extension(out->data) > path_name(out->data))
        out->size -= strlen(path_extension(path));
    out->data[out->size] = '\0';
}

struct location {
    struct file_path name, path;
    bool is_sought;
    enum finding finding;
};

static void seek(struct lister *l, const struct table *table, const struct table_row *row,
                 struct location *at)
{
    if (!at->is_sought && !row->problem)
        at->finding = recording_find(&l->search.finder,
                                     &(struct recording_query){at->name.text, l->home.text,
                                                               table->audio_folder, row->speaker},
                                     &at->path);
    at->is_sought = true;
}

/* Every listing does this for every row, so it looks for the recording only where the name does not
 * say which folder that is in. */
static void name_row(struct lister *l, const struct table *table, const struct table_row *row,
                     struct location *at)
{
    const char *name = at->name.text;
    bool is_bare = !strchr(name, '/') && !table->audio_folder && !row->id;
    if (is_bare || recording_name_is_windows(name))
        seek(l, table, row, at);
    bool is_found = at->finding == RECORDING_FOUND || at->finding == RECORDING_OF_SPEAKER;
    const char *found = is_found ? beyond_root(l, at->path.text) : "";
    const char *home = walk_path_below(l->search.finder.root.folder, l->home.text);
    buffer_clear(&l->recording);
    if (at->finding == RECORDING_OF_SPEAKER || (is_found && !is_bare))
        add_stem(&l->recording, found);
    else if (*name == '/' || strncmp(name, "../", 3) == 0)
        add_stem(
            &l->recording,
            beyond_root(
                l, recording_name(path_printf("%s/%s", *name == '/' ? "" : l->home.text, name).text)
                       .text));
    else if (*name && l->has_several_homes && *home)
        add_stem(&l->recording, path_printf("%s/%s", home, name).text);
    else
        add_stem(&l->recording, name);

    const char *placed = is_found ? found : buffer_text(&l->recording);
    buffer_clear(&l->speaker);
    text_add_repaired(&l->speaker, row->speaker          ? row->speaker
                                   : strchr(placed, '/') ? path_parent(placed).text
                                                         : "");
    l->has_free_speakers |= row->speaker || is_found || row->id;

    buffer_clear(&l->id);
    text_add_repaired(&l->id, row->id ? row->id : buffer_text(&l->recording));
    if (l->id.size == 0 || l->id.size > ID_BYTES_MAX) {
        buffer_clear(&l->id);
        text_add_repaired(&l->id,
                          path_printf("%s:%d", beyond_root(l, table->path), row->line).text);
    } else if (!row->id && (row->start > 0 || row->end > 0)) {
        buffer_printf(&l->id, "_%07.0f-%07.0f", MIN(row->start, 1e9) * 1000,
                      MIN(row->end, 1e9) * 1000);
    }
}

/* An id keeps its folders in the name of its TextGrid only if they are plain ones. NULL if it is
 * too long. */
static const char *file_of(const char *id, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer escaped = {0};
    bool is_plain = !strchr(id, '%') && !strstr(id, SCAN_OUTPUT_SUFFIX "/");
    for (size_t at = 0, part = 0; is_plain && at <= strlen(id); at += part + 1) {
        part = strcspn(id + at, "/");
        is_plain = part > 0 && id[at] != '.' && part <= NAME_BYTES_MAX;
    }
    if (is_plain)
        return id;
    file_name_write(&escaped, id);
    return escaped.size <= NAME_BYTES_MAX ? arena_strdup(arena, escaped.data) : NULL;
}

static const char *problem_of(struct lister *l, const struct table *table,
                              const struct table_row *row, struct location *at)
{
    if (row->problem)
        return row->problem;
    if (!row->file || !*at->name.text)
        return "it names no recording; add the file's name, or drop the line";
    int shown = text_fit(row->file, SHOWN_BYTES);
    if (strstr(row->file, "://"))
        return arena_printf(
            l->arena, "'%.*s' is a URL, which is never opened; download it, and name the file",
            shown, row->file);
    seek(l, table, row, at);
    if (at->finding == RECORDING_ABSENT)
        return arena_printf(l->arena,
                            "there is no recording '%.*s'; put it below %s, name its folder in "
                            "input.folder, or drop the line",
                            shown, row->file, l->home.text);
    if (at->finding == RECORDING_AMBIGUOUS)
        return arena_printf(l->arena,
                            "several recordings are named '%.*s', such as %s; write its folder too",
                            shown, row->file, at->path.text);
    if (!row->text && l->options->needs_text)
        return arena_printf(l->arena,
                            "'%.*s' has no transcript; write what is said in it, or drop the line",
                            shown, row->file);
    return NULL;
}

static void mark_repeated(struct lister *l, struct corpus_item *item, const char *other_place)
{
    if (!*item->problem)
        item->problem = arena_printf(
            l->arena, "%s: '%s' is also at %s; drop one, or give each its start and end",
            item->place, item->id, other_place);
}

static bool is_same_row(const struct corpus_item *a, const struct corpus_item *b)
{
    return strcmp(a->source.audio.path, b->source.audio.path) == 0 && a->start == b->start &&
           a->end == b->end && a->source.audio.channel == b->source.audio.channel &&
           (a->text && b->text ? strcmp(a->text, b->text) == 0 : a->text == b->text);
}

/* An id with two speakers stays two rows, as it must where two listings keep them. */
static void push_item(struct lister *l, struct corpus_item item)
{
    struct corpus *corpus = l->corpus;
    size_t id = (size_t)symbols_add(&l->ids, item.id);
    if (id == l->item_of_id.count) {
        vector_push(&l->item_of_id, corpus->items.count);
    } else {
        struct corpus_item *first = &corpus->items.items[l->item_of_id.items[id]];
        bool has_same_speaker = strcmp(first->speaker, item.speaker) == 0;
        if (!has_same_speaker || !is_same_row(first, &item))
            mark_repeated(l, first, item.place);
        if (has_same_speaker)
            return;
        mark_repeated(l, &item, first->place);
    }
    size_t path = (size_t)symbols_add(&l->paths, item.source.audio.path);
    if (path == l->item_of_path.count)
        vector_push(&l->item_of_path, corpus->items.count);
    else
        item.source_place = corpus->items.items[l->item_of_path.items[path]].place;
    vector_push(&corpus->items, item);
}

static void keep_row(struct lister *l, const struct table *table, const struct table_row *row,
                     struct location *at)
{
    struct arena *arena = l->arena;
    struct corpus_item item = corpus_item_new(arena_strdup(arena, buffer_text(&l->id)),
                                              arena_strdup(arena, buffer_text(&l->speaker)));
    const char *problem = problem_of(l, table, row, at);
    const char *file = file_of(item.id, arena);
    item.place = item.source_place = item.span_place =
        arena_printf(arena, "%s:%d", table->path, row->line);
    if (!file && !problem)
        problem = "its id is too long for the name of a file; shorten it to 230 bytes";
    item.source.file = file ? file : arena_printf(arena, "%d", row->line);
    item.problem = problem ? arena_printf(arena, "%s: %s", item.place, problem) : "";
    if (at->finding == RECORDING_FOUND || at->finding == RECORDING_OF_SPEAKER)
        item.source.audio.path = arena_strdup(arena, at->path.text);
    if (!problem) {
        const char *recording = row->recording ? row->recording : buffer_text(&l->recording);
        item.source.recording =
            strcmp(recording, item.id) == 0 ? item.id : arena_strdup(arena, recording);
        item.source.note = row->note ? arena_printf(arena, "%s: %s", item.place, row->note) : "";
        item.source.audio.channel = row->channel;
        item.start = row->start;
        item.end = row->end > 0 ? row->end : -1;
    }
    item.text = problem ? "" : row->text ? markup_strip(row->text, MARKUP_PLAIN, arena) : NULL;
    push_item(l, item);
}

static void add_row(const struct table *table, const struct table_row *row)
{
    struct lister *l = table->context;
    struct location at;
    at.name = recording_name(row->file ? row->file : "");
    at.is_sought = false;
    at.finding = RECORDING_ABSENT;
    name_row(l, table, row, &at);
    const char *speaker = buffer_text(&l->speaker);
    l->rows++;
    if (!l->is_checking_others) {
        if (row_choice_takes(l->options->rows, speaker, l->id.data))
            keep_row(l, table, row, &at);
        return;
    }
    int32_t id = symbols_find(&l->ids, l->id.data);
    if (id >= 0 && !row_choice_holds(l->options->rows, speaker, l->id.data))
        mark_repeated(l, &l->corpus->items.items[l->item_of_id.items[id]],
                      path_printf("%s:%d", table->path, row->line).text);
}

static int read_tables(struct lister *l, struct error *err)
{
    for (size_t i = 0; i < l->search.tables.count; i++) {
        struct found_table *found = &l->search.tables.items[i];
        l->home = input_root_of(found->table.path);
        found->table.add = add_row;
        if (found->layout->read(&found->table, err))
            return -1;
    }
    return 0;
}

/* As with LibriSpeech's lists, a recording's own transcript is preferred to its row. */
static void add_entry(struct lister *l, const struct corpus_entry *entry)
{
    struct corpus *corpus = l->corpus;
    int32_t listed = *entry->audio_path ? symbols_find(&l->paths, entry->audio_path) : -1;
    struct corpus_item own = corpus_item_of_entry(entry, l->arena);
    if (!*entry->audio_path) {
        remarks_add(&corpus->remarks, REMARK_OTHER_FILE, beyond_root(l, entry->text_path),
                    l->arena);
    } else if (listed >= 0 && *entry->text_path) {
        struct corpus_item *item = &corpus->items.items[l->item_of_path.items[listed]];
        if (*item->problem || *own.problem || item->start > 0 || item->end > 0) {
            remarks_add(&corpus->remarks, REMARK_OTHER_FILE, beyond_root(l, entry->text_path),
                        l->arena);
            return;
        }
        item->source.note =
            arena_printf(l->arena, "%s is passed over for %s", item->span_place, own.place);
        item->text = own.text;
        item->place = own.place;
        item->source_place = "";
    } else if (listed < 0 && symbols_find(&l->ids, own.id) < 0 &&
               (*entry->text_path || *own.problem ||
                (!l->options->needs_text && l->search.outranked.count == 0))) {
        vector_push(&corpus->items, own);
    } else if (listed < 0) {
        remarks_add(&corpus->remarks, REMARK_NOT_IN_TABLE, beyond_root(l, entry->audio_path),
                    l->arena);
    }
}

/* Accounts for the folder's other files, unless it is too large for one listing. */
static void add_rest_of_folder(struct lister *l)
{
    const struct corpus_options *o = l->options;
    SCOPED(buffer_free) struct buffer all = {0};
    SCOPED(buffer_free) struct buffer rest = {0};
    SCOPED(symbols_free) struct symbols tables = {0};
    if (!row_choice_is_whole(o->rows) ||
        !table_search_walk(&l->search, o->names_max ? o->names_max : WALK_ALL, &all))
        return;
    for (size_t i = 0; i < l->search.tables.count; i++) {
        const struct table *table = &l->search.tables.items[i].table;
        symbols_add(&tables, table->path);
        symbols_add(&tables, table->companion ? table->companion : table->path);
    }
    for (size_t i = 0; i < l->search.outranked.count; i++)
        symbols_add(&tables, l->search.outranked.items[i]);
    struct walk_entry entry;
    for (size_t from = 0, at = 0; walk_next(&all, &at, &entry); from = at) {
        if (symbols_find(&tables, entry.path) < 0)
            buffer_add(&rest, all.data + from, MIN(at, all.size) - from);
    }
    struct corpus_listing listing;
    struct error ignored;
    struct scan_options scan = corpus_scan_options(o);
    scan.walked = &rest;
    scan.needs_text = false;
    corpus_scan(&scan, l->arena, &listing, &l->corpus->remarks, &ignored);
    for (size_t i = 0; i < listing.count; i++)
        add_entry(l, &listing.entries[i]);
}

static void describe(struct lister *l)
{
    SCOPED(buffer_free) struct buffer text = {0};
    const struct table_search *s = &l->search;
    for (size_t i = 0; i < MIN(s->tables.count, (size_t)TABLES_NAMED); i++) {
        const struct table *table = &s->tables.items[i].table;
        buffer_printf(&text, "%s%s (%s%s%s)", i ? "; " : "", s->tables.items[i].layout->name,
                      beyond_root(l, table->path), table->columns ? ", with " : "",
                      table->columns ? table->columns : "");
    }
    if (s->tables.count > TABLES_NAMED)
        buffer_printf(&text, "; and %zu more tables", s->tables.count - TABLES_NAMED);
    l->corpus->layout = arena_strdup(l->arena, text.data);
    for (size_t i = 0; i < s->outranked.count && row_choice_is_first(l->options->rows); i++)
        remarks_add(&l->corpus->remarks, REMARK_OTHER_TABLE, beyond_root(l, s->outranked.items[i]),
                    l->arena);
}

static int compare_items(const void *left, const void *right)
{
    const struct corpus_item *a = left;
    const struct corpus_item *b = right;
    int order = strcmp(a->speaker, b->speaker);
    order = order ? order : strcmp(a->id, b->id);
    return order ? order : strcmp(a->place, b->place);
}

static int list(struct lister *l, struct error *err)
{
    const struct corpus_options *o = l->options;
    if (table_search_run(&l->search, o, err))
        return -1;
    const struct found_table *tables = l->search.tables.items;
    for (size_t i = 1; i < l->search.tables.count; i++)
        l->has_several_homes |= strcmp(input_root_of(tables[i].table.path).text,
                                       input_root_of(tables->table.path).text) != 0;
    if (read_tables(l, err))
        return -1;
    if (l->rows == 0)
        return fail(err, FAULT_INPUT, "%s lists no utterances; add a row for each",
                    tables->table.path);
    l->is_checking_others =
        l->has_free_speakers && !row_choice_is_whole(o->rows) && !row_choice_overflowed(o->rows);
    if (l->is_checking_others && read_tables(l, err))
        return -1;
    /* With no text, an item's place would be taken for its transcript's file. */
    for (size_t i = 0; i < l->corpus->items.count; i++) {
        struct corpus_item *item = &l->corpus->items.items[i];
        item->place = item->text ? item->place : "";
    }
    describe(l);
    if (!tables->table.is_named)
        add_rest_of_folder(l);
    vector_sort(&l->corpus->items, compare_items);
    return 0;
}

int table_rows_list(const struct corpus_options *options, struct arena *arena,
                    struct corpus *corpus, struct error *err)
{
    struct lister l = {.options = options, .arena = arena, .corpus = corpus};
    int status = list(&l, err);
    table_search_free(&l.search);
    symbols_free(&l.ids);
    symbols_free(&l.paths);
    free(l.item_of_id.items);
    free(l.item_of_path.items);
    buffer_free(&l.id);
    buffer_free(&l.speaker);
    buffer_free(&l.recording);
    return status;
}
