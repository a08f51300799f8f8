#include "schemas/wire/keys.h"

#include "base/files/file.h"
#include "base/memory.h"
#include "base/system/host.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zmq.h>

enum { KEY_FILE_BYTES_MAX = 16 << 20, KEY_BYTES = 32 };

static const char *const ROLE_NAMES[] = {"none", "worker", "user"};

const char *role_name(enum key_role role)
{
    return ROLE_NAMES[role];
}

enum key_role role_from_name(const char *name)
{
    for (size_t role = 0; role < COUNT_OF(ROLE_NAMES); role++) {
        if (strcmp(name, ROLE_NAMES[role]) == 0)
            return (enum key_role)role;
    }
    return ROLE_NONE;
}

struct file_path keys_path(const char *name)
{
    const char *chosen = getenv("DROVER_KEYS");
    const char *configuration = getenv("XDG_CONFIG_HOME");
    SCOPED_FREE char *home = host_home_path(".config");
    return chosen && *chosen
               ? path_printf("%s/%s", chosen, name)
               : path_printf("%s/drover/%s", configuration && *configuration ? configuration : home,
                             name);
}

struct file_path keys_choose(const char *given, enum key_role role)
{
    given = given ? given : getenv("DROVER_KEY");
    return given && *given ? path_printf("%s", given)
                           : keys_path(role == ROLE_USER ? "user.key" : "worker.key");
}

static json_t *read_object(const char *path, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (file_read(path, KEY_FILE_BYTES_MAX, &text, err))
        return NULL;
    json_auto_t *object = json_loads(buffer_text(&text), 0, NULL);
    error_set(err, FAULT_INPUT, "%s is not one of drover's key files; 'drover keys add' makes them",
              path);
    return json_is_object(object) ? json_incref(object) : NULL;
}

static bool copy_key(const json_t *object, const char *name, char key[KEY_CHARS + 1])
{
    uint8_t bytes[KEY_BYTES];
    const char *text = json_get_text(object, name);
    snprintf(key, KEY_CHARS + 1, "%s", text);
    return strlen(text) == KEY_CHARS && zmq_z85_decode(bytes, text);
}

int keys_read(const char *path, struct key_file *key, struct error *err)
{
    json_auto_t *object = read_object(path, err);
    bool good = copy_key(object, "public", key->public_key) &&
                copy_key(object, "secret", key->secret) &&
                copy_key(object, "coordinator", key->coordinator);
    return good ? 0 : -1;
}

/* Writes a JSON file that no other user can read at any moment. */
static int write_object(const char *path, const json_t *object, struct error *err)
{
    struct atomic_file file;
    mode_t mask = umask(077);
    int status = atomic_open(&file, path, NULL, err);
    umask(mask);
    if (status != 0)
        return -1;
    json_dumpf(object, file.stream, JSON_INDENT(1));
    fputc('\n', file.stream);
    return atomic_commit(&file, DURABLE, err);
}

/* With `coordinator` NULL, the new key is the coordinator's own. */
static int make_key(const char *path, const struct key_file *coordinator, struct key_file *key,
                    struct error *err)
{
    if (zmq_curve_keypair(key->public_key, key->secret) != 0)
        return fail(err, FAULT_SYSTEM, "this ZeroMQ lacks CURVE; install one built with libsodium");
    json_auto_t *object =
        json_pack("{s:s,s:s,s:s}", "public", key->public_key, "secret", key->secret, "coordinator",
                  (coordinator ? coordinator : key)->public_key);
    return write_object(path, object, err);
}

json_t *keys_allowed(struct error *err)
{
    struct file_path path = keys_path("allowed.json");
    return access(path.text, F_OK) == 0 ? read_object(path.text, err) : json_object();
}

/* The key folder, locked against other processes. */
struct keyring {
    int lock;
    struct key_file coordinator;
    json_t *allowed;
    bool changed;
};

static int admit(struct keyring *ring, const char *name, enum key_role role, const char *path,
                 struct error *err)
{
    struct key_file key;
    if (make_key(path, &ring->coordinator, &key, err))
        return -1;
    json_object_set_new(ring->allowed, name,
                        json_pack("{s:s,s:s}", "public", key.public_key, "role", role_name(role)));
    ring->changed = true;
    return 0;
}

/* The list is written last, so a first start that was killed is begun again. */
static int make_missing_keys(struct keyring *ring, struct error *err)
{
    struct file_path own = keys_path("coordinator.key");
    bool is_new = access(own.text, F_OK) != 0;
    int status = is_new ? make_key(own.text, NULL, &ring->coordinator, err)
                        : keys_read(own.text, &ring->coordinator, err);
    for (enum key_role role = ROLE_WORKER; role <= ROLE_USER && status == 0; role++) {

        struct file_path path = keys_path(role == ROLE_USER ? "user.key" : "worker.key");
        if (is_new || access(keys_path("allowed.json").text, F_OK) != 0 ||
            access(path.text, F_OK) != 0)
            status = admit(ring, role_name(role), role, path.text, err);
    }
    return status;
}

static int open_ring(struct keyring *ring, struct error *err)
{
    *ring = (struct keyring){.lock = -1};
    struct file_path path = keys_path("lock");
    struct file_path folder = path_parent(path.text);
    bool is_new = access(folder.text, F_OK) != 0;
    int status = folder_make(folder.text, err);
    if (status == 0 && is_new)
        chmod(folder.text, 0700);
    if (status == 0 && (ring->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        status =
            fail_errno(err, FAULT_SYSTEM,
                       "set DROVER_KEYS to a folder of your own; cannot write in %s", folder.text);
    if (status != 0)
        return -1;
    flock(ring->lock, LOCK_EX);
    ring->allowed = keys_allowed(err);
    return ring->allowed ? make_missing_keys(ring, err) : -1;
}

static int close_ring(struct keyring *ring, int status, struct error *err)
{
    if (ring->changed && write_object(keys_path("allowed.json").text, ring->allowed, err))
        status = -1;
    json_decref(ring->allowed);
    if (ring->lock >= 0)
        close(ring->lock);
    return status;
}

int keys_prepare(struct key_file *coordinator, struct error *err)
{
    struct keyring ring;
    int status = open_ring(&ring, err);
    *coordinator = ring.coordinator;
    return close_ring(&ring, status, err);
}

int keys_add(const char *name, enum key_role role, const char *path, struct error *err)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._@-";
    if (!*name || name[strspn(name, letters)] || strlen(name) >= KEY_NAME_BYTES)
        return fail(err, FAULT_INPUT, "name the key with up to %d letters, digits and . _ @ -",
                    KEY_NAME_BYTES - 1);
    struct keyring ring;
    int status = open_ring(&ring, err);
    if (status == 0 && json_object_get(ring.allowed, name))
        status = fail(err, FAULT_INPUT,
                      "there is a key named '%s'; revoke it, or choose another name", name);
    else if (status == 0 && path_is_taken(path))
        status = fail(err, FAULT_INPUT, "%s exists; name another file with --out", path);
    return close_ring(&ring, status ? -1 : admit(&ring, name, role, path, err), err);
}

int keys_revoke(const char *name, struct error *err)
{
    struct keyring ring;
    int status = open_ring(&ring, err);
    if (status == 0 && json_object_del(ring.allowed, name) != 0)
        status =
            fail(err, FAULT_INPUT, "there is no key named '%s'; 'drover keys' lists them", name);
    ring.changed |= status == 0;
    return close_ring(&ring, status, err);
}
