#include "base/inputs.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/progress.h"

#include <fts.h>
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

/* A file of the same name is not enough: it must be the very file, on a shared file system. */
bool input_is_distant(const char *path)
{
    struct input_info here;
    struct input_info there;
    return is_covered(path) && (access(path, R_OK) != 0 || inspect_here(path, &here) ||
                                input_inspect(path, &there) || here.inode != there.inode ||
                                here.bytes != there.bytes || here.changed_ns != there.changed_ns);
}

const char *input_local(const char *path)
{
    return input_is_distant(path) ? attached->fetch(attached_context, path) : path;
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

int input_list(const char *folder, const char *ignored, struct buffer *paths, struct error *err)
{
    if (attached)
        return attached->list(attached_context, folder, ignored, paths, err);
    struct stat skipped = {0};
    stat(ignored, &skipped);
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return fail_errno(err, FAULT_INPUT, "cannot read the folder %s", folder);
    int status = 0;
    for (FTSENT *file = fts_read(tree); file && status == 0; file = fts_read(tree)) {
        progress_tick();
        if (file->fts_level > 0 &&
            (file->fts_name[0] == '.' || strcmp(file->fts_name, "__MACOSX") == 0))
            fts_set(tree, file, FTS_SKIP);
        else if (file->fts_info == FTS_DNR || file->fts_info == FTS_ERR)
            status =
                fail(err, FAULT_INPUT, "cannot read %s: %s; mend it or move it out of the corpus",
                     file->fts_path, strerror(file->fts_errno));
        else if (file->fts_info == FTS_SLNONE || file->fts_info == FTS_NS ||
                 (file->fts_info == FTS_F && (file->fts_statp->st_ino != skipped.st_ino ||
                                              file->fts_statp->st_dev != skipped.st_dev)))
            buffer_add(paths, file->fts_path, strlen(file->fts_path) + 1);
    }
    fts_close(tree);
    return status;
}
