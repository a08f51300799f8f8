#include "coordinator/server/transfers.h"

#include "base/files/inputs.h"
#include "base/files/reservation.h"
#include "base/files/store.h"
#include "schemas/paths.h"
#include "schemas/wire/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_BYTES_MAX ((int64_t)64 << 30)

static int64_t offset_of(const struct transfer *t)
{
    int64_t offset = json_get_i64(t->request, "offset");
    return CLAMP(offset, 0, FILE_BYTES_MAX);
}

static int refuse(const struct transfer *t)
{
    return fail(
        t->err, FAULT_SYSTEM,
        "the job asked for a file that is not among its run's inputs, outputs and artifacts");
}

/* The artifact or output that a request names. False if the job may not touch it. */
static bool find_path(const struct transfer *t, struct file_path *path)
{
    struct digest digest;
    const char *out = json_get_text(t->permissions, "out");
    const char *output = json_get_text(t->request, "output");
    bool is_artifact = digest_parse(json_get_text(t->request, "digest"), &digest);
    *path = is_artifact ? store_path(t->store, &digest) : path_printf("%s/%s", out, output);
    return is_artifact || (*out && output_name_is_valid(output));
}

/* Returns -1 with errno set. A pipe or a device would never end, so it reads as empty. */
static int send_chunk(const struct transfer *t, const char *path, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -1;
    struct stat info = {0};
    fstat(fd, &info);
    int64_t got = S_ISREG(info.st_mode)
                      ? file_read_at(fd, offset_of(t), buffer_extend(t->answer, size), size)
                      : 0;
    t->answer->size = (size_t)MAX(got, 0);
    json_set_int(t->reply, "bytes", info.st_size);
    int cause = errno;
    close(fd);
    errno = cause;
    return got < 0 ? -1 : 0;
}

static int serve_has(const struct transfer *t)
{
    const json_t *digests = json_object_get(t->request, "digests");
    json_t *missing = json_array_at(t->reply, "missing");
    json_each_item (hex, digests) {
        struct digest digest;
        if (digest_parse(json_string_value(hex), &digest) && !store_has(t->store, &digest))
            json_array_append_new(missing, json_string(digest.hex));
    }
    return 0;
}

static int serve_get(const struct transfer *t)
{
    struct file_path path;
    if (!find_path(t, &path))
        return refuse(t);
    if (send_chunk(t, path.text, WIRE_CHUNK_BYTES))
        return fail_errno(t->err, FAULT_ARTIFACT, "cannot read %s", path.text);
    return 0;
}

/* False if the job may write no outputs. */
static bool open_manifest(const struct transfer *t, struct manifest *m)
{
    return manifest_continue(m, json_get_text(t->permissions, "out"),
                             json_get_text(t->request, "stamp")) &&
           *m->folder;
}

/* `whole` is the digest that the request gives. */
static bool is_whole(int fd, const struct digest *whole, bool is_artifact)
{
    struct digest found;
    return is_artifact ? artifact_file_matches(fd, whole, NULL)
                       : digest_of_file(fd, &found) && strcmp(found.hex, whole->hex) == 0;
}

/* Returns the next offset, which is 0 if the file must be sent again; or -1 with errno set. */
static int64_t take_chunk(const struct transfer *t, int fd, bool *is_last)
{
    struct stat info;
    int64_t next = offset_of(t) + (int64_t)t->payload->size;
    if (fstat(fd, &info) != 0 || offset_of(t) > info.st_size)
        return 0;
    *is_last = next >= json_get_i64(t->request, "bytes");
    return file_write_at(fd, offset_of(t), t->payload->data, t->payload->size) ||
                   (*is_last && ftruncate(fd, next) != 0)
               ? -1
               : next;
}

