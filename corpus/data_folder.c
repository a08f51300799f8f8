#include "corpus/data_folder.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/text_file.h"
#include "base/files/walk.h"
#include "corpus/kaldi/given.h"
#include "corpus/labels/tiers.h"
#include "corpus/scan.h"

#include <math.h>
#include <string.h>

#define COMMAND_REMEDY "if you trust the folder, give --allow-commands"
/* Neighbouring bins of a filterbank correlate at about 0.9, and cepstra hardly at all. */
#define CORRELATION_BETWEEN 0.55
#define WORD_ENDS " \t'\"|<"

enum part { RECORDINGS, SEGMENTS, FEATURES, TEXT, SPEAKERS, SHIFT, PART_COUNT };

static const char *const FILE_NAMES[PART_COUNT] = {"wav.scp", "segments", "feats.scp",
                                                   "text",    "utt2spk",  "frame_shift"};

struct folder {
    const struct corpus_options *options;
    struct arena *arena;
    struct corpus *corpus;
    struct listing parts[PART_COUNT]; /* the path of one that is absent is NULL */
    struct search_path search_path;
    bool *is_used; /* for each recording; NULL if features are read */
    struct given_reader given;
    double correlation; /* summed over the first matrices; above 0 for a filterbank */
    int32_t matrices, tries;
};

static bool has_file(const char *folder, enum part part)
{
    struct input_info info;
    return input_inspect(path_printf("%s/%s", folder, FILE_NAMES[part]).text, &info) == 0 &&
           !info.is_folder;
}

bool is_data_folder(const char *folder)
{
    return has_file(folder, RECORDINGS) || has_file(folder, FEATURES);
}

static const char *place_of(const struct folder *f, enum part part,
                            const struct listing_entry *entry)
{
    return arena_printf(f->arena, "%s:%d", f->parts[part].path, entry->line);
}

/* The key's entry. NULL, with a problem unless there is one already, if it is absent or repeated.
 */
