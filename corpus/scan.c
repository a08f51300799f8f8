#include "corpus/scan.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/walk.h"
#include "base/symbols.h"
#include "corpus/audio/audio.h"
#include "corpus/layout.h"
#include "corpus/passed_over.h"

static const char *const NOTE_PREFIXES[] = {"readme", "licen", "copying", "notes"};

struct scan {
    const struct scan_options *options;
    struct arena *arena;
    struct remarks *remarks;
    struct found_files found;
};

/* The path below the corpus folder. */
static const char *below(const struct scan *s, const char *path)
{
    return walk_path_below(s->options->folder, path);
}

static void add_remark(struct scan *s, enum remark kind, const char *path)
{
    remarks_add(s->remarks, kind, below(s, path), s->arena);
}

void scan_remark_repeated(const char *folder, const char *path, const char *earlier,
                          struct remarks *remarks, struct arena *arena)
{
    earlier = walk_path_below(folder, earlier);
    remarks_add(
        remarks, REMARK_REPEATED_FOLDER,
        arena_printf(arena, "%s is %s", walk_path_below(folder, path), *earlier ? earlier : "."),
        arena);
}

static void add_file(struct scan *s, const struct walk_entry *entry)
{
    const char *path = arena_strdup(s->arena, entry->path);
    struct found_file file = {.path = path, .problem = "", .earlier = "", .rank = rank_of(path)};
    if (entry->kind == WALK_FILE && *entry->detail)
        file.earlier = arena_strdup(s->arena, entry->detail);
    else if (entry->kind == WALK_SPECIAL)
        file.problem = arena_printf(
            s->arena, "%s is a pipe, a socket or a device; put a file in its place", path);
    else if (entry->kind != WALK_FILE)
        file.problem =
            arena_printf(s->arena, "cannot read %s: %s; mend it, or move it out of the corpus",
                         path, entry->detail);
    /* An unreadable entry may be a speaker's folder, unless it has a known extension. */
    bool may_be_folder =
        entry->kind == WALK_UNLISTED || (entry->kind == WALK_BROKEN && file.rank == RANK_OTHER);
    const char *name = below(s, path);
    char *stem = may_be_folder ? mem_printf("%s/", name)
                               : mem_printf("%.*s", (int)(path_extension(name) - name), name);
    file.rank = may_be_folder ? 0 : file.rank;
    found_file_name(&s->found, stem, &file);
    vector_push(&s->found.files, file);
    free(stem);
}

static void take_entry(struct scan *s, const struct walk_entry *entry)
{
    /* macOS keeps the attributes of a.wav in ._a.wav. */
    bool is_speech =
        rank_of(entry->path) != RANK_OTHER && strncmp(path_name(entry->path), "._", 2) != 0;
    if (entry->kind == WALK_HIDDEN_FOLDER)
        add_remark(s, REMARK_HIDDEN_FOLDER, entry->path);
    else if (entry->kind == WALK_HIDDEN_FILE)
        add_remark(s, is_speech ? REMARK_HIDDEN_FILE : REMARK_OTHER_FILE, entry->path);
    else if (entry->kind == WALK_REPEATED)
        scan_remark_repeated(s->options->folder, entry->path, entry->detail, s->remarks, s->arena);
    else
        add_file(s, entry);
}

static int find_files(struct scan *s, bool *is_too_large, struct error *err)
{
    const struct scan_options *o = s->options;
    SCOPED(buffer_free) struct buffer listing = {0};
    SCOPED(passed_over_free)
    struct passed_over passed = {.corpus = o->folder, .lexicon = o->lexicon};
    struct walk_options limits = {o->lexicon, o->names_max ? o->names_max : WALK_ALL,
                                  .crowded_above = o->names_max};
    if (input_walk_with(o->folder, &limits, &listing, err))
        return -1;
    struct walk_entry entry;
    for (size_t at = 0; walk_next(&listing, &at, &entry);) {
        *is_too_large |= walk_is_unentered(entry.kind);
        if (entry.kind != WALK_HIDDEN_FILE)
            passed_over_mark(&passed, entry.path, is_sign_of_outputs(path_name(entry.path)),
                             has_audio_extension(entry.path));
    }
    for (size_t at = 0; !*is_too_large && walk_next(&listing, &at, &entry);) {
        /* An unreadable entry may hold recordings, wherever it is. */
        if (walk_is_unreadable(entry.kind) ||
            !passed_over_includes(&passed, entry.path, s->remarks, s->arena))
            take_entry(s, &entry);
    }
    return 0;
}

