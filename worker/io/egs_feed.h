/* A training job's egs shards in turn, each read while the one before it is trained on. The host
 * holds two at a time, whatever their number, and a GPU keeps them in the executor's egs cache. The
 * job may store outputs, but make no other use of artifacts or transfers, until the feed is closed.
 */
#ifndef DROVER_WORKER_IO_EGS_FEED_H
#define DROVER_WORKER_IO_EGS_FEED_H

#include "nnet/objective.h"
#include "worker/job.h"

#include <pthread.h>

/* Start from {job}, and the `index` of the first shard. */
struct egs_feed {
    struct job *job;
    int32_t reads; /* shards that were not in the egs cache */
    size_t index;
    struct digest digest;
    bool is_reading;
    pthread_t reader;
    struct buffer copies[2]; /* for shards that cannot go straight to the cache's staging */
    struct buffer read;      /* a view of one of those three */
    int status;
    struct error err;
};

/* The first call gives the cache any memory that the trainer has left. */
int egs_feed_next(struct egs_feed *feed, struct egs *egs);
void egs_feed_close(struct egs_feed *feed);

#endif