/* `m` is NULL for an artifact. */
static int receive(const struct transfer *t, const struct manifest *m, const struct digest *whole,
                   const char *partial, const char *path)
{
    int fd = open(partial, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    bool is_last = false;
    int64_t next = fd < 0 ? -1 : take_chunk(t, fd, &is_last);
    int status = next < 0 ? fail_errno(t->err, FAULT_SYSTEM, "cannot write %s", path) : 0;
    if (status == 0 && is_last) {
        enum durability durability =
            json_is_false(json_object_get(t->request, "durable")) ? NOT_DURABLE : DURABLE;
        bool is_stored = is_whole(fd, whole, !m);
        if (is_stored && m)
            status = manifest_publish(m, json_get_text(t->request, "output"), fd, partial, whole,
                                      durability, t->err);
        else if (is_stored && file_publish(fd, partial, path, durability))
            status = fail_errno(t->err, FAULT_SYSTEM, "cannot write %s", path);
        /* A repeat of this request may have taken the file away meanwhile. */
        if (status != 0 && t->err->fault == FAULT_SYSTEM && access(partial, F_OK) != 0) {
            status = 0;
            is_stored = false;
        }
        json_object_set_new(t->reply, "stored", json_boolean(is_stored));
        next = is_stored ? next : 0;
    }
    if (status != 0 || (is_last && next == 0))
        unlink(partial);
    json_set_int(t->reply, "next", next);
    if (fd >= 0)
        close(fd);
    return status;
}

static int serve_put(const struct transfer *t)
{
    struct digest whole = {0};
    struct manifest m;
    struct file_path path;
    bool is_artifact = digest_parse(json_get_text(t->request, "digest"), &whole);
    if (!(is_artifact || open_manifest(t, &m)) || !find_path(t, &path))
        return refuse(t);
    struct file_path partial =
        path_printf("%s/tmp/%s.%" PRId64, t->store, whole.hex, json_get_i64(t->request, "token"));
    if (is_artifact) {
        if (store_prepare(t->store, t->err))
            return -1;
        store_make_folder(t->store, &whole);
        return receive(t, NULL, &whole, partial.text, path.text);
    }
    digest_parse(json_get_text(t->request, "whole"), &whole);
    if (manifest_partial(&m, json_get_text(t->request, "output"), &partial, t->err))
        return -1;
    return receive(t, &m, &whole, partial.text, path.text);
}

static bool names_outputs_alone(const struct buffer *entries)
{
    bool is_valid = true;
    for (size_t at = 0; at < entries->size; at += strlen(entries->data + at) + 1) {
        const char *entry = entries->data + at;
        if (*entry == RESERVE_OUTPUT || *entry == RESERVE_INHERITED)
            is_valid &= entry[1] && output_name_is_valid(entry + 1 + (*entry == RESERVE_INHERITED));
    }
    return is_valid;
}

static int serve_reserve(const struct transfer *t)
{
    struct manifest m;
    if (!open_manifest(t, &m))
        return refuse(t);
    const json_t *terms = json_object_get(t->request, "terms");
    struct file_path path =
        path_printf("%s/" OUTPUT_RESERVATION ".%d", m.folder, json_get_int(terms, "part"));
    SCOPED(buffer_free) struct buffer entries = {0};
    if (file_read(path.text, SIZE_MAX / 4, &entries, t->err))
        return -1;
    if (!names_outputs_alone(&entries))
        return refuse(t);
    return json_object_set_new(t->reply, "answer", reservation_make(&m, terms, &entries, t->err));
}

static int serve_prune(const struct transfer *t)
{
    struct manifest m;
    const char *groups = json_get_text(t->request, "groups");
    if (!open_manifest(t, &m) || groups[strspn(groups, output_groups_outdated_by(*m.stamp))])
        return refuse(t);
    return json_object_set_new(t->reply, "answer",
                               manifest_prune(&m, groups, json_get_text(t->request, "others"),
                                              json_get_text(t->request, "spared"),
                                              manifest_part_of(t->request), t->err));
}

static int serve_edited(const struct transfer *t)
{
    struct manifest m;
    return open_manifest(t, &m)
               ? json_object_set_new(t->reply, "answer",
                                     manifest_edited(&m, manifest_part_of(t->request)))
               : refuse(t);
}

static bool is_input(const struct transfer *t, const char *path)
{
    return path_is_within_any(path, json_object_get(t->permissions, "inputs"));
}

static int serve_read(const struct transfer *t)
{
    const char *path = buffer_text(t->payload);
    if (!is_input(t, path))
        return refuse(t);
    struct input_info info;
    if (send_chunk(t, path, (size_t)CLAMP(json_get_int(t->request, "size"), 0, WIRE_CHUNK_BYTES)) ||
        input_inspect(path, &info)) {
        json_set_int(t->reply, "errno", errno);
        return 0;
    }
    json_set_int(t->reply, "changed_ns", info.changed_ns);
    json_set_int(t->reply, "inode", info.inode);
    json_object_set_new(t->reply, "is_folder", json_boolean(info.is_folder));
    return 0;
}

/* The payload's string at *at, or "" after the last. */
static const char *next_text(const struct transfer *t, size_t *at)
{
    const char *text = buffer_text(t->payload) + *at;
    *at = MIN(*at + strlen(text) + 1, t->payload->size);
    return text;
}

/* A long listing waits in a file while its chunks are asked for. */
static int serve_list(const struct transfer *t)
{
    size_t at = 0;
    const char *folder = next_text(t, &at);
    struct walk_options o = {.ignored = next_text(t, &at),
                             .names_max = (size_t)json_get_i64(t->request, "names"),
                             .crowded_above = (size_t)json_get_i64(t->request, "crowded")};
    o.names.from = next_text(t, &at);
    o.names.to = next_text(t, &at);
    o.shared = next_text(t, &at);
    if (!is_input(t, folder) || (*o.ignored && !is_input(t, o.ignored)))
        return refuse(t);
    struct file_path kept =
        path_printf("%s/tmp/listing.%" PRId64, t->store, json_get_i64(t->request, "token"));
    int status = 0;
    if (offset_of(t) == 0) {
        status = input_walk_with(folder, &o, t->answer, t->err);
        if (status == 0 && t->answer->size > WIRE_CHUNK_BYTES)
            status = file_write(kept.text, t->answer->data, t->answer->size, NOT_DURABLE, t->err);
        json_set_int(t->reply, "bytes", (int64_t)t->answer->size);
        t->answer->size = MIN(t->answer->size, (size_t)WIRE_CHUNK_BYTES);
    } else if (send_chunk(t, kept.text, WIRE_CHUNK_BYTES)) {
        status = fail_errno(t->err, FAULT_LOST, "cannot read %s", kept.text);
    }
    return status;
}

static const struct service {
    const char *type;
    int (*serve)(const struct transfer *t);
} SERVICES[] = {{"has", serve_has},         {"get", serve_get},     {"put", serve_put},
                {"reserve", serve_reserve}, {"prune", serve_prune}, {"edited", serve_edited},
                {"read", serve_read},       {"list", serve_list}};

static const struct service *service_of(const json_t *request)
{
    for (size_t i = 0; i < COUNT_OF(SERVICES); i++) {
        if (wire_is(request, SERVICES[i].type))
            return &SERVICES[i];
    }
    return NULL;
}

bool transfers_include(const json_t *request)
{
    return service_of(request) != NULL;
}

int transfer_serve(const struct transfer *t)
{
    const struct service *service = service_of(t->request);
    if (!t->permissions)
        return fail(t->err, FAULT_LOST, "its lease had ended");
    return service ? service->serve(t) : refuse(t);
}
