/* A shard's fMLLR maps.
 *
 * A map serves a group: neighbouring pieces of one speaker. More frames than a group's would add
 * little, and a long recording, or a folder that is not one speaker, gets maps that follow the
 * voice. */
#ifndef DROVER_ACOUSTIC_FMLLR_H
#define DROVER_ACOUSTIC_FMLLR_H

#include "acoustic/model.h"
#include "worker/io/shard.h"

/* For a shard that has graphs and no maps. They live in the job's arena. */
int adaptation_estimate(struct job *job, const struct model *model, struct shard *shard);

#endif
