#include "corpus/table_search.h"

#include "base/files/inputs.h"
#include "base/files/walk.h"
#include "corpus/passed_over.h"
#include "corpus/scan.h"

#include <string.h>

#define TABLE_NAMES                                                                                \
    "@(*.@(csv|tsv|psv|tab|json|jsonl|ndjson|txt|text|trans|transcription|data|lst|list)?(.gz)|"   \
    "text|transcript*|prompts*)"
#define NOTE_NAMES "@(readme|licen|copying|notes)*"

enum { SAMPLE_NAMES = 2000, SAMPLE_DESCENTS = 8, SAMPLE_TABLES = 200, CROWDED_NAMES = 20000 };

/* Of one folder's tables, only those that match the earliest of these are read: the others repeat
 * them, or list what Common Voice has not accepted. */
static const char *const PREFERRED[] = {"validated.tsv",  "metadata.@(csv|tsv|jsonl)",
                                        "*supervisions*", "!(invalidated.tsv|other.tsv)",
                                        "other.tsv",      "*"};

static bool names_recording(const struct table *table, const char *file)
{
    struct table_search *search = table->context;
    if (search->is_outranked)
        return false;
    struct file_path name = recording_name(file);
    struct file_path home = input_root_of(table->path);
    struct file_path path;
    return recording_find(
               &search->finder,
               &(struct recording_query){name.text, home.text, table->audio_folder, NULL},
               &path) != RECORDING_ABSENT &&
           (table->is_named || has_audio_extension(path.text));
}

static void begin(struct table_search *s, const struct corpus_options *options, bool is_folder)
{
    s->options = options;
    struct file_path root =
        is_folder ? path_printf("%s", options->folder) : input_root_of(options->folder);
    s->finder.root.folder = arena_strdup(&s->arena, root.text);
    s->finder.given.folder = json_get_text(options->recipe, "input.folder");
}

static int try_table(struct table_search *s, const char *path, bool is_named, struct error *err)
{
    struct arena head = {0};
    struct table table = {.path = path,
                          .encoding = json_get_text(s->options->recipe, "input.encoding"),
                          .is_named = is_named,
                          .needs_text = s->options->needs_text,
                          .context = s,
                          .names_recording = names_recording,
                          .arena = &head};
    int status = table_read_head(&table, err);
    table.arena = &s->arena;
    for (const struct layout *layout = LAYOUTS; layout->name; layout++) {
        struct found_table found = {table, layout};
        if (!layout->recognises || !layout->recognises(&found.table))
            continue;
        for (int32_t i = 0; i < table.head_count; i++)
            found.table.head[i] = arena_strdup(&s->arena, table.head[i]);
        vector_push(&s->tables, found);
        break;
    }
    arena_free(&head);
    return status;
}

static void add_entries(const struct table_search *s, const struct buffer *listing,
                        struct buffer *walked)
{
    SCOPED(passed_over_free)
    struct passed_over passed = {.corpus = s->options->folder,
                                 .lexicon = json_get_text(s->options->recipe, "lexicon")};
    struct arena scratch = {0};
    struct walk_entry entry;
    for (size_t at = 0; walk_next(listing, &at, &entry);)
        passed_over_mark(&passed, entry.path, is_sign_of_outputs(path_name(entry.path)),
                         entry.kind == WALK_FILE && has_audio_extension(entry.path));
    for (size_t from = 0, at = 0; walk_next(listing, &at, &entry); from = at) {
        if (entry.kind != WALK_START && !walk_is_unentered(entry.kind) &&
            !passed_over_includes(&passed, entry.path, &(struct remarks){0}, &scratch))
            buffer_add(walked, listing->data + from, MIN(at, listing->size) - from);
    }
    arena_free(&scratch);
}

