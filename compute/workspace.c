#include "compute/workspace.h"

#include <assert.h>

enum { BYTES_MIN = 8 << 20 };

int workspace_open(struct workspace *w, struct backend *backend, size_t bytes_max,
                   struct error *err)
{
    *w = (struct workspace){.backend = backend, .bytes = bytes_max};
    for (size_t available = backend->ops->available(backend);
         w->bytes > available / 2 && w->bytes > BYTES_MIN;)
        w->bytes /= 2;
    w->block = backend->ops->alloc(backend, w->bytes);
    return w->block ? 0 : backend->ops->finish(backend, err);
}

void workspace_close(struct workspace *w)
{
    if (w->block)
        w->backend->ops->release(w->backend, w->block);
    w->block = NULL;
}

void *workspace_take(struct workspace *w, size_t count, size_t size)
{
    void *part = w->block + w->used;
    w->used += workspace_aligned(count * size);
    assert(w->used <= w->bytes);
    return part;
}

void *workspace_put(struct workspace *w, const void *host, size_t count, size_t size)
{
    void *part = workspace_take(w, count, size);
    w->backend->ops->upload(w->backend, part, host, count * size);
    return part;
}

int workspace_get(struct workspace *w, void *host, const void *memory, size_t bytes,
                  struct error *err)
{
    w->backend->ops->download(w->backend, host, memory, bytes);
    return w->backend->ops->finish(w->backend, err);
}
