/* Reads the fields of a Kaldi archive, binary or text, plain or gzipped.
 *
 * An archive is entries: a key, a space, "\0B" if the object is binary, and the object. The first
 * failure sticks, and makes later reads give zeros and empty strings. It is FAULT_INPUT. */
#ifndef DROVER_CORPUS_KALDI_ARK_H
#define DROVER_CORPUS_KALDI_ARK_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

#include <zlib.h>

/* Start from {0}. */
struct ark {
    gzFile file;
    char *path;
    struct buffer key, token;
    bool is_binary; /* the present object */
    bool failed;
    struct error failure;
};

/* Goes to an offset in a file, which stays open from one call to the next. "-" is standard input.
 * It forgets any failure. */
void ark_open(struct ark *ark, const char *path, int64_t offset);
/* Reads a copy of bytes in memory, which must not be gzipped. `name` is for messages. */
void ark_open_bytes(struct ark *ark, const char *name, const struct buffer *bytes);
void ark_close(struct ark *ark);
/* Returns -1, and copies the failure, if there has been one. */
int ark_check(const struct ark *ark, struct error *err);
/* Records a failure. The text says what is wrong with the present entry. */
void ark_fail(struct ark *ark, const char *format, ...) __attribute__((format(printf, 2, 3)));
void ark_fail_truncated(struct ark *ark);

/* False at the end, or on failure. */
bool ark_next_key(struct ark *ark);
void ark_begin_object(struct ark *ark);

/* The next byte, which stays unread, or EOF. In text, white space is passed over first: all of it,
 * or all but a line end. */
int ark_peek(struct ark *ark);
int ark_peek_on_line(struct ark *ark);
int ark_byte(struct ark *ark);
/* Good until the next call. */
const char *ark_token(struct ark *ark);
void ark_expect(struct ark *ark, const char *token);
int32_t ark_int(struct ark *ark, int32_t low, int32_t high);
float ark_float(struct ark *ark);
/* These two parse a token of a text archive. */
int32_t ark_parse_int(struct ark *ark, const char *text, int32_t low, int32_t high);
float ark_parse_float(struct ark *ark, const char *text);
/* Replaces `bytes`. Memory is taken only as the bytes arrive, so a false count costs none. */
void ark_bytes(struct ark *ark, size_t count, struct buffer *bytes);

#endif
