#include "worker/prefetch.h"

static void *read_next(void *context)
{
    struct prefetch *p = context;
    p->status = depot_get(p->job->cache->depot, &p->digest, &p->buffers[p->next % 2], &p->err);
    return NULL;
}

static void wait_for_reader(struct prefetch *p)
{
    if (p->is_reading)
        pthread_join(p->reader, NULL);
    p->is_reading = false;
}

int prefetch_next(struct prefetch *p, struct reader *in)
{
    struct job *job = p->job;
    if (p->is_reading)
        wait_for_reader(p);
    else if (job_input_digest(job, p->format, p->next, &p->digest))
        return -1;
    else
        read_next(p);
    if (p->status != 0) {
        *job->err = p->err;
        return job_note_missing(job, &p->digest);
    }
    if (artifact_open(&p->buffers[p->next++ % 2], &FORMATS[p->format].header, p->digest.hex, in,
                      job->err))
        return -1;
    p->is_reading = p->next < job_input_count(job, p->format) &&
                    job_input_digest(job, p->format, p->next, &p->digest) == 0 &&
                    pthread_create(&p->reader, NULL, read_next, p) == 0;
    return 0;
}

void prefetch_close(struct prefetch *p)
{
    wait_for_reader(p);
    buffer_free(&p->buffers[0]);
    buffer_free(&p->buffers[1]);
}
