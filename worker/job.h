/* What a running job sees: its parameters, its inputs, and where to put its result. */
#ifndef DROVER_WORKER_JOB_H
#define DROVER_WORKER_JOB_H

#include "base/files/spool.h"
#include "compute/backend.h"
#include "schemas/job_kinds.h"
#include "worker/transport/cache.h"

struct warm;
struct job;

typedef int (*job_runner)(struct job *job);

struct job {
    struct job_spec spec;
    const job_runner *runners; /* [JOB_KIND_COUNT], from worker/jobs/jobs.h */
    int32_t divergences,
        memory_failures;  /* earlier attempts that diverged, and that ran out of memory */
    int32_t gpu_failures; /* and those in which CUDA did not start */
    int gpu;              /* the slot's ordinal, or -1 */
    struct backend *backend;
    struct arena arena; /* freed when the job ends */
    json_t *facts;      /* for facts_state() */
    json_t *metrics, *left_out;
    struct error *err;

    const json_t *roots; /* the paths that the recipe names */
    json_t *outputs, *missing;
    struct cache *cache;
    struct warm *warm;
    int32_t cacheable_shards; /* the number of the run's egs shards, or 0 for no egs cache */
    const json_t *next_spec;  /* of the likely next job, but for this one's outputs; or NULL */
    struct transfer_client *coordinator; /* to the coordinator, for a gang to meet */
    double stall_seconds;
    /* For the user's files, with a scratch folder. NULL if the files are this host's. */
    struct transfer_client *transfer_client;
    const char *scratch;
};

/* Runs the job of a lease, and returns {result} or {failure}. `tools` has the runners, the back
 * end, the caches, and any transfer clients and scratch folder. */
json_t *job_execute(const json_t *lease, const struct job *tools);
json_t *job_failure(const struct error *err);

/* Its `struct name_params`, which its kind must have. */
#define job_params(job, name) job_spec_get(&(job)->spec, name)

size_t job_input_count(const struct job *job, enum format format);
int job_input_digest(struct job *job, enum format format, size_t index, struct digest *digest);
/* For a failure to get that input. Returns -1. */
int job_note_missing(struct job *job, const struct digest *digest);
/* The reader is good until job_release_inputs() or the end of the job. */
int job_open(struct job *job, enum format format, size_t index, struct reader *in);
/* Opens each input of a format in turn, after checking and releasing the one before. A failure ends
 * the loop early, and leaves `failed` set. */
struct input_cursor {
    enum format format;
    size_t next;
    struct reader reader;
    bool failed;
};
bool job_next_input(struct job *job, struct input_cursor *in);
/* Fails if the reader has. */
int job_check(struct job *job, enum format format, const struct reader *in);
/* Lets go of all that was opened, for jobs that go through many large inputs. */
void job_release_inputs(struct job *job);

struct buffer job_begin_output(enum format format);
/* Stores the artifact, and frees the buffer in any case. */
int job_put(struct job *job, enum format format, struct buffer *artifact);
/* The same for an artifact that may be too large for memory. The caller frees the spool. */
struct spool job_begin_spool(struct job *job, enum format format);
int job_put_spool(struct job *job, enum format format, struct spool *artifact);

#endif
