/* Joins the features of a long recording's parts into one utterance, and finds its speakers' turns.
 * The parts may wait in files, so that memory does not grow with them. */
#ifndef DROVER_ACOUSTIC_PARTS_JOINED_FEATURES_H
#define DROVER_ACOUSTIC_PARTS_JOINED_FEATURES_H

#include "acoustic/shard.h"
#include "base/files/spool.h"

/* A recording to be recognised is read in parts of this length. */
enum { PART_SECONDS = 300 };

/* In the order of a features artifact. */
enum joined_array {
    JOINED_MFCC,
    JOINED_FBANK,
    JOINED_LOUDNESS,
    JOINED_ENDS,
    JOINED_MERGED_MFCC,
    JOINED_MERGED_FBANK,
    JOINED_ARRAYS
};

/* Start from {0}. */
struct joined_features {
    int32_t parts, frames, recording_frames; /* the last are those before any squeeze */
    struct spool arrays[JOINED_ARRAYS];
    bool lacks_turns; /* set before the first part, to look for none */
    struct turn_finder *turn_finder;
};

/* With a NULL folder for the files, all stays in memory. */
void joined_features_add(struct joined_features *joined, const struct shard *shard,
                         const struct utterance *part, enum cmvn_kind mfcc_cmvn,
                         const char *folder);
/* Gives an utterance the features of parts that stayed in memory. They live in the arena. */
void joined_features_copy(const struct joined_features *joined, const struct shard *shard,
                          struct utterance *u, struct arena *arena);
/* Leaves it as at the start. */
void joined_features_free(struct joined_features *joined);

#endif
