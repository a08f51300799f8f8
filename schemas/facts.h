/* Facts: the small values that jobs state for the plan, the summary and the monitor.
 *
 * Each corpus has its own, and those of the model are among the training corpus's. What a step
 * states replaces what earlier steps did. Within a step a SUM is added up over the jobs, and of a
 * LAST the last job's value counts. */
#ifndef DROVER_SCHEMAS_FACTS_H
#define DROVER_SCHEMAS_FACTS_H

#include "schemas/record.h"

// clang-format off
#define FACTS(SUM, LAST) \
    /* From reading a corpus. `notes` are sentences for the summary, one to a line. */ \
    LAST(int32_t, utterances) LAST(int32_t, long_utterances) LAST(int32_t, bad_clips) \
    LAST(double, seconds) LAST(double, longest_seconds) LAST(const char *, notes) \
    LAST(bool, in_parts) LAST(int32_t, unknown_tokens) LAST(const char *, unknown_examples) \
    LAST(int32_t, guessed_tokens) LAST(const char *, guessed_examples) \
    LAST(int32_t, survey_rounds) /* so far, with the next */ \
    LAST(int32_t, file_parts) /* the jobs that reserve and prune its outputs, if above 1 */ \
    SUM(int32_t, unread) /* recordings that met a read error */ \
    /* From importing Kaldi's tables. Its egs have a context, and so many labelled frames. */ \
    LAST(int32_t, inputs) LAST(int32_t, classes) LAST(int32_t, unmatched) \
    LAST(int32_t, egs_left) LAST(int32_t, egs_right) LAST(int32_t, egs_frames) \
    /* The model: its feature settings, its optional symbols, and whether it uses fMLLR. */ \
    LAST(json_t *, features) LAST(json_t *, optional) LAST(bool, adapted) \
    LAST(const char *, scorer) LAST(bool, is_lfmmi) \
    /* The model of `start_from`. Its network's layers are as in nnet.layers, or NULL. */ \
    LAST(const char *, start_scorer) LAST(json_t *, start_layers) LAST(int32_t, start_pdfs) \
    LAST(bool, start_has_gmm) LAST(bool, start_is_lfmmi) \
    /* From corrected TextGrids: those used, those of them that lie among the outputs, notes, and \
     * the edges of phones or words that the refiner has learnt from. */ \
    LAST(int32_t, corrected) LAST(int32_t, corrected_outputs) \
    LAST(const char *, correction_notes) LAST(int32_t, taught_edges) \
    LAST(double, corrected_spans) /* the phones and words that there are to learn from */ \
    SUM(json_t *, corrected_shards) /* of a large corpus: {INDEX: true} for those to be read */ \
    /* From training. */ \
    SUM(int32_t, example_shards) /* the last so many hold example clips */ \
    SUM(double, corpus_frames) SUM(double, subset_frames) /* where the GMM learns from a subset */ \
    SUM(double, training_frames) \
    SUM(int32_t, unperturbed) /* copies for which a recording could not be read again */ \
    SUM(double, transcript_cost) SUM(double, chance_cost) SUM(int32_t, suspects) \
    SUM(double, divergences) SUM(int32_t, steps) SUM(int32_t, shards_read) \
    LAST(int32_t, denominator_states) \
    /* From reserving and writing the outputs (base/files/manifest.h). */ \
    LAST(const char *, stamp) LAST(const char *, spared) SUM(json_t *, outputs) \
    LAST(const char *, kaldi_joint) SUM(json_t *, findings) LAST(bool, inherits) \
    SUM(int32_t, aligned) SUM(int32_t, doubtful) SUM(int32_t, untranscribed) SUM(int32_t, skipped) \
    SUM(json_t *, worth_correcting) /* ranked: [confidence, id, worst word] */ \
    /* From decoding. */ \
    SUM(double, searched_frames) SUM(double, narrowed_frames) \
    LAST(int32_t, words_dropped) LAST(const char *, first_dropped) \
    LAST(int32_t, pronunciations_dropped) LAST(const char *, lacking_phone) \
    LAST(int32_t, words_not_rescored) LAST(const char *, first_not_rescored) \
    SUM(int32_t, narrowed_lattices) \
    LAST(json_t *, better_weight) /* a row of wer.json's `lm_weights` */ \
    LAST(const char *, first_problem) /* of a part in which nothing can be decoded */ \
    /* From scoring. The tables are the first rows of corpus/labels/error_tally.h's. */ \
    LAST(const char *, test_set) LAST(json_t *, speaker_errors) LAST(json_t *, confusions) \
    SUM(int32_t, decoded) LAST(double, wer)

#define FACT_MEMBER(type, name) type name;
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by subject
struct facts { FACTS(FACT_MEMBER, FACT_MEMBER) };
// clang-format on

extern const struct field FACT_FIELDS[];

/* Sets a member of struct facts in an object of stated facts. */
#define facts_state(stated, name, ...)                                                             \
    record_write(record_find(FACT_FIELDS, #name), &(struct facts){.name = (__VA_ARGS__)}, stated)

/* Borrows from the object. A fact that nothing has stated is 0, "" or NULL, but `wer` is NaN. */
struct facts facts_read(const json_t *stated);
/* Fails for a name that is no fact's, or a value of the wrong type. */
int facts_check(const json_t *stated, struct error *err);
/* Adds one job's facts to those of the jobs before it in its step. */
void facts_merge(json_t *step, const json_t *job);
/* A ranked list is an array of arrays, by their first number and then their first string, and has
 * the lowest few. Takes the reference to `row`. */
void facts_rank(json_t *list, json_t *row);
/* Each test set's facts in a run's `progress`, as a new array. */
json_t *facts_of_test_sets(const json_t *progress);

#endif
