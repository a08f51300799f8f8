#include "base/artifact.h"

#include "base/fd.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Older C libraries lack this constant, and kernels before 5.14 refuse it. */
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

static const char MAGIC[8] = {'\x89', 'D', 'R', 'O', 'V', 'E', 'R', '\n'};

enum { DIGEST_OFFSET = 8, FORMAT_OFFSET = 40, PAYLOAD_OFFSET = 56 };

_Static_assert(sizeof(struct artifact_format) == PAYLOAD_OFFSET - FORMAT_OFFSET, "header layout");

struct buffer artifact_begin(const struct artifact_format *format)
{
    struct buffer artifact = {0};
    buffer_add(&artifact, MAGIC, sizeof MAGIC);
    memset(buffer_extend(&artifact, DIGEST_HEX_CHARS), '0', DIGEST_HEX_CHARS);
    buffer_add(&artifact, format, sizeof *format);
    return artifact;
}

static struct digest content_digest(const struct buffer *artifact)
{
    return digest_of(artifact->data + FORMAT_OFFSET, artifact->size - FORMAT_OFFSET);
}

struct digest artifact_seal(struct buffer *artifact)
{
    struct digest digest = content_digest(artifact);
    memcpy(artifact->data + DIGEST_OFFSET, digest.hex, DIGEST_HEX_CHARS);
    return digest;
}

bool artifact_file_seal(int fd, struct digest *digest)
{
    return digest_while_reading(fd, FORMAT_OFFSET, NULL, SIZE_MAX, digest) &&
           file_write_at(fd, DIGEST_OFFSET, digest->hex, DIGEST_HEX_CHARS) == 0;
}

bool artifact_has_magic(const struct buffer *artifact)
{
    return artifact->size >= PAYLOAD_OFFSET && memcmp(artifact->data, MAGIC, sizeof MAGIC) == 0;
}

bool artifact_is_intact(const struct buffer *artifact, struct digest *digest)
{
    if (!artifact_has_magic(artifact))
        return false;
    *digest = content_digest(artifact);
    return memcmp(artifact->data + DIGEST_OFFSET, digest->hex, DIGEST_HEX_CHARS) == 0;
}

/* The size of a file whose header names that digest, or else 0. */
static size_t size_if_named(int fd, const struct digest *digest)
{
    char header[FORMAT_OFFSET];
    struct stat info;
    errno = 0;
    bool is_named = fstat(fd, &info) == 0 && info.st_size >= PAYLOAD_OFFSET &&
                    file_read_at(fd, 0, header, sizeof header) == sizeof header &&
                    memcmp(header, MAGIC, sizeof MAGIC) == 0 &&
                    memcmp(header + DIGEST_OFFSET, digest->hex, DIGEST_HEX_CHARS) == 0;
    return is_named ? (size_t)info.st_size : 0;
}

/* Follows size_if_named(). `kept` has room for the whole file, or is NULL. */
static bool content_matches(int fd, const struct digest *digest, size_t bytes, char *kept)
{
    if (kept) {
        memcpy(kept, MAGIC, sizeof MAGIC);
        memcpy(kept + DIGEST_OFFSET, digest->hex, DIGEST_HEX_CHARS);
    }
    struct digest found;
    errno = 0;
    return digest_while_reading(fd, FORMAT_OFFSET, kept ? kept + FORMAT_OFFSET : NULL,
                                bytes - FORMAT_OFFSET, &found) &&
           strcmp(found.hex, digest->hex) == 0;
}

bool artifact_file_matches(int fd, const struct digest *digest, struct buffer *kept)
{
    size_t bytes = size_if_named(fd, digest);
    if (bytes == 0)
        return false;
    if (kept)
        buffer_clear(kept);
    return content_matches(fd, digest, bytes, kept ? buffer_extend(kept, bytes) : NULL);
}

size_t artifact_file_read(int fd, const struct digest *digest, char *room, size_t room_bytes)
{
    size_t bytes = size_if_named(fd, digest);
    if (bytes == 0 || bytes > room_bytes)
        return 0;
    /* Copying from a mapping takes little over half of the time that reading does. A page that
     * cannot be read fails in madvise(), where touching it would raise SIGBUS. */
    char *view = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    bool matches = false;
    if (view != MAP_FAILED && madvise(view, bytes, MADV_POPULATE_READ) == 0) {
        memcpy(room, view, FORMAT_OFFSET);
        struct digest found =
            digest_while_copying(room + FORMAT_OFFSET, view + FORMAT_OFFSET, bytes - FORMAT_OFFSET);
        matches = strcmp(found.hex, digest->hex) == 0;
    } else {
        matches = content_matches(fd, digest, bytes, room);
    }
    if (view != MAP_FAILED)
        munmap(view, bytes);
    return matches ? bytes : 0;
}

int32_t artifact_version(const char *data)
{
    struct artifact_format found;
    memcpy(&found, data + FORMAT_OFFSET, sizeof found);
    return found.version;
}

int artifact_open(const struct buffer *artifact, const struct artifact_format *format,
                  const char *name, struct reader *payload, struct error *err)
{
    struct artifact_format found;
    memcpy(&found, artifact->data + FORMAT_OFFSET, sizeof found);
    if (memcmp(found.kind, format->kind, sizeof found.kind) != 0)
        return fail(err, FAULT_INPUT, "%s holds '%.12s', where '%.12s' is needed", name, found.kind,
                    format->kind);
    if (found.version != format->version)
        return fail(err, FAULT_INPUT,
                    "%s has format version %d and this drover reads version %d; upgrade drover",
                    name, found.version, format->version);
    *payload = (struct reader){artifact->data, artifact->size, PAYLOAD_OFFSET, false};
    return 0;
}
