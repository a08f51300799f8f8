/* The kinds of job, and the JSON in which coordinator and workers describe one.
 *
 *   spec    {kind, stage, iteration, shard, params: {...}, inputs: {NAME: [DIGEST...]}}
 *   result  {outputs: {NAME: [DIGEST...]}, facts: {...}, metrics: {NAME: NUMBER},
 *            left_out: {UTTERANCE: REASON}}
 *   failure {class, message, log_tail, missing: [DIGEST...]}
 *
 * Facts are small values that the plan needs, such as a count of frames. */
#ifndef DROVER_SCHEMAS_JOB_KINDS_H
#define DROVER_SCHEMAS_JOB_KINDS_H

#include "base/digest.h"
#include "base/json.h"

enum job_kind {
    JOB_CHECK,
    JOB_LANG,
    JOB_GRAPHS,
    JOB_FEATURES,
    JOB_NORMALISE,
    JOB_GMM_SEED,
    JOB_GMM_START,
    JOB_GMM_ACCUMULATE,
    JOB_GMM_UPDATE,
    JOB_ALIGN,
    JOB_EGS,
    JOB_NNET_START,
    JOB_NNET_TRAIN,
    JOB_NNET_AVERAGE,
    JOB_NNET_ATTACH,
    JOB_TEXTGRIDS,
    JOB_EXPORT,
    JOB_ESTIMATE,
    JOB_TRI_SEED,
    JOB_TRI_START,
    JOB_ADAPT,
    JOB_LEXICON,
    JOB_TEST_CHECK,
    JOB_HCLG,
    JOB_DECODE,
    JOB_SCORE,
    JOB_EMPTY,
    JOB_NNET_COMBINE,
    JOB_SHELL,
    JOB_IMPORT,
    JOB_NNET_EXPORT,
    JOB_RESERVE,
    JOB_SCREEN,
    JOB_KIND_COUNT
};

/* The frames on which nnet-average and nnet-combine measure a network's batch-norm moments. */
enum { MOMENT_FRAMES = 2048, SCORING_MOMENT_FRAMES = 16384 };

const char *job_kind_name(enum job_kind kind);

bool job_kind_from_name(const char *name, enum job_kind *kind);

/* Of every kind and its version. Programs with the same one compute the same results. */
struct digest job_kinds_digest(void);

/* The digest of a spec's kind, that kind's version, and the spec's parameters, inputs and any
 * `revision`. */
struct digest job_key(const json_t *spec);

/* Whether `lists` is an object of arrays of digests, as inputs and outputs are. */
bool job_digests_are_valid(const json_t *lists);

#endif
