#include "corpus/data_folder.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/text_file.h"
#include "base/files/walk.h"
#include "corpus/data_tables.h"
#include "corpus/kaldi/given.h"
#include "corpus/labels/tiers.h"
#include "corpus/scan.h"

#include <math.h>
#include <string.h>

#define COMMAND_REMEDY "if you trust the folder, give --allow-commands"
/* Neighbouring bins of a filterbank correlate at about 0.9, and cepstra hardly at all. */
#define CORRELATION_BETWEEN 0.55
#define WORD_ENDS " \t'\"|<"

struct folder {
    const struct corpus_options *options;
    struct arena *arena;
    struct corpus *corpus;
    struct data_tables tables;
    struct search_path search_path;
    bool *is_own; /* for each recording, whether this listing makes the remarks on it */
    struct given_reader given;
};

bool is_data_folder(const char *folder)
{
    return data_table_exists(folder, RECORDINGS) || data_table_exists(folder, FEATURES);
}

static const char *place_of(const struct folder *f, enum data_table table,
                            const struct listing_entry *entry)
{
    return arena_printf(f->arena, "%s:%d", f->tables.of[table].path, entry->line);
}

/* The key's entry. NULL, with a problem unless there is one already, if it is absent or repeated.
 */
static const struct listing_entry *find(const struct folder *f, enum data_table table,
                                        const char *key, const char **problem)
{
    const struct listing_entry *entry = listing_find(&f->tables.of[table], key);
    if (entry && !entry->duplicate_line)
        return entry;
    if (**problem)
        return NULL;
    *problem = entry ? arena_printf(f->arena, "%s: '%s' is also on line %d; drop one",
                                    place_of(f, table, entry), key, entry->duplicate_line)
                     : arena_printf(f->arena, "%s/%s has no line for '%s'; add one",
                                    f->options->folder, DATA_TABLE_NAMES[table], key);
    return NULL;
}

/* Fills `audio` from a line of wav.scp. Returns the line's problem, or "". */
static const char *locate(struct folder *f, const struct listing_entry *entry,
                          struct audio_source *audio)
{
    const json_t *recipe = f->options->recipe;
    struct rxfilename place;

    if (rxfilename_is_command(entry->value) && !json_get_bool(recipe, "input.commands"))
        return arena_printf(f->arena, "%s: this is a command, and was not run; " COMMAND_REMEDY,
                            place_of(f, RECORDINGS, entry));
    if (rxfilename_is_command(entry->value)) {
        audio->path = arena_strndup(f->arena, entry->value, strlen(entry->value) - 1);
        audio->is_command = true;
        audio->folder = f->search_path.folders[0];
    } else if (*entry->value && rxfilename_parse(entry->value, f->arena, &place)) {
        audio->path = place.path;
        audio->offset = place.offset;
    }
    return *audio->path ? ""
                        : arena_printf(f->arena, "%s: expected ID PATH; correct the line",
                                       place_of(f, RECORDINGS, entry));
}

static int check_commands(const struct folder *f, struct error *err)
{
    const struct data_tables *t = &f->tables;
    if (t->recordings > 0 && t->commands == t->recordings &&
        !json_get_bool(f->options->recipe, "input.commands"))
        return fail(err, FAULT_INPUT,
                    "%s:%d: the recordings are commands, and were not run; " COMMAND_REMEDY "%s",
                    t->of[RECORDINGS].path, t->first_line,
                    f->tables.of[FEATURES].path ? ", or set input.features to true" : "");
    return 0;
}

struct segment_line {
    const char *recording;
    double start, end, channel; /* Kaldi counts channels from 0 */
};

static bool parse_segment(char *text, struct segment_line *s)
{
    double *numbers[] = {&s->start, &s->end, &s->channel};
    s->recording = text_next_field(&text);
    size_t count = 0;
    for (char *field = text_next_field(&text); field; field = text_next_field(&text)) {
        char *end = NULL;
        if (count == COUNT_OF(numbers) || !isfinite(*numbers[count++] = strtod(field, &end)) ||
            *end)
            return false;
    }
    return s->recording && count >= 2 && s->start >= 0 && (s->end > s->start || s->end == -1) &&
           s->channel >= -1 && s->channel < INT16_MAX;
}

