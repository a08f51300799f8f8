#include "corpus/survey.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/walk.h"
#include "base/text.h"
#include "corpus/passed_over.h"

#include <string.h>

/* A list of transcripts serves every range of its folder, unless it proves to be a recording's. */
#define SHARED_NAMES "*.trans.*"

void folders_write(const struct surveyed_folder *folders, size_t count, struct buffer *out)
{
    put_i32(out, (int32_t)count);
    for (size_t i = 0; i < count; i++) {
        put_string(out, folders[i].path);
        put_string(out, folders[i].identity);
        put_i32(out, folders[i].state);
        put_i32(out, folders[i].names);
        put_i32(out, folders[i].recordings);
        put_i32(out, folders[i].has_outputs);
        put_string(out, folders[i].range.from);
        put_string(out, folders[i].range.to);
    }
}

void folders_read(folder_list *folders, struct reader *in)
{
    for (int32_t left = get_count(in); left > 0; left--) {
        struct surveyed_folder folder = {.path = get_string(in)};
        folder.identity = get_string(in);
        folder.state = get_bounded(in, FOLDER_CUT, FOLDER_PASSED);
        folder.names = get_bounded(in, 0, INT32_MAX);
        folder.recordings = get_bounded(in, 0, INT32_MAX);
        folder.has_outputs = get_bounded(in, 0, 1);
        folder.range.from = get_string(in);
        folder.range.to = get_string(in);
        if (reader_require(in, *folder.path))
            vector_push(folders, folder);
    }
}

int survey_enter(const struct surveyed_folder *folder, size_t names_max, struct arena *arena,
                 folder_list *found, struct error *err)
{
    SCOPED(buffer_free) struct buffer listing = {0};
    struct walk_options options = {"", WALK_ONE_FOLDER, folder->state == FOLDER_CUT ? 0 : names_max,
                                   .names = folder->range};
    if (input_walk_with(folder->path, &options, &listing, err))
        return -1;
    struct surveyed_folder self = {folder->path, "", FOLDER_ENTERED, .range = folder->range};
    struct walk_entry entry;
    for (size_t at = 0; walk_next(&listing, &at, &entry); self.names++) {
        if (entry.kind == WALK_START) {
            self.identity = arena_strdup(arena, entry.detail);
        } else if (entry.kind == WALK_CROWDED) {
            self.state = FOLDER_CUT;
            self.range.to = arena_strdup(arena, entry.detail);
            if (*self.range.to)
                vector_push(found, self);
            self.range = (struct key_range){self.range.to, ""};
        } else if (walk_is_unentered(entry.kind)) {
            vector_push(found, (struct surveyed_folder){
                                   .path = arena_strdup(arena, entry.path),
                                   .identity = arena_strdup(arena, entry.detail),
                                   .state = entry.kind == WALK_LEFT ? FOLDER_FOUND : FOLDER_LINKED,
                                   .range = {"", ""}});
        } else if (entry.kind != WALK_HIDDEN_FILE) {
            self.recordings += has_audio_extension(entry.path);
            self.has_outputs |= is_sign_of_outputs(path_name(entry.path));
        }
    }
    vector_push(found, self);
    return 0;
}

static int compare_paths(const void *left, const void *right)
{
    const struct surveyed_folder *a = left;
    const struct surveyed_folder *b = right;
    int order = strcmp(a->path, b->path);
    return order != 0 ? order : strcmp(a->range.from, b->range.from);
}

void survey_next_round(folder_list *known, folder_list *next)
{
    SCOPED(symbols_free) struct symbols identities = {0};
    SCOPED_FREE const char **first_paths = mem_alloc(known->count + 1, sizeof(const char *));
    vector_sort(known, compare_paths);
    for (size_t i = 0; i < known->count; i++) {
        if (known->items[i].state == FOLDER_ENTERED || known->items[i].state == FOLDER_CUT)
            first_paths[symbols_add(&identities, known->items[i].identity)] = known->items[i].path;
    }
    for (enum folder_state state = FOLDER_FOUND; state <= FOLDER_LINKED && !next->count; state++) {
        size_t kept = 0;
        for (size_t i = 0; i < known->count; i++) {
            struct surveyed_folder folder = known->items[i];
            const char **first = folder.state == state
                                     ? &first_paths[symbols_add(&identities, folder.identity)]
                                     : NULL;
            if (folder.state == FOLDER_CUT) {
                vector_push(next, folder);
            } else if (first && !*first) {
                *first = folder.path;
                vector_push(next, folder);
            } else {
                folder.identity = first ? *first : folder.identity;
                folder.state = first ? FOLDER_REPEATED : folder.state;
                known->items[kept++] = folder;
            }
        }
        known->count = kept;
    }
}

