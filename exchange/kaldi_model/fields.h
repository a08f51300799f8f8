/* Fields of Kaldi's model files that its archives do not have. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_FIELDS_H
#define DROVER_EXCHANGE_KALDI_MODEL_FIELDS_H

#include "corpus/kaldi/matrix.h"

/* Kaldi's phones are numbered from 1 and below this. */
enum { KALDI_PHONES_MAX = 8192 };

typedef VECTOR(float) floats;

/* Fails the ark unless `condition` holds. Returns whether it is still good. */
bool kaldi_require(struct ark *ark, bool condition);
/* Whether the token that was read last is this one. */
bool kaldi_token_is(const struct ark *ark, const char *token);

/* A size, which Kaldi writes as unsigned. */
int32_t kaldi_read_size(struct ark *ark, int32_t high);
/* Adds a list of phones or the like, each from -1 to KALDI_PHONES_MAX. */
void kaldi_read_ints(struct ark *ark, integers *list);
/* Replaces `vector`, which may be longer than a matrix's row. */
void kaldi_read_floats(struct ark *ark, floats *vector);

#endif
