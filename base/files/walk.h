/* What is below a folder of this host. Links are followed, and each folder is entered once: under
 * its own name if that is below the first folder, and otherwise through the nearest link.
 *
 * A listing is a series of entries, each a kind (one byte), a path and a detail, the last two with
 * their NULs. */
#ifndef DROVER_BASE_FILES_WALK_H
#define DROVER_BASE_FILES_WALK_H

#include "base/buffer.h"
#include "base/error.h"

enum walk_kind {
    WALK_FILE = 'f',     /* the detail is an earlier path to the same file, or "" */
    WALK_SPECIAL = 's',  /* a pipe, a socket or a device */
    WALK_BROKEN = 'b',   /* a name that cannot be looked at; the detail says why */
    WALK_UNLISTED = 'u', /* a folder that cannot be read; the same */
    WALK_REPEATED = 'r', /* a folder that was entered as the detail */
    WALK_HIDDEN_FILE = 'h',
    WALK_HIDDEN_FOLDER = 'H' /* which is not entered */
};

struct walk_entry {
    enum walk_kind kind;
    const char *path, *detail;
};

/* Adds to a listing. The file `ignored` is left out under all its names. It fails only if `folder`
 * itself cannot be read. */
int walk_folder(const char *folder, const char *ignored, struct buffer *listing, struct error *err);
/* Reads the entry at *at, from 0, and moves on. False at the end. The strings are the listing's. */
bool walk_next(const struct buffer *listing, size_t *at, struct walk_entry *entry);

#endif
