/* A network's optimizer, placed on a back end beside its pass. Whatever leaves the back end is in
 * bfloat16, and passes through the gradient's memory, which is free between steps.
 *
 * anchor: the parameters that all replicas last had in common. Replicas exchange their changes from
 *         it, which need far fewer digits than the parameters do. */
#ifndef DROVER_NNET_OPTIMIZER_H
#define DROVER_NNET_OPTIMIZER_H

#include "nnet/pass.h"

struct optimizer_settings {
    bool is_adam; /* or else SGD */
    float momentum, l2;
    float gradient_norm_max, layer_change_max, change_max; /* 0 for no limit */
    float levelling; /* the gain of nnet/spectral_update.h; 1 or less for none */
    bool has_anchor;
    float gang_momentum; /* the block momentum of optimizer_average() */
};

struct optimizer {
    struct pass *pass;
    struct update_op op; /* the caller sets what changes from step to step */
    int64_t steps, state_count;
    struct bfloat16_op change; /* between the parameters and their change from the anchor */
    /* In the back end's memory. */
    float *block;    /* starts with m, and for Adam then v; its owner releases it */
    float *levelled; /* the parameters after the last spectral update, or NULL for none */
    float *gram;     /* these two are orthogonal_step()'s P and Q */
    void *correction;
};

size_t optimizer_bytes(const struct nnet *net, const struct optimizer_settings *settings);
void optimizer_open(struct optimizer *o, struct pass *pass,
                    const struct optimizer_settings *settings);

/* The state is rounded on the back end too, so going on from there is the same as from the copy. */
void optimizer_write_state(struct optimizer *o, struct buffer *out);
/* The same, but its `state_count` values are left in `packed`, in the back end's memory. Returns
 * the place in `out` to download them to. */
void *optimizer_pack_state(struct optimizer *o, uint16_t *packed, struct buffer *out);
/* NULL for the state before the first step. */
void optimizer_read_state(struct optimizer *o, struct reader *in);

/* For step number `step`, from 1. */
struct step_values optimizer_values(const struct optimizer *o, double rate, int64_t step);
/* Moves each linear layer towards having orthogonal rows. */
void optimizer_constrain(struct optimizer *o);

/* Starts the changes from the present parameters. */
void optimizer_set_anchor(struct optimizer *o);
/* Appends the change from the anchor, as an array. Returns whether it is finite. */
bool optimizer_write_change(struct optimizer *o, struct buffer *out);
/* Moves the anchor and the parameters by the gang's mean change. Returns whether any rank is still
 * training. */
bool optimizer_average(struct optimizer *o, bool is_training);

#endif
