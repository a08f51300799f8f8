#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/memory.h"

int file_read(const char *path, size_t bytes_max, struct buffer *out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, FAULT_INPUT, "cannot open %s", path);
    struct stat info;
    size_t expected = fstat(fd, &info) == 0 ? (size_t)info.st_size : 0;
    buffer_clear(out);
    ssize_t got = 1;
    while (got != 0 && MAX(expected, out->size) <= bytes_max) {
        size_t room = out->size <= expected ? expected - out->size + 1 : (size_t)1 << 16;
        got = read(fd, buffer_extend(out, room), room);
        out->size -= room - (size_t)MAX(got, 0);
        out->data[out->size] = '\0';
        if (got < 0 && errno != EINTR)
            break;
    }
    int status = 0;
    if (got < 0)
        status = fail_errno(err, FAULT_INPUT, "cannot read %s", path);
    else if (got > 0)
        status = fail(err, FAULT_INPUT,
                      "%s: larger than the limit of %zu MiB; check that it is the right file", path,
                      bytes_max >> 20);
    close(fd);
    return status;
}

int folder_make(const char *path, struct error *err)
{
    char *prefix = mem_strdup(path);
    size_t length = strlen(prefix);
    int status = 0;
    for (size_t end = 1; end <= length && status == 0; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        prefix[end] = '\0';
        struct stat info;
        bool exists = stat(prefix, &info) == 0;
        if (exists && !S_ISDIR(info.st_mode))
            status = fail(err, FAULT_SYSTEM, "%s is a file, where a folder is needed", prefix);
        else if (!exists && mkdir(prefix, 0777) != 0 && errno != EEXIST)
            status = fail_errno(err, FAULT_SYSTEM, "cannot make the folder %s", prefix);
        prefix[end] = path[end];
    }
    free(prefix);
    return status;
}

void folder_empty(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return mem_strdup(".");
    return mem_printf("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *path_absolute(const char *base, const char *path)
{
    char *joined = path[0] == '/' || !base ? mem_strdup(path) : mem_printf("%s/%s", base, path);
    char *absolute = realpath(joined, NULL);
    if (!absolute) {
        char *current = joined[0] == '/' ? NULL : getcwd(NULL, 0);
        absolute = current ? mem_printf("%s/%s", current, joined) : mem_strdup(joined);
        free(current);
    }
    free(joined);
    return absolute;
}

int atomic_open(struct atomic_file *file, const char *path, const char *temporary,
                struct error *err)
{
    *file = (struct atomic_file){.path = mem_strdup(path)};
    if (temporary) {
        file->temporary = mem_strdup(temporary);
    } else {
        char *parent = path_parent(path);
        file->temporary = mem_printf("%s/.%016" PRIx64 ".partial", parent, digest_hash_text(path));
        free(parent);
    }
    file->stream = fopen(file->temporary, "we");
    if (file->stream)
        return 0;
    error_set_errno(err, FAULT_SYSTEM, "cannot write %s", path);
    atomic_abandon(file);
    return -1;
}

static int sync_parent(const char *path)
{
    char *parent = path_parent(path);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(parent);
    if (fd < 0)
        return -1;
    /* Some network file systems cannot sync a folder. */
    int status = fsync(fd) == 0 || errno == EINVAL ? 0 : -1;
    close(fd);
    return status;
}

static void release(struct atomic_file *file)
{
    free(file->path);
    free(file->temporary);
    *file = (struct atomic_file){0};
}

int atomic_commit(struct atomic_file *file, enum durability durability, struct error *err)
{
    bool good = fflush(file->stream) == 0 && !ferror(file->stream) &&
                (durability != DURABLE || fsync(fileno(file->stream)) == 0);
    if (good) {
        good = fclose(file->stream) == 0;
        file->stream = NULL;
    }
    if (good && rename(file->temporary, file->path) == 0 &&
        (durability != DURABLE || sync_parent(file->path) == 0)) {
        release(file);
        return 0;
    }
    error_set_errno(err, FAULT_SYSTEM, "cannot write %s", file->path);
    atomic_abandon(file);
    return -1;
}

void atomic_abandon(struct atomic_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    release(file);
}

int file_write(const char *path, const void *data, size_t bytes, enum durability durability,
               struct error *err)
{
    struct atomic_file file;
    if (atomic_open(&file, path, NULL, err))
        return -1;
    if (bytes)
        fwrite(data, 1, bytes, file.stream);
    return atomic_commit(&file, durability, err);
}