static void attach_audio(struct folder *f, struct corpus_item *item)
{
    struct segment_line s = {item->id, 0, -1, -1};
    const struct listing_entry *segment =
        f->tables.of[SEGMENTS].path ? find(f, SEGMENTS, item->id, &item->problem) : NULL;
    const char *place = segment ? place_of(f, SEGMENTS, segment) : "";
    if (f->tables.of[SEGMENTS].path && !segment)
        return;
    if (segment && !parse_segment(arena_strdup(f->arena, segment->value), &s))
        item->problem = arena_printf(f->arena,
                                     "%s: expected ID RECORDING START END, with an END of -1 or "
                                     "after START; correct the line",
                                     place);
    const struct listing_entry *entry =
        s.recording ? find(f, RECORDINGS, s.recording, &item->problem) : NULL;
    if (!entry)
        return;

    item->source.recording = s.recording;
    if (*item->problem)
        return;
    item->problem = locate(f, entry, &item->source.audio);
    item->source.audio.channel = s.channel >= 0 ? (int32_t)s.channel + 1 : 0;
    item->source_place = place_of(f, RECORDINGS, entry);
    item->span_place = place;
    item->start = s.start;
    item->end = s.end;
}

static double mean_correlation(const struct matrix *m)
{
    double total = 0;
    for (int32_t column = 1; column < m->columns; column++) {
        double a = 0, b = 0, aa = 0, bb = 0, ab = 0;
        for (size_t row = 0; row < (size_t)m->rows; row++) {
            const float *pair = m->values.items + row * (size_t)m->columns + column - 1;
            a += pair[0];
            b += pair[1];
            aa += (double)pair[0] * pair[0];
            bb += (double)pair[1] * pair[1];
            ab += (double)pair[0] * pair[1];
        }
        total += (ab - a * b / m->rows) /
                 sqrt(MAX((aa - a * a / m->rows) * (bb - b * b / m->rows), 1e-20));
    }
    return total / (m->columns - 1);
}

static void attach_features(struct folder *f, struct corpus_item *item)
{
    const struct listing_entry *entry = find(f, FEATURES, item->id, &item->problem);
    struct rxfilename place;
    if (*item->problem)
        return;
    if (!*entry->value || rxfilename_is_command(entry->value) ||
        !rxfilename_parse(entry->value, f->arena, &place)) {
        item->problem =
            arena_printf(f->arena, "%s: expected ID PATH:OFFSET; write the features to an archive",
                         place_of(f, FEATURES, entry));
        return;
    }
    item->source.features = place;
    item->source_place = place_of(f, FEATURES, entry);
}

static struct corpus_item *add_item(struct folder *f, const char *key)
{
    /* Leaves room for ".TextGrid" and the suffix of a partial file. */
    enum { NAME_BYTES_MAX = 230 };
    struct corpus_item item = corpus_item_new(arena_strdup(f->arena, key), "");
    struct buffer name = {0};
    file_name_write(&name, key);
    item.source.file = arena_strdup(f->arena, buffer_text(&name));
    if (name.size > NAME_BYTES_MAX)
        item.problem = "its id is too long for the name of a file; shorten it to 230 bytes";
    buffer_free(&name);
    vector_push(&f->corpus->items, item);
    return &f->corpus->items.items[f->corpus->items.count - 1];
}

static void add_utterance(struct folder *f, const char *key)
{
    struct corpus_item *item = add_item(f, key);
    const char *unneeded = "";
    bool wants_text = f->options->needs_text || listing_find(&f->tables.of[TEXT], key);
    const struct listing_entry *text = find(f, TEXT, key, wants_text ? &item->problem : &unneeded);
    const struct listing_entry *speaker = find(f, SPEAKERS, key, &item->source.note);
    if (text) {
        item->text = arena_strdup(f->arena, text->value);
        item->place = place_of(f, TEXT, text);
    }
    if (text && !text_is_valid(text->value))
        item->problem =
            arena_printf(f->arena, "%s: not %s; " TEXT_ENCODING_REMEDY, item->place,
                         text_encoding_name(json_get_text(f->options->recipe, "input.encoding")));
    if (f->tables.of[SPEAKERS].path)
        item->speaker = speaker ? arena_strdup(f->arena, speaker->value) : item->id;
    else
        item->source.note = "";
    if (!row_choice_holds(f->options->rows, item->speaker, key)) {
        f->corpus->items.count--;
        return;
    }
    const struct listing *recordings = &f->tables.of[RECORDINGS];
    if (f->tables.listed_in == RECORDINGS && listing_find(recordings, key))
        f->is_own[symbols_find(&recordings->keys, key)] = true;
    if (f->tables.listed_in == FEATURES)
        attach_features(f, item);
    else
        attach_audio(f, item);
}

static int compare_items(const void *left, const void *right)
{
    const struct corpus_item *a = left;
    const struct corpus_item *b = right;
    int order = strcmp(a->speaker, b->speaker);
    return order != 0 ? order : strcmp(a->id, b->id);
}

