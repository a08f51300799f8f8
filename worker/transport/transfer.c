#include "worker/transport/transfer.h"

#include "base/memory.h"

#include <unistd.h>

enum { UPLOAD_TRIES_MAX = 5 };

void transfer_close(struct transfer_client *client)
{
    link_close(&client->link, 0);
    buffer_free(&client->answer);
}

json_t *transfer_ask(struct transfer_client *client, json_t *request, const struct buffer *payload,
                     struct error *err)
{
    json_set_text(request, "worker", client->worker);
    json_set_text(request, "realm", client->database_id);
    json_set_int(request, "token", client->token);
    return link_ask(&client->link, request, payload, &client->answer, LINK_FOR_EVER, err);
}

int transfer_download(struct transfer_client *client, json_t *request, const struct buffer *payload,
                      int fd, struct buffer *into, struct error *err)
{
    const struct buffer *chunk = &client->answer;
    int status = 0;
    if (fd < 0)
        buffer_clear(into);
    for (int64_t offset = 0, bytes = 1; offset < bytes && status == 0;
         offset += (int64_t)chunk->size) {
        json_t *part = json_copy(request);
        json_set_int(part, "offset", offset);
        json_set_int(part, "size", WIRE_CHUNK_BYTES);
        json_t *reply = transfer_ask(client, part, payload, err);
        bytes = offset == 0 ? json_get_i64(reply, "bytes") : bytes;
        if (!reply)
            status = -1;
        else if (json_object_get(reply, "errno") || json_get_i64(reply, "bytes") != bytes ||
                 (offset < bytes && chunk->size == 0))
            status = fail(
                err, FAULT_SYSTEM,
                "a file changed while it was being fetched; leave the inputs alone during a run");
        else if (fd < 0)
            buffer_add(into, chunk->data, chunk->size);
        else if (file_write_at(fd, offset, chunk->data, chunk->size))
            status = fail_errno(err, FAULT_SYSTEM, "cannot write in the worker's cache folder");
        json_decref(reply);
    }
    json_decref(request);
    return status;
}

static int read_chunk(int fd, const struct buffer *from, int64_t offset, size_t size,
                      struct buffer *chunk, struct error *err)
{
    buffer_clear(chunk);
    if (fd < 0)
        buffer_add(chunk, buffer_text(from) + offset, size);
    else if (file_read_at(fd, offset, buffer_extend(chunk, size), size) != (int64_t)size)
        return fail_errno(err, FAULT_SYSTEM, "cannot read from the worker's cache folder");
    return 0;
}

int transfer_upload(struct transfer_client *client, json_t *request, int fd,
                    const struct buffer *from, struct error *err)
{
    int64_t bytes = fd < 0 ? (int64_t)from->size : lseek(fd, 0, SEEK_END);
    struct buffer chunk = {0};
    bool stored = false;
    int status = 0;
    for (int64_t offset = 0, tries = 0; !stored && status == 0;) {
        if (offset == 0 && ++tries > UPLOAD_TRIES_MAX)
            status = fail(err, FAULT_SYSTEM,
                          "a file keeps arriving damaged; check the coordinator's disk");
        if (status != 0 ||
            (status = read_chunk(fd, from, offset, (size_t)MIN(bytes - offset, WIRE_CHUNK_BYTES),
                                 &chunk, err)))
            break;
        json_t *part = json_copy(request);
        json_set_int(part, "offset", offset);
        json_set_int(part, "bytes", bytes);
        json_t *reply = transfer_ask(client, part, &chunk, err);
        status = reply ? 0 : -1;
        stored = json_get_bool(reply, "stored");
        offset = CLAMP(json_get_i64(reply, "next"), 0, bytes);
        json_decref(reply);
    }
    buffer_free(&chunk);
    json_decref(request);
    return status;
}
