/* The record of what drover wrote in a folder, by which it replaces and deletes only files that it
 * wrote itself and that nobody has changed since.
 *
 * name:  a file's path below the folder.
 * group: files that are written together and go out of date together, such as decode/. A letter.
 * stamp: the group's letter, and 15 characters that tell one writing of the group from another.
 *
 * A record is NUL, DIGEST, a space, STAMP, a space, NAME, NUL. It is appended before its file gets
 * its name, so after a crash the old and the new content are both known. Records are spread by the
 * hash of their names over 256 files in MANIFEST_FOLDER: a look-up reads one small file, and any
 * process on any host can write without loading the whole. */
#ifndef DROVER_BASE_FILES_MANIFEST_H
#define DROVER_BASE_FILES_MANIFEST_H

#include "base/files/file.h"
#include "base/json.h"
#include "base/symbols.h"

#define MANIFEST_FOLDER ".drover-outputs"
/* Ends the name of the new version of a file that was edited. */
#define MANIFEST_NEW ".new"
/* Holds what drover had to replace and cannot prove to be its own, as NAME.~1~ and so on. */
#define MANIFEST_BACKUPS "replaced"

enum { STAMP_CHARS = 16 };

struct manifest {
    const char *folder;
    char stamp[STAMP_CHARS + 1];
};

/* Starts a writing of a group, with a new stamp. The folder is borrowed. */
struct manifest manifest_begin(const char *folder, char group);
/* Joins the writing that has that stamp. False if the stamp is malformed. */
bool manifest_continue(struct manifest *m, const char *folder, const char *stamp);

/* One of so many shares of the names, which separate processes may work on at once. */
struct manifest_part {
    int32_t index, count;
};
#define MANIFEST_WHOLE ((struct manifest_part){0, 1})
enum { MANIFEST_PARTS_MAX = 256 };

/* From an object's `part` and `parts`; the whole if it has none. */
struct manifest_part manifest_part_of(const json_t *object);

enum ownership {
    OWNERSHIP_FREE,     /* nothing to lose: absent, empty or a stream */
    OWNERSHIP_OWN,      /* as drover wrote it */
    OWNERSHIP_RELEASED, /* may give way, with a backup: marked so, or reached through a link */
    OWNERSHIP_EDITED,
    OWNERSHIP_FOREIGN,
};

/* A file that already has the content `fresh`, which may be NULL, counts as drover's own. */
enum ownership manifest_ownership(const struct manifest *m, const char *name,
                                  const struct digest *fresh);
/* Records a file as OWNERSHIP_RELEASED until it is next written, or as OWNERSHIP_EDITED. */
int manifest_mark(const struct manifest *m, const char *name, enum ownership ownership,
                  struct error *err);
/* Records a content as drover's own. */
int manifest_record(const struct manifest *m, const char *name, const struct digest *digest,
                    enum durability durability, struct error *err);
/* Adds the recorded names of those groups, or with NULL of all. */
void manifest_list(const struct manifest *m, const char *groups, struct manifest_part part,
                   struct symbols *names);

/* The part's names in the stamp's group that are OWNERSHIP_EDITED, as a new array. */
json_t *manifest_edited(const struct manifest *m, struct manifest_part part);

/* Gives the path at which to prepare a file's content, and makes any missing folders. */
int manifest_partial(const struct manifest *m, const char *name, struct file_path *partial,
                     struct error *err);
/* Renames the partial file, open as `fd`, to `name`; or to NAME.new, if an edited or foreign file
 * has the name. Files in MANIFEST_FOLDER are drover's own, and are just replaced. */
int manifest_publish(const struct manifest *m, const char *name, int fd, const char *partial,
                     const struct digest *digest, enum durability durability, struct error *err);
/* Writes a partial file, and publishes it. */
int manifest_write(const struct manifest *m, const char *name, const struct buffer *bytes,
                   enum durability durability, struct error *err);

/* Removes the files of those groups that were not written with this stamp, unless they were edited
 * or are `spared`: one name, or "!FOLDER/" for all outside that. Returns {removed, kept}, each
 * {count, first}: the latter are the edited files, outdated or not; `earlier`, the same of the
 * files in the groups `others`; and `has_backups`. Nothing but the pruning of other parts may write
 * meanwhile. */
json_t *manifest_prune(const struct manifest *m, const char *groups, const char *others,
                       const char *spared, struct manifest_part part, struct error *err);

#endif
