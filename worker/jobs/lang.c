/* lang: builds L, and a plain L that has no optional symbol but silence. The artifact is each as
 * its size and its bytes. */
#include "acoustic/optionals.h"
#include "graph/fst/transducer.h"
#include "lexicon/l_arcs.h"
#include "worker/jobs/jobs.h"

static int add_l(struct job *job, const struct lexicon *vocabulary,
                 const struct optionals *optionals, struct buffer *out)
{
    struct arc_list arcs = l_arcs(vocabulary, optionals, 0, &job->arena);
    struct transducer *l = transducer_from_arcs(&arcs, job->err);
    struct buffer bytes = {0};
    bool failed = !l || transducer_write(l, &bytes, job->err);
    put_i64(out, (int64_t)bytes.size);
    put_array(out, bytes.data, bytes.size, 1);
    buffer_free(&bytes);
    transducer_free(l);
    return failed ? -1 : 0;
}

int run_lang(struct job *job)
{
    struct optionals all =
        optionals_from_json(job_params(job, optional)->optional, "", &job->arena);
    struct optionals silence = {1, all.symbols, ""};
    struct lexicon vocabulary = {0};
    struct buffer out = job_begin_output(FORMAT_LANG);
    bool failed = job_vocabulary(job, &vocabulary) || add_l(job, &vocabulary, &all, &out) ||
                  add_l(job, &vocabulary, &silence, &out) || job_put(job, FORMAT_LANG, &out);
    buffer_free(&out);
    lexicon_free(&vocabulary);
    return failed ? -1 : 0;
}
