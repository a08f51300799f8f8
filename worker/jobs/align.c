/* align: finds the phones and their times in each utterance of a shard. */
#include "worker/jobs/jobs.h"

#include <string.h>

#include "worker/acoustics.h"

/* Frames overlap and are far from independent, so their scores are scaled down: somewhat for
 * choosing the path, and further for spreading each boundary over the times that it could have. */
#define PATH_SCALE 0.3F
#define BOUNDARY_SCALE 0.1F

static int align_utterance(struct job *job, struct acoustics *acoustics, const struct hmm *hmm,
                           const struct shard *shard, int32_t index, struct buffer *out)
{
    struct utterance *u = &shard->utterances[index];
    struct arena scratch = {0};
    int status = 0;
    if (!*u->problem) {
        struct trellis trellis = trellis_expand(&u->graph, hmm, GAPS_AS_GIVEN, &scratch);
        float *scores = arena_new(&scratch, float, (size_t)u->frames *(size_t)trellis.column_count);
        struct search search = {&trellis, scores, u->frames, PATH_SCALE, SEARCH_CELLS_MAX};
        status = acoustics_score(acoustics, index, &trellis, scores, job->err);
        if (u->frames < trellis.frames_min)
            u->problem = arena_printf(&job->arena,
                                      "too short: the recording lasts %.2f s and its transcript "
                                      "needs at least %.2f s; check that they belong together",
                                      u->seconds, trellis.frames_min * shard->frame_seconds);
        else if (status == 0 &&
                 !alignment_find(&u->graph, hmm, &search, BOUNDARY_SCALE, &scratch, &u->alignment))
            u->problem = "the model gives no path through the transcript; check the recording";
    }
    shard_write_alignment(u, out);
    arena_free(&scratch);
    return status;
}

static int align_shard(struct job *job, const struct model *model, const struct shard *shard)
{
    struct acoustics *acoustics =
        acoustics_new(model, json_get_text(job->params, "scorer"), shard, job->backend, job->err);
    struct buffer out = job_begin_output(FORMAT_ALIGNMENTS);
    shard_write_header(shard, &out);
    int status = acoustics ? 0 : -1;
    for (int32_t i = 0; i < shard->count && status == 0; i++)
        status = align_utterance(job, acoustics, &model->hmm, shard, i, &out);
    if (status == 0)
        status = job_put(job, FORMAT_ALIGNMENTS, &out);
    buffer_free(&out);
    acoustics_free(acoustics);
    return status;
}

int run_align(struct job *job)
{
    struct model model = {0};
    struct shard shard;
    bool failed = model_load(job, &model) || shard_load(job, 0, &model.hmm, &shard) ||
                  align_shard(job, &model, &shard);
    model_free(&model);
    return failed ? -1 : 0;
}