/* Every id that a file names gets a row, so that one which the others lack is reported. */
static void add_all(struct folder *f)
{
    const enum data_table naming[] = {f->tables.listed_in, TEXT, SPEAKERS};
    const struct listing *recordings = &f->tables.of[RECORDINGS];
    struct symbols ids = {0};
    f->is_own = arena_new(f->arena, bool, recordings->entries.count + 1);
    for (size_t at = 0; at < COUNT_OF(naming); at++) {
        for (int32_t i = 0; i < f->tables.of[naming[at]].keys.count; i++)
            symbols_add(&ids, f->tables.of[naming[at]].keys.names[i]);
    }
    for (int32_t i = 0; i < ids.count; i++)
        add_utterance(f, ids.names[i]);
    for (size_t i = 0; f->tables.listed_in == SEGMENTS && i < recordings->entries.count; i++) {
        const char *key = recordings->keys.names[i];
        f->is_own[i] = row_choice_holds(f->options->rows, "", key);
        if (f->is_own[i] && symbols_find(&f->tables.segmented, key) < 0 &&
            symbols_find(&ids, key) < 0)
            add_item(f, key)->problem =
                arena_printf(f->arena, "%s: '%s' has no segments; add some, or drop the line",
                             place_of(f, RECORDINGS, &recordings->entries.items[i]), key);
    }
    symbols_free(&ids);
    vector_sort(&f->corpus->items, compare_items);
}

static bool read_matrix(struct folder *f, size_t index, int32_t dim)
{
    const struct listing *list = &f->tables.of[FEATURES];
    const char *value = list->entries.items[index].value;
    struct rxfilename place;
    struct error ignored;
    if (!*value || rxfilename_is_command(value) || !rxfilename_parse(value, f->arena, &place))
        return false;
    place.path = search_path_resolve(&f->search_path, place.path, f->arena);
    return given_read(&f->given, &place, list->keys.names[index], dim, &ignored) == 0;
}

/* The width that most of an even sample has, so that one odd matrix is the one left out. */
static int32_t usual_dim(struct folder *f)
{
    enum { SAMPLE = 51 };
    size_t count = f->tables.of[FEATURES].entries.count;
    int32_t votes[GIVEN_DIM_MAX + 1] = {0};
    int32_t usual = 0;
    for (size_t i = 0; i < count; i += count / SAMPLE + 1) {
        if (read_matrix(f, i, 0) && ++votes[f->given.matrix.columns] > votes[usual])
            usual = f->given.matrix.columns;
    }
    return usual;
}

/* The first matrices show whether the features are a filterbank. */
static int judge_features(struct folder *f, struct error *err)
{
    enum { CORRELATED_MAX = 200 };
    const struct symbols *shifts = &f->tables.of[SHIFT].keys;
    struct given_features *known = &f->corpus->given;
    known->frame_shift_ms = shifts->count
                                ? 1000 * strtod(shifts->names[0], NULL)
                                : json_get_real(f->options->recipe, "features.frame_shift_ms");
    known->dim = usual_dim(f);
    size_t count = MIN(f->tables.of[FEATURES].entries.count, (size_t)DATA_FEATURES_JUDGED);
    double correlation = 0;
    for (size_t i = 0, matrices = 0; i < count && matrices < CORRELATED_MAX; i++) {
        if (!read_matrix(f, i, known->dim))
            continue;
        matrices++;
        correlation += mean_correlation(&f->given.matrix) - CORRELATION_BETWEEN;
        known->dim = f->given.matrix.columns;
    }
    known->is_filterbank = correlation > 0;
    return known->frame_shift_ms >= 2 && known->frame_shift_ms <= 30
               ? 0
               : fail(err, FAULT_INPUT, "%s/frame_shift:1: make it 0.002 to 0.03 seconds",
                      f->options->folder);
}

/* A table that is there and cannot be read must not pass for one that is absent. */
static int check_tables(const struct folder *f, const struct buffer *listing, struct error *err)
{
    struct walk_entry entry;
    for (size_t at = 0; walk_next(listing, &at, &entry);) {
        const char *name = walk_path_below(f->options->folder, entry.path);
        for (enum data_table table = 0; table < DATA_TABLE_COUNT; table++) {
            bool is_needed = table != FEATURES || f->options->prefers_features;
            if ((entry.kind == WALK_BROKEN || entry.kind == WALK_SPECIAL) && is_needed &&
                strcmp(name, DATA_TABLE_NAMES[table]) == 0)
                return fail(err, FAULT_INPUT, "cannot read %s: %s; mend it or remove it",
                            entry.path, *entry.detail ? entry.detail : "it is not a plain file");
        }
    }
    return 0;
}

/* A further reading of wav.scp, which compares each line with the kept ones and the files found. */
struct comparison {
    struct folder *folder;
    struct symbols values, names;
    bool *is_seen, *is_listed; /* for each of those */
    struct buffer words;
};

static void note_listed(struct comparison *c, const char *path)
{
    int32_t name = symbols_find(&c->names, basename(path));
    if (name >= 0)
        c->is_listed[name] = true;
}

