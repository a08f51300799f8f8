#include "corpus/audio/audio_bytes.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 4096 };

static int find_size(struct audio_bytes *bytes, bool in_place, int64_t *size)
{
    if (in_place && input_is_remote(bytes->path)) {
        struct input_info found;
        int status = input_inspect(bytes->path, &found);
        *size = found.bytes;
        return status;
    }
    const char *local = input_local(bytes->path);
    struct stat info;
    /* A named pipe would otherwise never open. */
    bytes->fd = local ? open(local, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (bytes->fd < 0 || fstat(bytes->fd, &info) != 0)
        return -1;
    *size = info.st_size;
    errno = EISDIR;
    return S_ISDIR(info.st_mode) ? -1 : 0;
}

int audio_bytes_open(struct audio_bytes *bytes, const char *path, int64_t offset, bool in_place)
{
    *bytes = (struct audio_bytes){.path = path, .fd = -1, .rest_at = offset};
    int64_t size = 0;
    if (find_size(bytes, in_place, &size))
        return -1;
    bytes->size = MAX(size - offset, 0);
    char head[HEAD_BYTES];
    size_t got = audio_bytes_read(bytes, 0, head, sizeof head);
    audio_bytes_replace_start(bytes, (int64_t)got, head, got);
    return 0;
}

void audio_bytes_close(struct audio_bytes *bytes)
{
    if (bytes->fd >= 0)
        close(bytes->fd);
    buffer_free(&bytes->head);
    bytes->fd = -1;
}

size_t audio_bytes_read(const struct audio_bytes *bytes, int64_t offset, void *data, size_t count)
{
    int64_t head = (int64_t)bytes->head.size;
    int64_t wanted = offset < 0 ? 0 : CLAMP(bytes->size - offset, 0, (int64_t)count);
    int64_t held = CLAMP(head - offset, 0, wanted);
    if (held > 0)
        memcpy(data, bytes->head.data + offset, (size_t)held);
    if (held == wanted)
        return (size_t)held;
    int64_t at = bytes->rest_at + offset + held - head;
    char *rest = (char *)data + held;
    int64_t got = bytes->fd >= 0
                      ? file_read_at(bytes->fd, at, rest, (size_t)(wanted - held))
                      : (int64_t)input_read_part(bytes->path, at, rest, (size_t)(wanted - held));
    return (size_t)(held + MAX(got, 0));
}

void audio_bytes_replace_start(struct audio_bytes *bytes, int64_t offset, const void *data,
                               size_t count)
{
    struct buffer head = {0};
    int64_t held = (int64_t)bytes->head.size;
    buffer_add(&head, data, count);
    if (offset < held)
        buffer_add(&head, bytes->head.data + offset, (size_t)(held - offset));
    bytes->rest_at += MAX(offset - held, 0);
    bytes->size += (int64_t)count - offset;
    buffer_free(&bytes->head);
    bytes->head = head;
}

static sf_count_t length_of(void *context)
{
    return ((struct audio_bytes *)context)->size;
}

static sf_count_t position_of(void *context)
{
    return ((struct audio_bytes *)context)->position;
}

static sf_count_t seek_to(sf_count_t offset, int whence, void *context)
{
    struct audio_bytes *bytes = context;
    int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? bytes->position : bytes->size;
    int64_t target = 0;
    if (__builtin_add_overflow(base, offset, &target) || target < 0)
        return -1;
    return bytes->position = target;
}

static sf_count_t read_next(void *data, sf_count_t count, void *context)
{
    struct audio_bytes *bytes = context;
    sf_count_t got =
        (sf_count_t)audio_bytes_read(bytes, bytes->position, data, (size_t)MAX(count, 0));
    bytes->position += got;
    return got;
}

SNDFILE *audio_bytes_decode(struct audio_bytes *bytes, SF_INFO *info)
{
    static SF_VIRTUAL_IO io = {length_of, seek_to, read_next, NULL, position_of};
    *info = (SF_INFO){0};
    bytes->position = 0;
    return sf_open_virtual(&io, SFM_READ, info, bytes);
}
