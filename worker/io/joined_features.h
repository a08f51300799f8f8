/* Joins the features of a long recording's parts into one utterance of a features artifact, as
 * shard_write_features() would write it, and finds its speakers' turns. The parts wait in files, so
 * memory does not grow with them. */
#ifndef DROVER_WORKER_IO_JOINED_FEATURES_H
#define DROVER_WORKER_IO_JOINED_FEATURES_H

#include "acoustic/shard.h"
#include "base/files/spool.h"

enum { JOINED_ARRAYS = 6 };

/* Start from {0}. */
struct joined_features {
    int32_t parts, frames, recording_frames; /* the last are those before any squeeze */
    struct spool arrays[JOINED_ARRAYS];
    struct turn_finder *turn_finder;
};

void joined_features_add(struct joined_features *joined, const struct shard *shard,
                         const struct utterance *part, enum cmvn_kind mfcc_cmvn,
                         const char *folder);
void joined_features_write(const struct joined_features *joined, const struct shard *shard,
                           double seconds, struct spool *out);
/* Leaves it as at the start. */
void joined_features_free(struct joined_features *joined);

#endif
