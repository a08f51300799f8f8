#include "worker/transport/cache.h"

#include <string.h>
#include <sys/mman.h>

enum { MAPPED_BYTES_MIN = 32 << 20 };

static size_t find(const struct cache *cache, const struct digest *digest)
{
    size_t at = 0;
    while (at < cache->entries.count &&
           strcmp(cache->entries.items[at].digest.hex, digest->hex) != 0)
        at++;
    return at;
}

bool cache_has(const struct cache *cache, const struct digest *digest)
{
    return find(cache, digest) < cache->entries.count;
}

bool cache_is_mapped(const struct cache *cache, const char *data)
{
    bool is_mapped = false;
    for (size_t i = 0; i < cache->entries.count; i++)
        is_mapped |=
            cache->entries.items[i].is_mapped && cache->entries.items[i].bytes.data == data;
    return is_mapped;
}

int cache_get(struct cache *cache, const struct digest *digest, bool worth_keeping, bool may_map,
              struct buffer *bytes, struct error *err)
{
    struct cached entry = {*digest, {0}, worth_keeping, false};
    size_t at = find(cache, digest);
    if (at < cache->entries.count) {
        struct cached *found = &cache->entries.items[at];
        entry = *found;
        memmove(found, found + 1, (--cache->entries.count - at) * sizeof *found);
    } else if (may_map ? store_client_map(cache->store_client, digest, MAPPED_BYTES_MIN,
                                          &entry.bytes, &entry.is_mapped, err)
                       : store_client_get(cache->store_client, digest, &entry.bytes, err)) {
        buffer_free(&entry.bytes);
        return -1;
    }
    vector_push(&cache->entries, entry);
    *bytes = entry.bytes;
    return 0;
}

void cache_trim(struct cache *cache, size_t budget_bytes)
{
    struct cached *entries = cache->entries.items;
    size_t total = 0;
    for (size_t i = 0; i < cache->entries.count; i++)
        total += entries[i].worth_keeping ? entries[i].bytes.size : 0;
    size_t kept = 0;
    for (size_t i = 0; i < cache->entries.count; i++) {
        if (entries[i].worth_keeping && total <= budget_bytes) {
            entries[kept++] = entries[i];
            continue;
        }
        total -= entries[i].worth_keeping ? entries[i].bytes.size : 0;
        if (entries[i].is_mapped)
            munmap(entries[i].bytes.data, entries[i].bytes.size);
        else
            buffer_free(&entries[i].bytes);
    }
    cache->entries.count = kept;
}

void cache_free(struct cache *cache)
{
    cache_trim(cache, 0);
    free(cache->entries.items);
}
