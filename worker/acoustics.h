/* Scores a shard's frames with either part of a model, in the form that alignment_find() takes:
 * log p(frame | pdf) - log p(frame). */
#ifndef DROVER_WORKER_ACOUSTICS_H
#define DROVER_WORKER_ACOUSTICS_H

#include "worker/model.h"
#include "worker/shard.h"

struct acoustics;

/* `scorer` is "gmm" or "nnet". Borrows the model and the shard. */
struct acoustics *acoustics_new(const struct model *model, const char *scorer,
                                const struct shard *shard, struct backend *backend,
                                struct error *err);
void acoustics_free(struct acoustics *acoustics);

/* Fills scores [frames][trellis->column_count]. Ask for utterances in rising order. */
int acoustics_score(struct acoustics *acoustics, int32_t utterance, const struct trellis *trellis,
                    float *scores, struct error *err);

#endif
