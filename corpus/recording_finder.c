#include "corpus/recording_finder.h"

#include "base/files/inputs.h"
#include "base/files/walk.h"
#include "base/text.h"
#include "corpus/layouts/found_files.h"

#include <ctype.h>
#include <string.h>

enum { INDEXED_NAMES_MAX = 20000000, PARENTS_TRIED = 3 };

/* A whole path below the folder is entered with a slash before it. */
struct ending {
    int32_t recording;
    bool is_shared;
};

struct file_path recording_name(const char *written)
{
    static const char around[] = " \t\"";
    written += strspn(written, around);
    size_t length = strnlen(written, PATH_MAX);
    while (length > 0 && strchr(around, written[length - 1]))
        length--;
    struct file_path name;
    size_t size = *written == '/' || *written == '\\';
    size_t fixed = size; /* what a ".." cannot take back */
    name.text[0] = '/';
    for (size_t at = 0, part = 0; at < length; at += part + 1) {
        part = MIN(strcspn(written + at, "/\\"), length - at);
        bool is_parent = part == 2 && strncmp(written + at, "..", 2) == 0;
        if (is_parent && size > fixed) {
            while (size > fixed && name.text[--size] != '/')
                continue;
        } else if (part > 1 || (part == 1 && written[at] != '.')) {
            if (size > 0 && name.text[size - 1] != '/')
                name.text[size++] = '/';
            memcpy(name.text + size, written + at, part);
            size += part;
            fixed = is_parent ? size : fixed;
        }
    }
    name.text[size] = '\0';
    return name;
}

bool recording_name_is_windows(const char *name)
{
    return isalpha((unsigned char)*name) && strncmp(name + 1, ":/", 2) == 0;
}

/* With a slash before it, in one case and Unicode form, and with no extension. */
static const char *key_of(const char *name, struct buffer *key)
{
    SCOPED(buffer_free) struct buffer valid = {0};
    buffer_add_text(&valid, *name == '/' ? "" : "/");
    text_add_repaired(&valid, name);
    size_t extension = has_audio_extension(valid.data) ? strlen(path_extension(valid.data)) : 0;
    return text_key(valid.data, valid.size - extension, FOLD_CASE, key);
}

static void add_ending(struct recording_index *index, const char *ending, int32_t recording)
{
    size_t known = (size_t)symbols_add(&index->endings, ending);
    if (known == index->of_ending.count)
        vector_push(&index->of_ending, (struct ending){recording, false});
    else
        index->of_ending.items[known].is_shared = true;
}

static void add_recording(struct recording_index *index, const char *path, struct buffer *key)
{
    int32_t number = (int32_t)index->recordings.count;
    const char *whole = key_of(walk_path_below(index->folder, path), key);
    int32_t known = symbols_find(&index->endings, whole);
    vector_push(&index->recordings,
                (struct indexed_recording){arena_strdup(&index->arena, path), -1});
    if (known >= 0) {
        struct indexed_recording *first =
            &index->recordings.items[index->of_ending.items[known].recording];
        index->recordings.items[number].next = first->next;
        first->next = number;
        return;
    }
    add_ending(index, whole, number);
    for (const char *slash = whole; slash; slash = strchr(slash + 1, '/'))
        add_ending(index, slash + 1, number);
    symbols_add(&index->folder_names, path_name(path_parent(whole).text));
}

static void make_index(struct recording_index *index)
{
    SCOPED(buffer_free) struct buffer listing = {0};
    SCOPED(buffer_free) struct buffer key = {0};
    struct error ignored;
    struct walk_entry entry;
    index->is_made = true;
    input_walk(index->folder, "", INDEXED_NAMES_MAX, &listing, &ignored);
    for (size_t at = 0; walk_next(&listing, &at, &entry);) {
        if (entry.kind == WALK_FILE && has_audio_extension(entry.path))
            add_recording(index, entry.path, &key);
    }
}

static void free_index(struct recording_index *index)
{
    symbols_free(&index->endings);
    symbols_free(&index->folder_names);
    free(index->of_ending.items);
    free(index->recordings.items);
    arena_free(&index->arena);
    *index = (struct recording_index){0};
}

