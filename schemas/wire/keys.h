/* CURVE keys and the list of those that a coordinator admits. Keys are in Z85 text.
 *
 * The key folder is for its owner alone, and holds JSON files:
 *   coordinator.key       the coordinator's own pair
 *   user.key, worker.key  the owner's; each is {public, secret, coordinator: its public key}
 *   allowed.json          {NAME: {public, role}} */
#ifndef DROVER_SCHEMAS_WIRE_KEYS_H
#define DROVER_SCHEMAS_WIRE_KEYS_H

#include "base/files/file.h"
#include "base/json.h"

enum { KEY_CHARS = 40, KEY_NAME_BYTES = 64 };

/* A worker may take jobs and nothing else. A user may do everything. */
enum key_role { ROLE_NONE, ROLE_WORKER, ROLE_USER };

struct key_file {
    char public_key[KEY_CHARS + 1], secret[KEY_CHARS + 1], coordinator[KEY_CHARS + 1];
};

const char *role_name(enum key_role role);
enum key_role role_from_name(const char *name);

/* A file in the key folder: DROVER_KEYS, or else drover/ in the user's configuration. */
struct file_path keys_path(const char *name);
/* The key file to use: `given` (may be NULL), DROVER_KEY, or the owner's. */
struct file_path keys_choose(const char *given, enum key_role role);
int keys_read(const char *path, struct key_file *key, struct error *err);

/* Makes whatever the key folder lacks, and gives the coordinator's pair. */
int keys_prepare(struct key_file *coordinator, struct error *err);
/* Writes a new key to `path`, which must not exist, and admits it. */
int keys_add(const char *name, enum key_role role, const char *path, struct error *err);
int keys_revoke(const char *name, struct error *err);
/* A new reference to the list, or NULL. */
json_t *keys_allowed(struct error *err);

#endif