/* Returns the name of the first layout that the files show, or NULL. */
static const char *apply_layouts(struct found_files *found)
{
    const char *name = NULL;
    found_files_index(found);
    for (const struct layout *layout = LAYOUTS; layout->name; layout++) {
        if (layout->pair && layout->pair(found) && !name)
            name = layout->name;
    }
    return name;
}

static int compare_files(const void *left, const void *right)
{
    const struct found_file *a = left;
    const struct found_file *b = right;
    int order = strcmp(a->key, b->key);
    if (order != 0)
        return order;
    order = a->rank != b->rank ? a->rank - b->rank : strcmp(a->path, b->path);
    return order != 0 ? order : a->line - b->line;
}

static bool is_note(const char *path)
{
    bool has_prefix = false;
    for (size_t i = 0; i < COUNT_OF(NOTE_PREFIXES); i++)
        has_prefix |= strncasecmp(path_name(path), NOTE_PREFIXES[i], strlen(NOTE_PREFIXES[i])) == 0;
    return has_prefix && strcasecmp(path_extension(path), ".txt") == 0;
}

/* Beside a transcript that lacks a recording, a file of any extension is tried. */
static bool holds_audio(const struct found_file *file)
{
    struct audio_header header;
    struct error ignored;
    return !*file->problem &&
           audio_probe(&(struct audio_source){.path = file->path}, &header, &ignored) == 0;
}

static const char *place_of(struct scan *s, const struct found_file *file)
{
    return file->line ? arena_printf(s->arena, "%s:%d", file->path, file->line) : file->path;
}

/* The files of the recording's name follow it, up to `end`. */
static const char *lack_of_transcript(const struct found_file *audio, const struct found_file *end,
                                      struct arena *arena)
{
    const struct found_file *other = audio;
    while (other < end && other->rank != RANK_OTHER)
        other++;
    return arena_printf(arena,
                        "%s has no transcript%s; add a .lab, .txt, .TextGrid, .eaf, .cha, .vtt or "
                        ".srt file of the same name, or Whisper's .json or .tsv",
                        audio->path,
                        other < end ? arena_printf(arena, " (%s is not one)", other->path) : "");
}

/* Makes an entry of the files of one name, which are in order of rank. False if they are not an
 * utterance's. */
static bool pair_files(struct scan *s, const struct found_file *files, size_t count,
                       struct corpus_entry *entry)
{
    const struct found_file *audio = NULL;
    const struct found_file *text = NULL;
    *entry = (struct corpus_entry){files->id, "", "", "", "", "", NULL, 0};
    for (const struct found_file *file = files; file < files + count; file++) {
        const struct found_file **used = rank_is_audio(file->rank) ? &audio : &text;
        if (file->rank == RANK_OTHER && text && !audio && holds_audio(file))
            audio = file;
        else if (file->rank == RANK_OTHER || (!audio && !file->line && is_note(file->path)))
            add_remark(s, REMARK_OTHER_FILE, file->path);
        else if (*used && (*used)->line)
            entry->problem =
                arena_printf(s->arena, "%s: '%s' is also at %s; drop one", place_of(s, *used),
                             path_name(file->id), place_of(s, file));
        else if (*used && file->line)
            entry->note = arena_printf(s->arena, "%s%s%s is passed over for %s", entry->note,
                                       *entry->note ? ". " : "", place_of(s, file), (*used)->path);
        else if (*used)
            entry->note = arena_printf(
                s->arena, "%s%s%s is passed over for %s; rename it if it is of another recording",
                entry->note, *entry->note ? ". " : "", file->path, (*used)->path);
        else
            *used = file;
    }
    entry->audio_path = audio ? audio->path : "";
    entry->text_path = text ? text->path : "";
    entry->text = text ? text->text : NULL;
    entry->line = text ? text->line : 0;
    if (audio && *audio->earlier)
        add_remark(s, REMARK_REPEATED_RECORDING,
                   arena_printf(s->arena, "%s is %s", audio->path, below(s, audio->earlier)));
    if (audio && *audio->problem)
        entry->problem = audio->problem;
    else if (text && *text->problem)
        entry->problem = text->problem;
    else if (text && !audio && text->line)
        entry->problem = arena_printf(
            s->arena, "%s: '%s' has no recording; add its audio file, or drop the line",
            place_of(s, text), path_name(text->id));
    else if (text && !audio)
        entry->problem = arena_printf(s->arena,
                                      "%s has no recording; add an audio file of the same name, or "
                                      "if it lists recordings' transcripts, name it as the corpus",
                                      text->path);
    else if (audio && !text && s->options->needs_text)
        entry->problem = lack_of_transcript(audio, files + count, s->arena);
    return audio || text;
}

