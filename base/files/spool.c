#include "base/files/spool.h"

#include "base/memory.h"
#include "base/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Arrays in the tail are aligned as if nothing had left it. */
enum { TAIL_BYTES_MAX = 4 << 20, ALIGNMENT = 8 };

void spool_free(struct spool *spool)
{
    if (spool->spilled > 0 && spool->fd >= 0)
        close(spool->fd);
    buffer_free(&spool->tail);
    *spool = (struct spool){.folder = spool->folder};
}

static void move_to_file(struct spool *s, size_t bytes)
{
    if (s->spilled == 0) {
        struct file_path path = path_printf("%s/spool.XXXXXX", s->folder);
        s->fd = mkostemp(path.text, O_CLOEXEC);
        if (s->fd < 0 || unlink(path.text))
            s->failure = errno;
    }
    if (!s->failure && file_write_at(s->fd, s->spilled, s->tail.data, bytes))
        s->failure = errno;
    s->spilled += (int64_t)bytes;
    s->tail.size -= bytes;
    memmove(s->tail.data, s->tail.data + bytes, s->tail.size + 1);
    progress_tick();
}

void spool_spill(struct spool *spool)
{
    if (spool->tail.size >= TAIL_BYTES_MAX)
        move_to_file(spool, spool->tail.size - spool->tail.size % ALIGNMENT);
}

void spool_add(struct spool *spool, const struct spool *array)
{
    spool->failure = spool->failure ? spool->failure : array->failure;
    for (int64_t done = 0; done < array->spilled && !spool->failure; done += TAIL_BYTES_MAX) {
        size_t bytes = (size_t)MIN(array->spilled - done, TAIL_BYTES_MAX);
        errno = EIO;
        if (file_read_at(array->fd, done, buffer_extend(&spool->tail, bytes), bytes) !=
            (int64_t)bytes)
            spool->failure = errno;
        spool_spill(spool);
    }
    buffer_add(&spool->tail, array->tail.data, array->tail.size);
}

void spool_put_array(struct spool *spool, const struct spool *array)
{
    put_array(&spool->tail, NULL, 0, 1);
    spool_add(spool, array);
}

int spool_finish(struct spool *spool, struct error *err)
{
    if (spool->spilled > 0)
        move_to_file(spool, spool->tail.size);
    errno = spool->failure;
    return errno
               ? fail_errno(err, FAULT_SYSTEM, "cannot write a temporary file in %s", spool->folder)
               : 0;
}
