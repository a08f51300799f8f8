#include "base/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

struct digest digest_of(const void *data, size_t bytes)
{
    XXH128_hash_t hash = XXH3_128bits(data, bytes);
    struct digest digest;
    snprintf(digest.hex, sizeof digest.hex, "%016" PRIx64 "%016" PRIx64, (uint64_t)hash.high64,
             (uint64_t)hash.low64);
    return digest;
}

bool digest_parse(const char *hex, struct digest *digest)
{
    if (!hex || strspn(hex, "0123456789abcdef") != DIGEST_HEX_CHARS || hex[DIGEST_HEX_CHARS])
        return false;
    memcpy(digest->hex, hex, sizeof digest->hex);
    return true;
}

uint64_t digest_hash_text(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}