/* Why the TextGrid of this id could not be written beside those of `ids`, or NULL. */
static const char *naming_problem(const char *id, const struct symbols *ids, struct arena *arena)
{
    size_t suffix = strlen(SCAN_OUTPUT_SUFFIX);
    if (strlen(id) > PATH_MAX / 2)
        return "its path is too long for its TextGrid's; move it nearer to the corpus folder";
    for (const char *part = id, *end = NULL; !end || *end; part = end + 1) {
        end = strchrnul(part, '/');
        size_t length = (size_t)(end - part);
        if (length + (*end ? 0 : suffix) > NAME_MAX)
            return "its name, or its folder's, is too long for its TextGrid; shorten it";
        if (*end && length > suffix && strncmp(end - suffix, SCAN_OUTPUT_SUFFIX, suffix) == 0 &&
            symbols_find(ids, arena_strndup(arena, id, (size_t)(end - id) - suffix)) >= 0)
            return "its folder has the name of another recording's TextGrid; rename the folder";
    }
    return NULL;
}

static const char *folder_of(const char *id, struct arena *arena)
{
    return arena_strndup(arena, id, (size_t)MAX(path_name(id) - 1 - id, 0));
}

static void make_entries(struct scan *s, struct corpus_listing *listing)
{
    const struct found_file *files = s->found.files.items;
    struct symbols ids = {0};
    listing->entries = arena_new(s->arena, struct corpus_entry, s->found.files.count);
    for (size_t first = 0, end = 0; first < s->found.files.count; first = end) {
        while (end < s->found.files.count && strcmp(files[end].key, files[first].key) == 0)
            end++;
        struct corpus_entry *entry = &listing->entries[listing->count];
        if (!pair_files(s, files + first, end - first, entry))
            continue;
        listing->count++;
        entry->speaker = folder_of(entry->id, s->arena);
        if (symbols_find(&s->found.chapters, entry->speaker) >= 0)
            entry->speaker = folder_of(entry->speaker, s->arena);
        /* Only what has a transcript gets a TextGrid. */
        const char *unfit = *entry->problem || !s->options->needs_text
                                ? NULL
                                : naming_problem(entry->id, &ids, s->arena);
        if (unfit)
            entry->problem = arena_printf(s->arena, "%s: %s", entry->audio_path, unfit);
        symbols_add(&ids, entry->id);
    }
    symbols_free(&ids);
}

int corpus_scan(const struct scan_options *options, struct arena *arena,
                struct corpus_listing *listing, struct remarks *remarks, struct error *err)
{
    const char *folder = options->folder;
    struct input_info info;
    *listing = (struct corpus_listing){0};
    if (input_inspect(folder, &info))
        return fail_errno(err, FAULT_INPUT, "cannot open the corpus folder %s", folder);
    if (!info.is_folder)
        return fail(err, FAULT_INPUT,
                    "%s is not a folder; name the folder that holds the recordings", folder);
    struct scan s = {options, arena, remarks,
                     .found = {folder, options->encoding ? options->encoding : "", arena,
                               .names = options->names}};
    int status = options->walked ? 0 : find_files(&s, &listing->is_too_large, err);
    struct walk_entry entry;
    for (size_t at = 0; options->walked && walk_next(options->walked, &at, &entry);)
        take_entry(&s, &entry);
    listing->layout = apply_layouts(&s.found);
    sidecars_settle(&s.found, options->language ? options->language : "");
    found_files_keep_range(&s.found);
    vector_sort(&s.found.files, compare_files);
    make_entries(&s, listing);
    found_files_free(&s.found);
    if (status != 0 || listing->count > 0 || listing->is_too_large || options->walked)
        return status;
    return scan_refuse_empty(folder, remarks, err);
}

int scan_refuse_empty(const char *folder, const struct remarks *remarks, struct error *err)
{
    struct buffer passed = {0};
    remarks_write(remarks, ". It", &passed);
    error_set(err, FAULT_INPUT,
              "%s holds no recordings; it needs audio files, each with a transcript, or a table "
              "that lists some, or a "
              "wav.scp%.*s",
              folder, (int)strcspn(buffer_text(&passed), "\n"), buffer_text(&passed));
    buffer_free(&passed);
    return -1;
}
