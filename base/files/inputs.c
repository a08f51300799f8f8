#include "base/files/inputs.h"

#include "base/memory.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct input_source *attached;
static void *attached_context;

void inputs_attach(const struct input_source *source, void *context)
{
    attached = source;
    attached_context = context;
}

bool inputs_are_direct(void)
{
    return !attached;
}

static bool is_covered(const char *path)
{
    return attached && attached->covers(attached_context, path);
}

static int inspect_here(const char *path, struct input_info *info)
{
    struct stat found;
    if (stat(path, &found) != 0)
        return -1;
    *info = (struct input_info){found.st_size,
                                found.st_ctim.tv_sec * 1000000000 + found.st_ctim.tv_nsec,
                                (int64_t)(found.st_ino & INT64_MAX), S_ISDIR(found.st_mode)};
    return 0;
}

int input_inspect(const char *path, struct input_info *info)
{
    *info = (struct input_info){0};
    return is_covered(path) ? attached->inspect(attached_context, path, info)
                            : inspect_here(path, info);
}

/* A local file counts only if it is the very same file, on a shared file system. */
bool input_is_remote(const char *path)
{
    struct input_info here;
    struct input_info there;
    return is_covered(path) && (access(path, R_OK) != 0 || inspect_here(path, &here) ||
                                input_inspect(path, &there) || here.inode != there.inode ||
                                here.bytes != there.bytes || here.changed_ns != there.changed_ns);
}

const char *input_local(const char *path)
{
    return input_is_remote(path) ? attached->fetch(attached_context, path) : path;
}

int input_read(const char *path, size_t bytes_max, struct buffer *out, struct error *err)
{
    const char *local = input_local(path);
    if (!local)
        return fail_errno(err, FAULT_INPUT, "cannot open %s", path);
    return file_read_as(local, path, bytes_max, out, err);
}

size_t input_read_part(const char *path, int64_t offset, void *data, size_t bytes)
{
    return attached->read_part(attached_context, path, offset, data, bytes);
}

int input_walk_with(const char *folder, const struct walk_options *options, struct buffer *listing,
                    struct error *err)
{
    return attached ? attached->list(attached_context, folder, options, listing, err)
                    : walk_folder(folder, options, listing, err);
}

int input_walk(const char *folder, const char *ignored, size_t names_max, struct buffer *listing,
               struct error *err)
{
    return input_walk_with(folder, &(struct walk_options){ignored, .names_max = names_max}, listing,
                           err);
}

struct file_path input_root_of(const char *file)
{
    struct file_path folder = path_parent(file);
    return strcmp(path_name(folder.text), "etc") == 0 && strcmp(folder.text, "/etc") != 0
               ? path_parent(folder.text)
               : folder;
}

int input_list(const char *folder, const char *ignored, struct buffer *paths, struct error *err)
{
    SCOPED(buffer_free) struct buffer listing = {0};
    struct walk_entry entry;
    int status = input_walk(folder, ignored, WALK_ALL, &listing, err);
    for (size_t at = 0; status == 0 && walk_next(&listing, &at, &entry);) {
        if (entry.kind == WALK_UNLISTED)
            status = fail(err, FAULT_INPUT, "cannot read %s: %s; mend it or move it away",
                          entry.path, entry.detail);
        else if (entry.kind == WALK_FILE || entry.kind == WALK_BROKEN)
            buffer_add(paths, entry.path, strlen(entry.path) + 1);
    }
    return status;
}