/* Among a.wav, a.flac and A.wav: the very name, then its case, then the better format. */
static enum finding look_up(const struct recording_index *index, const char *ending,
                            const char *name, struct file_path *path)
{
    int32_t known = symbols_find(&index->endings, ending);
    if (known < 0)
        return RECORDING_ABSENT;
    const struct ending *found = &index->of_ending.items[known];
    int best = -1;
    for (int32_t i = found->recording; i >= 0; i = index->recordings.items[i].next) {
        const char *own = index->recordings.items[i].path;
        size_t stem = (size_t)(path_extension(own) - path_name(own));
        int merit = (strcmp(path_name(own), path_name(name)) == 0) * 2 * RANK_OTHER +
                    (strncmp(path_name(own), path_name(name), stem) == 0) * RANK_OTHER +
                    RANK_OTHER - rank_of(own);
        if (merit > best)
            *path = path_printf("%s", own);
        best = MAX(best, merit);
    }
    return found->is_shared ? RECORDING_AMBIGUOUS : RECORDING_FOUND;
}

/* One path must end with the other, so that a missing s2/1.wav is never taken to be s1/1.wav. Of a
 * path from another machine the file's name is enough, if its folder's is not in the corpus. */
static enum finding search_index(struct recording_index *index, const struct recording_query *q,
                                 struct file_path *path)
{
    if (!index->folder || !*index->folder)
        return RECORDING_ABSENT;
    if (!index->is_made)
        make_index(index);
    SCOPED(buffer_free) struct buffer buffer = {0};
    const char *key = key_of(q->name, &buffer);
    enum finding finding = look_up(index, key, q->name, path);
    finding = finding ? finding : look_up(index, key + 1, q->name, path);
    if (finding == RECORDING_AMBIGUOUS && q->speaker &&
        look_up(index, key_of(path_printf("%s/%s", q->speaker, q->name).text, &buffer) + 1, q->name,
                path) == RECORDING_FOUND)
        return RECORDING_OF_SPEAKER;
    if (finding)
        return finding;
    bool is_folder_known =
        symbols_find(&index->folder_names, path_name(path_parent(key).text)) >= 0;
    for (const char *slash = key; !finding && (slash = strchr(slash + 1, '/'));) {
        if (!is_folder_known || strchr(slash + 1, '/'))
            finding = look_up(index, slash, q->name, path);
    }
    if (!finding && !is_folder_known && (*q->name == '/' || recording_name_is_windows(q->name)))
        finding = look_up(index, path_name(key), q->name, path);
    return finding;
}

static bool is_file_in(const char *folder, const char *name, struct file_path *path)
{
    struct input_info info;
    if (*name != '/' && (!folder || !*folder))
        return false;
    struct file_path joined =
        *name == '/' ? path_printf("%s", name) : path_printf("%s/%s", folder, name);
    /* Coordinators send no path with ".." in it. */
    if (strncmp(name, "../", 3) == 0)
        joined = recording_name(joined.text);
    *path = path_printf("%s%s", joined.text, has_audio_extension(name) ? "" : ".wav");
    if (input_inspect(path->text, &info) == 0 && !info.is_folder)
        return true;
    *path = joined;
    return *path_extension(name) && !has_audio_extension(name) &&
           input_inspect(path->text, &info) == 0 && !info.is_folder;
}

/* A manifest's paths often start from the folder in which it was made. */
static bool is_further_away(const struct recording_finder *finder, const char *name,
                            struct file_path *path)
{
    struct file_path folder = path_printf("%s", finder->root.folder);
    for (int i = 0; i < PARENTS_TRIED; i++) {
        folder = path_parent(folder.text);
        if (is_file_in(folder.text, name, path))
            return true;
    }
    return is_file_in(path_absolute(NULL, ".").text, name, path);
}

enum finding recording_find(struct recording_finder *finder, const struct recording_query *q,
                            struct file_path *path)
{
    bool is_at_root = strcmp(q->home, finder->root.folder) == 0;
    if (!*q->name)
        return RECORDING_ABSENT;
    if (!is_at_root && !(finder->home.folder && strcmp(finder->home.folder, q->home) == 0)) {
        free_index(&finder->home);
        finder->home.folder = arena_strdup(&finder->home.arena, q->home);
    }
    bool is_relative = *q->name != '/';
    if ((is_relative && is_file_in(finder->given.folder, q->name, path)) ||
        (q->audio_folder &&
         is_file_in(path_printf("%s/%s", q->home, q->audio_folder).text, q->name, path)) ||
        is_file_in(q->home, q->name, path) ||
        (is_relative && !is_at_root && is_file_in(finder->root.folder, q->name, path)) ||
        (is_relative && strchr(q->name, '/') && is_further_away(finder, q->name, path)))
        return RECORDING_FOUND;
    enum finding finding = search_index(&finder->given, q, path);
    if (!finding && !is_at_root)
        finding = search_index(&finder->home, q, path);
    return finding ? finding : search_index(&finder->root, q, path);
}

void recording_finder_free(struct recording_finder *finder)
{
    free_index(&finder->home);
    free_index(&finder->root);
    free_index(&finder->given);
}
