/* The flat start. gmm-seed sums a shard's quiet and loud frames; gmm-start makes the first model.
 */
#include "worker/jobs/jobs.h"

#include "corpus/normalise.h"
#include "gmm/estimate.h"
#include "worker/model.h"
#include "worker/shard.h"

static int load_phones(struct job *job, struct symbols *phones)
{
    struct reader in;
    if (job_open(job, FORMAT_VOCABULARY, 0, &in))
        return -1;
    struct lexicon vocabulary = {0};
    lexicon_read(&vocabulary, &in);
    *phones = vocabulary.phones;
    vocabulary.phones = (struct symbols){0};
    lexicon_free(&vocabulary);
    return job_check(job, FORMAT_VOCABULARY, &in);
}

static bool is_long_enough(const struct utterance *u, const struct hmm *hmm)
{
    struct arena scratch = {0};
    bool enough =
        u->frames >= trellis_expand(&u->graph, hmm, GAPS_SILENCE_ONLY, &scratch).frames_min;
    arena_free(&scratch);
    return enough;
}

static int put_seeds(struct job *job, const struct shard *shard, const struct hmm *hmm)
{
    int32_t dim = DELTA_ORDERS * shard->cepstra;
    double *sums = arena_new(&job->arena, double, 2 * sums_length(dim));
    for (int32_t i = 0; i < shard->count; i++) {
        const struct utterance *u = &shard->utterances[i];
        if (*u->problem || !is_long_enough(u, hmm))
            continue;
        float *features = shard_gmm_features(shard, u);
        sums_add_frames(sums, features, u->frames, dim, u->speech, 0);
        sums_add_frames(sums + sums_length(dim), features, u->frames, dim, u->speech, 1);
        free(features);
    }
    json_set_real(job->facts, "training_frames", sums[0] + sums[sums_length(dim)]);
    struct buffer out = job_begin_output(FORMAT_SEEDS);
    put_array(&out, sums, 2 * sums_length(dim), sizeof *sums);
    return job_put(job, FORMAT_SEEDS, &out);
}

static int start_hmm(struct job *job, struct hmm *hmm)
{
    struct symbols phones = {0};
    int status = load_phones(job, &phones);
    if (status == 0)
        hmm_init(hmm, &phones,
                 json_get_real(json_object_get(job->params, "features"), "frame_shift_ms") / 1000);
    symbols_free(&phones);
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
        const double *stored = get_array(&in, count, sizeof *stored);
        if (job_check(job, FORMAT_SEEDS, &in))
            return -1;
        for (size_t at = 0; at < count; at++)
            sums[at] += stored[at];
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
