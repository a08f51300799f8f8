#include "worker/io/store_client.h"

#include "base/clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* The folder is listed each time that this part of its limit has been written. */
enum { TRIMS_PER_FILL = 32, PARTIAL_LIFE_MS = 3600000 };

int depot_find_missing(struct depot *depot, json_t *digests, json_t *missing, struct error *err)
{
    json_t *absent = depot->store ? json_incref(missing) : json_array();
    for (size_t i = 0; i < json_array_size(digests); i++) {
        struct digest digest;
        if (digest_parse(json_string_value(json_array_get(digests, i)), &digest) &&
            !store_has(depot->store ? depot->store : depot->copies, &digest))
            json_array_append(absent, json_array_get(digests, i));
    }
    int status = 0;
    if (!depot->store && json_array_size(absent) > 0) {
        json_t *request = wire_message("has");
        json_object_set(request, "digests", absent);
        json_t *reply = courier_ask(depot->courier, request, NULL, err);
        status = reply ? 0 : -1;
        json_array_extend(missing, json_object_get(reply, "missing"));
        json_decref(reply);
    }
    json_decref(absent);
    return status;
}

static void trim_to(struct depot *depot, int64_t bytes_max)
{
    stored_list list = store_list(depot->copies);
    int64_t bytes = 0;
    for (size_t i = list.count; i > 0; i--) {
        bytes += list.items[i - 1].bytes;
        if (bytes > bytes_max)
            store_remove(depot->copies, &list.items[i - 1].digest);
    }
    free(list.items);
    depot->bytes_since_trim = 0;
}

/* Deletes the least recently used copies beyond the limit, and what killed executors left. */
static void depot_trim(struct depot *depot)
{
    trim_to(depot, depot->copies_bytes_max);
    store_clear_partial(depot->copies, clock_unix_ms() - PARTIAL_LIFE_MS);
}

/* A copy is only a saving, so a full disk gives up the copies and not the job. */
static void keep_copy(struct depot *depot, const struct buffer *artifact,
                      const struct digest *digest)
{
    struct error err;
    if (store_write(depot->copies, artifact, digest, NOT_DURABLE, &err) &&
        err.fault == FAULT_DISK_FULL)
        trim_to(depot, 0);
    depot->bytes_since_trim += (int64_t)artifact->size;
    if (depot->bytes_since_trim > depot->copies_bytes_max / TRIMS_PER_FILL)
        depot_trim(depot);
}

static json_t *request_for(const char *type, const struct digest *digest)
{
    json_t *request = wire_message(type);
    json_set_text(request, "digest", digest->hex);
    return request;
}

static void note_use(const struct depot *depot, const struct digest *digest)
{
    char *path = store_path(depot->copies, digest);
    utimensat(AT_FDCWD, path, NULL, 0);
    free(path);
}

size_t depot_read(const struct depot *depot, const struct digest *digest, char *room,
                  size_t room_bytes)
{
    if (!depot->store)
        note_use(depot, digest);
    return store_read(depot->store ? depot->store : depot->copies, digest, room, room_bytes);
}

int depot_get(struct depot *depot, const struct digest *digest, struct buffer *artifact,
              struct error *err)
{
    if (depot->store)
        return store_get(depot->store, digest, artifact, err);
    if (store_get(depot->copies, digest, artifact, err) == 0) {
        note_use(depot, digest);
        return 0;
    }
    struct digest found;
    if (courier_download(depot->courier, request_for("get", digest), NULL, -1, artifact, err))
        return -1;
    if (!artifact_is_intact(artifact, &found) || strcmp(found.hex, digest->hex) != 0)
        return fail(err, FAULT_ARTIFACT,
                    "the coordinator's artifact %s is damaged: it does not match its digest",
                    digest->hex);
    keep_copy(depot, artifact, digest);
    return 0;
}

int depot_put(struct depot *depot, struct buffer *artifact, enum durability durability,
              struct digest *digest, struct error *err)
{
    *digest = artifact_seal(artifact);
    if (depot->store)
        return store_write(depot->store, artifact, digest, durability, err);
    json_t *request = request_for("put", digest);
    json_object_set_new(request, "durable", json_boolean(durability == DURABLE));
    if (courier_upload(depot->courier, request, -1, artifact, err))
        return -1;
    keep_copy(depot, artifact, digest);
    return 0;
}
