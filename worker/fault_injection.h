/* DROVER_FAULT=CLASS@STAGE[:ITERATION] makes every such job fail in that way. */
#ifndef DROVER_WORKER_FAULT_INJECTION_H
#define DROVER_WORKER_FAULT_INJECTION_H

#include "base/error.h"
#include "base/json.h"

struct rehearsal {
    enum fault fault;
    char stage[32];    /* "" if there is nothing to rehearse */
    int32_t iteration; /* -1 for all */
};

int rehearsal_from_environment(struct rehearsal *rehearsal, struct error *err);
/* Returns 0 unless the spec matches. Then it crashes, hangs, or fails with the class. */
int rehearsal_apply(const struct rehearsal *rehearsal, const json_t *spec, struct error *err);

#endif
