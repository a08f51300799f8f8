#include "worker/outputs.h"

#include "base/host.h"

#include <inttypes.h>
#include <unistd.h>

static char *path_of(const struct job *job, const char *name)
{
    return mem_printf("%s/%s", json_get_text(job->params, "out"), name);
}

static json_t *request_for(const char *type, const char *name)
{
    json_t *request = wire_message(type);
    json_set_text(request, "output", name);
    return request;
}

static json_t *put_request(const char *name, struct digest whole, enum durability durability)
{
    json_t *request = request_for("put", name);
    json_set_text(request, "whole", whole.hex);
    json_object_set_new(request, "durable", json_boolean(durability == DURABLE));
    return request;
}

int output_write(struct job *job, const char *name, const struct buffer *bytes,
                 enum durability durability)
{
    if (job->courier)
        return courier_upload(job->courier,
                              put_request(name, digest_of(bytes->data, bytes->size), durability),
                              -1, bytes, job->err);
    char *path = path_of(job, name);
    char *folder = path_parent(path);
    bool failed = folder_make(folder, job->err) ||
                  file_write(path, bytes->data, bytes->size, durability, job->err);
    free(folder);
    free(path);
    return failed ? -1 : 0;
}

int output_open(struct job *job, const char *name, struct atomic_file *file)
{
    char *path = path_of(job, name);
    char *temporary =
        job->courier ? mem_printf("%s/%016" PRIx64, job->scratch, host_unguessable()) : NULL;
    char *folder = path_parent(path);
    int status = !job->courier && folder_make(folder, job->err)
                     ? -1
                     : atomic_open(file, path, temporary, job->err);
    free(folder);
    free(temporary);
    free(path);
    return status;
}

int output_commit(struct job *job, const char *name, struct atomic_file *file)
{
    if (!job->courier)
        return atomic_commit(file, DURABLE, job->err);
    struct digest whole;
    int fd = fileno(file->stream);
    int status =
        fflush(file->stream) != 0 || ferror(file->stream) || !digest_of_file(fd, &whole)
            ? fail_errno(job->err, FAULT_SYSTEM, "cannot write %s", file->temporary)
            : courier_upload(job->courier, put_request(name, whole, DURABLE), fd, NULL, job->err);
    atomic_abandon(file);
    return status;
}

int output_read(struct job *job, const char *name, struct buffer *bytes)
{
    if (job->courier)
        return courier_download(job->courier, request_for("get", name), NULL, -1, bytes,
                                job->err) &&
                       job->err->fault != FAULT_ARTIFACT
                   ? -1
                   : 0;
    char *path = path_of(job, name);
    int status = access(path, F_OK) == 0 ? file_read(path, SIZE_MAX / 4, bytes, job->err) : 0;
    free(path);
    return status;
}

int output_remove(struct job *job, const char *name)
{
    if (job->courier) {
        json_t *reply = courier_ask(job->courier, request_for("remove", name), NULL, job->err);
        int status = reply ? 0 : -1;
        json_decref(reply);
        return status;
    }
    char *path = path_of(job, name);
    unlink(path);
    free(path);
    return 0;
}
