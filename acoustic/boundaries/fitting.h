/* Fits a refiner (compute/refiner.h) to boundaries that people have placed, by Adam on the
 * cross-entropy of its softmax. The built-in weights are made so, and taught a user's corrections.
 */
#ifndef DROVER_ACOUSTIC_BOUNDARIES_FITTING_H
#define DROVER_ACOUSTIC_BOUNDARIES_FITTING_H

#include "acoustic/boundaries/refiner.h"
#include "graph/fixed_spans.h"

/* A boundary is there once for each of its phones or words that a person has timed. Start from
 * {0}. */
struct refiner_examples {
    struct boundary_batch batch;
    VECTOR(float) shifts_ms; /* to the person's time, for each boundary */
    /* refiner_examples_add() passes over this share of the speech, in stretches that follow from
     * the utterance's id and the time. */
    double dropped_share;
};

void refiner_examples_free(struct refiner_examples *examples);

/* Pairs the utterance's unrefined alignment with the spans. */
void refiner_examples_add(struct refiner_examples *examples, const struct feature_options *features,
                          double frame_seconds, const struct utterance *u,
                          struct fixed_spans spans);

void refiner_examples_write(const struct refiner_examples *examples, struct buffer *out);
void refiner_examples_add_stored(struct refiner_examples *examples, int32_t phones,
                                 struct reader *in);

/* Weights that move no boundary, from which fitting can start. Release with free(). */
float *refiner_blank(int32_t phones, uint64_t seed);
/* Fits blank weights to many examples. */
void refiner_fit(float *weights, int32_t phones, const struct refiner_examples *examples,
                 uint64_t seed);
/* Gives the model its own refiner: the one that it used so far, moved towards the examples. What
 * they show of one phone carries over to the others of its class. */
void refiner_teach(struct model *model, const struct refiner_examples *examples, uint64_t seed);

#endif
