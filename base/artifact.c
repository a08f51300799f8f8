#include "base/artifact.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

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

bool artifact_file_matches(int fd, const struct digest *digest, struct buffer *kept)
{
    char header[FORMAT_OFFSET];
    struct stat info;
    errno = 0;
    if (fstat(fd, &info) != 0 || info.st_size < PAYLOAD_OFFSET ||
        file_read_at(fd, 0, header, sizeof header) != sizeof header ||
        memcmp(header, MAGIC, sizeof MAGIC) != 0 ||
        memcmp(header + DIGEST_OFFSET, digest->hex, DIGEST_HEX_CHARS) != 0)
        return false;
    size_t bytes = (size_t)info.st_size - sizeof header;
    if (kept) {
        buffer_clear(kept);
        memcpy(buffer_extend(kept, sizeof header + bytes), header, sizeof header);
        errno = 0;
    }
    struct digest found;
    return digest_while_reading(fd, FORMAT_OFFSET, kept ? kept->data + FORMAT_OFFSET : NULL, bytes,
                                &found) &&
           strcmp(found.hex, digest->hex) == 0;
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
