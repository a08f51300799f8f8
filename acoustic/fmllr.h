/* A shard's fMLLR transforms.
 *
 * A transform serves a group: neighbouring pieces of one speaker. More frames than a group's would
 * add little, and a long recording, or a folder that is not one speaker, gets transforms that
 * follow the voice. */
#ifndef DROVER_ACOUSTIC_FMLLR_H
#define DROVER_ACOUSTIC_FMLLR_H

#include "acoustic/model.h"
#include "acoustic/shard.h"

/* For a shard that has graphs. With no transforms yet, the estimate is a quick one. Any that it has
 * are refined, with the whole GMM and all frames. The new ones live in the arena. */
int fmllr_estimate(const struct model *model, struct shard *shard, struct backend *backend,
                   struct arena *arena, struct error *err);
/* Follows fmllr_estimate(), and moves each utterance by an offset of its own. One speaker's
 * recordings differ in their microphone, room and manner. */
int fmllr_offset_utterances(const struct model *model, struct shard *shard, struct backend *backend,
                            struct arena *arena, struct error *err);

#endif
