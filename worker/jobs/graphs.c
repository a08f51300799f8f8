/* graphs: composes L with each transcript of a shard. Given a model and features, it first cuts
 * long recordings into pieces. */
#include "acoustic/segmenter.h"
#include "base/progress.h"
#include "worker/jobs/jobs.h"

#include <stdlib.h>

struct composer {
    struct job *job;
    struct transducer *l, *plain_l;
    struct model model;
    struct shard shard;
};

static struct transducer *read_l(struct job *job, struct reader *in)
{
    size_t size = (size_t)get_i64(in);
    const char *bytes = get_array(in, size, 1);
    return job_check(job, FORMAT_LANG, in) ? NULL : transducer_read(bytes, size, job->err);
}

static int compose_piece(struct composer *c, const struct utterance *u, int32_t first, int32_t end,
                         struct piece *piece)
{
    struct job *job = c->job;
    struct wording plain = {&u->transcript, first, end, 0, 0};
    struct wording free = {&u->transcript, first, end, json_get_real(job->params, "skip"),
                           json_get_real(job->params, "filler")};
    progress_tick();
    /* An example is of its own symbol, and no other may take its place. */
    return (json_get_bool(job->params, "trains") &&
            phone_graph_build(c->plain_l, &plain, &job->arena, &piece->plain_graph, job->err)) ||
                   phone_graph_build(u->role == ROLE_EXAMPLE ? c->plain_l : c->l, &free,
                                     &job->arena, &piece->graph, job->err)
               ? -1
               : 0;
}

static int find_cuts(struct composer *c, struct utterance *u, struct cuts *cuts)
{
    struct job *job = c->job;
    if (u->role != ROLE_LONG) {
        vector_push(&cuts->all, (struct cut){PIECE_WORDS, ALL_FRAMES, u->transcript.count});
        return 0;
    }
    if (!c->model.settings)
        return 0;
    struct arena scratch = {0};
    struct phone_graph whole;
    bool failed = phone_graph_build(c->plain_l,
                                    &(struct wording){&u->transcript, 0, u->transcript.count, 0, 0},
                                    &scratch, &whole, job->err) ||
                  segmenter_cut(job, &c->model, &c->shard, u, &whole, cuts);
    arena_free(&scratch);
    return failed ? -1 : 0;
}

static int compose_utterance(struct composer *c, struct utterance *u)
{
    struct cuts cuts = {0};
    int status = find_cuts(c, u, &cuts);
    u->piece_count = (int32_t)cuts.all.count;
    u->pieces = arena_new(&c->job->arena, struct piece, u->piece_count);
    struct cut before = {0};
    for (int32_t i = 0; i < u->piece_count && status == 0; before = cuts.all.items[i++]) {
        const struct cut *cut = &cuts.all.items[i];
        u->pieces[i] =
            (struct piece){.kind = cut->kind, .frames = cut->end_frame - before.end_frame};
        if (cut->kind == PIECE_WORDS)
            status = compose_piece(c, u, before.end_token, cut->end_token, &u->pieces[i]);
    }
    free(cuts.all.items);
    return status;
}

int run_graphs(struct job *job)
{
    struct composer c = {.job = job};
    struct reader in;
    bool failed = (job_input_count(job, FORMAT_MODEL) > 0 && model_load(job, &c.model)) ||
                  shard_load(job, 0, NULL, &c.shard) || job_open(job, FORMAT_LANG, 0, &in);
    c.l = failed ? NULL : read_l(job, &in);
    c.plain_l = c.l ? read_l(job, &in) : NULL;
    failed = !c.plain_l;
    for (int32_t i = 0; i < c.shard.count && !failed; i++)
        failed = !*c.shard.utterances[i].problem && compose_utterance(&c, &c.shard.utterances[i]);
    failed = failed || shard_put(job, FORMAT_GRAPHS, &c.shard);
    transducer_free(c.l);
    transducer_free(c.plain_l);
    model_free(&c.model);
    return failed ? -1 : 0;
}
