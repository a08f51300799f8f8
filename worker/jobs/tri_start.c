/* The start of triphones. tri-seed sums a shard's frames by context; tri-start grows the trees. */
#include "acoustic/frontend.h"
#include "gmm/tying.h"
#include "worker/jobs/jobs.h"

#include <stdlib.h>

enum { BLOCK_FRAMES = 4096 };

static int put_contexts(struct job *job, const struct hmm *hmm, const struct shard *shard)
{
    struct context_sums sums = {.dim = spliced_dim(shard->cepstra)};
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        const int32_t *pdfs = u->alignment.pdfs;
        for (int32_t first = 0, end = 0; !*u->problem && first < u->alignment.frames;
             first = MAX(end, first + 1)) {
            for (end = first;
                 end < MIN(first + BLOCK_FRAMES, u->alignment.frames) && pdfs[end] != NO_PDF;)
                end++;
            if (end == first)
                continue;
            float *features = frontend_spliced(shard, u, first, end - first);
            context_sums_add(&sums, hmm, &u->alignment, features, first, end - first);
            free(features);
        }
    }
    struct buffer out = job_begin_output(FORMAT_CONTEXTS);
    context_sums_write(&sums, &out);
    context_sums_free(&sums);
    return job_put(job, FORMAT_CONTEXTS, &out);
}

int run_tri_seed(struct job *job)
{
    struct model model = {0};
    struct shard shard;
    bool failed = model_load(job, &model) || shard_load(job, 0, &model.hmm, &shard) ||
                  put_contexts(job, &model.hmm, &shard);
    model_free(&model);
    return failed ? -1 : 0;
}

static int sum_contexts(struct job *job, const struct hmm *hmm, struct context_sums *sums)
{
    for (size_t i = 0; i < MAX(job_input_count(job, FORMAT_CONTEXTS), 1U); i++) {
        struct reader in;
        if (job_open(job, FORMAT_CONTEXTS, i, &in))
            return -1;
        context_sums_add_stored(sums, hmm, &in);
        if (job_check(job, FORMAT_CONTEXTS, &in))
            return -1;
        job_release_inputs(job);
    }
    return 0;
}

static int start(struct job *job, struct model *model)
{
    struct context_sums sums = {.dim = spliced_dim(model_cepstra(model))};
    int status = sum_contexts(job, &model->hmm, &sums);
    if (status == 0) {
        int32_t dim = MIN(sums.dim, PROJECTED_DIM_MAX);
        struct tying tying = {json_get_int(job->params, "states"),
                              json_get_bool(job->params, "phones.word_position")};
        model->projection =
            mem_resize(model->projection, (size_t)dim * (size_t)sums.dim, sizeof(float));
        tie_states(&model->hmm, &model->gmm, &sums, tying, dim, model->projection);
        json_set_int(job->metrics, "states", model->hmm.pdf_count);
        status = model_put(job, model);
    }
    context_sums_free(&sums);
    return status;
}

int run_tri_start(struct job *job)
{
    struct model model = {0};
    bool failed = model_load(job, &model) || start(job, &model);
    model_free(&model);
    return failed ? -1 : 0;
}
