/* One GMM iteration: gmm-accumulate on each shard, then gmm-update on their sum. */
#include "worker/jobs/jobs.h"

#include "gmm/estimate.h"
#include "worker/model.h"
#include "worker/shard.h"

/* The models of noise and of unknown words also learn from a sample of all loud frames. That keeps
 * them broad, so they take what no phone explains and lose to any phone that fits. */
enum { BACKGROUND_STRIDE = 16 };

static void add_background(struct statistics *stats, const struct model *model,
                           const struct utterance *u, const float *features)
{
    int32_t dim = model->gmm.dim;
    float *expanded = mem_alloc(gmm_width(dim), sizeof *expanded);
    for (int32_t t = u->frames % BACKGROUND_STRIDE; t < u->frames; t += BACKGROUND_STRIDE) {
        if (!u->speech[t])
            continue;
        gmm_expand(features + (size_t)t * (size_t)dim, 1, dim, expanded);
        statistics_add_frame(stats, &model->gmm, hmm_first_pdf(&model->hmm, PHONE_NOISE), expanded,
                             1);
        statistics_add_frame(stats, &model->gmm, hmm_first_pdf(&model->hmm, PHONE_UNKNOWN),
                             expanded, 1);
    }
    free(expanded);
}

static struct statistics empty_statistics(const struct model *model)
{
    struct statistics stats;
    statistics_init(&stats, model->gmm.dim, gmm_size(&model->gmm), model->hmm.state_count);
    return stats;
}

static int accumulate(struct job *job, const struct model *model, const struct shard *shard)
{
    enum gap_rule gaps =
        json_get_bool(job->params, "with_noise") ? GAPS_AS_GIVEN : GAPS_SILENCE_ONLY;
    float scale = (float)json_get_real(job->params, "acoustic_scale");
    struct statistics stats = empty_statistics(model);
    for (int32_t i = 0; i < shard->count; i++) {
        const struct utterance *u = &shard->utterances[i];
        if (*u->problem)
            continue;
        struct arena scratch = {0};
        struct trellis trellis = trellis_expand(&u->graph, &model->hmm, gaps, &scratch);
        float *features = shard_gmm_features(shard, u);
        if (statistics_add_utterance(&stats, &model->gmm, &trellis, features, u->frames, scale))
            add_background(&stats, model, u, features);
        free(features);
        arena_free(&scratch);
    }
    /* The pass number keeps a converged pass from sharing its digest with one already deleted. */
    struct buffer out = job_begin_output(FORMAT_STATISTICS);
    put_i32(&out, json_get_int(model->settings, "passes"));
    statistics_write(&stats, &out);
    statistics_free(&stats);
    return job_put(job, FORMAT_STATISTICS, &out);
}

int run_gmm_accumulate(struct job *job)
{
    struct model model = {0};
    struct shard shard;
    bool failed = model_load(job, &model) || shard_load(job, 0, &model.hmm, &shard) ||
                  accumulate(job, &model, &shard);
    model_free(&model);
    return failed ? -1 : 0;
}

static int sum_statistics(struct job *job, int32_t passes, struct statistics *stats)
{
    for (size_t i = 0; i < job_input_count(job, FORMAT_STATISTICS); i++) {
        struct reader in;
        if (job_open(job, FORMAT_STATISTICS, i, &in))
            return -1;
        get_bounded(&in, passes, passes);
        statistics_add_stored(stats, &in);
        if (job_check(job, FORMAT_STATISTICS, &in))
            return -1;
        job_release_inputs(job);
    }
    return 0;
}

static int update(struct job *job, struct model *model)
{
    int32_t passes = json_get_int(model->settings, "passes");
    struct statistics stats = empty_statistics(model);
    int status = sum_statistics(job, passes, &stats);
    if (status == 0) {
        gmm_update(&model->gmm, &stats, json_get_int(job->params, "gaussians"),
                   (uint64_t)json_get_i64(job->params, "seed"));
        hmm_update(&model->hmm, stats.states);
        json_set_int(model->settings, "passes", passes + 1);
        json_set_real(job->metrics, "objective", stats.log_likelihood / MAX(stats.frames, 1));
        json_set_int(job->metrics, "gaussians", gmm_size(&model->gmm));
        status = model_put(job, model);
    }
    statistics_free(&stats);
    return status;
}

int run_gmm_update(struct job *job)
{
    struct model model = {0};
    bool failed = model_load(job, &model) || update(job, &model);
    model_free(&model);
    return failed ? -1 : 0;
}
