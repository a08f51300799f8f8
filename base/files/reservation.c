#include "base/files/reservation.h"

#include "base/progress.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

/* A file that is there, and that the command would replace or remove. */
struct target {
    const char *name, *path;
    bool is_recorded;
};

struct reservation {
    const struct manifest *manifest;
    const json_t *terms;
    const struct buffer *entries;
    const char *spared;
    VECTOR(struct target) targets;
    struct symbols inodes; /* of the targets */
    struct arena arena;
    struct error *err;
};

void reservation_add(struct buffer *entries, enum reservation_entry kind, const char *text)
{
    buffer_printf(entries, "%c%s%c", kind, text, 0);
}

/* The text of the next entry of a kind, or NULL. */
static const char *next_entry(const struct reservation *r, enum reservation_entry kind, size_t *at)
{
    while (*at < r->entries->size) {
        const char *entry = r->entries->data + *at;
        *at += strlen(entry) + 1;
        progress_tick();
        if (*entry == (char)kind)
            return entry + 1;
    }
    return NULL;
}

static const char *path_of(struct reservation *r, const char *name)
{
    return arena_printf(&r->arena, "%s/%s", r->manifest->folder, name);
}

static double written_at(struct reservation *r, const char *name)
{
    struct stat info;
    return stat(path_of(r, name), &info) == 0 && S_ISREG(info.st_mode)
               ? (double)info.st_mtim.tv_sec + (double)info.st_mtim.tv_nsec / 1e9
               : 0;
}

/* A file of release 0.1.0 that is newer than its run has been edited. The others cannot be proved
 * unchanged, nor can any in a copied folder, whose times are all new; so they are replaced with a
 * backup. */
static int mark_inherited(struct reservation *r)
{
    double until = json_get_real(r->terms, "inherited_until");
    bool has_true_times = false;
    size_t at = 0;
    for (const char *entry = NULL;
         !has_true_times && (entry = next_entry(r, RESERVE_INHERITED, &at));) {
        double time = written_at(r, entry + 1);
        has_true_times = time > 0 && time <= until;
    }
    SCOPED(symbols_free) struct symbols known = {0};
    if (next_entry(r, RESERVE_INHERITED, &(size_t){0}))
        manifest_list(r->manifest, NULL, &known);
    struct manifest group = *r->manifest;
    int status = 0;
    at = 0;
    for (const char *entry = NULL; !status && (entry = next_entry(r, RESERVE_INHERITED, &at));) {
        double time = symbols_find(&known, entry + 1) < 0 ? written_at(r, entry + 1) : 0;
        group.stamp[0] = *entry;
        symbols_add(&known, entry + 1);
        bool is_edited = has_true_times && time > until && entry[1] != '.';
        if (time > 0)
            status = manifest_mark(&group, entry + 1,
                                   is_edited ? OWNERSHIP_EDITED : OWNERSHIP_RELEASED, r->err);
    }
    return status;
}

struct inode_key {
    char text[sizeof "0123456789abcdef:0123456789abcdef"];
};

static struct inode_key inode_key(const struct stat *info)
{
    struct inode_key key;
    snprintf(key.text, sizeof key.text, "%llx:%llx", (unsigned long long)info->st_dev,
             (unsigned long long)info->st_ino);
    return key;
}

static void find_targets(struct reservation *r)
{
    SCOPED(symbols_free) struct symbols names = {0};
    manifest_list(r->manifest, json_get_text(r->terms, "groups"), &names);
    int32_t recorded = names.count;
    size_t at = 0;
    for (const char *name = NULL; (name = next_entry(r, RESERVE_OUTPUT, &at));)
        symbols_add(&names, name);
    for (int32_t i = 0; i < names.count; i++, progress_tick()) {
        const char *path = path_of(r, names.names[i]);
        struct stat info;
        if (strcmp(names.names[i], r->spared) == 0 || stat(path, &info) != 0 ||
            !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)))
            continue;
        symbols_add(&r->inodes, inode_key(&info).text);
        vector_push(&r->targets,
                    (struct target){arena_strdup(&r->arena, names.names[i]), path, i < recorded});
    }
}

/* The targets with an inode start at its number in `inodes`, or after it by at most the count of
 * targets that repeat an inode. Only that range is compared. */
