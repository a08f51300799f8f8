#include "worker/io/outputs.h"

#include "base/files/reservation.h"
#include "base/system/host.h"
#include "schemas/paths.h"

#include <inttypes.h>
#include <unistd.h>

static struct file_path path_of(const struct job *job, const char *name)
{
    return path_printf("%s/%s", job_params(job, output)->out, name);
}

static struct manifest manifest_of(const struct job *job)
{
    struct manifest m;
    manifest_continue(&m, job_params(job, output)->out, job_params(job, output)->stamp);
    return m;
}

static json_t *request_for(const struct job *job, const char *type, const char *name)
{
    json_t *request = wire_message(type);
    json_set_text(request, "output", name);
    json_set_text(request, "stamp", job_params(job, output)->stamp);
    return request;
}

static json_t *put_request(const struct job *job, const char *name, struct digest whole,
                           enum durability durability)
{
    json_t *request = request_for(job, "put", name);
    json_set_text(request, "whole", whole.hex);
    json_object_set_new(request, "durable", json_boolean(durability == DURABLE));
    return request;
}

int output_write(struct job *job, const char *name, const struct buffer *bytes,
                 enum durability durability)
{
    if (job->transfer_client)
        return transfer_upload(
            job->transfer_client,
            put_request(job, name, digest_of(bytes->data, bytes->size), durability), -1, bytes,
            job->err);
    struct manifest m = manifest_of(job);
    return manifest_write(&m, name, bytes, durability, job->err);
}

int output_open(struct job *job, const char *name, struct atomic_file *file)
{
    struct manifest m = manifest_of(job);
    struct file_path temporary = path_printf("%s/%016" PRIx64, job->scratch, host_random());
    if (!job->transfer_client && manifest_partial(&m, name, &temporary, job->err))
        return -1;
    return atomic_open(file, path_of(job, name).text, temporary.text, job->err);
}

int output_commit(struct job *job, const char *name, struct atomic_file *file,
                  enum durability durability)
{
    struct manifest m = manifest_of(job);
    struct digest whole;
    int fd = fileno(file->stream);
    int status =
        fflush(file->stream) != 0 || ferror(file->stream) || !digest_of_file(fd, &whole)
            ? fail_errno(job->err, FAULT_SYSTEM, "cannot write %s",
                         job->transfer_client ? file->temporary.text : file->path.text)
        : job->transfer_client
            ? transfer_upload(job->transfer_client, put_request(job, name, whole, durability), fd,
                              NULL, job->err)
            : manifest_publish(&m, name, fd, file->temporary.text, &whole, durability, job->err);
    atomic_abandon(file);
    return status;
}

int output_read(struct job *job, const char *name, struct buffer *bytes)
{
    if (job->transfer_client)
        return transfer_download(job->transfer_client, request_for(job, "get", name), NULL, -1,
                                 bytes, job->err) &&
                       job->err->fault != FAULT_ARTIFACT
                   ? -1
                   : 0;
    struct file_path path = path_of(job, name);
    return access(path.text, F_OK) == 0 ? file_read(path.text, SIZE_MAX / 4, bytes, job->err) : 0;
}

/* Takes over the request. */
static json_t *ask(struct job *job, json_t *request)
{
    json_t *reply = transfer_ask(job->transfer_client, request, NULL, job->err);
    json_t *answer = reply ? json_incref(json_object_get(reply, "answer")) : NULL;
    json_decref(reply);
    return answer;
}

json_t *outputs_reserve(struct job *job, const json_t *terms, const struct buffer *entries)
{
    struct manifest m = manifest_of(job);
    if (!job->transfer_client)
        return reservation_make(&m, terms, entries, job->err);
    const char *name =
        arena_printf(&job->arena, OUTPUT_RESERVATION ".%d", json_get_int(terms, "part"));
    if (output_write(job, name, entries, NOT_DURABLE))
        return NULL;
    json_t *request = request_for(job, "reserve", name);
    json_object_set(request, "terms", (json_t *)terms);
    return ask(job, request);
}

static struct manifest_part part_of(const struct job *job)
{
    const struct part_params *own = job_params(job, part);
    return own ? (struct manifest_part){own->part, own->parts} : MANIFEST_WHOLE;
}

static json_t *part_request(const struct job *job, const char *type)
{
    json_t *request = request_for(job, type, "");
    json_set_int(request, "part", part_of(job).index);
    json_set_int(request, "parts", part_of(job).count);
    return request;
}

int outputs_list_edited(struct job *job, struct symbols *names)
{
    struct manifest m = manifest_of(job);
    json_auto_t *edited = job->transfer_client ? ask(job, part_request(job, "edited"))
                                               : manifest_edited(&m, part_of(job));
    json_each_item (name, edited) {
        if (json_is_string(name))
            symbols_add(names, json_string_value(name));
    }
    return edited ? 0 : -1;
}

int outputs_prune(struct job *job, const char *groups)
{
    struct manifest m = manifest_of(job);
    const char *others = job_params(job, output)->other_groups;
    const char *spared = job_params(job, output)->spared;
    json_t *report = NULL;
    if (job->transfer_client) {
        json_t *request = part_request(job, "prune");
        json_set_text(request, "groups", groups);
        json_set_text(request, "others", others);
        json_set_text(request, "spared", spared);
        report = ask(job, request);
    } else {
        report = manifest_prune(&m, groups, others, spared, part_of(job), job->err);
    }
    if (!report)
        return -1;
    facts_state(job->facts, outputs, report);
    json_decref(report);
    return 0;
}
