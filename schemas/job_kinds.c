#include "schemas/job_kinds.h"

#include <string.h>

#define FIELD(type, name) {FIELD_OF(record, name)},
#define PARAMS(name, ...)                                                                          \
    const struct field *name##_params(size_t *size)                                                \
    {                                                                                              \
        typedef struct name##_params record;                                                       \
        static const struct field table[] = {__VA_ARGS__{0}};                                      \
        *size = sizeof(record);                                                                    \
        return table;                                                                              \
    }
#include "schemas/job_list.h"

#define F(name) FORMAT_BIT(FORMAT_##name)
#define SCORED_SHARD (F(TRANSCRIPTS) | F(FEATURES) | F(SPEAKERS) | F(MODEL))
#define READ_PART (F(RECORDINGS) | F(TRANSCRIPTS) | F(SUMMARY))
#define JOINED_TABLES                                                                              \
    (F(WORD_TIMES) | F(PHONE_TIMES) | F(WORD_ROWS) | F(PHONE_ROWS) | F(UTTERANCE_ROWS) | F(TABLES))
#define COUNTED (F(TRANSCRIPTS) | F(ALIGNMENTS) | F(COUNTS))
#define ALIGNED_SHARD (F(TRANSCRIPTS) | F(ALIGNMENTS) | F(MODEL))

const struct job_declaration JOB_KINDS[JOB_KIND_COUNT] = {
#define KIND(constant, function, ...) [constant] = {__VA_ARGS__},
#include "schemas/job_list.h"
};

struct digest job_kinds_digest(void)
{
    int32_t versions[JOB_KIND_COUNT];
    for (int i = 0; i < JOB_KIND_COUNT; i++)
        versions[i] = JOB_KINDS[i].version;
    return digest_of(versions, sizeof versions);
}

bool job_kind_from_name(const char *name, enum job_kind *kind)
{
    for (int i = 0; i < JOB_KIND_COUNT; i++) {
        if (strcmp(name, JOB_KINDS[i].name) == 0) {
            *kind = (enum job_kind)i;
            return true;
        }
    }
    return false;
}

struct digest job_key(const json_t *spec)
{
    enum job_kind kind = JOB_CHECK;
    const char *name = json_get_text(spec, "kind");
    json_t *identity = json_pack("[s,i,O?,O?,O?]", name,
                                 job_kind_from_name(name, &kind) ? JOB_KINDS[kind].version : 0,
                                 json_object_get(spec, "params"), json_object_get(spec, "inputs"),
                                 json_object_get(spec, "revision"));
    json_array_append(identity, json_object_get(spec, "reading"));
    struct digest key = json_digest(identity);
    json_decref(identity);
    return key;
}

void job_spec_write(json_t *spec, params_type *type, const void *params)
{
    for (const struct field *field = type(&(size_t){0}); field->name; field++)
        record_write(field, params, json_object_get(spec, "params"));
}

const void *job_spec_find(const struct job_spec *spec, params_type *type)
{
    for (size_t i = 0; i < JOB_PARAMS_MAX; i++) {
        if (JOB_KINDS[spec->kind].params[i] == type)
            return spec->params[i];
    }
    return NULL;
}

static int read_params(const json_t *given, struct arena *arena, struct job_spec *spec,
                       struct error *err)
{
    const struct job_declaration *kind = &JOB_KINDS[spec->kind];
    json_t *unknown = json_copy((json_t *)given);
    int status = 0;
    for (size_t i = 0; i < JOB_PARAMS_MAX && kind->params[i]; i++) {
        size_t size = 0;
        const struct field *field = kind->params[i](&size);
        for (spec->params[i] = arena_alloc(arena, 1, size); field->name; field++) {
            status |= record_read(field, json_object_get(given, field->name), spec->params[i], err);
            json_object_del(unknown, field->name);
        }
    }
    if (json_object_size(unknown) > 0)
        status = fail(err, FAULT_INPUT, "a '%s' job has no field '%s'" RECORD_REMEDY, kind->name,
                      json_object_iter_key(json_object_iter(unknown)));
    json_decref(unknown);
    return status;
}

/* `lists` is a spec's inputs or a result's outputs, as `role` says. */
static int check_artifacts(const json_t *lists, format_set allowed, const char *role,
                           struct error *err)
{
    const char *name = NULL;
    json_t *list = NULL;
    json_object_foreach ((json_t *)lists, name, list) {
        enum format format = 0;
        while (format < FORMAT_COUNT && strcmp(name, format_name(format)) != 0)
            format++;
        bool valid = (allowed & FORMAT_BIT(format)) && json_is_array(list);
        for (size_t i = 0; i < json_array_size(list); i++)
            valid &= digest_parse(json_string_value(json_array_get(list, i)), &(struct digest){0});
        if (!valid)
            return fail(err, FAULT_INPUT, "the job's %s '%s' is undeclared or malformed%s", role,
                        name, RECORD_REMEDY);
    }
    return 0;
}

static unsigned unneeded_placement(const struct job_spec *spec)
{
    const struct scorer_params *scorer = job_spec_get(spec, scorer);
    const struct trainer_params *trainer = job_spec_get(spec, trainer);
    const struct recipe_params *recipe = job_spec_get(spec, recipe);
    const struct features_params *features = job_spec_get(spec, features);
    const struct augment_params *augment = job_spec_get(spec, augment);
    return (scorer && strcmp(scorer->scorer, "gmm") == 0 ? JOB_GPU : 0) |
           (trainer && trainer->sync_minibatches == 0 ? JOB_GANG : 0) |
           (recipe && !json_get_bool(recipe->recipe, "input.commands") ? JOB_RUNS_COMMANDS : 0) |
           (augment && !augment->commands ? JOB_RUNS_COMMANDS : 0) |
           (features && !features->commands ? JOB_RUNS_COMMANDS : 0);
}

int job_spec_read(const json_t *json, struct arena *arena, struct job_spec *spec, struct error *err)
{
    *spec = (struct job_spec){.inputs = json_object_get(json, "inputs")};
    if (!job_kind_from_name(json_get_text(json, "kind"), &spec->kind))
        return fail(err, FAULT_INPUT, "this worker has no job kind '%s'; upgrade it",
                    json_get_text(json, "kind"));
    if (read_params(json_object_get(json, "params"), arena, spec, err))
        return -1;
    const struct job_declaration *kind = &JOB_KINDS[spec->kind];
    spec->placement = kind->placement & ~unneeded_placement(spec);
    if (check_artifacts(spec->inputs, kind->required | kind->optional, "input", err))
        return -1;
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        if ((kind->required & FORMAT_BIT(format)) &&
            json_array_size(json_object_get(spec->inputs, format_name(format))) == 0)
            return fail(err, FAULT_INPUT, "the job was given no %s", format_name(format));
    }
    return 0;
}

int job_result_check(enum job_kind kind, const json_t *result, struct error *err)
{
    if (check_artifacts(json_object_get(result, "outputs"), JOB_KINDS[kind].outputs, "output", err))
        return -1;
    return facts_check(json_object_get(result, "facts"), err);
}
