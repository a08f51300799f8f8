/* Cuts a set of keys, such as the names in a folder or the rows of a table, into ranges that
 * separate processes take. Keys are ordered bytewise. */
#ifndef DROVER_BASE_FILES_KEY_RANGE_H
#define DROVER_BASE_FILES_KEY_RANGE_H

#include "base/buffer.h"
#include "base/memory.h"

/* Keys that are the same up to this byte are a group, which is cut only if it is large. */
#define KEY_GROUP_END "\x01"

/* From `from` up to but not including `to`. An end that is NULL or "" is open. */
struct key_range {
    const char *from, *to;
};

bool key_range_holds(struct key_range range, const char *key);
bool key_range_is_whole(struct key_range range);

/* A bounded sample, which does not depend on the order of the keys. Start from {0}. */
struct key_sample {
    size_t count; /* of all keys added */
    int level;    /* one key in 2^level is kept */
    VECTOR(char *) kept;
};

void key_sample_add(struct key_sample *sample, const char *key);
void key_sample_free(struct key_sample *sample);

typedef VECTOR(struct key_range) key_range_list;

/* Adds ranges, in order, that together hold every possible key. Each has about `keys_max` of those
 * added, unless that would make more than a few hundred ranges. */
void key_sample_cut(struct key_sample *sample, size_t keys_max, struct arena *arena,
                    key_range_list *ranges);

#endif
