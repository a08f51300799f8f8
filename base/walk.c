/* Asking what each name is takes most of the time, and fts() asks for one at a time. Here the names
 * of several folders are asked about side by side. */
#include "base/walk.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/progress.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { ENTRIES_AT_ONCE = 8192 };

struct entry {
    const char *path;
    const struct entry *parent;
    mode_t mode; /* 0 for a broken link, or a name that cannot be looked at */
    dev_t device;
    ino_t inode;
};

struct walk {
    struct entry ignored;
    VECTOR(struct entry) entries;
    VECTOR(const struct entry *) folders;
    struct arena names, lasting;
};

static void inspect(void *entries, size_t index)
{
    struct entry *entry = (struct entry *)entries + index;
    struct stat info;
    if (stat(entry->path, &info) == 0)
        *entry = (struct entry){entry->path, entry->parent, info.st_mode, info.st_dev, info.st_ino};
    progress_tick();
}

static bool is_same(const struct entry *a, const struct entry *b)
{
    return a->device == b->device && a->inode == b->inode;
}

static bool closes_loop(const struct entry *folder)
{
    const struct entry *above = folder->parent;
    while (above && !is_same(above, folder))
        above = above->parent;
    return above != NULL;
}

static void sort_out_entries(struct walk *w, struct buffer *paths)
{
    parallel_for(w->entries.count, inspect, w->entries.items);
    for (size_t i = 0; i < w->entries.count; i++) {
        struct entry *entry = &w->entries.items[i];
        if (S_ISDIR(entry->mode) && !closes_loop(entry)) {
            entry->path = arena_strdup(&w->lasting, entry->path);
            vector_push_pointer(&w->folders, arena_copy(&w->lasting, entry, 1, sizeof *entry));
        } else if (entry->mode == 0 || (S_ISREG(entry->mode) && !is_same(entry, &w->ignored))) {
            buffer_add(paths, entry->path, strlen(entry->path) + 1);
        }
    }
    w->entries.count = 0;
    arena_free(&w->names);
}

static int read_names(struct walk *w, const struct entry *folder, struct error *err)
{
    const char *slash = folder->path[strlen(folder->path) - 1] == '/' ? "" : "/";
    DIR *names = opendir(folder->path);
    for (const struct dirent *name = NULL; names && (errno = 0, name = readdir(names));) {
        if (name->d_name[0] != '.' && strcmp(name->d_name, "__MACOSX") != 0)
            vector_push(&w->entries,
                        (struct entry){.path = arena_printf(&w->names, "%s%s%s", folder->path,
                                                            slash, name->d_name),
                                       .parent = folder});
        progress_tick();
    }
    int cause = errno;
    if (names)
        closedir(names);
    return cause == 0
               ? 0
               : fail(err, FAULT_INPUT, "cannot read %s: %s; mend it or move it out of the corpus",
                      folder->path, strerror(cause));
}

int walk_folder(const char *folder, const char *ignored, struct buffer *paths, struct error *err)
{
    struct walk w = {.ignored.path = ignored};
    inspect(&w.ignored, 0);
    vector_push(&w.entries, (struct entry){.path = folder});
    int status = 0;
    for (size_t next = 0; status == 0 && (w.entries.count > 0 || next < w.folders.count);) {
        if (next < w.folders.count && w.entries.count < ENTRIES_AT_ONCE)
            status = read_names(&w, w.folders.items[next++], err);
        else
            sort_out_entries(&w, paths);
    }
    free(w.entries.items);
    free(w.folders.items);
    arena_free(&w.names);
    arena_free(&w.lasting);
    return status;
}
