#include "worker/transport/remote_inputs.h"

#include "base/memory.h"
#include "base/system/host.h"
#include "schemas/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Most headers and transcripts fit in the first. */
enum { HEAD_BYTES = 8192, PART_BYTES = 65536 };

static int give_up(struct remote_inputs *d, const struct error *why)
{
    if (!d->failed)
        d->failure = *why;
    d->failed = true;
    errno = EIO;
    return -1;
}

static int read_part_of(struct remote_inputs *d, const char *path, int64_t offset, int size)
{
    struct error err;
    buffer_clear(&d->path);
    buffer_add_text(&d->path, path);
    json_t *request = wire_message("read");
    json_set_int(request, "offset", offset);
    json_set_int(request, "size", size);
    json_t *reply = transfer_ask(d->transfer_client, request, &d->path, &err);
    d->cause = reply ? json_get_int(reply, "errno") : EIO;
    d->info = (struct input_info){json_get_i64(reply, "bytes"), json_get_i64(reply, "changed_ns"),
                                  json_get_i64(reply, "inode"), json_get_bool(reply, "is_folder")};
    d->part_offset = offset;
    buffer_clear(&d->part);
    if (!reply)
        return give_up(d, &err);
    buffer_add(&d->part, d->transfer_client->answer.data, d->transfer_client->answer.size);
    json_decref(reply);
    return d->cause ? -1 : 0;
}

static bool covers(void *context, const char *path)
{
    return path_is_within_any(path, ((const struct remote_inputs *)context)->roots);
}

static int inspect(void *context, const char *path, struct input_info *info)
{
    struct remote_inputs *d = context;
    if (strcmp(buffer_text(&d->path), path) != 0)
        read_part_of(d, path, 0, HEAD_BYTES);
    *info = d->info;
    errno = d->cause;
    return d->cause ? -1 : 0;
}

static size_t read_part(void *context, const char *path, int64_t offset, void *data, size_t bytes)
{
    struct remote_inputs *d = context;
    struct input_info info;
    size_t done = 0;
    while (done < bytes && inspect(d, path, &info) == 0 && offset < info.bytes) {
        if ((offset < d->part_offset || offset >= d->part_offset + (int64_t)d->part.size) &&
            (read_part_of(d, path, offset, PART_BYTES) || d->part.size == 0))
            break;
        size_t skipped = (size_t)(offset - d->part_offset);
        size_t size = MIN(bytes - done, d->part.size - skipped);
        memcpy((char *)data + done, d->part.data + skipped, size);
        done += size;
        offset += (int64_t)size;
    }
    return done;
}

static void drop_copy(struct remote_inputs *d)
{
    if (d->copy)
        unlink(d->copy);
    free(d->copy);
    d->copy = NULL;
}

static const char *fetch(void *context, const char *path)
{
    struct remote_inputs *d = context;
    struct input_info info;
    if (inspect(d, path, &info))
        return NULL;
    if (info.is_folder) {
        errno = EISDIR;
        return NULL;
    }

    drop_copy(d);
    d->copy = mem_printf("%s/%016" PRIx64 "%.16s", d->scratch, host_random(), path_extension(path));
    struct error err;
    int fd = open(d->copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool has_all = d->part_offset == 0 && (int64_t)d->part.size == info.bytes;
    int status = fd < 0 || (has_all && file_write_at(fd, 0, d->part.data, d->part.size))
                     ? fail_errno(&err, FAULT_SYSTEM, "cannot write %s", d->copy)
                 : has_all ? 0
                           : transfer_download(d->transfer_client, wire_message("read"), &d->path,
                                               fd, NULL, &err);
    if (fd >= 0)
        close(fd);
    return status && give_up(d, &err) ? NULL : d->copy;
}

static int list(void *context, const char *folder, const struct walk_options *o,
                struct buffer *paths, struct error *err)
{
    struct remote_inputs *d = context;
    struct buffer names = {0};
    const char *texts[] = {folder, o->ignored, o->names.from, o->names.to, o->shared};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_printf(&names, "%s%c", texts[i] ? texts[i] : "", 0);
    json_t *request = wire_message("list");
    json_set_int(request, "names", (int64_t)o->names_max);
    json_set_int(request, "crowded", (int64_t)o->crowded_above);
    int status = transfer_download(d->transfer_client, request, &names, -1, paths, err);
    buffer_free(&names);
    return status && err->fault != FAULT_INPUT ? give_up(d, err) : status;
}

const struct input_source REMOTE_INPUTS = {covers, inspect, fetch, read_part, list};

void remote_inputs_free(struct remote_inputs *inputs)
{
    drop_copy(inputs);
    buffer_free(&inputs->path);
    buffer_free(&inputs->part);
}
