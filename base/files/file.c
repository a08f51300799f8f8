#include "base/files/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/memory.h"

int file_read(const char *path, size_t bytes_max, struct buffer *out, struct error *err)
{
    return file_read_as(path, path, bytes_max, out, err);
}

int file_read_as(const char *path, const char *name, size_t bytes_max, struct buffer *out,
                 struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, FAULT_INPUT, "cannot open %s", name);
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
        status = fail_errno(err, FAULT_INPUT, "cannot read %s", name);
    else if (got > 0)
        status = fail(err, FAULT_INPUT,
                      "%s: larger than the limit of %zu MiB; check that it is the right file", name,
                      bytes_max >> 20);
    close(fd);
    return status;
}

int folder_make(const char *path, struct error *err)
{
    SCOPED_FREE char *prefix = mem_strdup(path);
    size_t length = strlen(prefix);
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        prefix[end] = '\0';
        struct stat info;
        bool exists = stat(prefix, &info) == 0;
        if (exists && !S_ISDIR(info.st_mode))
            return fail(err, FAULT_SYSTEM, "%s is a file, where a folder is needed", prefix);
        if (!exists && mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return fail_errno(err, FAULT_SYSTEM, "cannot make the folder %s", prefix);
        prefix[end] = path[end];
    }
    return 0;
}

void folder_remove_older(const char *path, const char *pattern, int64_t unix_ms)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        struct stat info;
        if (fnmatch(pattern, entry->d_name, FNM_EXTMATCH) == 0 &&
            fstatat(dirfd(folder), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            info.st_mtime < unix_ms / 1000)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}

struct file_path path_printf(const char *format, ...)
{
    struct file_path path;
    va_list args;
    va_start(args, format);
    vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}

bool path_exists(const char *folder, const char *name)
{
    return access(path_printf("%s/%s", folder, name).text, F_OK) == 0;
}

const char *path_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

const char *path_extension(const char *path)
{
    const char *dot = strrchr(path_name(path), '.');
    return dot ? dot : strchr(path, '\0');
}

struct file_path path_parent(const char *path)
{
    int length = (int)(path_name(path) - path);
    return length == 0 ? path_printf(".") : path_printf("%.*s", MAX(length - 1, 1), path);
}

struct file_path path_absolute(const char *base, const char *path)
{
    struct file_path joined =
        *path == '/' || !base ? path_printf("%s", path) : path_printf("%s/%s", base, path);
    struct file_path found;
    if (realpath(joined.text, found.text))
        return found;
    return *joined.text != '/' && getcwd(found.text, sizeof found.text)
               ? path_printf("%s/%s", found.text, joined.text)
               : joined;
}

struct file_path path_destination(const char *path)
{
    enum { LINKS_MAX = 40 };
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
        return (struct file_path){""};
    /* realpath() would not follow a link to a file that is still to be made. */
    struct file_path place = path_printf("%s", path);
    char target[PATH_MAX];
    for (int links = 0; links < LINKS_MAX; links++) {
        int length = (int)readlink(place.text, target, sizeof target);
        if (length < 0)
            break;
        struct file_path parent = path_parent(place.text);
        struct statfs system;
        if (statfs(parent.text, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
            return (struct file_path){""};
        place = *target == '/' ? path_printf("%.*s", length, target)
                               : path_printf("%s/%.*s", parent.text, length, target);
    }
    return place;
}

bool path_is_taken(const char *path)
{
    return access(path_destination(path).text, F_OK) == 0;
}

bool path_is_same_file(const char *a, const char *b)
{
    struct stat info[2];
    if (stat(a, &info[0]) != 0 || stat(b, &info[1]) != 0 || info[0].st_dev != info[1].st_dev ||
        info[0].st_ino != info[1].st_ino)
        return false;
    if (S_ISDIR(info[0].st_mode) || info[0].st_nlink == 1)
        return true;
    /* A file is replaced by renaming, which leaves its other hard links as they were. */
    return strcmp(path_absolute(NULL, a).text, path_absolute(NULL, b).text) == 0;
}

struct file_path path_partial(const char *path)
{
    return path_printf("%.*s.%016" PRIx64 ".partial", (int)(path_name(path) - path), path,
                       digest_hash_text(path));
}

int atomic_open(struct atomic_file *file, const char *path, const char *temporary,
                struct error *err)
{
    *file =
        (struct atomic_file){.path = temporary ? path_printf("%s", path) : path_destination(path)};
    if (*file->path.text) {
        file->temporary = temporary ? path_printf("%s", temporary) : path_partial(file->path.text);
        file->stream = fopen(file->temporary.text, "w+e");
    } else {
        file->path = path_printf("%s", path);
        file->stream = fopen(path, "ae");
    }
    return file->stream ? 0 : fail_errno(err, FAULT_SYSTEM, "cannot write %s", path);
}

static int sync_parent(const char *path)
{
    int fd = open(path_parent(path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    /* Some network file systems cannot sync a folder. */
    int status = fsync(fd) == 0 || errno == EINVAL ? 0 : -1;
    close(fd);
    return status;
}

int file_publish(int fd, const char *temporary, const char *path, enum durability durability)
{
    /* Closing any descriptor makes a network file system report the errors of delayed writes. */
    bool good = (durability == DURABLE ? fsync(fd) : close(fcntl(fd, F_DUPFD_CLOEXEC, 0))) == 0 &&
                rename(temporary, path) == 0 && (durability != DURABLE || sync_parent(path) == 0);
    return good ? 0 : -1;
}

int atomic_commit(struct atomic_file *file, enum durability durability, struct error *err)
{
    if (fflush(file->stream) == 0 && !ferror(file->stream) &&
        (!*file->temporary.text || file_publish(fileno(file->stream), file->temporary.text,
                                                file->path.text, durability) == 0)) {
        fclose(file->stream);
        *file = (struct atomic_file){0};
        return 0;
    }
    error_set_errno(err, FAULT_SYSTEM, "cannot write %s", file->path.text);
    atomic_abandon(file);
    return -1;
}

void atomic_abandon(struct atomic_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (*file->temporary.text)
        unlink(file->temporary.text);
    *file = (struct atomic_file){0};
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
