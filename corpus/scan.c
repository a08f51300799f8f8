#include "corpus/scan.h"

#include <string.h>
#include <strings.h>

#include "base/inputs.h"
#include "base/text.h"

/* Where one name has several files, the earlier extension is used. Formats that libsndfile cannot
 * read are listed too, so that they are reported and not passed over. */
static const char *const AUDIO_EXTENSIONS[] = {"wav",  "wave", "flac", "aiff", "aif", "aifc", "sph",
                                               "nist", "au",   "snd",  "caf",  "w64", "rf64", "ogg",
                                               "oga",  "opus", "mp3",  "m4a",  "aac", "wma"};
static const char *const TEXT_EXTENSIONS[] = {"lab", "txt"};
static const char *const NOTE_PREFIXES[] = {"readme", "licen", "copying", "notes"};

struct found_file {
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

static void add_file(const char *path, size_t root_length, struct arena *arena, found_files *found)
{
    const char *below = path + root_length;
    below += *below == '/';
    const char *dot = strrchr(below, '.');
    int rank = dot ? extension_rank(dot + 1) : -1;
    if (rank < 0)
        return;
    struct buffer id = {0};
    text_add_repaired(&id, arena_strndup(arena, below, strlen(below) - strlen(dot)));
    vector_push(found, (struct found_file){arena_strdup(arena, buffer_text(&id)),
                                           arena_strdup(arena, path), rank});
    buffer_free(&id);
}

static int walk(const char *folder, const char *ignored, struct arena *arena, found_files *found,
                struct error *err)
{
    struct buffer paths = {0};
    int status = input_list(folder, ignored, &paths, err);
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1)
        add_file(paths.data + at, strnlen(paths.data + at, strlen(folder)), arena, found);
    buffer_free(&paths);
    return status;
}

static int compare_files(const void *left, const void *right)
{
    const struct found_file *a = left;
    const struct found_file *b = right;
    int order = strcmp(a->id, b->id);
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
        struct corpus_entry entry = {found->items[i].id, "", "", "", ""};
        for (; i < found->count && strcmp(found->items[i].id, entry.id) == 0; i++) {
            bool is_audio = found->items[i].rank < (int)COUNT_OF(AUDIO_EXTENSIONS);
            const char **path = is_audio ? &entry.audio_path : &entry.text_path;
            *path = **path ? *path : found->items[i].path;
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
                arena, "%s has no transcript; add a .lab or .txt file of the same name",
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
        return fail(err, FAULT_INPUT,
                    "%s holds no recordings; it needs audio files, each with a .lab or .txt file",
                    folder);
    return status;
}
