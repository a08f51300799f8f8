#include "corpus/scan.h"

#include <string.h>
#include <strings.h>

#include "base/inputs.h"
#include "base/text.h"

/* Where one name has several files, the earlier extension is used. Formats that libsndfile cannot
 * read are listed too, so that they are reported and not passed over. */
static const char *const AUDIO_EXTENSIONS[] = {
    "wav",  "wave", "flac", "aiff", "aif", "aifc", "sph", "nist", "au",  "snd",  "caf", "w64",
    "rf64", "ogg",  "oga",  "opus", "mp3", "m4a",  "aac", "wma",  "amr", "webm", "mp4", "wv1"};
static const char *const TEXT_EXTENSIONS[] = {"lab", "txt", "TextGrid"};
static const char *const NOTE_PREFIXES[] = {"readme", "licen", "copying", "notes"};

struct found_file {
    const char *key; /* the id in one Unicode form, since systems differ in how they store names */
    const char *id, *path;
    int rank; /* audio from 0, then text */
};

typedef VECTOR(struct found_file) found_files;

static int extension_rank(const char *extension)
{
    for (size_t i = 0; i < COUNT_OF(AUDIO_EXTENSIONS); i++) {
        if (strcasecmp(extension, AUDIO_EXTENSIONS[i]) == 0)
            return (int)i;
    }
    for (size_t i = 0; i < COUNT_OF(TEXT_EXTENSIONS); i++) {
        if (strcasecmp(extension, TEXT_EXTENSIONS[i]) == 0)
            return (int)(COUNT_OF(AUDIO_EXTENSIONS) + i);
    }
    return -1;
}

static bool is_audio(int rank)
{
    return rank >= 0 && rank < (int)COUNT_OF(AUDIO_EXTENSIONS);
}

/* Takes off an extension that is known, and gives its rank, or -1. */
static int cut_extension(char *name, bool audio_alone)
{
    char *dot = strrchr(name, '.');
    int rank = dot ? extension_rank(dot + 1) : -1;
    if (rank >= 0 && (is_audio(rank) || !audio_alone))
        *dot = '\0';
    return rank;
}

static void add_file(const char *path, size_t root_length, struct arena *arena, found_files *found)
{
    char *below = arena_strdup(arena, path + root_length + (path[root_length] == '/'));
    int rank = cut_extension(below, false);
    if (rank < 0)
        return;
    struct buffer id = {0};
    struct buffer key = {0};
    text_add_repaired(&id, below);
    text_key(buffer_text(&id), id.size, KEEP_CASE, &key);
    char *pairing = arena_strdup(arena, buffer_text(&key));
    /* Some tools write the transcript of a.wav to a.wav.txt, and its conversion to a.wav.flac. */
    cut_extension(pairing, true);
    vector_push(found, (struct found_file){pairing, arena_strdup(arena, buffer_text(&id)),
                                           arena_strdup(arena, path), rank});
    buffer_free(&id);
    buffer_free(&key);
}

typedef VECTOR(const char *) prefix_list;

/* The folders beside a run's database or its table of utterances hold its outputs. */
static void note_outputs(const char *path, struct arena *arena, prefix_list *skipped)
{
    static const char *const folders[] = {"textgrids", "estimated", "decode", "kaldi", "artifacts"};
    const char *name = strrchr(path, '/');
    if (!name || (strcmp(name, "/jobs.db") != 0 && strcmp(name, "/utterances.tsv") != 0))
        return;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        vector_push_pointer(skipped,
                            arena_printf(arena, "%.*s/%s/", (int)(name - path), path, folders[i]));
}

static int walk(const char *folder, const char *ignored, struct arena *arena, found_files *found,
                struct error *err)
{
    struct buffer paths = {0};
    prefix_list skipped = {0};
    int status = input_list(folder, ignored, &paths, err);
    if (strlen(ignored) > strlen(folder))
        vector_push_pointer(&skipped, arena_printf(arena, "%s/", ignored));
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1)
        note_outputs(paths.data + at, arena, &skipped);
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1) {
        bool is_skipped = false;
        for (size_t i = 0; i < skipped.count; i++)
            is_skipped |= strncmp(paths.data + at, skipped.items[i], strlen(skipped.items[i])) == 0;
        if (!is_skipped)
            add_file(paths.data + at, strnlen(paths.data + at, strlen(folder)), arena, found);
    }
    free(skipped.items);
    buffer_free(&paths);
    return status;
}

static int compare_files(const void *left, const void *right)
{
    const struct found_file *a = left;
    const struct found_file *b = right;
    int order = strcmp(a->key, b->key);
    if (order != 0)
        return order;
    return a->rank != b->rank ? a->rank - b->rank : strcmp(a->path, b->path);
}

static bool is_note(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(NOTE_PREFIXES); i++) {
        if (strncasecmp(name, NOTE_PREFIXES[i], strlen(NOTE_PREFIXES[i])) == 0)
            return true;
    }
    return false;
}

static void pair_files(const found_files *found, struct arena *arena,
                       struct corpus_listing *listing)
{
    *listing = (struct corpus_listing){arena_new(arena, struct corpus_entry, found->count), 0};
    for (size_t i = 0; i < found->count;) {
        struct corpus_entry entry = {found->items[i].id, "", "", "", "", ""};
        for (const char *key = found->items[i].key;
             i < found->count && strcmp(found->items[i].key, key) == 0; i++) {
            const struct found_file *file = &found->items[i];
            const char **path = is_audio(file->rank) ? &entry.audio_path : &entry.text_path;
            if (**path && is_audio(file->rank))
                entry.note = arena_printf(
                    arena, "%s is passed over for %s; rename it if it is another recording",
                    file->path, *path);
            *path = **path ? *path : file->path;
        }
        const char *slash = strrchr(entry.id, '/');
        if (slash)
            entry.speaker = arena_strndup(arena, entry.id, (size_t)(slash - entry.id));
        if (!*entry.audio_path && is_note(slash ? slash + 1 : entry.id))
            continue;
        if (!*entry.audio_path)
            entry.problem = arena_printf(
                arena, "%s has no recording; add an audio file of the same name", entry.text_path);
        else if (!*entry.text_path)
            entry.problem = arena_printf(
                arena, "%s has no transcript; add a .lab, .txt or .TextGrid file of the same name",
                entry.audio_path);
        listing->entries[listing->count++] = entry;
    }
}

int corpus_scan(const char *folder, const char *ignored, struct arena *arena,
                struct corpus_listing *listing, struct error *err)
{
    struct input_info info;
    if (input_inspect(folder, &info))
        return fail_errno(err, FAULT_INPUT, "cannot open the corpus folder %s", folder);
    if (!info.is_folder)
        return fail(err, FAULT_INPUT,
                    "%s is not a folder; name the folder that holds the recordings", folder);
    found_files found = {0};
    int status = walk(folder, ignored, arena, &found, err);
    if (found.count > 0)
        qsort(found.items, found.count, sizeof *found.items, compare_files);
    pair_files(&found, arena, listing);
    free(found.items);
    if (status == 0 && listing->count == 0)
        return fail(
            err, FAULT_INPUT,
            "%s holds no recordings; it needs audio files, each with a transcript, or a wav.scp",
            folder);
    return status;
}
