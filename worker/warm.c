#include "worker/warm.h"

#include <string.h>

void warm_drop_pass(struct warm *warm)
{
    pass_free(warm->pass);
    int8_pass_free(warm->int8_pass);
    warm->pass = NULL;
    warm->int8_pass = NULL;
}

void warm_drop_model(struct warm *warm)
{
    warm_drop_pass(warm);
    model_free(&warm->model);
    warm->model = (struct model){0};
    warm->digest = (struct digest){0};
}

void warm_drop_trainer(struct warm *warm)
{
    trainer_free(warm->training.trainer);
    warm->training.trainer = NULL;
    warm->training.progress = (struct iteration_progress){0};
    warm->training.params_digest = warm->training.optimizer_digest = (struct digest){0};
}

void warm_drop_training(struct warm *warm)
{
    warm_drop_trainer(warm);
    checkpoint_free(&warm->training.checkpoint);
    warm->training = (struct warm_training){0};
    egs_cache_close(warm->egs_cache);
    warm->egs_cache = NULL;
}

void warm_clear(struct warm *warm)
{
    warm_drop_model(warm);
    warm_drop_training(warm);
}

int model_load(struct job *job, struct model *model)
{
    struct reader in;
    if (job_open(job, FORMAT_MODEL, 0, &in))
        return -1;
    model_read(model, &in);
    return job_check(job, FORMAT_MODEL, &in);
}

int model_put(struct job *job, const struct model *model)
{
    struct buffer out = job_begin_output(FORMAT_MODEL);
    model_write(model, &out);
    return job_put(job, FORMAT_MODEL, &out);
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
