/* Content digests: XXH3, 128 bits. They catch damage and name content; they are no signature. */
#ifndef DROVER_BASE_DIGEST_H
#define DROVER_BASE_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DIGEST_HEX_CHARS = 32 };

/* Lower-case hexadecimal with a NUL: the form used in file names, messages and the database. */
struct digest {
    char hex[DIGEST_HEX_CHARS + 1];
};

struct digest digest_of(const void *data, size_t bytes);
/* Digests a whole open file. False, with errno set, if it cannot be read. */
bool digest_of_file(int fd, struct digest *digest);
/* Digests at most `bytes_max` from `offset` on, and copies them to `kept` unless it is NULL. Each
 * block is digested while it is in the CPU's cache. */
bool digest_while_reading(int fd, int64_t offset, char *kept, size_t bytes_max,
                          struct digest *digest);
/* Digests bytes while copying them to a GPU's staging buffer, so that they are read only once. */
struct digest digest_while_copying(char *kept, const char *data, size_t bytes);
/* False unless `hex` is exactly a digest, so that it is safe to use in a path. Accepts NULL. */
bool digest_parse(const char *hex, struct digest *digest);
/* A 64-bit hash, the same on every host. */
uint64_t digest_hash_text(const char *text);

#endif
