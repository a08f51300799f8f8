#include "worker/prefetch.h"

static void *read_next(void *context)
{
    struct prefetch *p = context;
    struct depot *depot = p->job->cache->depot;
    struct prefetched *held = &p->held[p->next % 2];
    store_unmap(&held->view);
    p->status = depot_map(depot, &p->digest, &held->view)
                    ? 0
                    : depot_get(depot, &p->digest, &held->copy, &p->err);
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
    const struct prefetched *held = &p->held[p->next++ % 2];
    if (artifact_open(held->view.data ? &held->view : &held->copy, &FORMATS[p->format].header,
                      p->digest.hex, in, job->err))
        return -1;
    p->is_reading = p->next < job_input_count(job, p->format) &&
                    job_input_digest(job, p->format, p->next, &p->digest) == 0 &&
                    pthread_create(&p->reader, NULL, read_next, p) == 0;
    return 0;
}

void prefetch_close(struct prefetch *p)
{
    wait_for_reader(p);
    for (size_t i = 0; i < COUNT_OF(p->held); i++) {
        store_unmap(&p->held[i].view);
        buffer_free(&p->held[i].copy);
    }
}
