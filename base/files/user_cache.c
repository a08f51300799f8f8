#include "base/files/user_cache.h"

#include "base/clock.h"
#include "base/files/store.h"
#include "base/system/host.h"
#include "base/version.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A file may take a tenth of the free space, which the run itself may need. */
enum { FREE_SPACE_PARTS = 10, ABANDONED_MS = 3600 * 1000 };

static struct file_path cache_folder(void)
{
    const char *named = getenv("XDG_CACHE_HOME");
    SCOPED_FREE char *usual = host_home_path(".cache");
    return path_printf("%s/drover/built", named && *named == '/' ? named : usual);
}

struct digest user_cache_key(struct digest inputs)
{
    struct digest program = {""};
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        digest_of_file(fd, &program);
        close(fd);
    }
    SCOPED_FREE char *text = mem_printf("%s %s %s", DROVER_VERSION, program.hex, inputs.hex);
    return digest_of(text, strlen(text));
}

bool user_cache_get(const struct digest *key, struct buffer *artifact)
{
    struct file_path path = store_path(cache_folder().text, key);
    struct error absent;
    struct digest content;
    if (file_read(path.text, USER_CACHE_BYTES_MAX, artifact, &absent) ||
        artifact->size < DIGEST_HEX_CHARS)
        return false;
    artifact->size -= DIGEST_HEX_CHARS;
    if (memcmp(artifact->data + artifact->size, key->hex, DIGEST_HEX_CHARS) != 0 ||
        !artifact_is_intact(artifact, &content))
        return false;
    utimensat(AT_FDCWD, path.text, NULL, 0);
    return true;
}

static void trim(const char *folder, int64_t bytes_max)
{
    store_clear_partial(folder, clock_unix_ms() - ABANDONED_MS);
    stored_list files = store_list(folder);
    for (size_t i = files.count; i-- > 0;) {
        bytes_max -= files.items[i].bytes;
        if (bytes_max < 0)
            store_remove(folder, &files.items[i].digest);
    }
    free(files.items);
}

void user_cache_put(const struct digest *key, struct buffer *artifact, int64_t bytes_max)
{
    struct file_path folder = cache_folder();
    int64_t bytes = (int64_t)artifact->size + DIGEST_HEX_CHARS;
    struct error ignored;
    struct statvfs space;
    /* What was made from a user's text can give that text away, so the folder is private. */
    if (bytes > bytes_max || store_prepare(folder.text, &ignored) || chmod(folder.text, 0700))
        return;
    trim(folder.text, bytes_max - bytes);
    if (statvfs(folder.text, &space) == 0 &&
        (uint64_t)bytes > space.f_bavail * space.f_frsize / FREE_SPACE_PARTS)
        return;
    artifact_seal(artifact);
    buffer_add(artifact, key->hex, DIGEST_HEX_CHARS);
    store_write(folder.text, artifact, key, NOT_DURABLE, &ignored);
    artifact->size -= DIGEST_HEX_CHARS;
}
