#include "compute/workspace.h"

#include <assert.h>
#include <string.h>

enum { BYTES_MIN = 8 << 20, GATHERED_BYTES_MAX = 64 << 10 };

int workspace_open(struct workspace *w, struct backend *backend, size_t bytes_min, size_t bytes_max,
                   struct error *err)
{
    *w = (struct workspace){.backend = backend, .bytes = bytes_max};
    for (size_t available = backend ? backend->ops->available(backend) : 0;
         w->bytes > available / 2 && w->bytes > BYTES_MIN;)
        w->bytes /= 2;
    if (!backend || w->bytes < bytes_min)
        w->backend = w->own_cpu = backend_open_cpu();
    w->is_host = w->backend->ops->speech->is_host;
    if (w->is_host)
        w->bytes = SIZE_MAX / 4;
    else
        w->block = w->backend->ops->alloc_uncleared(w->backend, workspace_aligned(w->bytes));
    return w->is_host || w->block ? 0 : w->backend->ops->finish(w->backend, err);
}

void workspace_close(struct workspace *w)
{
    w->unsent.count = 0;
    workspace_rewind(w, 0);
    if (w->block)
        w->backend->ops->release(w->backend, w->block);
    backend_close(w->own_cpu);
    free(w->unsent.items);
    free(w->parts.items);
}

static void send(struct workspace *w)
{
    if (w->unsent.count > 0)
        w->backend->ops->upload(w->backend, w->block + w->put_bytes - w->unsent.count,
                                w->unsent.items, w->unsent.count);
    w->unsent.count = 0;
}

void *workspace_take(struct workspace *w, size_t count, size_t size)
{
    void *host = w->is_host ? mem_resize(NULL, count, size) : NULL;
    vector_push(&w->parts, (struct workspace_part){w->used, w->put_bytes, host});
    w->used += w->is_host ? 1 : workspace_aligned(count * size);
    assert(w->used <= w->bytes);
    return w->is_host ? host : w->block + workspace_aligned(w->bytes) - (w->used - w->put_bytes);
}

void *workspace_take_for(struct workspace *w, void *host, size_t bytes)
{
    return w->is_host ? host : workspace_take(w, bytes, 1);
}

void *workspace_put(struct workspace *w, const void *host, size_t count, size_t size)
{
    size_t bytes = count * size;
    if (w->is_host || !host)
        return (void *)host;
    if (bytes > GATHERED_BYTES_MAX) {
        void *part = workspace_take(w, count, size);
        w->backend->ops->upload(w->backend, part, host, bytes);
        return part;
    }
    size_t room = workspace_aligned(bytes);
    vector_reserve(&w->unsent, w->unsent.count + room);
    memcpy(w->unsent.items + w->unsent.count, host, bytes);
    w->unsent.count += room;
    w->used += room;
    w->put_bytes += room;
    assert(w->used <= w->bytes);
    return w->block + w->put_bytes - room;
}

void workspace_rewind(struct workspace *w, size_t mark)
{
    send(w);
    while (w->parts.count > 0 && w->parts.items[w->parts.count - 1].mark >= mark) {
        struct workspace_part part = w->parts.items[--w->parts.count];
        free(part.host);
        w->used = part.mark;
        w->put_bytes = part.put_bytes;
    }
    w->put_bytes -= w->used - mark;
    w->used = mark;
}

const struct speech_ops *workspace_ops(struct workspace *w)
{
    send(w);
    return w->backend->ops->speech;
}

int workspace_get(struct workspace *w, void *host, const void *memory, size_t bytes,
                  struct error *err)
{
    if (host != memory)
        w->backend->ops->download(w->backend, host, memory, bytes);
    return w->backend->ops->finish(w->backend, err);
}
