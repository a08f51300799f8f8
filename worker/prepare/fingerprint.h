/* Tells another corpus from the same one after it was edited, grown or moved.
 *
 * A fingerprint is {path, ids: [ID...], samples: [{bytes, digest}...]}: the ids of all recordings,
 * and for a few of them the file's size and the digest of a part. Two corpora are the same if they
 * have one path and share half the ids of the smaller, or if half the earlier one's samples are in
 * the later. A path of "" matches any. */
#ifndef DROVER_WORKER_PREPARE_FINGERPRINT_H
#define DROVER_WORKER_PREPARE_FINGERPRINT_H

#include "corpus/corpus.h"

json_t *fingerprint_make(const char *path, const struct utterance_source *sources, size_t count);
/* `later` is the fingerprint of those sources. */
bool fingerprint_matches(const json_t *earlier, const json_t *later,
                         const struct utterance_source *sources, size_t count);

#endif
