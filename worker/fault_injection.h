/* DROVER_FAULT=CLASS@STAGE[:ITERATION] makes every such job fail in that way. */
#ifndef DROVER_WORKER_FAULT_INJECTION_H
#define DROVER_WORKER_FAULT_INJECTION_H

#include "base/error.h"
#include "base/json.h"

struct fault_injection {
    enum fault fault;
    char stage[32];    /* "" if no fault is to be injected */
    int32_t iteration; /* -1 for all */
};

int fault_injection_from_environment(struct fault_injection *injection, struct error *err);
/* Returns 0 unless the spec matches. Then it crashes, hangs, or fails with the class. */
int fault_injection_apply(const struct fault_injection *injection, const json_t *spec,
                          struct error *err);

#endif
