/* What the jobs of a test set do with its word lattices.
 *
 * lattices: the search's weight, and in the first shard words.txt. Then for each utterance its
 *           words' confidences, its errors at the trial weights, its N best and its archive entry.
 * rankings: that weight, and the errors and N best of the utterances that were not left out. */
#ifndef DROVER_WORKER_JOBS_LATTICES_H
#define DROVER_WORKER_JOBS_LATTICES_H

#include "acoustic/recogniser.h"
#include "worker/job.h"

/* For decode. Start from {job, shard, options}. */
struct lattice_results {
    struct job *job;
    const struct shard *shard;
    const struct recognise_options *options;
    const int32_t *ids; /* see exchange/kaldi_lattice.h */
    struct utterance_results *utterances;
    int32_t narrowed;
    struct spool out;
};

struct word_lattice_sink lattice_results_begin(struct lattice_results *results,
                                               const struct hmm *hmm);
int lattice_results_put(struct lattice_results *results);
void lattice_results_free(struct lattice_results *results);

/* For score. Writes any archive, stores the rankings, and gives each utterance an array of its
 * words' confidences, which points into the job's input. */
int lattices_export(struct job *job, const struct shard *shard, const float **confidences);
const char *lattices_archive_name(struct job *job, int32_t shard);

/* For score-part and score-sum. Writes any nbest.txt if asked, and adds `lm_weights` to the report.
 * With no report it stores the sum, as rankings with no N best. */
int lattices_join_rankings(struct job *job, bool writes_texts, json_t *report);

#endif
