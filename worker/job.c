#include "worker/job.h"

#include "base/progress.h"
#include "worker/transport/remote_inputs.h"
#include "worker/warm.h"

#include <string.h>

enum { CACHE_BYTES = 256 << 20 };

/* Defined in worker/jobs/. */
#define KIND(constant, function, ...) int function(struct job *job);
#include "schemas/job_list.h"

size_t job_input_count(const struct job *job, enum format format)
{
    return json_array_size(json_object_get(job->spec.inputs, format_name(format)));
}

int job_input_digest(struct job *job, enum format format, size_t index, struct digest *digest)
{
    const json_t *list = json_object_get(job->spec.inputs, format_name(format));
    if (!digest_parse(json_string_value(json_array_get(list, index)), digest))
        return fail(job->err, FAULT_INPUT, "the job was given no %s", format_name(format));
    return 0;
}

int job_note_missing(struct job *job, const struct digest *digest)
{
    if (job->err->fault == FAULT_ARTIFACT)
        json_array_append_new(job->missing, json_string(digest->hex));
    return -1;
}

int job_open(struct job *job, enum format format, size_t index, struct reader *in)
{
    struct digest digest;
    struct buffer bytes;
    if (job_input_digest(job, format, index, &digest))
        return -1;
    if (cache_get(job->cache, &digest, FORMATS[format].traits & READ_AGAIN,
                  FORMATS[format].traits & MAPPED_IF_LARGE, &bytes, job->err))
        return job_note_missing(job, &digest);
    progress_tick();
    /* A model is never rebuilt for its format's sake, so its reader knows every version. */
    struct artifact_format header = FORMATS[format].header;
    if (format == FORMAT_MODEL)
        header.version = CLAMP(artifact_version(bytes.data), 1, header.version);
    return artifact_open(&bytes, &header, digest.hex, in, job->err);
}

int job_check(struct job *job, enum format format, const struct reader *in)
{
    if (in->failed)
        return fail(job->err, FAULT_CRASHED, "an intact '%s' artifact does not fit its job",
                    format_name(format));
    return 0;
}

bool job_next_input(struct job *job, struct input_cursor *in)
{
    in->failed = job_check(job, in->format, &in->reader);
    job_release_inputs(job);
    if (in->failed || in->next == job_input_count(job, in->format))
        return false;
    in->failed = job_open(job, in->format, in->next++, &in->reader);
    return !in->failed;
}

void job_release_inputs(struct job *job)
{
    cache_trim(job->cache, job->memory_failures ? 0 : CACHE_BYTES);
}

struct buffer job_begin_output(enum format format)
{
    return artifact_begin(&FORMATS[format].header);
}

static enum durability durability_of(enum format format)
{
    return FORMATS[format].traits & SKIPS_SYNC ? NOT_DURABLE : DURABLE;
}

static void list_output(struct job *job, enum format format, const struct digest *digest)
{
    json_array_append_new(json_array_at(job->outputs, format_name(format)),
                          json_string(digest->hex));
    progress_tick();
}

int job_put(struct job *job, enum format format, struct buffer *artifact)
{
    struct digest digest;
    int status = store_client_put(job->cache->store_client, artifact, durability_of(format),
                                  &digest, job->err);
    buffer_free(artifact);
    if (status == 0)
        list_output(job, format, &digest);
    return status;
}

struct spool job_begin_spool(struct job *job, enum format format)
{
    const struct store_client *client = job->cache->store_client;
    return (struct spool){.folder = arena_printf(&job->arena, "%s/tmp",
                                                 client->store ? client->store : client->copies),
                          .tail = job_begin_output(format)};
}

int job_put_spool(struct job *job, enum format format, struct spool *artifact)
{
    struct digest digest;
    if (spool_finish(artifact, job->err))
        return -1;
    if (artifact->spilled == 0)
        return job_put(job, format, &artifact->tail);
    if (store_client_put_file(job->cache->store_client, artifact->fd, durability_of(format),
                              &digest, job->err))
        return -1;
    list_output(job, format, &digest);
    return 0;
}

