#include "base/files/store.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/progress.h"
#include "base/system/host.h"

struct file_path store_path(const char *store, const struct digest *digest)
{
    return path_printf("%s/%.2s/%s", store, digest->hex, digest->hex);
}

void store_make_folder(const char *store, const struct digest *digest)
{
    mkdir(path_parent(store_path(store, digest).text).text, 0777);
}

int store_prepare(const char *store, struct error *err)
{
    return folder_make(path_printf("%s/tmp", store).text, err);
}

void store_clear_partial(const char *store, int64_t unix_ms)
{
    /* The folder may have been there before, so only the names that drover gives are removed. */
#define HEX4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
    folder_remove_older(path_printf("%s/tmp", store).text,
                        "@(?(.)" HEX4 HEX4 HEX4 HEX4 "*|listing.+([0-9]))", unix_ms);
}

int store_mark(const char *store, const char *database_id, struct error *err)
{
    if (store_is_shared(store, database_id))
        return 0;
    return file_write(path_printf("%s/realm", store).text, database_id, strlen(database_id),
                      DURABLE, err);
}

bool store_is_shared(const char *store, const char *database_id)
{
    SCOPED(buffer_free) struct buffer mark = {0};
    struct error absent;
    return file_read(path_printf("%s/realm", store).text, DIGEST_HEX_CHARS, &mark, &absent) == 0 &&
           strcmp(buffer_text(&mark), database_id) == 0 && access(store, W_OK) == 0;
}

static int compare_age(const void *left, const void *right)
{
    const struct stored *a = left;
    const struct stored *b = right;
    return (a->written_ms > b->written_ms) - (a->written_ms < b->written_ms);
}

static void list_folder(const char *path, stored_list *list)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        struct digest digest;
        struct stat info;
        if (digest_parse(entry->d_name, &digest) &&
            fstatat(dirfd(folder), entry->d_name, &info, 0) == 0)
            vector_push(
                list, (struct stored){digest, info.st_size,
                                      info.st_mtim.tv_sec * 1000 + info.st_mtim.tv_nsec / 1000000});
    }
    closedir(folder);
}

stored_list store_list(const char *store)
{
    stored_list list = {0};
    for (unsigned prefix = 0; prefix <= UINT8_MAX; prefix++)
        list_folder(path_printf("%s/%02x", store, prefix).text, &list);
    vector_sort(&list, compare_age);
    return list;
}

stored_list store_remove_unsorted(const char *store)
{
    stored_list list = {0};
    list_folder(store, &list);
    for (size_t i = 0; i < list.count; i++)
        unlink(path_printf("%s/%s", store, list.items[i].digest.hex).text);
    return list;
}

enum { PIECE_BYTES = 8 << 20 };

int store_open_partial(struct atomic_file *file, const char *store, const struct digest *digest,
                       struct error *err)
{
    store_make_folder(store, digest);
    return atomic_open(file, store_path(store, digest).text,
                       path_printf("%s/tmp/%s.%016" PRIx64, store, digest->hex, host_random()).text,
                       err);
}

int store_write(const char *store, const struct buffer *artifact, const struct digest *digest,
                enum durability durability, struct error *err)
{
    struct atomic_file file;
    if (store_open_partial(&file, store, digest, err))
        return -1;
    /* The disk can start on each piece while the next is copied. */
    for (size_t done = 0; done < artifact->size; done += PIECE_BYTES) {
        fwrite(artifact->data + done, 1, MIN(artifact->size - done, (size_t)PIECE_BYTES),
               file.stream);
        if (durability == DURABLE && done + PIECE_BYTES < artifact->size)
            sync_file_range(fileno(file.stream), (off_t)done, PIECE_BYTES, SYNC_FILE_RANGE_WRITE);
    }
    return atomic_commit(&file, durability, err);
}

int store_write_file(const char *store, int fd, const struct digest *digest,
                     enum durability durability, struct error *err)
{
    struct atomic_file file;
    if (store_open_partial(&file, store, digest, err))
        return -1;
    SCOPED_FREE char *piece = mem_resize(NULL, PIECE_BYTES, 1);
    int64_t got = 0;
    for (int64_t done = 0; (got = file_read_at(fd, done, piece, PIECE_BYTES)) > 0; done += got) {
        fwrite(piece, 1, (size_t)got, file.stream);
        progress_tick();
    }
    if (got == 0)
        return atomic_commit(&file, durability, err);
    int status = fail_errno(err, FAULT_SYSTEM, "cannot read a temporary file in %s", store);
    atomic_abandon(&file);
    return status;
}

int store_get(const char *store, const struct digest *digest, struct buffer *artifact,
              struct error *err)
{
    struct file_path path = store_path(store, digest);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    int status = 0;
    if (fd < 0 || !artifact_file_matches(fd, digest, artifact)) {
        status = errno ? fail_errno(err, FAULT_ARTIFACT, "cannot %s %s", fd < 0 ? "open" : "read",
                                    path.text)
                       : fail(err, FAULT_ARTIFACT, "%s is damaged: it does not match its digest",
                              path.text);
        err->fault = FAULT_ARTIFACT; /* whatever errno suggests, the remedy is to make it again */
    }
    if (fd >= 0)
        close(fd);
    return status;
}

size_t store_read(const char *store, const struct digest *digest, char *room, size_t room_bytes)
{
    int fd = open(store_path(store, digest).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    size_t bytes = artifact_file_read(fd, digest, room, room_bytes);
    close(fd);
    return bytes;
}

struct buffer store_map(const char *store, const struct digest *digest, size_t bytes_min)
{
    struct stat info;
    int fd = open(store_path(store, digest).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct buffer){0};
    bool is_wanted = fstat(fd, &info) == 0 && (size_t)info.st_size >= bytes_min &&
                     artifact_file_matches(fd, digest, NULL);
    char *view =
        is_wanted ? mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    close(fd);
    return view == MAP_FAILED ? (struct buffer){0} : (struct buffer){view, (size_t)info.st_size, 0};
}

bool store_has(const char *store, const struct digest *digest)
{
    return access(store_path(store, digest).text, F_OK) == 0;
}

void store_remove(const char *store, const struct digest *digest)
{
    unlink(store_path(store, digest).text);
}
