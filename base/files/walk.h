/* What is below a folder of this host. Links are followed, and each folder is entered once: under
 * its own name if that is below the first folder, and otherwise through the nearest link.
 *
 * A listing is a series of entries, each a kind (one byte), a path and a detail, the last two with
 * their NULs. */
#ifndef DROVER_BASE_FILES_WALK_H
#define DROVER_BASE_FILES_WALK_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/files/key_range.h"

enum walk_kind {
    WALK_FILE = 'f',     /* the detail is an earlier path to the same file, or "" */
    WALK_SPECIAL = 's',  /* a pipe, a socket or a device */
    WALK_BROKEN = 'b',   /* a name that cannot be looked at; the detail says why */
    WALK_UNLISTED = 'u', /* a folder that cannot be read; the same */
    WALK_REPEATED = 'r', /* a folder that was entered as the detail */
    WALK_HIDDEN_FILE = 'h',
    WALK_HIDDEN_FOLDER = 'H', /* which is not entered */
    /* A folder with too many names, none of which is listed. It has an entry for each range of
     * them, in order, and the detail is the range's start. */
    WALK_CROWDED = 'c',
    /* The detail of these is the folder's identity, which is the same under all its names. */
    WALK_LEFT = 'e',      /* a folder that was not entered, since enough names had been read */
    WALK_LEFT_LINK = 'l', /* a link to one */
    WALK_START = 'd'      /* the folder of a walk with WALK_ONE_FOLDER */
};

#define WALK_ONE_FOLDER ((size_t)0)
#define WALK_ALL ((size_t)INT32_MAX)

struct walk_entry {
    enum walk_kind kind;
    const char *path, *detail;
};

static inline bool walk_is_unentered(enum walk_kind kind)
{
    return kind == WALK_LEFT || kind == WALK_LEFT_LINK || kind == WALK_CROWDED;
}

static inline bool walk_is_unreadable(enum walk_kind kind)
{
    return kind == WALK_UNLISTED || kind == WALK_BROKEN;
}

struct walk_options {
    const char *ignored;  /* a file that is left out under all its names, or "" */
    size_t names_max;     /* no further folder is entered once so many have been read */
    size_t crowded_above; /* the most names that one folder may have; 0 for no limit */
    /* Only the names in this range are listed, and those that match the fnmatch() pattern `shared`
     * in any case. It may be NULL. */
    struct key_range names;
    const char *shared;
};

/* Adds to a listing. It fails only if `folder` itself cannot be read, which with WALK_ONE_FOLDER is
 * an entry. */
int walk_folder(const char *folder, const struct walk_options *options, struct buffer *listing,
                struct error *err);
/* A name is in a range by its stem, so a.wav, a.lab and a.normalized.txt are never parted, nor are
 * its Unicode forms. */
bool walk_range_holds(struct key_range names, const char *name);
/* The part of an entry's path below the folder that was walked. */
const char *walk_path_below(const char *folder, const char *path);
/* Reads the entry at *at, from 0, and moves on. False at the end. The strings are the listing's. */
bool walk_next(const struct buffer *listing, size_t *at, struct walk_entry *entry);

#endif
