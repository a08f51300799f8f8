/* Reads a job's inputs of one format in turn, each while the one before it is being used. It holds
 * two at a time, whatever their number. The job may use no other artifact, and no courier, until it
 * is closed. */
#ifndef DROVER_WORKER_PREFETCH_H
#define DROVER_WORKER_PREFETCH_H

#include "worker/job.h"

#include <pthread.h>

/* Start from {job, format}. */
struct prefetch {
    struct job *job;
    enum format format;
    size_t next;
    bool is_reading;
    pthread_t reader;
    struct prefetched {
        struct buffer view; /* where it can be mapped, which costs the host far less than a copy */
        struct buffer copy;
    } held[2];
    struct digest digest;
    int status;
    struct error err;
};

/* The reader is good until the next call. */
int prefetch_next(struct prefetch *p, struct reader *in);
void prefetch_close(struct prefetch *p);

#endif
