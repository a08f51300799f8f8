#include "base/store.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

static char *artifact_path(const char *store, const struct digest *digest)
{
    return mem_printf("%s/%s", store, digest->hex);
}

int store_prepare(const char *store, struct error *err)
{
    char *scratch = mem_printf("%s/tmp", store);
    int status = folder_make(scratch, err);
    folder_empty(scratch);
    free(scratch);
    return status;
}

int store_put(const char *store, struct buffer *artifact, struct digest *digest, struct error *err)
{
    *digest = artifact_seal(artifact);
    char *path = artifact_path(store, digest);
    char *temporary =
        mem_printf("%s/tmp/%s.%d.%" PRId64, store, digest->hex, (int)getpid(), clock_unix_ms());
    struct atomic_file file;
    int status = atomic_open(&file, path, temporary, err);
    if (status == 0) {
        fwrite(artifact->data, 1, artifact->size, file.stream);
        status = atomic_commit(&file, DURABLE, err);
    }
    free(path);
    free(temporary);
    return status;
}

int store_get(const char *store, const struct digest *digest, struct buffer *artifact,
              struct error *err)
{
    char *path = artifact_path(store, digest);
    struct digest found;
    int status = file_read(path, SIZE_MAX / 4, artifact, err);
    if (status != 0)
        err->fault = FAULT_ARTIFACT;
    else if (!artifact_is_intact(artifact, &found) || strcmp(found.hex, digest->hex) != 0)
        status = fail(err, FAULT_ARTIFACT, "%s is damaged: it does not match its digest", path);
    free(path);
    return status;
}

bool store_has(const char *store, const struct digest *digest)
{
    char *path = artifact_path(store, digest);
    bool present = access(path, F_OK) == 0;
    free(path);
    return present;
}

void store_remove(const char *store, const struct digest *digest)
{
    char *path = artifact_path(store, digest);
    unlink(path);
    free(path);
}
