/* A checkpoint's optimizer, placed on a back end beside its pass. */
#ifndef DROVER_NNET_OPTIMIZER_H
#define DROVER_NNET_OPTIMIZER_H

#include "nnet/checkpoint.h"
#include "nnet/pass.h"

struct optimizer_settings {
    float momentum, l2;
    float gradient_norm_max, layer_change_max, change_max; /* 0 for no limit */
};

struct optimizer_state {
    struct pass *pass;
    struct update_op op; /* the caller sets what changes from step to step */
    /* In the back end's memory. */
    float *block; /* its owner releases it */
    float *flag;  /* follows m and v, and is averaged with them; padded to BACKEND_WIDTH_MULTIPLE */
    float *gram;  /* these two are orthogonal_step()'s P and Q */
    void *correction;
};

size_t optimizer_bytes(const struct checkpoint *checkpoint);
void optimizer_open(struct optimizer_state *o, struct pass *pass,
                    const struct checkpoint *checkpoint, const struct optimizer_settings *settings);
/* Copies the parameters and the state back. */
void optimizer_save(const struct optimizer_state *o, struct checkpoint *c);

/* For step number `step`, from 1. */
struct step_values optimizer_values(const struct optimizer_state *o, double rate, int64_t step);
/* Moves each linear layer towards having orthogonal rows. */
void optimizer_constrain(struct optimizer_state *o);
/* Averages the parameters, the state and `value` over the gang. Returns the mean of `value`. */
float optimizer_average(struct optimizer_state *o, float value);

#endif
