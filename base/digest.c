#include "base/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>
/* This header makes xxHash use the CPU's widest vectors. The digests are the same. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

#include "base/fd.h"
#include "base/gather.h"
#include "base/memory.h"

enum { BLOCK_BYTES = 1 << 16, COPY_BYTES = 1 << 15 };

static struct digest to_hex(XXH128_hash_t hash)
{
    struct digest digest;
    snprintf(digest.hex, sizeof digest.hex, "%016" PRIx64 "%016" PRIx64, (uint64_t)hash.high64,
             (uint64_t)hash.low64);
    return digest;
}

struct digest digest_of(const void *data, size_t bytes)
{
    return to_hex(XXH3_128bits(data, bytes));
}

bool digest_while_reading(int fd, int64_t offset, char *kept, size_t bytes_max,
                          struct digest *digest)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        return false;
    XXH3_128bits_reset(state);
    char block[BLOCK_BYTES];
    int64_t got = 0;
    for (size_t done = 0;; done += (size_t)got) {
        char *into = kept ? kept + done : block;
        got = file_read_at(fd, offset + (int64_t)done, into, MIN(bytes_max - done, sizeof block));
        if (got <= 0)
            break;
        XXH3_128bits_update(state, into, (size_t)got);
    }
    *digest = to_hex(XXH3_128bits_digest(state));
    XXH3_freeState(state);
    return got == 0;
}

struct digest digest_while_copying(char *kept, const char *data, size_t bytes)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        return digest_of(memcpy(kept, data, bytes), bytes);
    XXH3_128bits_reset(state);
    for (size_t done = 0, piece = 0; done < bytes; done += piece) {
        /* Pieces end on whole cache lines. */
        piece = MIN(bytes - done, COPY_BYTES - (uintptr_t)(kept + done) % COPY_BYTES);
        gather_rows(kept + done, data + done, piece, &(int32_t){0}, 1);
        XXH3_128bits_update(state, data + done, piece);
    }
    struct digest digest = to_hex(XXH3_128bits_digest(state));
    XXH3_freeState(state);
    return digest;
}

bool digest_of_file(int fd, struct digest *digest)
{
    return digest_while_reading(fd, 0, NULL, SIZE_MAX, digest);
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
