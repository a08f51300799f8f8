/* lang: builds L. graphs: composes it with each transcript of a shard. */
#include "worker/jobs/jobs.h"

#include "base/progress.h"
#include "worker/shard.h"

static int put_l(struct job *job, const struct lexicon *vocabulary)
{
    const struct optional_symbol symbols[] = {
        {PHONE_SILENCE, json_get_real(job->params, "optional.silence.probability")},
        {PHONE_NOISE, json_get_real(job->params, "optional.noise.probability")},
    };
    struct arc_list arcs = l_arcs(vocabulary, symbols, COUNT_OF(symbols), &job->arena);
    struct transducer *l = transducer_from_arcs(&arcs, job->err);
    struct buffer out = job_begin_output(FORMAT_LANG);
    bool failed = !l || transducer_write(l, &out, job->err) || job_put(job, FORMAT_LANG, &out);
    buffer_free(&out);
    transducer_free(l);
    return failed ? -1 : 0;
}

int run_lang(struct job *job)
{
    struct reader in;
    if (job_open(job, FORMAT_VOCABULARY, 0, &in))
        return -1;
    struct lexicon vocabulary = {0};
    lexicon_read(&vocabulary, &in);
    int status = job_check(job, FORMAT_VOCABULARY, &in) ? -1 : put_l(job, &vocabulary);
    lexicon_free(&vocabulary);
    return status;
}

int run_graphs(struct job *job)
{
    struct shard shard;
    struct reader in;
    if (shard_load(job, 0, NULL, &shard) || job_open(job, FORMAT_LANG, 0, &in))
        return -1;
    struct transducer *l = transducer_read(in.data + in.position, in.size - in.position, job->err);
    struct buffer out = job_begin_output(FORMAT_GRAPHS);
    shard_write_header(&shard, &out);
    int status = l ? 0 : -1;
    for (int32_t i = 0; i < shard.count && status == 0; i++) {
        struct utterance *u = &shard.utterances[i];
        if (!*u->problem)
            status = phone_graph_build(l, &u->transcript, &job->arena, &u->graph, job->err);
        phone_graph_write(&u->graph, &out);
        progress_tick();
    }
    if (status == 0)
        status = job_put(job, FORMAT_GRAPHS, &out);
    buffer_free(&out);
    transducer_free(l);
    return status;
}
