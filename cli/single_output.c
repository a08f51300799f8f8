#include "cli/single_output.h"

#include "base/files/manifest.h"
#include "schemas/paths.h"

#include <string.h>

int single_output_spare(const char *path, const char *input, struct error *err)
{
    if (strcmp(path, "-") != 0 && path_is_taken(path) &&
        path_is_same_file(path, strcmp(input, "-") == 0 ? "/dev/stdin" : input))
        return fail(err, FAULT_INPUT, "%s is an input, and would be lost; write to another file",
                    path);
    return 0;
}

static int check_replaceable(const char *path, struct error *err)
{
    struct file_path place = path_destination(path);
    if (!*place.text)
        return 0;
    struct file_path folder = path_parent(place.text);
    struct manifest m = manifest_begin(folder.text, GROUP_SINGLE);
    enum ownership ownership = manifest_ownership(&m, path_name(place.text), NULL);
    /* A link says where its owner wants the output. */
    if (ownership == OWNERSHIP_EDITED ||
        (ownership == OWNERSHIP_FOREIGN && strcmp(place.text, path) == 0))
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
    return (!overwrites && check_replaceable(path, err)) || atomic_open(file, path, NULL, err) ? -1
                                                                                               : 0;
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
