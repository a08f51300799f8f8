/* What every replica starts an iteration from. Each has its own optimizer state beside it. */
#ifndef DROVER_NNET_CHECKPOINT_H
#define DROVER_NNET_CHECKPOINT_H

#include "nnet/nnet.h"

struct checkpoint {
    struct nnet *net;
    uint16_t *velocity; /* bfloat16 [param_count], or NULL; of the outer step (nnet/averaging.h) */
};

/* Leaves it empty. */
void checkpoint_free(struct checkpoint *checkpoint);

/* The network comes first, so nnet_read() can take it alone. */
void checkpoint_write(const struct checkpoint *checkpoint, struct buffer *out);
/* Empty if the reader fails. */
struct checkpoint checkpoint_read(struct reader *in);

#endif
