/* stat() takes most of a walk's time, and fts() calls it for one name at a time. Here the names of
 * several folders are inspected in parallel. */
#include "base/files/walk.h"

#include "base/memory.h"
#include "base/progress.h"
#include "base/symbols.h"
#include "base/system/parallel.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { NAMES_AT_ONCE = 8192 };

struct name {
    const char *path;
    bool is_hidden, is_link;
    int cause; /* the errno if it cannot be looked at */
    mode_t mode;
    dev_t device;
    ino_t inode;
};

typedef VECTOR(struct name) name_list;

struct walk {
    const struct walk_options *options;
    struct buffer *listing;
    struct name ignored;
    size_t names_read;
    name_list uninspected, links;
    name_list folders;                /* to read, in order */
    struct symbols identities;        /* device and inode of all that was met */
    VECTOR(const char *) first_paths; /* [identities.count] */
    struct arena arena;
};

static void inspect(void *names, size_t index)
{
    struct name *name = (struct name *)names + index;
    struct stat info = {0};
    int status = lstat(name->path, &info);
    name->is_link = status == 0 && S_ISLNK(info.st_mode);
    name->cause = status != 0 || (name->is_link && stat(name->path, &info) != 0) ? errno : 0;
    name->mode = info.st_mode;
    name->device = info.st_dev;
    name->inode = info.st_ino;
    progress_tick();
}

static void list(struct walk *w, enum walk_kind kind, const char *path, const char *detail)
{
    buffer_printf(w->listing, "%c%s%c%s%c", kind, path, '\0', detail, '\0');
}

/* The path under which this inode was first met, or "". */
static const char *earlier_path(struct walk *w, const struct name *name)
{
    char identity[40];
    snprintf(identity, sizeof identity, "%jx:%jx", (uintmax_t)name->device, (uintmax_t)name->inode);
    size_t index = (size_t)symbols_add(&w->identities, identity);
    if (index < w->first_paths.count)
        return w->first_paths.items[index];
    vector_push_pointer(&w->first_paths, name->path);
    return "";
}

static void take_folder(struct walk *w, const struct name *name)
{
    const char *earlier = earlier_path(w, name);
    if (*earlier)
        list(w, WALK_REPEATED, name->path, earlier);
    else
        vector_push(&w->folders, *name);
}

static void take(struct walk *w, const struct name *name)
{
    if (name->is_hidden)
        list(w, S_ISDIR(name->mode) ? WALK_HIDDEN_FOLDER : WALK_HIDDEN_FILE, name->path, "");
    else if (name->cause)
        list(w, WALK_BROKEN, name->path,
             arena_printf(&w->arena, "%s%s",
                          name->is_link ? "it is a link that leads nowhere: " : "",
                          strerror(name->cause)));
    else if (S_ISDIR(name->mode))
        take_folder(w, name);
    else if (name->device == w->ignored.device && name->inode == w->ignored.inode)
        return;
    else if (S_ISREG(name->mode))
        list(w, WALK_FILE, name->path, earlier_path(w, name));
    else
        list(w, WALK_SPECIAL, name->path, "");
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct name *)left)->path, ((const struct name *)right)->path);
}

/* Takes names in order of their paths, so that the name chosen for a folder does not depend on the
 * file system. If `links` is given, symbolic links are put there for later. */
static void take_all(struct walk *w, name_list *names, name_list *links)
{
    qsort(names->items, names->count, sizeof *names->items, compare_names);
    for (size_t i = 0; i < names->count; i++) {
        if (links && names->items[i].is_link)
            vector_push(links, names->items[i]);
        else
            take(w, &names->items[i]);
    }
    names->count = 0;
}

/* Hosts number a shared file system's device differently, so the identity is the real path, or
 * where that is too long, the inode. */
static void list_with_identity(struct walk *w, enum walk_kind kind, const struct name *folder)
{
    SCOPED_FREE char *real = realpath(folder->path, NULL);
    list(w, kind, folder->path,
         real ? real : arena_printf(&w->arena, "%jx", (uintmax_t)folder->inode));
}

/* The name without its last extension, and up to any other that has a letter. */
static const char *stem_of(const char *name, struct buffer *stem)
{
    SCOPED(buffer_free) struct buffer valid = {0};
    text_add_repaired(&valid, name);
    text_key(buffer_text(&valid), valid.size, KEEP_CASE, stem);
    buffer_add_text(stem, "");
    char *end = strrchr(stem->data, '.');
    char *dot = NULL;
    for (char *at = stem->data; end && at < end; at++) {
        dot = *at == '.' && at > stem->data ? at : dot;
        end = dot && isalpha((unsigned char)*at) ? dot : end;
    }
    if (end)
        *end = '\0';
    return stem->data;
}

