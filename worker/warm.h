/* The model that an executor used last, ready for the next job that has the same one. */
#ifndef DROVER_WORKER_WARM_H
#define DROVER_WORKER_WARM_H

#include "nnet/pass.h"
#include "worker/model.h"

/* Start from {0}. */
struct warm {
    struct digest digest;
    struct model model;
    struct pass *pass;
};

void warm_drop_pass(struct warm *warm);
void warm_clear(struct warm *warm);
/* The job's model, good for the rest of the job; or NULL. */
const struct model *warm_model(struct job *job);
/* That model's network on the job's back end, for one chunk of so many frames at a time; or NULL.
 */
struct pass *warm_pass(struct job *job, int32_t frames);

#endif
