/* Makes perturbed copies of aligned utterances, for a network to train on.
 *
 * copy:    an utterance with the features of its perturbed audio. It is not aligned again: its
 *          alignment is the original's, stretched to the new length.
 * variant: which of an utterance's copies it is, from 0. Variant 0 differs from the original in
 *          volume alone. The others take turns to be slower and faster, and may get reverberation,
 *          noise and a telephone line. */
#ifndef DROVER_ACOUSTIC_AUGMENT_AUGMENTER_H
#define DROVER_ACOUSTIC_AUGMENT_AUGMENTER_H

#include "acoustic/augment/clips.h"
#include "acoustic/shard.h"

struct augment_options {
    int32_t variants;
    double speed;  /* the slowest variant plays at 1 less this, and the fastest at 1 plus this */
    double volume; /* the level moves by up to so many decibels either way */
    double snr_low, snr_high;           /* in decibels */
    double probability;                 /* of noise, and apart from that of reverberation */
    struct clip_list clips[CLIP_KINDS]; /* either may be empty */
    double telephone;                   /* the probability of a telephone line */
    uint64_t seed;
};

struct augmenter;

struct augmenter *augmenter_new(const struct augment_options *options,
                                const struct feature_options *features, struct error *err);
void augmenter_free(struct augmenter *augmenter);

/* Turns `u` into its copy, whose arrays live in the arena. If the recording cannot be read, or is
 * no longer the one that `u` was made of, it fails with FAULT_UTTERANCE and leaves `u` as it was.
 */
int augmenter_apply(struct augmenter *augmenter, int32_t variant, const struct audio_source *source,
                    struct utterance *u, struct arena *arena, struct error *err);

#endif
