/* The fields of Kaldi's model files, in its text or its binary form. A token is its text and a
 * space in both. In binary form a number follows a byte that gives its size. */
#ifndef DROVER_EXCHANGE_KALDI_STREAM_H
#define DROVER_EXCHANGE_KALDI_STREAM_H

#include "base/buffer.h"

struct kaldi_stream {
    struct buffer *out;
    bool is_binary;
};

/* Starts a file. */
struct kaldi_stream kaldi_stream_open(struct buffer *out, bool is_binary);

/* Each writes the tokens, which may be "", and then a value. */
void kaldi_put_tokens(struct kaldi_stream s, const char *tokens);
void kaldi_put_int(struct kaldi_stream s, const char *tokens, int32_t value);
void kaldi_put_float(struct kaldi_stream s, const char *tokens, float value);
void kaldi_put_bool(struct kaldi_stream s, const char *tokens, bool value);
void kaldi_put_vector(struct kaldi_stream s, const char *tokens, const float *values,
                      int32_t count);
void kaldi_put_matrix(struct kaldi_stream s, const char *tokens, const float *values, int32_t rows,
                      int32_t columns);
void kaldi_put_ints(struct kaldi_stream s, const char *tokens, const int32_t *values,
                    int32_t count);
void kaldi_put_pairs(struct kaldi_stream s, const char *tokens, const int32_t *values,
                     int32_t pairs);
/* Tokens that end a line of the text form. */
void kaldi_put_line(struct kaldi_stream s, const char *tokens);

#endif
