/* The flat start. gmm-seed sums a shard's quiet and loud frames; gmm-start makes the first model.
 */
#include "acoustic/gmm_training.h"
#include "worker/jobs/jobs.h"

static int put_seeds(struct job *job, const struct shard *shard, const struct hmm *hmm)
{
    size_t count = flat_start_length(shard->cepstra);
    double *sums = arena_new(&job->arena, double, count);
    facts_state(job->facts, training_frames, flat_start_accumulate(sums, hmm, shard));
    struct buffer out = job_begin_output(FORMAT_SEEDS);
    put_array(&out, sums, count, sizeof *sums);
    return job_put(job, FORMAT_SEEDS, &out);
}

static int start_hmm(struct job *job, struct hmm *hmm)
{
    struct lexicon vocabulary = {0};
    int status = job_vocabulary(job, &vocabulary);
    if (status == 0)
        hmm_init(hmm, &vocabulary.phones, vocabulary.first_speech_phone,
                 json_get_real(job_params(job, front_end)->features, "frame_shift_ms") / 1000);
    lexicon_free(&vocabulary);
    return status;
}

int run_gmm_seed(struct job *job)
{
    struct hmm hmm = {0};
    struct shard shard;
    bool failed =
        start_hmm(job, &hmm) || shard_load(job, 0, &hmm, &shard) || put_seeds(job, &shard, &hmm);
    hmm_free(&hmm);
    return failed ? -1 : 0;
}

int run_gmm_start(struct job *job)
{
    struct model model = {.features = feature_options_from(job_params(job, front_end)->features)};
    size_t count = flat_start_length(model.features.cepstra);
    double *sums = arena_new(&job->arena, double, count);
    struct input_cursor in = {.format = FORMAT_SEEDS};
    while (job_next_input(job, &in))
        get_and_add(&in.reader, sums, count);
    int status = in.failed ? -1 : start_hmm(job, &model.hmm);
    if (status == 0) {
        flat_start_model(&model, sums);
        status = model_put(job, &model);
    }
    model_free(&model);
    return status;
}