/* All at once, so that a whole step of deleted inputs is rebuilt in one go. */
static int find_missing(struct job *job)
{
    const char *name = NULL;
    json_t *list = NULL;
    json_t *wanted = json_array();
    json_object_foreach ((json_t *)job->spec.inputs, name, list) {
        for (size_t i = 0; i < json_array_size(list); i++) {
            struct digest digest;
            if (digest_parse(json_string_value(json_array_get(list, i)), &digest) &&
                !cache_has(job->cache, &digest))
                json_array_append(wanted, json_array_get(list, i));
        }
    }
    int status =
        store_client_find_missing(job->cache->store_client, wanted, job->missing, job->err);
    json_decref(wanted);
    if (status == 0 && json_array_size(job->missing) > 0)
        return fail(job->err, FAULT_ARTIFACT, "its input %s is no longer in the store",
                    json_string_value(json_array_get(job->missing, 0)));
    return status;
}

json_t *job_failure(const struct error *err)
{
    return json_pack("{s:o}", "failure", wire_failure(err));
}

static int run(struct job *job, const json_t *lease)
{
    if (job_spec_read(json_object_get(lease, "spec"), &job->arena, &job->spec, job->err))
        return -1;
    if ((job->spec.placement & JOB_RUNS_COMMANDS) && !json_get_bool(lease, "may_shell"))
        return fail(job->err, FAULT_INPUT,
                    "this worker runs no commands; start it with --allow-shell");
    struct remote_inputs inputs = {
        .transfer_client = job->transfer_client, .scratch = job->scratch, .roots = job->roots};
    inputs_attach(job->transfer_client ? &REMOTE_INPUTS : NULL, &inputs);
    bool failed = find_missing(job) || job->runners[job->spec.kind](job);
    inputs_attach(NULL, NULL);
    remote_inputs_free(&inputs);
    if (inputs.failed)
        *job->err = inputs.failure;
    return failed || inputs.failed ? -1 : 0;
}

/* The warm training lasts while jobs train on the same egs, and none has been short of memory. */
static void review_training(struct job *job, const json_t *lease)
{
    const json_t *egs_set = json_object_get(lease, "egs_set");
    struct digest name = {0};
    if (job->memory_failures == 0 && digest_parse(json_get_text(egs_set, "name"), &name))
        job->cacheable_shards = json_get_int(egs_set, "shards");
    if (!*name.hex || strcmp(name.hex, job->warm->egs_set.hex) != 0)
        warm_drop_training(job->warm);
    job->warm->egs_set = name;
    const struct iteration_progress *head_start = &job->warm->training.progress;
    if (head_start->has_begun &&
        (job->divergences > 0 ||
         strcmp(head_start->key.hex, head_start_key(json_object_get(lease, "spec")).hex) != 0))
        warm_drop_trainer(job->warm);
}

json_t *job_execute(const json_t *lease, const struct job *tools)
{
    json_t *result = json_pack("{s:{},s:{},s:{},s:{}}", "outputs", "facts", "metrics", "left_out");
    struct error err = {0};
    struct job job = *tools;
    job.divergences = json_get_int(lease, "divergences");
    job.memory_failures = json_get_int(lease, "memory_failures");
    job.gpu_failures = json_get_int(lease, "gpu_failures");
    job.roots = json_object_get(lease, "roots");
    job.stall_seconds = json_get_real(lease, "stall_seconds");
    job.outputs = json_object_get(result, "outputs");
    job.facts = json_object_get(result, "facts");
    job.metrics = json_object_get(result, "metrics");
    job.left_out = json_object_get(result, "left_out");
    job.missing = json_array();
    job.err = &err;
    job.next_spec = json_object_get(lease, "next_spec");
    review_training(&job, lease);
    int status = run(&job, lease);
    json_t *outcome = status == 0 ? json_pack("{s:O}", "result", result) : job_failure(&err);
    if (status != 0) {
        json_object_set(json_object_get(outcome, "failure"), "missing", job.missing);
        warm_drop_training(job.warm);
    }
    json_decref(job.missing);
    json_decref(result);
    arena_free(&job.arena);
    job_release_inputs(&job);
    return outcome;
}
