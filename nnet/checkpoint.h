/* A network with its optimizer's state: what one iteration hands to the next. */
#ifndef DROVER_NNET_CHECKPOINT_H
#define DROVER_NNET_CHECKPOINT_H

#include "nnet/nnet.h"

enum optimizer { OPTIMIZER_SGD, OPTIMIZER_ADAM };

struct checkpoint {
    struct nnet *net;
    enum optimizer optimizer;
    int64_t steps, state_count;
    float *state;    /* m [param_count], and for Adam then v [param_count] */
    float *velocity; /* [param_count], or NULL; of block momentum (nnet/averaging.h) */
};

/* Takes over `net`. */
struct checkpoint *checkpoint_new(struct nnet *net, enum optimizer optimizer);
void checkpoint_free(struct checkpoint *checkpoint);

void checkpoint_write(const struct checkpoint *checkpoint, struct buffer *out);
/* NULL if the reader fails. */
struct checkpoint *checkpoint_read(struct reader *in);

#endif
