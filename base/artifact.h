/* The container of everything that drover stores, model.drover included.
 *
 *   offset  bytes
 *        0      8  magic: 0x89 "DROVER" 0x0a
 *        8     32  digest of all that follows it, in hexadecimal; also the artifact's name
 *       40     12  kind, padded with NULs
 *       52      4  format version of that kind
 *       56         payload, in the fields of base/buffer.h */
#ifndef DROVER_BASE_ARTIFACT_H
#define DROVER_BASE_ARTIFACT_H

#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"

struct artifact_format {
    char kind[12];
    int32_t version;
};

/* Returns a buffer that holds the header; add the payload, then seal it. */
struct buffer artifact_begin(const struct artifact_format *format);
struct digest artifact_seal(struct buffer *artifact);
/* The same in an open file. Returns false, with errno set, if it fails. */
bool artifact_file_seal(int fd, struct digest *digest);

bool artifact_has_magic(const struct buffer *artifact);
/* True if the bytes match the digest in their header, which is then returned in `digest`. */
bool artifact_is_intact(const struct buffer *artifact, struct digest *digest);
/* Whether an open file is the artifact with that digest. Its bytes replace those of `kept`, unless
 * that is NULL. After false, errno is 0 if the file could be read. */
bool artifact_file_matches(int fd, const struct digest *digest, struct buffer *kept);
/* As artifact_file_matches(), into a fixed buffer. Returns the size, or 0 if the artifact is
 * damaged or does not fit. */
size_t artifact_file_read(int fd, const struct digest *digest, char *room, size_t room_bytes);
/* Of an artifact whose header is whole. A reader of its payload has the same `data`. */
int32_t artifact_version(const char *data);
/* Checks kind and version, and points `payload` into the artifact. `name` is for messages. */
int artifact_open(const struct buffer *artifact, const struct artifact_format *format,
                  const char *name, struct reader *payload, struct error *err);

#endif
