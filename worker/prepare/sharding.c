#include "worker/prepare/sharding.h"

#include "schemas/recipe/recipe.h"
#include "worker/io/sources.h"

#include <math.h>
#include <string.h>

/* Enough shards to keep a workstation busy, each long enough to outweigh its commit and short
 * enough to sit in an executor's cache. */
#define SHARDS_WANTED 16
#define SHARD_SECONDS_MIN 110.0
#define SHARD_SECONDS_MAX 900.0
/* A GPU decodes a shard in about the time of its longest utterance, until it has hundreds. */
#define TEST_SHARD_SECONDS_MAX 4800.0
/* Adaptation sees one shard at a time, so a cut moves by this share of one to keep a speaker whole.
 */
#define SNAP_SHARE 0.25
enum { SHARD_UTTERANCES_MAX = 5000 };

int sharding_put_one(struct job *job, const struct validated_inputs *validation, size_t first,
                     size_t end)
{
    struct shard shard = {.count = (int32_t)(end - first),
                          .utterances = validation->utterances.items + first};
    if (shard_put(job, FORMAT_TRANSCRIPTS, &shard))
        return -1;
    struct buffer out = job_begin_output(FORMAT_RECORDINGS);
    put_i32(&out, shard.count);
    for (size_t i = first; i < end; i++) {
        const struct utterance *u = &validation->utterances.items[i];
        source_entry_write(&(struct source_entry){u->speaker, u->role == ROLE_EXAMPLE,
                                                  validation->sources.items[i]},
                           &out);
    }
    return job_put(job, FORMAT_RECORDINGS, &out);
}

/* The end of a shard that should be `wanted` seconds long. */
static size_t choose_end(const struct utterance *all, size_t first, size_t end, double wanted,
                         double snap)
{
    size_t best = first + 1;
    double least = INFINITY;
    double seconds = 0;
    for (size_t i = first + 1; i <= MIN(end, first + SHARD_UTTERANCES_MAX); i++) {
        seconds += all[i - 1].seconds;
        bool speaker_ends = i == end || strcmp(all[i - 1].speaker, all[i].speaker) != 0;
        double cost = fabs(seconds - wanted) - (speaker_ends ? snap : 0);
        if (cost <= least) {
            least = cost;
            best = i;
        }
        if (seconds > wanted + snap + fabs(least))
            break;
    }
    return best;
}

/* Shards end near multiples of one length, so that they come out even. */
static int put_range(struct job *job, const struct validated_inputs *validation, size_t first,
                     size_t end, double length)
{
    for (double seconds = 0; first < end;) {
        double boundary = (floor(seconds / length + 0.5) + 1) * length;
        size_t next = choose_end(validation->utterances.items, first, end, boundary - seconds,
                                 SNAP_SHARE * length);
        /* The turns of one TextGrid are written to one file, so they stay together. */
        while (next < end && source_shares_file(&validation->sources.items[next]))
            next++;
        if (sharding_put_one(job, validation, first, next))
            return -1;
        for (; first < next; first++)
            seconds += validation->utterances.items[first].seconds;
    }
    return 0;
}

/* A whole corpus has an even number of shards, so that two or four workers finish together. */
static int put_all(struct job *job, const struct validated_inputs *validation,
                   double corpus_seconds, int multiple)
{
    bool is_test = job->spec.kind == JOB_TEST_CHECK || job->spec.kind == JOB_TEST_PART;
    double wanted = CLAMP(corpus_seconds / SHARDS_WANTED, SHARD_SECONDS_MIN,
                          is_test ? TEST_SHARD_SECONDS_MAX : SHARD_SECONDS_MAX);
    double shards = multiple * MAX(round(validation->seconds / wanted / multiple), 1);
    double length = recipe_number(job_params(job, recipe)->recipe, "jobs.shard_seconds",
                                  MAX(validation->seconds / shards, 0.1));
    return put_range(job, validation, 0, validation->count, length) ||
                   put_range(job, validation, validation->count, validation->utterances.count,
                             MAX(length, wanted))
               ? -1
               : 0;
}

int sharding_put(struct job *job, const struct validated_inputs *validation)
{
    return put_all(job, validation, validation->seconds, 2);
}

int sharding_put_part(struct job *job, const struct validated_inputs *part, double corpus_seconds)
{
    return put_all(job, part, corpus_seconds, 1);
}
