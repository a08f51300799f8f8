/* Building bytes, and reading them back.
 *
 * Binary fields are little-endian and unpadded, except that an array starts on a multiple of 8
 * bytes, so that a reader can use it in place. A string is its length (int32), its bytes and a NUL.
 * A reader never goes past its end: it turns `failed` and returns zeros from then on. */
#ifndef DROVER_BASE_BUFFER_H
#define DROVER_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start from {0}. Once anything was added, data[size] is NUL. */
struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_free(struct buffer *buffer);
void buffer_clear(struct buffer *buffer);
/* Adds `bytes` bytes and returns them, for the caller to fill. */
char *buffer_extend(struct buffer *buffer, size_t bytes);
void buffer_add(struct buffer *buffer, const void *data, size_t bytes);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* The contents as a string; "" when empty. */
const char *buffer_text(const struct buffer *buffer);

void put_i32(struct buffer *buffer, int32_t value);
void put_i64(struct buffer *buffer, int64_t value);
void put_f64(struct buffer *buffer, double value);
void put_string(struct buffer *buffer, const char *text);
void put_array(struct buffer *buffer, const void *items, size_t count, size_t size);

/* `data` must be aligned to 8 bytes. Strings and arrays that are read point into it. */
struct reader {
    const char *data;
    size_t size, position;
    bool failed;
};

int32_t get_i32(struct reader *reader);
int64_t get_i64(struct reader *reader);
double get_f64(struct reader *reader);
/* Fails the reader, and returns `low`, unless low <= value <= high. */
int32_t get_bounded(struct reader *reader, int32_t low, int32_t high);
/* A number of items that follow, each of at least one byte; so it is safe to allocate for. */
int32_t get_count(struct reader *reader);
const char *get_string(struct reader *reader);
/* NULL if the reader fails. */
const void *get_array(struct reader *reader, size_t count, size_t size);
/* Reads an array of doubles, and adds it to `sums`. */
void get_and_add(struct reader *reader, double *sums, size_t count);

/* Fails the reader unless `condition` holds. Returns whether the reader is still good. */
static inline bool reader_require(struct reader *reader, bool condition)
{
    if (!condition)
        reader->failed = true;
    return !reader->failed;
}

/* For checking a number that was read, before it is used as an index. */
static inline bool is_index(int64_t value, size_t count)
{
    return value >= 0 && (uint64_t)value < count;
}

#endif
