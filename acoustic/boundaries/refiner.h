/* Moves an alignment's boundaries to where a person would put them, with the network of
 * compute/refiner.h. It reads the utterances' MFCC, so it needs no audio.
 *
 * The built-in weights have sides for broad classes in place of phones: those of
 * lexicon/phone_class.h, and pauses. A model that has learnt from corrections has its own. */
#ifndef DROVER_ACOUSTIC_BOUNDARIES_REFINER_H
#define DROVER_ACOUSTIC_BOUNDARIES_REFINER_H

#include "acoustic/model.h"
#include "acoustic/shard.h"
#include "compute/refiner.h"
#include "lexicon/phone_class.h"

enum { REFINER_PAUSE = PHONE_CLASS_COUNT, REFINER_CLASSES };

/* No phone is made shorter than this. */
#define REFINED_MS_MIN 15.0

/* Features from a feats.scp may be of any kind, and their frames' times are not known. */
static inline bool refiner_can_read(const struct feature_options *features)
{
    return features->source == FROM_AUDIO;
}

/* Refines each utterance that has features and an alignment. The results live in the arena. */
int refine_shard(const struct model *model, struct shard *shard, struct backend *backend,
                 struct arena *arena, struct error *err);

/* The rest is shared with acoustic/boundaries/fitting.h. Release each array with free(). */

/* For each side of each phone, the side of its class. */
int32_t *refiner_class_sides(const struct hmm *hmm);
/* Weights for the HMM's phones, from weights for the classes. */
float *refiner_of_classes(const float *by_class, const struct hmm *hmm);
/* The model's weights, or else the built-in ones for its phones. */
float *refiner_of_model(const struct model *model);

/* Boundaries, and the bands of the frames around them. Start from {0}. */
struct boundary_batch {
    float frame_ms;
    VECTOR(struct boundary) boundaries;
    VECTOR(float) bands;
};

void boundary_batch_free(struct boundary_batch *batch);

/* Adds the boundaries of one recording to a batch, in order of time. */
struct boundary_source {
    const float *mfcc; /* [frames][cepstra], with nothing squeezed */
    int32_t frames, cepstra;
    const float *band_weights; /* see features_band_weights() */
    float reach_ms;
    int32_t end_frame; /* after the last that is in the batch; INT32_MIN for none */
};

/* The frames on each side of a boundary's own that the batch holds. */
static inline int32_t boundary_reach_frames(float reach_ms, float frame_ms)
{
    return (int32_t)(reach_ms / frame_ms) + 2;
}

/* What the source points to lives in the arena. */
struct boundary_source boundary_source_of(const struct utterance *u, int32_t cepstra,
                                          const float *band_weights, float reach_ms,
                                          struct arena *arena);
/* Whether the boundary at the end of this segment is refined: it is the edge of a word's phone. */
bool boundary_is_refined(const struct alignment *alignment, int32_t segment);
void boundary_batch_add(struct boundary_batch *batch, struct boundary_source *source,
                        const struct alignment *alignment, int32_t segment);
/* In its place, for an imported model: puts each boundary where its own toolkit would, which is on
 * the best path, and `lead_ms` earlier. */
void shard_time_as_kaldi(struct shard *shard, double lead_ms, struct arena *arena);

#endif
