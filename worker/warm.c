#include "worker/warm.h"

#include <string.h>

struct digest head_start_key(const json_t *spec)
{
    json_auto_t *copy = json_deep_copy(spec);
    if (!json_get_bool(json_object_get(spec, "params"), "ends"))
        json_object_del(json_object_get(copy, "inputs"), format_name(FORMAT_CHECKPOINT));
    return job_key(copy);
}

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
    denominator_free(&warm->training.denominator);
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

const struct objective *job_objective(const struct job *job)
{
    return job_input_count(job, FORMAT_DENOMINATOR) > 0 ? &LF_MMI.objective : &CROSS_ENTROPY;
}

static int load_as_model(struct job *job, enum format format, struct model *model)
{
    struct reader in;
    if (job_open(job, format, 0, &in))
        return -1;
    model_read(model, &in);
    return job_check(job, format, &in);
}

int model_load(struct job *job, struct model *model)
{
    return load_as_model(job, FORMAT_MODEL, model);
}

int model_load_target(struct job *job, struct model *model)
{
    bool is_new = job_input_count(job, FORMAT_UNTRAINED) > 0;
    return load_as_model(job, is_new ? FORMAT_UNTRAINED : FORMAT_MODEL, model);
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
