/* Tells another corpus from the same one after it was edited, grown or moved.
 *
 * A fingerprint is {path, count, ids: [ID...], samples: [{bytes, digest}...]}: the ids of the
 * recordings, and for a few of them the file's size and the digest of a part. Two corpora are the
 * same if they have one path and share half the ids of the smaller, or if half the earlier one's
 * samples are in the later. A path of "" matches any.
 *
 * A corpus in parts has only some of its ids there, and the share is estimated from those. */
#ifndef DROVER_WORKER_PREPARE_FINGERPRINT_H
#define DROVER_WORKER_PREPARE_FINGERPRINT_H

#include "corpus/corpus.h"

/* Of a whole corpus, or of one of its `parts`. */
json_t *fingerprint_make(const char *path, const struct utterance_source *sources, size_t count,
                         int32_t parts);
/* Of a corpus, from an array of those of its parts. */
json_t *fingerprint_join(const json_t *parts);

/* What a later corpus has of an earlier one. */
struct likeness {
    int64_t shared_ids;
    int64_t outputs_present; /* of its own; this counts where the earlier has only some ids */
    uint32_t found_samples;  /* a bit for each */
};

/* What these sources have of the earlier corpus. If they are all of theirs, `whole` is its
 * fingerprint, which may save reading files; otherwise it is NULL. */
struct likeness fingerprint_compare(const json_t *earlier, const json_t *whole,
                                    const struct utterance_source *sources, size_t count);
bool fingerprint_matches(const json_t *earlier, const json_t *later,
                         const struct likeness *likeness);

#endif
