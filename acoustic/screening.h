/* Finds the transcripts that must not be trained on, while the monophones are still too simple to
 * have learnt them by heart. Each piece is judged by those models less what it taught them. */
#ifndef DROVER_ACOUSTIC_SCREENING_H
#define DROVER_ACOUSTIC_SCREENING_H

#include "acoustic/model.h"
#include "acoustic/shard.h"

/* Sums over the pieces judged. Unless the first is less, transcripts fit no better than chance. */
struct screening {
    double transcript_cost, chance_cost;
    int32_t suspects;
};

/* Sets each utterance's `is_suspect`. The model was trained on `training_frames` frames. */
int screening_run(const struct model *model, double training_frames, struct shard *shard,
                  struct screening *found, struct error *err);

#endif
