/* A corpus that is too large for one job to check, in the artifacts that pass between several.
 *
 * part:    a run of the corpus's recordings, of whole speakers where they are not too many.
 * listing: a part whose transcripts have not been parsed, with the remarks on the whole corpus.
 * summary: what the merge needs of a part that has been read: its vocabulary, by which the words of
 *          its transcripts are numbered; its utterances' lengths; totals, notes and unknown words.
 *
 * A part that has been read is stored as one shard and its summary. */
#ifndef DROVER_WORKER_PREPARE_PARTS_H
#define DROVER_WORKER_PREPARE_PARTS_H

#include "worker/prepare/validate.h"

/* Whether what validate_list() has found is to be split. */
bool parts_are_needed(const struct validated_inputs *validation);
int parts_put_listings(struct job *job, const struct validated_inputs *validation);
/* Leaves a part as validate_list() does a corpus. It points into the job's input. */
int parts_load_listing(struct job *job, struct validated_inputs *part);

/* Stores the utterances from `first` on as a part that has been read. */
int parts_put(struct job *job, const struct validated_inputs *validation, size_t first);
/* Adds up the job's summaries for validate_whole(). `utterances` gets the number in all parts. */
int parts_merge(struct job *job, struct validated_inputs *whole, size_t *utterances);
/* Loads the job's part, with its words numbered as in the whole corpus's vocabulary. */
int parts_load(struct job *job, const struct lexicon *vocabulary, struct validated_inputs *part);

#endif
