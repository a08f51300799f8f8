/* The flat start. gmm-seed sums a shard's quiet and loud frames; gmm-start makes the first model.
 */
#include "worker/jobs/jobs.h"

#include "acoustic/frontend.h"
#include "acoustic/model.h"
#include "corpus/features/cmvn.h"
#include "gmm/estimate.h"
#include "worker/io/shard.h"

static bool is_worth_training_on(const struct utterance *u, const struct hmm *hmm)
{
    if (*u->problem || u->role == ROLE_EXAMPLE)
        return false;
    struct arena scratch = {0};
    bool long_enough =
        u->role == ROLE_LONG ||
        u->frames >= trellis_expand(&u->pieces[0].plain_graph, hmm, &scratch).frames_min;
    arena_free(&scratch);
    return long_enough;
}

static int put_seeds(struct job *job, const struct shard *shard, const struct hmm *hmm)
{
    int32_t dim = DELTA_ORDERS * shard->cepstra;
    double *sums = arena_new(&job->arena, double, 2 * sums_length(dim));
    for (int32_t i = 0; i < shard->count; i++) {
        const struct utterance *u = &shard->utterances[i];
        if (!is_worth_training_on(u, hmm))
            continue;
        float *features = frontend_deltas(shard, u, 0, u->frames);
        sums_add_frames(sums, features, u->frames, dim, u->loudness, false);
        sums_add_frames(sums + sums_length(dim), features, u->frames, dim, u->loudness, true);
        free(features);
    }
    json_set_real(job->facts, "training_frames", sums[0] + sums[sums_length(dim)]);
    struct buffer out = job_begin_output(FORMAT_SEEDS);
    put_array(&out, sums, 2 * sums_length(dim), sizeof *sums);
    return job_put(job, FORMAT_SEEDS, &out);
}

static int start_hmm(struct job *job, struct hmm *hmm)
{
    struct lexicon vocabulary = {0};
    int status = job_vocabulary(job, &vocabulary);
    if (status == 0)
        hmm_init(hmm, &vocabulary.phones, vocabulary.first_speech_phone,
                 json_get_real(json_object_get(job->params, "features"), "frame_shift_ms") / 1000);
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
    json_t *features = json_object_get(job->params, "features");
    int32_t dim = DELTA_ORDERS * json_get_int(features, "cepstra");
    size_t count = 2 * sums_length(dim);
    double *sums = arena_new(&job->arena, double, count);
    for (size_t i = 0; i < job_input_count(job, FORMAT_SEEDS); i++) {
        struct reader in;
        if (job_open(job, FORMAT_SEEDS, i, &in))
            return -1;
        get_and_add(&in, sums, count);
        if (job_check(job, FORMAT_SEEDS, &in))
            return -1;
    }
    struct model model = {
        .settings = json_pack("{s:O,s:s,s:i}", "features", features, "scorer", "gmm", "passes", 0)};
    int status = start_hmm(job, &model.hmm);
    if (status == 0) {
        gmm_flat_start(&model.gmm, &model.hmm, dim, sums, sums + sums_length(dim));
        status = model_put(job, &model);
    }
    model_free(&model);
    return status;
}
