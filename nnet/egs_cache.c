#include "nnet/egs_cache.h"

#include <string.h>

#include "compute/workspace.h"

/* The rest of the memory is left to the processes that align beside this one. */
enum { SHARE_DIVISOR = 4 };
enum { SLOTS = 2 };

struct resident_shard {
    struct digest name;
    struct egs egs;
};

struct egs_cache {
    struct backend *backend;
    char *block;        /* the slots, and then the resident shards */
    size_t bytes, used; /* of the block */
    char *staging;      /* pinned host memory for each slot */
    size_t slot_bytes;
    size_t turn; /* the slot of the next shard */
    VECTOR(struct resident_shard) resident;
};

struct egs_cache *egs_cache_open(struct backend *backend, size_t shard_bytes, int32_t shards)
{
    if (!backend->has_own_memory || shards <= 0)
        return NULL;
    /* Shards that were cut from different parts of a corpus differ a little. */
    size_t slot_bytes = workspace_aligned(shard_bytes + shard_bytes / 4);
    size_t least = SLOTS * slot_bytes;
    size_t available = backend->ops->available(backend);
    /* What later jobs find available must not make their minibatches smaller. */
    available -= MIN(available, 2 * BACKEND_SCRATCH_BYTES);
    if (least > available / 2)
        return NULL;
    char *staging = backend->ops->egs_cache->alloc_pinned(backend, least);
    if (!staging)
        return NULL;
    size_t bytes = MIN(least + (size_t)shards * slot_bytes, MAX(available / SHARE_DIVISOR, least));
    struct egs_cache *cache = mem_alloc(1, sizeof *cache);
    *cache = (struct egs_cache){.backend = backend, .bytes = bytes, .used = least};
    cache->block = backend->ops->alloc(backend, bytes);
    cache->staging = staging;
    cache->slot_bytes = slot_bytes;
    /* A copy must not run beside the clearing of the block. */
    struct error reported_later;
    if (backend->ops->finish(backend, &reported_later) == 0)
        return cache;
    egs_cache_close(cache);
    return NULL;
}

void egs_cache_close(struct egs_cache *cache)
{
    if (!cache)
        return;
    struct backend *b = cache->backend;
    b->ops->release(b, cache->block);
    b->ops->egs_cache->free_pinned(b, cache->staging);
    free(cache->resident.items);
    free(cache);
}

const struct egs *egs_cache_find(const struct egs_cache *cache, const struct digest *name)
{
    for (size_t i = 0; cache && i < cache->resident.count; i++) {
        if (strcmp(cache->resident.items[i].name.hex, name->hex) == 0)
            return &cache->resident.items[i].egs;
    }
    return NULL;
}

char *egs_cache_staging(const struct egs_cache *cache, size_t *bytes)
{
    *bytes = cache->slot_bytes;
    return cache->staging + cache->turn * cache->slot_bytes;
}

struct egs egs_cache_put(struct egs_cache *cache, const struct digest *name, const struct egs *egs)
{
    const char *from = (const char *)egs->input;
    size_t supervision_at = (size_t)((const char *)egs->supervision - from);
    size_t bytes =
        supervision_at + (size_t)egs->count * (size_t)egs->supervision_size * sizeof(int32_t);
    size_t staging_bytes = 0;
    char *staging = egs_cache_staging(cache, &staging_bytes);
    if (bytes > staging_bytes)
        return *egs;
    if ((uintptr_t)from - (uintptr_t)staging >= staging_bytes)
        from = memcpy(staging, from, bytes);

    bool is_resident = cache->used + workspace_aligned(bytes) <= cache->bytes;
    char *target = cache->block + (is_resident ? cache->used : cache->turn * cache->slot_bytes);
    cache->backend->ops->egs_cache->copy_async(cache->backend, target, from, bytes);
    cache->turn = (cache->turn + 1) % SLOTS;
    struct egs cached = *egs;
    cached.input = (const int8_t *)target;
    cached.supervision = (const int32_t *)(target + supervision_at);
    cached.is_cached = true;
    if (is_resident) {
        cache->used += workspace_aligned(bytes);
        vector_push(&cache->resident, (struct resident_shard){*name, cached});
    }
    return cached;
}
