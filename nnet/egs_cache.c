#include "nnet/egs_cache.h"

#include <string.h>

#include "compute/workspace.h"

/* The rest of the memory is left to the processes that align beside this one. */
enum { SHARE_DIVISOR = 4 };
enum { PLACES = 2 };

struct shelved {
    struct digest name;
    struct egs egs;
};

struct egs_cache {
    struct backend *backend;
    char *block;        /* the places, and then the shards that stay */
    size_t bytes, used; /* of the block */
    char *rooms;        /* on the host, one for each place */
    size_t place_bytes;
    size_t turn; /* the place and room of the next shard */
    VECTOR(struct shelved) staying;
};

struct egs_cache *egs_cache_open(struct backend *backend, size_t shard_bytes, int32_t shards)
{
    if (!backend->has_own_memory || shards <= 0)
        return NULL;
    /* Shards that were cut from different parts of a corpus differ a little. */
    size_t place_bytes = workspace_aligned(shard_bytes + shard_bytes / 4);
    size_t least = PLACES * place_bytes;
    size_t available = backend->ops->available(backend);
    /* What later jobs find available must not make their minibatches smaller. */
    available -= MIN(available, 2 * BACKEND_SCRATCH_BYTES);
    if (least > available / 2)
        return NULL;
    char *rooms = backend->ops->shelf->pin(backend, least);
    if (!rooms)
        return NULL;
    size_t bytes = MIN(least + (size_t)shards * place_bytes, MAX(available / SHARE_DIVISOR, least));
    struct egs_cache *shelf = mem_alloc(1, sizeof *shelf);
    *shelf = (struct egs_cache){.backend = backend,
                                .block = backend->ops->alloc(backend, bytes),
                                .bytes = bytes,
                                .used = least,
                                .rooms = rooms,
                                .place_bytes = place_bytes};
    /* A copy must not run beside the clearing of the block. */
    struct error told_later;
    if (backend->ops->finish(backend, &told_later) == 0)
        return shelf;
    egs_cache_close(shelf);
    return NULL;
}

void egs_cache_close(struct egs_cache *shelf)
{
    if (!shelf)
        return;
    struct backend *b = shelf->backend;
    b->ops->shelf->unpin(b, shelf->rooms);
    b->ops->release(b, shelf->block);
    b->ops->shelf->trim(b);
    free(shelf->staying.items);
    free(shelf);
}

const struct egs *egs_cache_find(const struct egs_cache *shelf, const struct digest *name)
{
    for (size_t i = 0; i < shelf->staying.count; i++) {
        if (strcmp(shelf->staying.items[i].name.hex, name->hex) == 0)
            return &shelf->staying.items[i].egs;
    }
    return NULL;
}

char *egs_cache_staging(const struct egs_cache *shelf, size_t *bytes)
{
    *bytes = shelf->place_bytes;
    return shelf->rooms + shelf->turn * shelf->place_bytes;
}

struct egs egs_cache_put(struct egs_cache *shelf, const struct digest *name, const struct egs *egs)
{
    const char *from = (const char *)egs->input;
    size_t labels_at = (size_t)((const char *)egs->labels - from);
    size_t bytes = labels_at + (size_t)egs->count * (size_t)egs->shape.frames * sizeof *egs->labels;
    size_t room_bytes = 0;
    char *room = egs_cache_staging(shelf, &room_bytes);
    if (bytes > room_bytes)
        return *egs;
    if ((uintptr_t)from - (uintptr_t)room >= room_bytes)
        from = memcpy(room, from, bytes);

    bool stays = shelf->used + workspace_aligned(bytes) <= shelf->bytes;
    char *target = shelf->block + (stays ? shelf->used : shelf->turn * shelf->place_bytes);
    shelf->backend->ops->shelf->send(shelf->backend, target, from, bytes);
    shelf->turn = (shelf->turn + 1) % PLACES;
    struct egs shelved = {egs->shape, egs->count, (const int16_t *)target,
                          (const int32_t *)(target + labels_at), true};
    if (stays) {
        shelf->used += workspace_aligned(bytes);
        vector_push(&shelf->staying, (struct shelved){*name, shelved});
    }
    return shelved;
}
