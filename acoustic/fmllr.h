/* A shard's fMLLR transforms.
 *
 * A transform serves a group: neighbouring pieces of one speaker. More frames than a group's would
 * add little, and a long recording, or a folder that is not one speaker, gets transforms that
 * follow the voice. */
#ifndef DROVER_ACOUSTIC_FMLLR_H
#define DROVER_ACOUSTIC_FMLLR_H

#include "acoustic/model.h"
#include "acoustic/shard.h"

/* For a shard that has graphs and no transforms. They live in the arena. */
int fmllr_estimate(const struct model *model, struct shard *shard, struct backend *backend,
                   struct arena *arena, struct error *err);

#endif
