#include "exchange/kaldi_stream.h"

struct kaldi_stream kaldi_stream_open(struct buffer *out, bool is_binary)
{
    if (is_binary)
        buffer_add(out, "\0B", 2);
    return (struct kaldi_stream){out, is_binary};
}

void kaldi_put_tokens(struct kaldi_stream s, const char *tokens)
{
    if (*tokens)
        buffer_printf(s.out, "%s ", tokens);
}

void kaldi_put_line(struct kaldi_stream s, const char *tokens)
{
    buffer_printf(s.out, "%s%c", tokens, s.is_binary ? ' ' : '\n');
}

static void put_sized(struct kaldi_stream s, const void *value, size_t size)
{
    *buffer_extend(s.out, 1) = (char)size;
    buffer_add(s.out, value, size);
}

void kaldi_put_int(struct kaldi_stream s, const char *tokens, int32_t value)
{
    kaldi_put_tokens(s, tokens);
    if (s.is_binary)
        put_sized(s, &value, sizeof value);
    else
        buffer_printf(s.out, "%d ", value);
}

void kaldi_put_float(struct kaldi_stream s, const char *tokens, float value)
{
    kaldi_put_tokens(s, tokens);
    if (s.is_binary)
        put_sized(s, &value, sizeof value);
    else
        buffer_printf(s.out, "%g ", value);
}

void kaldi_put_bool(struct kaldi_stream s, const char *tokens, bool value)
{
    kaldi_put_tokens(s, tokens);
    buffer_printf(s.out, "%c%s", value ? 'T' : 'F', s.is_binary ? "" : " ");
}

static void put_row(struct kaldi_stream s, const float *values, int32_t count)
{
    if (s.is_binary)
        buffer_add(s.out, values, (size_t)count * sizeof *values);
    for (int32_t i = 0; i < count && !s.is_binary; i++)
        buffer_printf(s.out, " %.9g", values[i]);
}

void kaldi_put_vector(struct kaldi_stream s, const char *tokens, const float *values, int32_t count)
{
    kaldi_put_tokens(s, tokens);
    if (s.is_binary)
        kaldi_put_int(s, "FV", count);
    else
        buffer_add_text(s.out, "[");
    if (count > 0)
        put_row(s, values, count);
    buffer_add_text(s.out, s.is_binary ? "" : " ]\n");
}

void kaldi_put_matrix(struct kaldi_stream s, const char *tokens, const float *values, int32_t rows,
                      int32_t columns)
{
    kaldi_put_tokens(s, tokens);
    if (s.is_binary) {
        kaldi_put_int(s, "FM", rows);
        kaldi_put_int(s, "", columns);
    }
    for (int32_t row = 0; row < rows; row++, values += columns) {
        buffer_add_text(s.out, s.is_binary ? "" : row ? "\n" : "[\n");
        put_row(s, values, columns);
    }
    buffer_add_text(s.out, s.is_binary ? "" : " ]\n");
}

void kaldi_put_ints(struct kaldi_stream s, const char *tokens, const int32_t *values, int32_t count)
{
    kaldi_put_tokens(s, tokens);
    if (s.is_binary) {
        kaldi_put_int(s, "", count);
        buffer_add(s.out, values, (size_t)count * sizeof *values);
        return;
    }
    kaldi_put_tokens(s, "[");
    for (int32_t i = 0; i < count; i++)
        kaldi_put_int(s, "", values[i]);
    kaldi_put_line(s, "]");
}

void kaldi_put_pairs(struct kaldi_stream s, const char *tokens, const int32_t *values,
                     int32_t pairs)
{
    kaldi_put_tokens(s, tokens);
    if (s.is_binary) {
        kaldi_put_int(s, "", pairs);
        buffer_add(s.out, values, 2 * (size_t)pairs * sizeof *values);
        return;
    }
    kaldi_put_tokens(s, "[");
    for (int32_t i = 0; i < pairs; i++, values += 2)
        buffer_printf(s.out, "%d,%d ", values[0], values[1]);
    kaldi_put_line(s, "]");
}
