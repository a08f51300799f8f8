/* The steps from a shard's graphs to the times that are reported. */
#ifndef DROVER_ACOUSTIC_BOUNDARIES_TIMES_H
#define DROVER_ACOUSTIC_BOUNDARIES_TIMES_H

#include "acoustic/aligner.h"

/* Aligns as align_shard() does. The boundaries are then refined, or else those of an imported model
 * are put where its own toolkit would report them. */
int shard_find_times(const struct model *model, struct shard *shard,
                     const struct align_options *options, bool refines, struct backend *backend,
                     struct arena *arena, struct error *err);

#endif
