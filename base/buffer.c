#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored formats are little-endian");

static size_t padding(size_t position)
{
    return (8 - position % 8) % 8;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

char *buffer_extend(struct buffer *buffer, size_t bytes)
{
    buffer->data = mem_grow(buffer->data, &buffer->capacity, buffer->size + bytes + 1, 1);
    buffer->size += bytes;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - bytes;
}

void buffer_add(struct buffer *buffer, const void *data, size_t bytes)
{
    char *target = buffer_extend(buffer, bytes);
    if (bytes)
        memcpy(target, data, bytes);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char small[256];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(small, sizeof small, format, args);
    va_end(args);
    if (length < 0)
        return;
    if ((size_t)length < sizeof small) {
        buffer_add(buffer, small, (size_t)length);
        return;
    }
    va_start(args, format);
    vsnprintf(buffer_extend(buffer, (size_t)length), (size_t)length + 1, format, args);
    va_end(args);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void put_i32(struct buffer *buffer, int32_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

void put_i64(struct buffer *buffer, int64_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

void put_f64(struct buffer *buffer, double value)
{
    buffer_add(buffer, &value, sizeof value);
}

void put_string(struct buffer *buffer, const char *text)
{
    size_t length = strlen(text);
    put_i32(buffer, (int32_t)length);
    buffer_add(buffer, text, length + 1);
}

void put_array(struct buffer *buffer, const void *items, size_t count, size_t size)
{
    static const char zeros[8];
    buffer_add(buffer, zeros, padding(buffer->size));
    buffer_add(buffer, items, count * size);
}

static const char *take(struct reader *reader, size_t bytes)
{
    if (!reader_require(reader, bytes <= reader->size - reader->position))
        return NULL;
    reader->position += bytes;
    return reader->data + reader->position - bytes;
}

static void take_into(struct reader *reader, void *value, size_t bytes)
{
    const char *source = take(reader, bytes);
    if (source)
        memcpy(value, source, bytes);
}

int32_t get_i32(struct reader *reader)
{
    int32_t value = 0;
    take_into(reader, &value, sizeof value);
    return value;
}

int64_t get_i64(struct reader *reader)
{
    int64_t value = 0;
    take_into(reader, &value, sizeof value);
    return value;
}

double get_f64(struct reader *reader)
{
    double value = 0;
    take_into(reader, &value, sizeof value);
    return value;
}

int32_t get_bounded(struct reader *reader, int32_t low, int32_t high)
{
    int32_t value = get_i32(reader);
    return reader_require(reader, value >= low && value <= high) ? value : low;
}

int32_t get_count(struct reader *reader)
{
    return get_bounded(reader, 0, (int32_t)MIN(reader->size - reader->position, (size_t)INT32_MAX));
}

const char *get_string(struct reader *reader)
{
    size_t length = (size_t)get_count(reader);
    const char *text = take(reader, length + 1);
    return reader_require(reader, text && text[length] == '\0') ? text : "";
}

const void *get_array(struct reader *reader, size_t count, size_t size)
{
    size_t bytes = 0;
    reader_require(reader, !__builtin_mul_overflow(count, size, &bytes));
    take(reader, padding(reader->position));
    return take(reader, bytes);
}

void get_and_add(struct reader *reader, double *sums, size_t count)
{
    const double *stored = get_array(reader, count, sizeof *stored);
    for (size_t i = 0; stored && i < count; i++)
        sums[i] += stored[i];
}