/* Recordings are known by their file names here, since a command may name them in any way. */
static void compare_line(void *context, const char *key, const char *value, int32_t line)
{
    struct comparison *c = context;
    struct folder *f = c->folder;
    int32_t known = symbols_find(&c->values, value);
    int32_t entry = known < 0 ? -1 : symbols_find(&f->tables.of[RECORDINGS].keys, key);
    if (entry >= 0 && c->is_seen[known] && f->is_own[entry] &&
        f->tables.of[RECORDINGS].entries.items[entry].line == line)
        remarks_add(&f->corpus->remarks, REMARK_REPEATED_RECORDING, key, f->arena);
    if (known >= 0)
        c->is_seen[known] = true;
    note_listed(c, value);
    buffer_clear(&c->words);
    buffer_add_text(&c->words, value);
    for (char *rest = c->words.data; rest;)
        note_listed(c, strsep(&rest, WORD_ENDS));
}

static bool is_recording(const struct walk_entry *entry)
{
    return entry->kind == WALK_FILE && has_audio_extension(entry->path);
}

static int remark_on_recordings(struct folder *f, const struct buffer *listing, struct error *err)
{
    const struct listing *list = &f->tables.of[RECORDINGS];
    struct comparison c = {.folder = f};
    struct walk_entry entry;
    for (size_t i = 0; i < list->entries.count; i++)
        symbols_add(&c.values, list->entries.items[i].value);
    for (size_t at = 0; walk_next(listing, &at, &entry);) {
        if (is_recording(&entry))
            symbols_add(&c.names, basename(entry.path));
    }
    c.is_seen = arena_new(f->arena, bool, c.values.count + 1);
    c.is_listed = arena_new(f->arena, bool, c.names.count + 1);
    int status =
        c.values.count + c.names.count == 0
            ? 0
            : data_table_scan(&f->tables, RECORDINGS, f->options->recipe, compare_line, &c, err);
    for (size_t at = 0; walk_next(listing, &at, &entry);) {
        if (is_recording(&entry) && !c.is_listed[symbols_find(&c.names, basename(entry.path))])
            remarks_add(&f->corpus->remarks, REMARK_UNLISTED_RECORDING, entry.path, f->arena);
    }
    symbols_free(&c.values);
    symbols_free(&c.names);
    buffer_free(&c.words);
    return status;
}

/* A folder with too many files leaves the listing empty, and is surveyed. */
static int walk(struct folder *f, struct buffer *listing, struct error *err)
{
    const struct corpus_options *o = f->options;
    struct walk_options limits = {"", o->names_max ? o->names_max : WALK_ALL,
                                  .crowded_above = o->names_max};
    if (input_walk_with(o->folder, &limits, listing, err) || check_tables(f, listing, err))
        return -1;
    struct walk_entry entry;
    for (size_t at = 0; f->tables.listed_in != FEATURES && walk_next(listing, &at, &entry);)
        f->corpus->is_too_large |= walk_is_unentered(entry.kind);
    listing->size = f->corpus->is_too_large ? 0 : listing->size;
    return 0;
}

static int list_rows(struct folder *f, struct error *err)
{
    const struct corpus_options *o = f->options;
    SCOPED(buffer_free) struct buffer listing = {0};
    if (row_choice_is_first(o->rows) && walk(f, &listing, err))
        return -1;
    if (o->needs_text && !f->tables.of[TEXT].path)
        return fail(
            err, FAULT_INPUT,
            "%s is a Kaldi data folder with no file 'text'; add one, with lines of ID WORD...",
            o->folder);
    f->search_path = search_path_for(arena_printf(f->arena, "%s/text", o->folder),
                                     json_get_text(o->recipe, "input.folder"), f->arena);
    bool has_audio = f->tables.listed_in != FEATURES;
    if (data_tables_read(&f->tables, o, err) || check_commands(f, err) ||
        (!has_audio && f->corpus->given.frame_shift_ms == 0 && judge_features(f, err)))
        return -1;
    if (row_choice_overflowed(o->rows))
        return 0;
    add_all(f);
    if (f->corpus->items.count == 0 && row_choice_is_whole(o->rows))
        return fail(err, FAULT_INPUT, "%s lists no utterances; fill in wav.scp and text",
                    o->folder);
    return has_audio ? remark_on_recordings(f, &listing, err) : 0;
}

int data_folder_list(const struct corpus_options *options, struct arena *arena,
                     struct corpus *corpus, struct error *err)
{
    struct folder f = {.options = options, .arena = arena, .corpus = corpus};
    data_tables_find(&f.tables, options, arena);
    bool failed = options->walked ? check_tables(&f, options->walked, err) ||
                                        remark_on_recordings(&f, options->walked, err)
                                  : list_rows(&f, err);
    data_tables_free(&f.tables);
    given_reader_close(&f.given);
    return failed ? -1 : 0;
}
