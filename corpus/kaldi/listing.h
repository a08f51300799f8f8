/* Kaldi's text files of `KEY VALUE` lines, such as wav.scp and utt2spk, and the paths in them. */
#ifndef DROVER_CORPUS_KALDI_LISTING_H
#define DROVER_CORPUS_KALDI_LISTING_H

#include "base/error.h"
#include "base/memory.h"
#include "base/symbols.h"

struct listing_entry {
    char *value; /* the rest of the line, trimmed */
    int32_t line;
    int32_t duplicate_line; /* a later line that gives the key another value, or 0 */
};

/* Start from {0}. The i-th key has the i-th entry. */
struct listing {
    const char *path;
    struct symbols keys;
    VECTOR(struct listing_entry) entries;
    struct arena values;
};

/* Takes a line that is not blank. Both strings are lent for the call. */
typedef void listing_taker(void *context, const char *key, const char *value, int32_t line);

/* Reads a file of any size as a stream. */
int listing_scan(const char *path, const char *encoding, listing_taker *take, void *context,
                 struct error *err);
/* A listing_taker, for a struct listing. */
void listing_add(void *listing, const char *key, const char *value, int32_t line);

/* Bytes that are not UTF-8 become %XX in a key, and stay in a value. `path` is borrowed. */
int listing_read(struct listing *listing, const char *path, const char *encoding,
                 struct error *err);
void listing_free(struct listing *listing);
/* NULL if there is none. */
const struct listing_entry *listing_find(const struct listing *listing, const char *key);

/* The folders in which a relative path is looked for. Kaldi's paths start from the recipe's folder,
 * which no file records. */
struct search_path {
    const char *folders[6];
    size_t count, last; /* `last` is where the last file was found */
};

/* `given` (may be ""), the current folder, and then the listing's folder and its parents. */
struct search_path search_path_for(const char *listing, const char *given, struct arena *arena);
/* The path below the first folder that has the file, or else below the first folder. */
const char *search_path_resolve(struct search_path *search_path, const char *path,
                                struct arena *arena);

/* A value of an scp file: PATH, then perhaps :OFFSET, then perhaps [ROWS] or [ROWS,COLUMNS]. Each
 * range is FIRST:LAST, or a colon for all. */
struct rxfilename {
    const char *path;
    int64_t offset;
    int32_t first[2], last[2]; /* rows and columns; a last of -1 is the end */
};

bool rxfilename_is_command(const char *value);
/* False if a range is malformed. */
bool rxfilename_parse(const char *value, struct arena *arena, struct rxfilename *place);

#endif