/* Adds the first range of names of each crowded folder. Returns whether there was any. */
static bool walk_first_ranges(const char *lexicon, struct buffer *listing)
{
    SCOPED(buffer_free) struct buffer ranges = {0};
    struct error ignored;
    struct walk_entry entry;
    bool is_crowded = false;
    bool follows_start = false;
    for (size_t at = 0; walk_next(listing, &at, &entry);) {
        struct walk_options first = {lexicon, WALK_ONE_FOLDER, .names.to = entry.detail};
        if (follows_start && entry.kind == WALK_CROWDED && *entry.detail)
            input_walk_with(entry.path, &first, &ranges, &ignored);
        follows_start = entry.kind == WALK_CROWDED && !*entry.detail;
        is_crowded |= follows_start;
    }
    buffer_add(listing, buffer_text(&ranges), ranges.size);
    return is_crowded;
}

/* Adds to the listing, and returns the last folder that was not entered, or "". If `is_crowded` is
 * given, a folder with very many names is only sampled, and sets it. */
static struct file_path walk(const struct table_search *s, const char *folder, size_t names_max,
                             struct buffer *listing, bool *has_audio, bool *is_crowded)
{
    SCOPED(buffer_free) struct buffer part = {0};
    const char *left = "";
    struct error ignored;
    struct walk_entry entry;
    struct walk_options options = {json_get_text(s->options->recipe, "lexicon"), names_max,
                                   .crowded_above = is_crowded ? CROWDED_NAMES : 0};
    input_walk_with(folder, &options, &part, &ignored);
    if (is_crowded)
        *is_crowded |= walk_first_ranges(options.ignored, &part);
    for (size_t at = 0; walk_next(&part, &at, &entry);) {
        left = walk_is_unentered(entry.kind) && entry.kind != WALK_CROWDED ? entry.path : left;
        *has_audio = *has_audio || (entry.kind == WALK_FILE && has_audio_extension(entry.path));
    }
    buffer_add(listing, buffer_text(&part), part.size);
    return path_printf("%s", left);
}

bool table_search_walk(const struct table_search *search, size_t names_max, struct buffer *walked)
{
    SCOPED(buffer_free) struct buffer listing = {0};
    bool is_whole =
        !*walk(search, search->options->folder, names_max, &listing, &(bool){true}, NULL).text;
    add_entries(search, &listing, walked);
    return is_whole;
}

/* The top of a large corpus may hold folders alone, so the sample goes down to some recordings. */
static void walk_sample(const struct table_search *s, struct buffer *walked, bool *is_crowded)
{
    SCOPED(buffer_free) struct buffer listing = {0};
    struct file_path folder = path_printf("%s", s->options->folder);
    bool has_audio = false;
    for (int i = 0; i < SAMPLE_DESCENTS && *folder.text && !has_audio; i++)
        folder = walk(s, folder.text, SAMPLE_NAMES, &listing, &has_audio, is_crowded);
    add_entries(s, &listing, walked);
}

struct candidate {
    const char *path;
    int folder_bytes;
    size_t preference;
};

typedef VECTOR(struct candidate) candidate_list;

static int compare_folders(const struct candidate *a, const struct candidate *b)
{
    return a->folder_bytes != b->folder_bytes ? a->folder_bytes - b->folder_bytes
                                              : strncmp(a->path, b->path, (size_t)a->folder_bytes);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = compare_folders(a, b);
    order = order ? order : (int)a->preference - (int)b->preference;
    return order ? order : strcmp(a->path, b->path);
}

static struct file_path first_part_of_name(const char *path)
{
    return path_printf("%.*s", (int)strcspn(path_name(path), "."), path_name(path));
}

/* The files that may be tables, the top folder's first. Other text that is named after a recording
 * is its transcript. */
static void find_candidates(struct table_search *s, const struct buffer *walked,
                            candidate_list *found)
{
    SCOPED(symbols_free) struct symbols recordings = {0};
    struct walk_entry entry;
    for (size_t at = 0; walk_next(walked, &at, &entry);) {
        if (has_audio_extension(entry.path))
            symbols_add(&recordings, first_part_of_name(entry.path).text);
    }
    for (size_t at = 0; walk_next(walked, &at, &entry);) {
        if (entry.kind != WALK_FILE || has_audio_extension(entry.path) ||
            (symbols_find(&recordings, first_part_of_name(entry.path).text) >= 0 &&
             !table_name_is(entry.path, "*.@(csv|tsv|jsonl)")) ||
            !table_name_is(entry.path, TABLE_NAMES) || table_name_is(entry.path, NOTE_NAMES))
            continue;
        struct candidate c = {arena_strdup(&s->arena, entry.path),
                              (int)(path_name(entry.path) - entry.path), 0};
        while (!table_name_is(c.path, PREFERRED[c.preference]))
            c.preference++;
        vector_push(found, c);
    }
    vector_sort(found, compare_candidates);
}

