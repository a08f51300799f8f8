#include "exchange/kaldi_model/fields.h"

#include <string.h>

bool kaldi_require(struct ark *ark, bool condition)
{
    if (!condition)
        ark_fail(ark, "is malformed");
    return condition && !ark->failed;
}

bool kaldi_token_is(const struct ark *ark, const char *token)
{
    return !ark->failed && strcmp(buffer_text(&ark->token), token) == 0;
}

/* Four bytes that have no size before them. */
static int32_t read_bare_int(struct ark *ark, int32_t low, int32_t high)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < sizeof bits; i++)
        bits |= (uint32_t)ark_byte(ark) << 8 * i;
    return kaldi_require(ark, (int32_t)bits >= low && (int32_t)bits <= high) ? (int32_t)bits : 0;
}

/* The size byte of an unsigned number is negative. */
int32_t kaldi_read_size(struct ark *ark, int32_t high)
{
    if (!ark->is_binary)
        return ark_int(ark, 0, high);
    kaldi_require(ark, ark_byte(ark) == 256 - sizeof(uint32_t));
    return read_bare_int(ark, 0, high);
}

/* The next item of a list in text, or NULL after its last. */
static const char *next_item(struct ark *ark)
{
    const char *item = ark_token(ark);
    return ark->failed || kaldi_token_is(ark, "]") ? NULL : item;
}

void kaldi_read_ints(struct ark *ark, integers *list)
{
    if (ark->is_binary) {
        kaldi_require(ark, ark_byte(ark) == sizeof(int32_t));
        for (int32_t left = read_bare_int(ark, 0, KALDI_PHONES_MAX); left > 0 && !ark->failed;
             left--)
            vector_push(list, read_bare_int(ark, -1, KALDI_PHONES_MAX));
        return;
    }
    ark_expect(ark, "[");
    for (const char *item; (item = next_item(ark));)
        vector_push(list, ark_parse_int(ark, item, -1, KALDI_PHONES_MAX));
}

void kaldi_read_floats(struct ark *ark, floats *vector)
{
    vector->count = 0;
    ark_expect(ark, ark->is_binary ? "FV" : "[");
    if (!ark->is_binary) {
        for (const char *item; (item = next_item(ark));)
            vector_push(vector, ark_parse_float(ark, item));
        return;
    }
    SCOPED(buffer_free) struct buffer bytes = {0};
    ark_bytes(ark, (size_t)ark_int(ark, 0, INT32_MAX) * sizeof(float), &bytes);
    vector->count = ark->failed ? 0 : bytes.size / sizeof(float);
    memcpy(vector_reserve(vector, vector->count), buffer_text(&bytes),
           vector->count * sizeof(float));
}
