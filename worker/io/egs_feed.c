#include "worker/io/egs_feed.h"

#include "worker/warm.h"

static void *read_shard(void *context)
{
    struct egs_feed *feed = context;
    struct store_client *store_client = feed->job->cache->store_client;
    const struct egs_cache *cache = feed->job->warm->egs_cache;
    feed->read = (struct buffer){0};
    if (cache) {
        size_t staging_bytes = 0;
        feed->read.data = egs_cache_staging(cache, &staging_bytes);
        feed->read.size =
            store_client_read(store_client, &feed->digest, feed->read.data, staging_bytes);
    }
    if (feed->read.size == 0) {
        struct buffer *copy = &feed->copies[feed->index % COUNT_OF(feed->copies)];
        feed->status = store_client_get(store_client, &feed->digest, copy, &feed->err);
        feed->read = *copy;
    }
    return NULL;
}

static void wait_for_reader(struct egs_feed *feed)
{
    if (feed->is_reading)
        pthread_join(feed->reader, NULL);
    feed->is_reading = false;
}

static int take_shard(struct egs_feed *feed, struct egs *egs)
{
    struct job *job = feed->job;
    if (!feed->is_reading && job_input_digest(job, FORMAT_EGS, feed->index, &feed->digest))
        return -1;
    const struct egs *cached = egs_cache_find(job->warm->egs_cache, &feed->digest);
    if (cached) {
        *egs = *cached;
        return 0;
    }
    if (!feed->is_reading)
        read_shard(feed);
    wait_for_reader(feed);
    feed->reads++;
    if (feed->status != 0) {
        *job->err = feed->err;
        return job_note_missing(job, &feed->digest);
    }
    struct reader in;
    if (artifact_open(&feed->read, &FORMATS[FORMAT_EGS].header, feed->digest.hex, &in, job->err))
        return -1;
    *egs = objective_read_egs(job_objective(job), &in);
    return job_check(job, FORMAT_EGS, &in);
}

int egs_feed_next(struct egs_feed *feed, struct egs *egs)
{
    struct job *job = feed->job;
    struct warm *warm = job->warm;
    if (take_shard(feed, egs))
        return -1;
    if (feed->index == 0 && !warm->egs_cache)
        warm->egs_cache = egs_cache_open(job->backend, feed->read.size, job->cacheable_shards);
    if (warm->egs_cache && !egs->is_cached)
        *egs = egs_cache_put(warm->egs_cache, &feed->digest, egs);
    if (++feed->index == job_input_count(job, FORMAT_EGS))
        return 0;
    if (job_input_digest(job, FORMAT_EGS, feed->index, &feed->digest))
        return -1;
    feed->is_reading = !egs_cache_find(job->warm->egs_cache, &feed->digest) &&
                       pthread_create(&feed->reader, NULL, read_shard, feed) == 0;
    return 0;
}

void egs_feed_close(struct egs_feed *feed)
{
    wait_for_reader(feed);
    for (size_t i = 0; i < COUNT_OF(feed->copies); i++)
        buffer_free(&feed->copies[i]);
}