/* Folders with one key are scanned together: those whose names differ only in their Unicode form,
 * and one that is named like a TextGrid with the folder whose recording it may clash with. */
static const char *key_of(const char *inside, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer id = {0};
    SCOPED(buffer_free) struct buffer key = {0};
    text_add_repaired(&id, inside);
    text_key(buffer_text(&id), id.size, KEEP_CASE, &key);
    char *whole = arena_strdup(arena, buffer_text(&key));
    char *clash = strstr(whole, SCAN_OUTPUT_SUFFIX "/");
    if (clash) {
        *clash = '\0';
        whole[path_name(whole) - whole] = '\0';
    }
    return whole;
}

static int compare_keys(const void *left, const void *right)
{
    int order = strcmp(((const struct surveyed_folder *)left)->key,
                       ((const struct surveyed_folder *)right)->key);
    return order != 0 ? order : compare_paths(left, right);
}

static struct file_path with_slash(const char *folder)
{
    return path_printf("%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
}

/* A folder that must be scanned together with another is made whole again. */
static void rejoin_ranges(folder_list *known)
{
    struct surveyed_folder *all = known->items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < known->count; first = end) {
        while (end < known->count && strcmp(all[end].key, all[first].key) == 0)
            end++;
        bool is_alone = strcmp(all[first].path, all[end - 1].path) == 0;
        for (size_t i = first; i < end; i++) {
            if (!is_alone && kept > 0 && *all[i].range.from) {
                all[kept - 1].names += all[i].names;
                all[kept - 1].recordings += all[i].recordings;
                all[kept - 1].range.to = "";
            } else {
                all[kept++] = all[i];
            }
        }
    }
    known->count = kept;
}

void survey_finish(const struct scan_options *options, folder_list *known, struct arena *arena,
                   struct remarks *remarks)
{
    SCOPED(passed_over_free)
    struct passed_over passed = {.corpus = options->folder, .lexicon = options->lexicon};
    for (size_t i = 0; i < known->count; i++)
        passed_over_mark(&passed, with_slash(known->items[i].path).text,
                         known->items[i].has_outputs, known->items[i].recordings > 0);
    size_t kept = 0;
    for (size_t i = 0; i < known->count; i++) {
        struct surveyed_folder folder = known->items[i];
        if (folder.state == FOLDER_REPEATED) {
            if (!passed_over_includes(&passed, folder.path, remarks, arena))
                scan_remark_repeated(options->folder, folder.path, folder.identity, remarks, arena);
            continue;
        }
        struct file_path inside = with_slash(folder.path);
        if (passed_over_includes(&passed, inside.text, remarks, arena))
            folder.state = FOLDER_PASSED;
        folder.key = key_of(walk_path_below(options->folder, inside.text), arena);
        known->items[kept++] = folder;
    }
    known->count = kept;
    vector_sort(known, compare_keys);
    rejoin_ranges(known);
}

size_t survey_group_end(const folder_list *known, size_t first, size_t names_max)
{
    const struct surveyed_folder *all = known->items;
    size_t names = (size_t)all[first].names;
    size_t end = first + 1;
    while (end < known->count && key_range_is_whole(all[first].range) &&
           key_range_is_whole(all[end].range) &&
           (names + (size_t)all[end].names <= names_max ||
            strcmp(all[end - 1].key, all[end].key) == 0))
        names += (size_t)all[end++].names;
    return end;
}

int survey_walk_group(const folder_list *group, const char *lexicon, struct buffer *walked,
                      struct error *err)
{
    for (size_t i = 0; i < group->count; i++) {
        SCOPED(buffer_free) struct buffer listing = {0};
        struct walk_options options = {lexicon, WALK_ONE_FOLDER, 0, group->items[i].range,
                                       SHARED_NAMES};
        if (input_walk_with(group->items[i].path, &options, &listing, err))
            return -1;
        struct walk_entry entry;
        for (size_t from = 0, at = 0; walk_next(&listing, &at, &entry); from = at) {
            if (walk_is_unreadable(entry.kind) ||
                (group->items[i].state != FOLDER_PASSED && entry.kind != WALK_START &&
                 !walk_is_unentered(entry.kind)))
                buffer_add(walked, listing.data + from, MIN(at, listing.size) - from);
        }
    }
    return 0;
}