static const struct listing_entry *find(const struct folder *f, enum part part, const char *key,
                                        const char **problem)
{
    const struct listing_entry *entry = listing_find(&f->parts[part], key);
    if (entry && !entry->duplicate_line)
        return entry;
    if (**problem)
        return NULL;
    *problem = entry ? arena_printf(f->arena, "%s: '%s' is also on line %d; drop one",
                                    place_of(f, part, entry), key, entry->duplicate_line)
                     : arena_printf(f->arena, "%s/%s has no line for '%s'; add one",
                                    f->options->folder, FILE_NAMES[part], key);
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
    const struct listing *list = &f->parts[RECORDINGS];
    size_t count = list->entries.count;
    size_t refused = 0;
    for (size_t i = 0; i < count && !json_get_bool(f->options->recipe, "input.commands"); i++)
        refused += rxfilename_is_command(list->entries.items[i].value);
    if (count > 0 && refused == count)
        return fail(err, FAULT_INPUT,
                    "%s:%d: the recordings are commands, and were not run; " COMMAND_REMEDY "%s",
                    list->path, list->entries.items[0].line,
                    f->parts[FEATURES].path ? ", or set input.features to true" : "");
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
        f->parts[SEGMENTS].path ? find(f, SEGMENTS, item->id, &item->problem) : NULL;
    const char *place = segment ? place_of(f, SEGMENTS, segment) : "";
    if (f->parts[SEGMENTS].path && !segment)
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
    f->is_used[entry - f->parts[RECORDINGS].entries.items] = true;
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

/* The first matrices show whether the features are a filterbank. */
static void sample_features(struct folder *f, const char *id, struct rxfilename place)
{
    enum { CORRELATED_MAX = 200, TRIES_MAX = 4000 };
    struct given_features *known = &f->corpus->given;
    struct error ignored;
    if (f->matrices == CORRELATED_MAX || f->tries++ >= TRIES_MAX)
        return;
    place.path = search_path_resolve(&f->search_path, place.path, f->arena);
    if (given_read(&f->given, &place, id, known->dim, &ignored))
        return;
    f->matrices++;
    f->correlation += mean_correlation(&f->given.matrix) - CORRELATION_BETWEEN;
    known->dim = f->given.matrix.columns;
    known->is_filterbank = f->correlation > 0;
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
    sample_features(f, item->id, place);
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
    bool wants_text = f->options->needs_text || listing_find(&f->parts[TEXT], key);
    const struct listing_entry *text = find(f, TEXT, key, wants_text ? &item->problem : &unneeded);
    const struct listing_entry *speaker = find(f, SPEAKERS, key, &item->source.note);
    if (text) {
        item->text = arena_strdup(f->arena, text->value);
        item->place = place_of(f, TEXT, text);
    }
    if (text && !text_is_valid(text->value))
        item->problem = arena_printf(f->arena, "%s: not UTF-8; " TEXT_ENCODING_REMEDY, item->place);
    if (f->parts[SPEAKERS].path)
        item->speaker = speaker ? arena_strdup(f->arena, speaker->value) : item->id;
    else
        item->source.note = "";
    if (f->is_used)
        attach_audio(f, item);
    else
        attach_features(f, item);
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
    enum part listed_in = !f->is_used ? FEATURES : f->parts[SEGMENTS].path ? SEGMENTS : RECORDINGS;
    const enum part naming[] = {listed_in, TEXT, SPEAKERS};
    const struct listing *recordings = &f->parts[RECORDINGS];
    struct symbols ids = {0};
    for (size_t at = 0; at < COUNT_OF(naming); at++) {
        for (int32_t i = 0; i < f->parts[naming[at]].keys.count; i++)
            symbols_add(&ids, f->parts[naming[at]].keys.names[i]);
    }
    for (int32_t i = 0; i < ids.count; i++)
        add_utterance(f, ids.names[i]);
    for (size_t i = 0; f->is_used && i < recordings->entries.count; i++) {
        const char *key = recordings->keys.names[i];
        if (!f->is_used[i] && symbols_find(&ids, key) < 0)
            add_item(f, key)->problem =
                arena_printf(f->arena, "%s: '%s' has no segments; add some, or drop the line",
                             place_of(f, RECORDINGS, &recordings->entries.items[i]), key);
    }
    symbols_free(&ids);
    vector_sort(&f->corpus->items, compare_items);
}

/* The width that most of an even sample has, so that one odd matrix is the one left out. */
static int32_t usual_dim(struct folder *f)
{
    enum { SAMPLE = 51 };
    const struct listing *list = &f->parts[FEATURES];
    int32_t votes[GIVEN_DIM_MAX + 1] = {0};
    int32_t usual = 0;
    for (size_t i = 0; i < list->entries.count; i += list->entries.count / SAMPLE + 1) {
        const char *value = list->entries.items[i].value;
        struct rxfilename place;
        struct error ignored;
        if (!*value || rxfilename_is_command(value) || !rxfilename_parse(value, f->arena, &place))
            continue;
        place.path = search_path_resolve(&f->search_path, place.path, f->arena);
        if (given_read(&f->given, &place, list->keys.names[i], 0, &ignored) == 0 &&
            ++votes[f->given.matrix.columns] > votes[usual])
            usual = f->given.matrix.columns;
    }
    return usual;
}

/* A part that is there and cannot be read must not pass for one that is absent. */
static int check_parts(const struct folder *f, const struct buffer *listing, struct error *err)
{
    struct walk_entry entry;
    for (size_t at = 0; walk_next(listing, &at, &entry);) {
        const char *name = walk_path_below(f->options->folder, entry.path);
        for (enum part part = 0; part < PART_COUNT; part++) {
            bool is_needed = part != FEATURES || f->options->prefers_features;
            if ((entry.kind == WALK_BROKEN || entry.kind == WALK_SPECIAL) && is_needed &&
                strcmp(name, FILE_NAMES[part]) == 0)
                return fail(err, FAULT_INPUT, "cannot read %s: %s; mend it or remove it",
                            entry.path, *entry.detail ? entry.detail : "it is not a plain file");
        }
    }
    return 0;
}

/* Recordings are known by their file names here, since a command may name them in any way. */
static void remark_on_recordings(struct folder *f, const struct buffer *listing)
{
    const struct listing *list = &f->parts[RECORDINGS];
    struct symbols values = {0};
    struct symbols names = {0};
    for (size_t i = 0; i < list->entries.count; i++) {
        char *value = arena_strdup(f->arena, list->entries.items[i].value);
        if (symbols_find(&values, value) >= 0)
            remarks_add(&f->corpus->remarks, REMARK_REPEATED_RECORDING, list->keys.names[i],
                        f->arena);
        symbols_add(&values, value);
        symbols_add(&names, basename(value));
        for (char *word = strsep(&value, WORD_ENDS); word; word = strsep(&value, WORD_ENDS))
            symbols_add(&names, basename(word));
    }
    struct walk_entry entry;
    for (size_t at = 0; walk_next(listing, &at, &entry);) {
        if (entry.kind == WALK_FILE && has_audio_extension(entry.path) &&
            symbols_find(&names, basename(entry.path)) < 0)
            remarks_add(&f->corpus->remarks, REMARK_UNLISTED_RECORDING, entry.path, f->arena);
    }
    symbols_free(&values);
    symbols_free(&names);
}

static int read_parts(struct folder *f, struct error *err)
{
    const struct corpus_options *o = f->options;
    for (enum part part = 0; part < PART_COUNT; part++) {
        /* Paths are bytes, whatever the encoding of the text. */
        const char *encoding = part == TEXT ? json_get_text(o->recipe, "input.encoding") : "";
        if (has_file(o->folder, part) &&
            listing_read(&f->parts[part],
                         arena_printf(f->arena, "%s/%s", o->folder, FILE_NAMES[part]), encoding,
                         err))
            return -1;
    }
    if (o->needs_text && !f->parts[TEXT].path)
        return fail(
            err, FAULT_INPUT,
            "%s is a Kaldi data folder with no file 'text'; add one, with lines of ID WORD...",
            o->folder);
    f->search_path = search_path_for(arena_printf(f->arena, "%s/text", o->folder),
                                     json_get_text(o->recipe, "input.folder"), f->arena);
    if (f->parts[RECORDINGS].path && !(o->prefers_features && f->parts[FEATURES].path)) {
        f->is_used = arena_new(f->arena, bool, f->parts[RECORDINGS].entries.count + 1);
        return check_commands(f, err);
    }
    double shift = f->parts[SHIFT].keys.count ? 1000 * strtod(f->parts[SHIFT].keys.names[0], NULL)
                                              : json_get_real(o->recipe, "features.frame_shift_ms");
    f->corpus->given.frame_shift_ms = shift;
    f->corpus->given.dim = usual_dim(f);
    return shift >= 2 && shift <= 30
               ? 0
               : fail(err, FAULT_INPUT, "%s/frame_shift:1: make it 0.002 to 0.03 seconds",
                      o->folder);
}

int data_folder_list(const struct corpus_options *options, struct arena *arena,
                     struct corpus *corpus, struct error *err)
{
    struct folder f = {.options = options, .arena = arena, .corpus = corpus};
    struct buffer listing = {0};
    bool failed = input_walk(options->folder, "", WALK_ALL, &listing, err) ||
                  check_parts(&f, &listing, err) || read_parts(&f, err);
    int status = failed ? -1 : 0;
    if (status == 0)
        add_all(&f);
    if (status == 0 && f.is_used)
        remark_on_recordings(&f, &listing);
    buffer_free(&listing);
    if (status == 0 && corpus->items.count == 0)
        status = fail(err, FAULT_INPUT, "%s lists no utterances; fill in wav.scp and text",
                      options->folder);
    for (size_t i = 0; i < PART_COUNT; i++)
        listing_free(&f.parts[i]);
    given_reader_close(&f.given);
    return status;
}
