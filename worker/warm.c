#include "worker/warm.h"

#include <string.h>

void warm_drop_pass(struct warm *warm)
{
    pass_free(warm->pass);
    warm->pass = NULL;
}

void warm_drop_model(struct warm *warm)
{
    warm_drop_pass(warm);
    model_free(&warm->model);
    warm->model = (struct model){0};
    warm->digest = (struct digest){0};
}

void warm_drop_egs_cache(struct warm *warm)
{
    egs_cache_close(warm->egs_cache);
    warm->egs_cache = NULL;
}

void warm_clear(struct warm *warm)
{
    warm_drop_model(warm);
    warm_drop_egs_cache(warm);
}

const struct model *warm_model(struct job *job)
{
    struct warm *warm = job->warm;
    struct digest digest;
    if (job_input_digest(job, FORMAT_MODEL, 0, &digest))
        return NULL;
    if (strcmp(digest.hex, warm->digest.hex) == 0)
        return &warm->model;
    warm_drop_model(warm);
    if (model_load(job, &warm->model))
        return NULL;
    warm->digest = digest;
    return &warm->model;
}

struct pass *warm_pass(struct job *job, int32_t frames)
{
    struct warm *warm = job->warm;
    if (warm->pass && warm->pass->backend == job->backend && warm->pass->frames == frames)
        return warm->pass;
    warm_drop_pass(warm);
    warm->pass = pass_new(job->backend, warm->model.nnet, 1, frames, PASS_SCORE, job->err);
    return warm->pass;
}
