#include "cli/single_output.h"

#include "base/files/manifest.h"
#include "schemas/paths.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int single_output_spare(const char *path, const char *input, struct error *err)
{
    if (strcmp(path, "-") != 0 && path_is_taken(path) &&
        path_is_same_file(path, strcmp(input, "-") == 0 ? "/dev/stdin" : input))
        return fail(err, FAULT_INPUT, "%s is an input, and would be lost; write to another file",
                    path);
    return 0;
}

/* `place` is the file that `path` leads to. A fault of the system is left for opening to find. */
static int check_writable(const char *path, const char *place, struct error *err)
{
    if (path_exists(place, "."))
        return fail(err, FAULT_INPUT, "%s is a folder; name a file to write", path);
    struct file_path folder = path_parent(place);
    if (access(path_printf("%s/", folder.text).text, W_OK | X_OK) == 0)
        return 0;
    if (errno == ENOENT || errno == ENOTDIR)
        return fail(err, FAULT_INPUT,
                    "cannot write %s: there is no folder %s; make it, or write to another folder",
                    path, folder.text);
    if (errno == EACCES || errno == EROFS)
        return fail(err, FAULT_INPUT,
                    "cannot write %s: the folder %s is not writable; write to another folder", path,
                    folder.text);
    return 0;
}

static int check_replaceable(const char *path, const char *place, struct error *err)
{
    struct file_path folder = path_parent(place);
    struct manifest m = manifest_begin(folder.text, GROUP_SINGLE);
    enum ownership ownership = manifest_ownership(&m, path_name(place), NULL);
    /* A link says where its owner wants the output. */
    if (ownership == OWNERSHIP_EDITED ||
        (ownership == OWNERSHIP_FOREIGN && strcmp(place, path) == 0))
        return fail(err, FAULT_INPUT,
                    "%s would be replaced, and %s; write to another file, or add --overwrite", path,
                    ownership == OWNERSHIP_EDITED ? "has been changed since drover wrote it"
                                                  : "drover has no record of writing it");
    return 0;
}

int single_output_open(struct atomic_file *file, const char *path, bool overwrites,
                       struct error *err)
{
    *file = (struct atomic_file){.stream = stdout};
    if (strcmp(path, "-") == 0)
        return 0;
    if (!*path)
        return fail(err, FAULT_INPUT, "the output's name is empty; name a file to write");
    struct file_path place = path_destination(path);
    if (*place.text && (check_writable(path, place.text, err) ||
                        (!overwrites && check_replaceable(path, place.text, err))))
        return -1;
    return atomic_open(file, path, NULL, err);
}

/* A file is recorded in the manifest of the folder that it lies in. */
static int record_output(struct atomic_file *file, struct error *err)
{
    struct digest digest;
    if (fflush(file->stream) != 0 || !digest_of_file(fileno(file->stream), &digest))
        return fail_errno(err, FAULT_SYSTEM, "cannot write %s", file->path.text);
    struct file_path folder = path_parent(file->path.text);
    struct manifest m = manifest_begin(folder.text, GROUP_SINGLE);
    return manifest_record(&m, path_name(file->path.text), &digest, DURABLE, err);
}

int single_output_close(struct atomic_file *file, int status, struct error *err)
{
    if (file->stream == stdout)
        return status == 0 && (fflush(stdout) != 0 || ferror(stdout))
                   ? fail_errno(err, FAULT_SYSTEM, "cannot write to standard output")
                   : status;
    if (status == 0 && *file->temporary.text)
        status = record_output(file, err);
    if (status == 0 && file->stream)
        return atomic_commit(file, DURABLE, err);
    atomic_abandon(file);
    return status;
}