bool walk_range_holds(struct key_range names, const char *name)
{
    SCOPED(buffer_free) struct buffer stem = {0};
    return key_range_is_whole(names) || key_range_holds(names, stem_of(name, &stem));
}

static const char *next_name(DIR *names)
{
    for (const struct dirent *found = NULL; (errno = 0, found = readdir(names));) {
        progress_tick();
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            return found->d_name;
    }
    return NULL;
}

/* Reads the folder again from its start. Returns an errno, or 0. */
static int list_crowded(struct walk *w, const char *folder, DIR *names)
{
    SCOPED(key_sample_free) struct key_sample sample = {0};
    SCOPED(buffer_free) struct buffer stem = {0};
    SCOPED_FREE key_range_list ranges = {0};
    rewinddir(names);
    for (const char *name = NULL; (name = next_name(names));)
        key_sample_add(&sample, stem_of(name, &stem));
    int cause = errno;
    key_sample_cut(&sample, w->options->crowded_above, &w->arena, &ranges);
    for (size_t i = 0; i < ranges.count && cause == 0; i++)
        list(w, WALK_CROWDED, folder, ranges.items[i].from);
    return cause;
}

/* Returns an errno, or 0. */
static int read_names(struct walk *w, const char *folder)
{
    const struct walk_options *o = w->options;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    size_t before = w->uninspected.count;
    DIR *names = opendir(folder);
    const char *name = NULL;
    while (names && (name = next_name(names)) &&
           (!o->crowded_above || w->uninspected.count - before < o->crowded_above)) {
        if (!walk_range_holds(o->names, name) &&
            !(o->shared && fnmatch(o->shared, name, FNM_CASEFOLD | FNM_PERIOD) == 0))
            continue;
        w->names_read++;
        vector_push(&w->uninspected,
                    (struct name){.path = arena_printf(&w->arena, "%s%s%s", folder, slash, name),
                                  .is_hidden = *name == '.' || strcmp(name, "__MACOSX") == 0});
    }
    int cause = name ? list_crowded(w, folder, names) : errno;
    w->uninspected.count = name ? before : w->uninspected.count;
    if (names)
        closedir(names);
    return cause;
}

static void enter(struct walk *w, const struct name *folder, size_t names_max)
{
    if (w->names_read >= names_max) {
        list_with_identity(w, folder->is_link ? WALK_LEFT_LINK : WALK_LEFT, folder);
        return;
    }
    int cause = read_names(w, folder->path);
    if (cause)
        list(w, WALK_UNLISTED, folder->path, strerror(cause));
}

int walk_folder(const char *folder, const struct walk_options *options, struct buffer *listing,
                struct error *err)
{
    size_t names_max = options->names_max;
    struct walk w = {options, listing, .ignored.path = options->ignored};
    struct name root = {.path = folder};
    inspect(&w.ignored, 0);
    inspect(&root, 0);
    earlier_path(&w, &root);
    int cause = 0;
    if (names_max == WALK_ONE_FOLDER) {
        list_with_identity(&w, WALK_START, &root);
        enter(&w, &root, WALK_ALL);
    } else {
        cause = root.cause ? root.cause : read_names(&w, folder);
    }
    for (size_t next = 0; cause == 0;) {
        if (next < w.folders.count && w.uninspected.count < NAMES_AT_ONCE) {
            enter(&w, &w.folders.items[next++], names_max);
        } else if (w.uninspected.count > 0) {
            parallel_for(w.uninspected.count, inspect, w.uninspected.items);
            take_all(&w, &w.uninspected, &w.links);
        } else if (w.links.count > 0) {
            take_all(&w, &w.links, NULL);
        } else {
            break;
        }
    }
    free(w.uninspected.items);
    free(w.links.items);
    free(w.folders.items);
    free(w.first_paths.items);
    symbols_free(&w.identities);
    arena_free(&w.arena);
    return cause == 0 ? 0
                      : fail(err, FAULT_INPUT, "cannot read %s: %s; check its name and permissions",
                             folder, strerror(cause));
}

const char *walk_path_below(const char *folder, const char *path)
{
    path += strnlen(path, strlen(folder));
    return path + (*path == '/');
}

bool walk_next(const struct buffer *listing, size_t *at, struct walk_entry *entry)
{
    if (*at >= listing->size)
        return false;
    const char *start = listing->data + *at;
    size_t detail_at = MIN(*at + 1 + strlen(start + 1) + 1, listing->size);
    *entry = (struct walk_entry){(enum walk_kind)start[0], start + 1, listing->data + detail_at};
    *at = detail_at + strlen(entry->detail) + 1;
    return true;
}
