/* The bytes of a recording as libsndfile is to see them: a head in memory, and then a stretch of a
 * file. That serves a file on another host, a command's output, a WAV file inside an archive, and a
 * header that has to be mended. */
#ifndef DROVER_CORPUS_AUDIO_AUDIO_BYTES_H
#define DROVER_CORPUS_AUDIO_AUDIO_BYTES_H

#include "base/buffer.h"
#include "base/error.h"

#include <sndfile.h>

struct audio_bytes {
    struct buffer head;
    const char *path;
    int fd;          /* -1 where the file is on another host, or the head is all */
    int64_t rest_at; /* the place in the file of what follows the head */
    int64_t size, position;
};

/* With `in_place`, a file on another host is not copied. Returns -1 with errno set. */
int audio_bytes_open(struct audio_bytes *bytes, const char *path, int64_t offset, bool in_place);
void audio_bytes_close(struct audio_bytes *bytes);

/* Short at the end. */
size_t audio_bytes_read(const struct audio_bytes *bytes, int64_t offset, void *data, size_t count);
/* Puts `count` bytes in place of all before `offset`. */
void audio_bytes_replace_start(struct audio_bytes *bytes, int64_t offset, const void *data,
                               size_t count);

/* `bytes` must outlive the result, which is NULL on failure. */
SNDFILE *audio_bytes_decode(struct audio_bytes *bytes, SF_INFO *info);

#endif
