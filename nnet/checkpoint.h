/* A network with its optimizer's state: what one iteration hands to the next. */
#ifndef DROVER_NNET_CHECKPOINT_H
#define DROVER_NNET_CHECKPOINT_H

#include "nnet/nnet.h"

enum optimizer { OPTIMIZER_SGD, OPTIMIZER_ADAM };

struct checkpoint {
    struct nnet *net;
    enum optimizer optimizer;
    int64_t steps;
    float *m, *v;    /* [param_count]; v is NULL for SGD */
    float *velocity; /* [param_count], or NULL; see checkpoint_carry() */
};

/* Takes over `net`. */
struct checkpoint *checkpoint_new(struct nnet *net, enum optimizer optimizer);
void checkpoint_free(struct checkpoint *checkpoint);

/* Folds a replica into `mean`, which so far is the mean of `count` replicas of the same shape. */
void checkpoint_average(struct checkpoint *mean, int32_t count, const struct checkpoint *replica);

/* Block momentum (Chen and Huo, ICASSP 2016). The mean of N replicas moves only as far as one of
 * them, on N times the data. So the move from `before` also carries on a share of the earlier ones.
 */
void checkpoint_carry(struct checkpoint *mean, const struct checkpoint *before, float momentum);

void checkpoint_write(const struct checkpoint *checkpoint, struct buffer *out);
/* NULL if the reader fails. */
struct checkpoint *checkpoint_read(struct reader *in);

#endif
