/* What the jobs of a test set do with its word lattices.
 *
 * lattices: a shard's word confidences; then words.txt, in the first shard, and its archive.
 * rankings: its word errors at each of the trial weights, and its lines of nbest.txt. */
#ifndef DROVER_WORKER_JOBS_LATTICES_H
#define DROVER_WORKER_JOBS_LATTICES_H

#include "acoustic/recogniser.h"
#include "corpus/labels/word_errors.h"
#include "worker/job.h"

enum { TRIAL_WEIGHTS = 11 };

/* For decode. Start from {job, shard, options}. */
struct lattice_results {
    struct job *job;
    const struct shard *shard;
    const struct recognise_options *options;
    const int32_t *ids; /* see exchange/kaldi_lattice.h */
    struct utterance_results *utterances;
    struct word_errors errors[TRIAL_WEIGHTS];
    struct buffer n_best;
    int32_t narrowed;
};

struct word_lattice_sink lattice_results_begin(struct lattice_results *results,
                                               const struct hmm *hmm);
int lattice_results_put(struct lattice_results *results);
void lattice_results_free(struct lattice_results *results);

/* For score. Writes any archive, and gives each utterance an array of its words' confidences, which
 * points into the job's input. */
int lattices_export(struct job *job, const struct shard *shard, const float **confidences);
const char *lattices_archive_name(const char *folder, int32_t shard, struct arena *arena);

/* For score-sum. Writes any nbest.txt, and adds `lm_weights` to the report. */
int lattices_join_rankings(struct job *job, json_t *report);

#endif