static int check_input_file(struct reservation *r, const char *path, const struct stat *info)
{
    int32_t first = symbols_find(&r->inodes, inode_key(info).text);
    size_t others = r->targets.count - (size_t)r->inodes.count;
    for (size_t i = (size_t)first; first >= 0 && i <= (size_t)first + others; i++) {
        if (path_is_same_file(r->targets.items[i].path, path))
            return fail(r->err, FAULT_INPUT,
                        "the input %s would be lost, since it is the output %s in %s; choose "
                        "another output folder, or use a copy of the input",
                        path, r->targets.items[i].name, r->manifest->folder);
    }
    return 0;
}

static int check_input(struct reservation *r, const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return 0;
    int status = check_input_file(r, path, &info);
    /* A data folder may be its own output folder: the two have no names in common. */
    DIR *folder = S_ISDIR(info.st_mode) && !path_is_same_file(path, r->manifest->folder)
                      ? opendir(path)
                      : NULL;
    for (const struct dirent *entry = NULL; folder && !status && (entry = readdir(folder));) {
        struct file_path inside = path_printf("%s/%s", path, entry->d_name);
        if (stat(inside.text, &info) == 0 && S_ISREG(info.st_mode))
            status = check_input_file(r, inside.text, &info);
    }
    if (folder)
        closedir(folder);
    return status;
}

static int check_inputs(struct reservation *r)
{
    size_t at = 0;
    for (const char *path = NULL; r->targets.count && (path = next_entry(r, RESERVE_INPUT, &at));) {
        if (check_input(r, path))
            return -1;
    }
    return 0;
}

static int check_corpus(const struct reservation *r)
{
    const json_t *results = json_object_get(r->terms, "results");
    const char *other = json_string_value(json_object_get(r->terms, "other_corpus"));
    for (size_t i = 0; other && i < r->targets.count * json_array_size(results); i++) {
        const struct target *target = &r->targets.items[i % r->targets.count];
        const char *start = json_string_value(json_array_get(results, i / r->targets.count));
        if (start && target->is_recorded && strncmp(target->name, start, strlen(start)) == 0)
            return fail(r->err, FAULT_INPUT,
                        "%s holds the results of another corpus%s%s; choose another output folder, "
                        "or add --overwrite to replace them",
                        r->manifest->folder, *other ? ", " : "", other);
    }
    return 0;
}

static int check_foreign(const struct reservation *r)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < r->targets.count; i++, progress_tick()) {
        const struct target *target = &r->targets.items[i];
        if (!target->is_recorded &&
            manifest_ownership(r->manifest, target->name, NULL) == OWNERSHIP_FOREIGN && !count++)
            first = target->path;
    }
    if (count > 1)
        return fail(r->err, FAULT_INPUT,
                    "%s and %zu more would be replaced, and drover has no record of writing them; "
                    "move them, choose another output folder, or add --overwrite",
                    first, count - 1);
    return !count ? 0
                  : fail(r->err, FAULT_INPUT,
                         "%s would be replaced, and drover has no record of writing it; move it, "
                         "choose another output folder, or add --overwrite",
                         first);
}

static int release_targets(const struct reservation *r)
{
    for (size_t i = 0; i < r->targets.count; i++, progress_tick()) {
        const char *name = r->targets.items[i].name;
        if (manifest_ownership(r->manifest, name, NULL) >= OWNERSHIP_EDITED &&
            manifest_mark(r->manifest, name, OWNERSHIP_RELEASED, r->err))
            return -1;
    }
    return 0;
}

json_t *reservation_make(const struct manifest *m, const json_t *terms,
                         const struct buffer *entries, struct error *err)
{
    struct reservation r = {
        .manifest = m, .terms = terms, .entries = entries, .spared = "", .err = err};
    const json_t *model = json_object_get(terms, "model");
    if (model &&
        path_is_same_file(path_of(&r, json_get_text(model, "name")), json_get_text(model, "path")))
        r.spared = json_get_text(model, "name");
    bool failed = mark_inherited(&r);
    find_targets(&r);
    bool needs_inputs = r.targets.count > 0 && json_get_bool(terms, "lacks_inputs");
    if (!failed && !needs_inputs)
        failed = check_inputs(&r) ||
                 (json_get_bool(terms, "overwrite") ? release_targets(&r)
                                                    : check_corpus(&r) || check_foreign(&r));
    free(r.targets.items);
    symbols_free(&r.inodes);
    arena_free(&r.arena);
    return failed ? NULL : json_pack("{s:s,s:b}", "spared", r.spared, "needs_inputs", needs_inputs);
}
