/* The CPU back end's changes to the parameters. */
#ifndef DROVER_COMPUTE_CPU_UPDATE_H
#define DROVER_COMPUTE_CPU_UPDATE_H

#include "compute/backend.h"

void cpu_update(struct backend *b, const struct update_op *op);
void cpu_orthogonal_step(struct backend *b, const float *products, int32_t dim, void *out);

#endif
