/* lang: builds L, and a plain L that has no optional symbol but silence. */
#include "acoustic/optionals.h"
#include "lexicon/l_arcs.h"
#include "worker/jobs/jobs.h"

int run_lang(struct job *job)
{
    struct optionals all =
        optionals_from_json(job_params(job, optional)->optional, "", &job->arena);
    struct lexicon vocabulary = {0};
    int status = job_vocabulary(job, &vocabulary);
    if (status == 0) {
        struct arc_list l = l_arcs(&vocabulary, &all, 0, &job->arena);
        struct arc_list plain_l = l_arcs_plain(&vocabulary, &all, &job->arena);
        struct buffer out = job_begin_output(FORMAT_LANG);
        arcs_write(&l, &out);
        arcs_write(&plain_l, &out);
        status = job_put(job, FORMAT_LANG, &out);
    }
    lexicon_free(&vocabulary);
    return status;
}
