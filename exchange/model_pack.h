/* A model made small enough to hand out. Its weights are rounded, and all is compressed.
 *
 * Version 1: the size of a model's artifact (int64), and then a zlib stream of that artifact's four
 * byte planes: the first byte of each 32-bit word, then the second of each, and so on. */
#ifndef DROVER_EXCHANGE_MODEL_PACK_H
#define DROVER_EXCHANGE_MODEL_PACK_H

#include "acoustic/model.h"
#include "base/artifact.h"

extern const struct artifact_format MODEL_PACK_FORMAT;

/* Rounds the model's weights in place. Returns a sealed artifact. */
struct buffer model_pack(struct model *model);
/* Turns a pack's payload into a model's artifact, which is not sealed, or fails the reader. */
void model_unpack(struct reader *in, size_t bytes_max, struct buffer *artifact);

#endif
