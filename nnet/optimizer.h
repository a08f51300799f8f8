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
    struct update_op op;
    /* In the back end's memory. */
    float *block;
    float *
        shared; /* BACKEND_WIDTH_MULTIPLE numbers that follow m and v, and are averaged with them */
    float *products;
    void *step;
};

size_t optimizer_bytes(const struct checkpoint *checkpoint);
void optimizer_open(struct optimizer_state *o, struct pass *pass,
                    const struct checkpoint *checkpoint, const struct optimizer_settings *settings);
void optimizer_close(struct optimizer_state *o);
/* Copies the parameters and the state back. */
void optimizer_save(const struct optimizer_state *o, struct checkpoint *checkpoint);

/* For step number `step`, from 1. */
struct step_values optimizer_values(const struct optimizer_state *o, double rate, int64_t step);
/* Applies the pass's gradient. `now` is in the back end's memory. See update_op. */
void optimizer_step(struct optimizer_state *o, const struct step_values *now, float gain,
                    bool is_trial);
/* Moves each linear layer towards having orthogonal rows. */
void optimizer_constrain(struct optimizer_state *o);
/* Takes the mean over the gang of the parameters, the state and `value`, and returns the last. */
float optimizer_average(struct optimizer_state *o, float value);

#endif
