/* The refiner's network (compute/refiner.h) on one boundary, with a candidate in each vector lane.
 */
#ifndef DROVER_COMPUTE_CPU_REFINER_H
#define DROVER_COMPUTE_CPU_REFINER_H

#include "compute/cpu/vector.h"
#include "compute/refiner.h"

struct refiner_activations {
    _Alignas(sizeof(panel_row)) panel_row inputs[REFINER_INPUTS];
    panel_row first[REFINER_FIRST], second[REFINER_SECOND], probabilities;
    struct refiner_side side; /* the sum of the common one and the two phones' */
};

void refiner_forward(const struct refiner_op *op, const struct boundary *boundary,
                     struct refiner_activations *out);

#endif