static void try_candidates(struct table_search *s, const candidate_list *all)
{
    const struct candidate *chosen = NULL;
    struct error ignored;
    for (const struct candidate *c = all->items; c < all->items + all->count; c++) {
        size_t before = s->tables.count;
        s->is_outranked =
            chosen && compare_folders(chosen, c) == 0 && chosen->preference < c->preference;
        try_table(s, c->path, false, &ignored);
        if (s->tables.count == before)
            continue;
        if (s->is_outranked) {
            vector_push_pointer(&s->outranked, c->path);
            s->tables.count--;
        } else {
            chosen = c;
        }
    }
    s->is_outranked = false;
}

static bool has_own_transcripts(struct table_search *s, const struct buffer *walked)
{
    struct corpus_listing listing;
    struct error ignored;
    size_t recordings = 0;
    size_t transcribed = 0;
    struct scan_options scan = corpus_scan_options(s->options);
    scan.walked = walked;
    corpus_scan(&scan, &s->arena, &listing, &(struct remarks){0}, &ignored);
    for (size_t i = 0; i < listing.count; i++) {
        recordings += *listing.entries[i].audio_path != '\0';
        transcribed += *listing.entries[i].audio_path && *listing.entries[i].text_path;
    }
    return transcribed > 0 && 2 * transcribed >= recordings;
}

bool is_table_corpus(const struct corpus_options *options)
{
    struct input_info info;
    if (options->walked || input_inspect(options->folder, &info))
        return false;
    if (!info.is_folder)
        return true;
    SCOPED(table_search_free) struct table_search s = {0};
    SCOPED(buffer_free) struct buffer walked = {0};
    SCOPED_FREE candidate_list candidates = {0};
    struct error ignored;
    begin(&s, options, true);
    bool is_crowded = false;
    walk_sample(&s, &walked, &is_crowded);
    if (is_crowded && has_own_transcripts(&s, &walked))
        return false;
    if (is_crowded) {
        buffer_clear(&walked);
        walk_sample(&s, &walked, NULL);
    }
    find_candidates(&s, &walked, &candidates);
    if (candidates.count == 0 || has_own_transcripts(&s, &walked))
        return false;
    for (size_t i = 0; i < MIN(candidates.count, (size_t)SAMPLE_TABLES) && s.tables.count == 0; i++)
        try_table(&s, candidates.items[i].path, false, &ignored);
    return s.tables.count > 0;
}

static void search_folder(struct table_search *s, size_t names_max)
{
    SCOPED(buffer_free) struct buffer walked = {0};
    SCOPED_FREE candidate_list candidates = {0};
    table_search_walk(s, names_max, &walked);
    find_candidates(s, &walked, &candidates);
    try_candidates(s, &candidates);
}

int table_search_run(struct table_search *search, const struct corpus_options *options,
                     struct error *err)
{
    struct input_info info;
    input_inspect(options->folder, &info);
    begin(search, options, info.is_folder);
    if (!info.is_folder && info.bytes > 0 && try_table(search, options->folder, true, err))
        return -1;
    if (info.is_folder)
        search_folder(search, WALK_ONE_FOLDER);
    if (info.is_folder && search->tables.count == 0)
        search_folder(search, WALK_ALL);
    if (search->tables.count > 0)
        return 0;
    return fail(err, FAULT_INPUT,
                "%s is not a folder, a recording or a table of recordings; name one of those. A "
                "table is text, such as CSV, with a header that has the columns 'file' and 'text', "
                "or with a JSON object on each line",
                options->folder);
}

void table_search_free(struct table_search *search)
{
    recording_finder_free(&search->finder);
    for (size_t i = 0; i < search->tables.count; i++)
        arena_free(&search->tables.items[i].table.row_arena);
    free(search->tables.items);
    free((void *)search->outranked.items);
    arena_free(&search->arena);
}
