#include "base/files/reservation.h"

#include "base/progress.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
    struct manifest_part part;
    struct buffer *dealt; /* [part.count] */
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
        manifest_list(r->manifest, NULL, MANIFEST_WHOLE, &known);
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

static bool is_at_stake(const struct reservation *r, const char *name, struct stat *info)
{
    progress_tick();
    return strcmp(name, r->spared) != 0 &&
           stat(path_printf("%s/%s", r->manifest->folder, name).text, info) == 0 &&
           (S_ISREG(info->st_mode) || S_ISDIR(info->st_mode));
}

static void add_names(const struct reservation *r, enum reservation_entry kind,
                      struct symbols *names)
{
    size_t at = 0;
    for (const char *name = NULL; (name = next_entry(r, kind, &at));)
        symbols_add(names, name);
}

static json_int_t count_present(const struct reservation *r)
{
    const char *start = json_get_text(r->terms, "counted");
    json_int_t present = 0;
    size_t at = 0;
    struct stat info;
    for (const char *name = NULL; (name = next_entry(r, RESERVE_OUTPUT, &at));)
        present += strncmp(name, start, strlen(start)) == 0 && is_at_stake(r, name, &info);
    return present;
}

/* `names` holds the recorded ones. */
static void find_targets(struct reservation *r, struct symbols *names)
{
    int32_t recorded = names->count;
    add_names(r, RESERVE_OUTPUT, names);
    for (int32_t i = 0; i < names->count; i++) {
        const char *name = names->names[i];
        struct stat info;
        if (!is_at_stake(r, name, &info))
            continue;
        symbols_add(&r->inodes, inode_key(&info).text);
        vector_push(&r->targets, (struct target){name, path_of(r, name), i < recorded});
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

typedef int input_visitor(struct reservation *r, const char *path, const struct stat *info);

static int visit_input(struct reservation *r, const char *path, input_visitor *visit)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return 0;
    int status = visit(r, path, &info);
    /* A data folder may be its own output folder: the two have no names in common. */
    DIR *folder = S_ISDIR(info.st_mode) && !path_is_same_file(path, r->manifest->folder)
                      ? opendir(path)
                      : NULL;
    for (const struct dirent *entry = NULL; folder && !status && (entry = readdir(folder));) {
        struct file_path inside = path_printf("%s/%s", path, entry->d_name);
        if (stat(inside.text, &info) == 0 && S_ISREG(info.st_mode))
            status = visit(r, inside.text, &info);
    }
    if (folder)
        closedir(folder);
    return status;
}

static int visit_inputs(struct reservation *r, input_visitor *visit)
{
    size_t at = 0;
    for (const char *path = NULL; (path = next_entry(r, RESERVE_INPUT, &at));) {
        if (visit_input(r, path, visit))
            return -1;
    }
    return 0;
}

static int check_inputs(struct reservation *r)
{
    return r->targets.count > 0 ? visit_inputs(r, check_input_file) : 0;
}

static bool is_result(const struct reservation *r, const char *name)
{
    bool found = false;
    json_each_item (start, json_object_get(r->terms, "results"))
        found |= json_is_string(start) &&
                 strncmp(name, json_string_value(start), json_string_length(start)) == 0;
    return found;
}

static json_t *findings_of(const struct reservation *r)
{
    json_t *foreign = json_object();
    json_int_t results = 0;
    for (size_t i = 0; i < r->targets.count; i++, progress_tick()) {
        const struct target *target = &r->targets.items[i];
        results += target->is_recorded && is_result(r, target->name);
        if (target->is_recorded ||
            manifest_ownership(r->manifest, target->name, NULL) != OWNERSHIP_FOREIGN)
            continue;
        if (json_get_int(foreign, "count") == 0)
            json_set_text(foreign, "first", target->path);
        json_set_int(foreign, "count", json_get_int(foreign, "count") + 1);
    }
    return json_pack("{s:I,s:o}", "results", results, "foreign", foreign);
}

int reservation_judge(const char *folder, const json_t *findings, const char *other_corpus,
                      struct error *err)
{
    if (other_corpus && json_get_int(findings, "results") > 0)
        return fail(err, FAULT_INPUT,
                    "%s holds the results of another corpus%s%s; choose another output folder, "
                    "or add --overwrite to replace them",
                    folder, *other_corpus ? ", " : "", other_corpus);
    const char *first = json_get_text(json_object_get(findings, "foreign"), "first");
    int32_t count = json_get_int(json_object_get(findings, "foreign"), "count");
    if (count > 1)
        return fail(err, FAULT_INPUT,
                    "%s and %d more would be replaced, and drover has no record of writing them; "
                    "move them, choose another output folder, or add --overwrite",
                    first, count - 1);
    return !count ? 0
                  : fail(err, FAULT_INPUT,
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

static int judge_or_release(const struct reservation *r)
{
    if (json_get_bool(r->terms, "overwrite"))
        return release_targets(r);
    json_auto_t *findings = findings_of(r);
    return reservation_judge(r->manifest->folder, findings,
                             json_string_value(json_object_get(r->terms, "other_corpus")), r->err);
}

static json_t *reserve_whole(struct reservation *r)
{
    SCOPED(symbols_free) struct symbols names = {0};
    if (mark_inherited(r))
        return NULL;
    manifest_list(r->manifest, json_get_text(r->terms, "groups"), MANIFEST_WHOLE, &names);
    find_targets(r, &names);
    bool needs_inputs = r->targets.count > 0 && json_get_bool(r->terms, "lacks_inputs");
    if (!needs_inputs && (check_inputs(r) || judge_or_release(r)))
        return NULL;
    return json_pack("{s:s,s:b,s:I}", "spared", r->spared, "needs_inputs", needs_inputs, "present",
                     needs_inputs ? count_present(r) : 0);
}

static struct file_path dealt_path(const struct reservation *r, int32_t from, int32_t to)
{
    return path_printf("%s/" MANIFEST_FOLDER "/dealt.%d.%d", r->manifest->folder, from, to);
}

/* The device is left out, since hosts that share a file system number it differently. */
static struct buffer *list_for(const struct reservation *r, const struct stat *info)
{
    struct inode_key key = inode_key(&(struct stat){.st_ino = info->st_ino});
    return &r->dealt[digest_hash_text(key.text) % (uint64_t)r->part.count];
}

static int deal_input(struct reservation *r, const char *path, const struct stat *info)
{
    reservation_add(list_for(r, info), RESERVE_INPUT, path);
    return 0;
}

static void deal_names(const struct reservation *r, enum reservation_entry kind,
                       const struct symbols *names)
{
    for (int32_t i = 0; i < names->count; i++) {
        struct stat info;
        if (is_at_stake(r, names->names[i], &info))
            reservation_add(list_for(r, &info), kind, names->names[i]);
    }
}

static json_t *deal(struct reservation *r)
{
    SCOPED(symbols_free) struct symbols recorded = {0};
    SCOPED(symbols_free) struct symbols planned = {0};
    r->dealt = arena_new(&r->arena, struct buffer, r->part.count);
    manifest_list(r->manifest, json_get_text(r->terms, "groups"), r->part, &recorded);
    add_names(r, RESERVE_OUTPUT, &planned);
    deal_names(r, RESERVE_RECORDED, &recorded);
    deal_names(r, RESERVE_OUTPUT, &planned);
    visit_inputs(r, deal_input);
    int status = folder_make(path_of(r, MANIFEST_FOLDER), r->err);
    for (int32_t to = 0; to < r->part.count; to++) {
        if (status == 0)
            status = file_write(dealt_path(r, r->part.index, to).text, buffer_text(&r->dealt[to]),
                                r->dealt[to].size, DURABLE, r->err);
        buffer_free(&r->dealt[to]);
    }
    return status ? NULL : json_pack("{s:s,s:I}", "spared", r->spared, "present", count_present(r));
}

/* A release that is repeated may find its lists gone, since it removes them last. */
static int read_dealt(const struct reservation *r, bool releases, struct buffer *entries)
{
    for (int32_t from = 0; from < r->part.count; from++) {
        struct file_path path = dealt_path(r, from, r->part.index);
        SCOPED(buffer_free) struct buffer list = {0};
        if ((!releases || access(path.text, F_OK) == 0) &&
            file_read(path.text, SIZE_MAX / 4, &list, r->err))
            return -1;
        buffer_add(entries, buffer_text(&list), list.size);
    }
    return 0;
}

static json_t *take_dealt(struct reservation *r, bool releases)
{
    SCOPED(buffer_free) struct buffer entries = {0};
    SCOPED(symbols_free) struct symbols names = {0};
    if ((!releases || json_get_bool(r->terms, "overwrite")) && read_dealt(r, releases, &entries))
        return NULL;
    r->entries = &entries;
    add_names(r, RESERVE_RECORDED, &names);
    find_targets(r, &names);
    bool failed = releases ? release_targets(r) : check_inputs(r);
    r->entries = NULL;
    for (int32_t from = 0; releases && !failed && from < r->part.count; from++)
        unlink(dealt_path(r, from, r->part.index).text);
    return failed ? NULL : findings_of(r);
}

json_t *reservation_make(const struct manifest *m, const json_t *terms,
                         const struct buffer *entries, struct error *err)
{
    struct reservation r = {.manifest = m,
                            .terms = terms,
                            .entries = entries,
                            .spared = "",
                            .part = manifest_part_of(terms),
                            .err = err};
    const json_t *model = json_object_get(terms, "model");
    if (model &&
        path_is_same_file(path_of(&r, json_get_text(model, "name")), json_get_text(model, "path")))
        r.spared = json_get_text(model, "name");
    int32_t step = json_get_int(terms, "step");
    json_t *answer = step == RESERVE_WHOLE  ? reserve_whole(&r)
                     : step == RESERVE_DEAL ? deal(&r)
                                            : take_dealt(&r, step == RESERVE_RELEASE);
    free(r.targets.items);
    symbols_free(&r.inodes);
    arena_free(&r.arena);
    return answer;
}
