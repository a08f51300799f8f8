/* A corpus that is too large for one job to check, in the artifacts that pass between several.
 *
 * part:    a run of the corpus's recordings, of whole speakers where they are not too many.
 * listing: a part as rows (corpus/corpus.h), with any remarks that no other part has.
 * range:   the rows of a table layout that one job is to list (corpus/row_choice.h).
 * summary: what the merge needs of a part that has been read: its vocabulary, by which the words of
 *          its transcripts are numbered; its utterances' lengths; totals, notes and unknown words.
 *
 * A part that has been read is stored as one shard and its summary. */
#ifndef DROVER_WORKER_PREPARE_PARTS_H
#define DROVER_WORKER_PREPARE_PARTS_H

#include "corpus/survey.h"
#include "worker/prepare/validate.h"

/* The recipe's `jobs.files`. */
size_t parts_files_max(const json_t *recipe);
/* States how many jobs reserve and prune the outputs of a corpus with so many files. */
void parts_state_files(struct job *job, size_t files);
/* Stores one job's folders (worker/jobs/survey.c). */
int parts_put_folders(struct job *job, const struct surveyed_folder *folders, size_t count,
                      const struct remarks *remarks);

/* Whether a corpus that a check has listed is to be split. */
bool parts_are_needed(const json_t *recipe, const struct corpus *rows);
/* Stores its listings; or if it was too large to list, its ranges and the start of its survey. */
int parts_split(struct job *job, struct validated_inputs *validation);
/* Sets the range, and what is known of the corpus. `corpus_rows` is for parts_put_listings(). */
int parts_load_range(struct job *job, struct row_choice *choice, struct corpus *rows,
                     size_t *corpus_rows);
/* Stores rows, which are of a corpus with about `corpus_rows` in all. */
int parts_put_listings(struct job *job, const struct corpus *rows, size_t corpus_rows);
/* The rows point into the job's input. */
int parts_load_listing(struct job *job, size_t index, struct corpus *rows);

/* Stores the utterances from `first` on as a part that has been read. */
int parts_put(struct job *job, const struct validated_inputs *validation, size_t first);
/* Stores the summary alone. */
int parts_put_summary(struct job *job, const struct validated_inputs *validation, size_t first);
/* Adds up the job's summaries for validate_whole(). `utterances` gets the number in all parts. */
int parts_merge(struct job *job, struct validated_inputs *whole, size_t *utterances);
/* Loads the job's part, with its words numbered as in the whole corpus's vocabulary. */
int parts_load(struct job *job, const struct lexicon *vocabulary, struct validated_inputs *part);

#endif
