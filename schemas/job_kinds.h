/* The kinds of job, which schemas/job_list.h declares, and the JSON in which coordinator and
 * workers describe one.
 *
 *   spec    {kind, stage, iteration, shard, params: {...}, inputs: {FORMAT: [DIGEST...]}}
 *   result  {outputs: {FORMAT: [DIGEST...]}, facts: {...}, metrics: {NAME: NUMBER},
 *            left_out: {UTTERANCE: REASON}}
 *   failure {class, message, log_tail, missing: [DIGEST...]} */
#ifndef DROVER_SCHEMAS_JOB_KINDS_H
#define DROVER_SCHEMAS_JOB_KINDS_H

#include "base/memory.h"
#include "schemas/facts.h"
#include "schemas/formats.h"

enum job_kind {
#define KIND(constant, ...) constant,
#include "schemas/job_list.h"
    JOB_KIND_COUNT
};

/* Names a struct of parameters: gives the table of its fields, and its size. */
typedef const struct field *params_type(size_t *size);

// clang-format off
#define FIELD(type, name) type name;
#define PARAMS(name, fields) struct name##_params { fields }; params_type name##_params;
#include "schemas/job_list.h"
#undef FIELD
// clang-format on

enum job_placement {
    JOB_GPU = 1,            /* runs in a GPU's slot if there is one */
    JOB_BATCHED = 2,        /* in a CPU slot, it may borrow a GPU */
    JOB_GANG = 4,           /* the jobs of its step all run at once */
    JOB_RUNS_COMMANDS = 8,  /* the user's, so its worker must allow that */
    JOB_READS_INPUTS = 16,  /* its result says what the user's files held when it ran */
    JOB_WRITES_OUTPUTS = 32 /* in the run's output folder */
};

enum { JOB_PARAMS_MAX = 8 };
/* The default of jobs.files. */
enum { JOB_FILES = 100000 };

struct job_declaration {
    const char *name;
    int32_t version;
    unsigned placement; /* all that a job of this kind may need */
    params_type *params[JOB_PARAMS_MAX];
    format_set required, optional, outputs; /* the first two are its inputs */
};

extern const struct job_declaration JOB_KINDS[JOB_KIND_COUNT];

/* The frames on which a network's batch-norm moments are measured. One that will score frames gets
 * more, from several egs shards. */
enum { MOMENT_FRAMES = 2048, SCORING_MOMENT_FRAMES = 16384, MOMENT_SHARDS = 4 };

bool job_kind_from_name(const char *name, enum job_kind *kind);
/* Of every kind's version. Programs with the same one compute the same results. */
struct digest job_kinds_digest(void);

/* The digest of a spec's kind, that kind's version, and the spec's parameters, inputs and any
 * `revision` and `reading`. */
struct digest job_key(const json_t *spec);

/* Writes a `struct name_params`, given as its initialisers, into a spec. */
#define job_spec_set(spec, name, ...)                                                              \
    job_spec_write(spec, name##_params, &(struct name##_params){__VA_ARGS__})
void job_spec_write(json_t *spec, params_type *type, const void *params);

/* A spec that has been checked against its kind. It borrows from the JSON. */
struct job_spec {
    enum job_kind kind;
    void *params[JOB_PARAMS_MAX];
    const json_t *inputs;
    unsigned placement; /* the kind's, less what these parameters do not need */
};

/* Fails for a missing, unknown or mistyped field, and for a missing or undeclared input. */
int job_spec_read(const json_t *json, struct arena *arena, struct job_spec *spec,
                  struct error *err);
/* Its `struct name_params`, or NULL if its kind has none. */
#define job_spec_get(spec, name) ((const struct name##_params *)job_spec_find(spec, name##_params))
const void *job_spec_find(const struct job_spec *spec, params_type *type);

/* Fails for an undeclared output, and for an unknown or mistyped fact. */
int job_result_check(enum job_kind kind, const json_t *result, struct error *err);

#endif
