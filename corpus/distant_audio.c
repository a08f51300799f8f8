#include "corpus/distant_audio.h"

#include "base/inputs.h"

static sf_count_t length_of(void *context)
{
    return ((struct distant_audio *)context)->bytes;
}

static sf_count_t position_of(void *context)
{
    return ((struct distant_audio *)context)->position;
}

static sf_count_t seek_to(sf_count_t offset, int whence, void *context)
{
    struct distant_audio *file = context;
    int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file->position : file->bytes;
    int64_t target = 0;
    if (__builtin_add_overflow(base, offset, &target) || target < 0)
        return -1;
    return file->position = target;
}

static sf_count_t read_on(void *data, sf_count_t bytes, void *context)
{
    struct distant_audio *file = context;
    sf_count_t got =
        file->position < file->bytes
            ? (sf_count_t)input_read_part(file->path, file->position, data, (size_t)bytes)
            : 0;
    file->position += got;
    return got;
}

SNDFILE *distant_audio_open(struct distant_audio *file, const char *path, SF_INFO *info)
{
    static SF_VIRTUAL_IO io = {length_of, seek_to, read_on, NULL, position_of};
    struct input_info found;
    if (!input_is_distant(path) || input_inspect(path, &found))
        return NULL;
    *file = (struct distant_audio){path, found.bytes, 0};
    return sf_open_virtual(&io, SFM_READ, info, file);
}
