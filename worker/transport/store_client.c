#include "worker/transport/store_client.h"

#include "base/clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

/* The folder is listed each time that this part of its limit has been written. */
enum { TRIMS_PER_FILL = 32, PARTIAL_LIFE_MS = 3600000 };

/* An executor has one connection, and a training job fetches egs while it stores a checkpoint. */
static pthread_mutex_t transferring = PTHREAD_MUTEX_INITIALIZER;

int store_client_find_missing(struct store_client *client, json_t *digests, json_t *missing,
                              struct error *err)
{
    json_t *absent = client->store ? json_incref(missing) : json_array();
    for (size_t i = 0; i < json_array_size(digests); i++) {
        struct digest digest;
        if (digest_parse(json_string_value(json_array_get(digests, i)), &digest) &&
            !store_has(client->store ? client->store : client->copies, &digest))
            json_array_append(absent, json_array_get(digests, i));
    }
    int status = 0;
    if (!client->store && json_array_size(absent) > 0) {
        json_t *request = wire_message("has");
        json_object_set(request, "digests", absent);
        json_t *reply = transfer_ask(client->transfer_client, request, NULL, err);
        status = reply ? 0 : -1;
        json_array_extend(missing, json_object_get(reply, "missing"));
        json_decref(reply);
    }
    json_decref(absent);
    return status;
}

static void trim_to(struct store_client *client, int64_t bytes_max)
{
    stored_list list = store_list(client->copies);
    int64_t bytes = 0;
    for (size_t i = list.count; i > 0; i--) {
        bytes += list.items[i - 1].bytes;
        if (bytes > bytes_max)
            store_remove(client->copies, &list.items[i - 1].digest);
    }
    free(list.items);
    client->bytes_since_trim = 0;
}

/* Deletes the least recently used copies beyond the limit, and what killed executors left. */
static void store_client_trim(struct store_client *client)
{
    trim_to(client, client->copies_bytes_max);
    store_clear_partial(client->copies, clock_unix_ms() - PARTIAL_LIFE_MS);
}

static void note_copy(struct store_client *client, size_t bytes)
{
    client->bytes_since_trim += (int64_t)bytes;
    if (client->bytes_since_trim > client->copies_bytes_max / TRIMS_PER_FILL)
        store_client_trim(client);
}

/* Local copies are only a cache, so a full disk drops them and does not fail the job. */
static void keep_copy(struct store_client *client, const struct buffer *artifact,
                      const struct digest *digest)
{
    struct error err;
    if (store_write(client->copies, artifact, digest, NOT_DURABLE, &err) &&
        err.fault == FAULT_DISK_FULL)
        trim_to(client, 0);
    note_copy(client, artifact->size);
}

static json_t *request_for(const char *type, const struct digest *digest)
{
    json_t *request = wire_message(type);
    json_set_text(request, "digest", digest->hex);
    return request;
}

static void note_use(const struct store_client *client, const struct digest *digest)
{
    utimensat(AT_FDCWD, store_path(client->copies, digest).text, NULL, 0);
}

size_t store_client_read(const struct store_client *client, const struct digest *digest, char *room,
                         size_t room_bytes)
{
    if (!client->store)
        note_use(client, digest);
    return store_read(client->store ? client->store : client->copies, digest, room, room_bytes);
}

static int download(struct store_client *client, const struct digest *digest,
                    struct buffer *artifact, struct error *err)
{
    struct digest found;
    if (transfer_download(client->transfer_client, request_for("get", digest), NULL, -1, artifact,
                          err))
        return -1;
    if (!artifact_is_intact(artifact, &found) || strcmp(found.hex, digest->hex) != 0)
        return fail(err, FAULT_ARTIFACT,
                    "the coordinator's artifact %s is damaged: it does not match its digest",
                    digest->hex);
    keep_copy(client, artifact, digest);
    return 0;
}

int store_client_get(struct store_client *client, const struct digest *digest,
                     struct buffer *artifact, struct error *err)
{
    if (client->store)
        return store_get(client->store, digest, artifact, err);
    if (store_get(client->copies, digest, artifact, err) == 0) {
        note_use(client, digest);
        return 0;
    }
    pthread_mutex_lock(&transferring);
    int status = download(client, digest, artifact, err);
    pthread_mutex_unlock(&transferring);
    return status;
}

/* The copy is checked when it is read. */
static int download_copy(struct store_client *client, const struct digest *digest,
                         struct error *err)
{
    struct atomic_file file;
    if (store_open_partial(&file, client->copies, digest, err))
        return -1;
    pthread_mutex_lock(&transferring);
    int status = transfer_download(client->transfer_client, request_for("get", digest), NULL,
                                   fileno(file.stream), NULL, err);
    pthread_mutex_unlock(&transferring);
    if (status == 0)
        return atomic_commit(&file, NOT_DURABLE, err);
    atomic_abandon(&file);
    return -1;
}

int store_client_map(struct store_client *client, const struct digest *digest, size_t bytes_min,
                     struct buffer *artifact, bool *is_mapped, struct error *err)
{
    bool is_new = !client->store && !store_has(client->copies, digest);
    if (is_new && download_copy(client, digest, err) && err->fault != FAULT_DISK_FULL)
        return -1;
    *artifact = store_map(client->store ? client->store : client->copies, digest, bytes_min);
    *is_mapped = artifact->size > 0;
    if (!*is_mapped && store_client_get(client, digest, artifact, err))
        return -1;
    if (is_new)
        note_copy(client, artifact->size);
    return 0;
}

/* Sends the file of `fd`, or if that is -1 the buffer. */
static int upload(struct store_client *client, int fd, const struct buffer *artifact,
                  enum durability durability, const struct digest *digest, struct error *err)
{
    json_t *request = request_for("put", digest);
    json_object_set_new(request, "durable", json_boolean(durability == DURABLE));
    pthread_mutex_lock(&transferring);
    int status = transfer_upload(client->transfer_client, request, fd, artifact, err);
    if (status == 0 && artifact)
        keep_copy(client, artifact, digest);
    pthread_mutex_unlock(&transferring);
    return status;
}

int store_client_put(struct store_client *client, struct buffer *artifact,
                     enum durability durability, struct digest *digest, struct error *err)
{
    *digest = artifact_seal(artifact);
    return client->store ? store_write(client->store, artifact, digest, durability, err)
                         : upload(client, -1, artifact, durability, digest, err);
}

int store_client_put_file(struct store_client *client, int fd, enum durability durability,
                          struct digest *digest, struct error *err)
{
    if (!artifact_file_seal(fd, digest))
        return fail_errno(err, FAULT_SYSTEM, "cannot complete a temporary file");
    return client->store ? store_write_file(client->store, fd, digest, durability, err)
                         : upload(client, fd, NULL, durability, digest, err);
}
