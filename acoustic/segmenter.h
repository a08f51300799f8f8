/* Finds a long recording's transcript in it, by a beam search that widens until it is in no doubt.
 */
#ifndef DROVER_ACOUSTIC_SEGMENTER_H
#define DROVER_ACOUSTIC_SEGMENTER_H

#include "acoustic/model.h"
#include "worker/io/shard.h"

/* Fills `cuts`, or else gives the utterance a problem. `whole` is the graph of all its words. */
int segmenter_cut(struct job *job, const struct model *model, const struct shard *shard,
                  struct utterance *u, const struct phone_graph *whole, struct cuts *cuts);

#endif
