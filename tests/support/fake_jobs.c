#include "tests/support/fake_jobs.h"

#include "schemas/job_kinds.h"

enum { SHARDS = 2 };

static json_t *find_missing(const json_t *spec, const json_t *store)
{
    json_t *missing = json_array();
    const char *name = NULL;
    json_t *list = NULL;
    json_object_foreach (json_object_get(spec, "inputs"), name, list) {
        for (size_t i = 0; i < json_array_size(list); i++) {
            if (!json_object_get(store, json_string_value(json_array_get(list, i))))
                json_array_append(missing, json_array_get(list, i));
        }
    }
    return missing;
}

static struct digest essence(const json_t *spec)
{
    json_t *copy = json_deep_copy(spec);
    json_object_del(copy, "revision");
    json_object_del(json_object_get(copy, "params"), "out");
    json_object_del(copy, "reading");
    struct digest digest = json_digest(copy);
    json_decref(copy);
    return digest;
}

/* One of each declared output, and a few shards of a corpus that was checked. */
static int output_count(enum job_kind kind, enum format format, const json_t *params)
{
    if (!(JOB_KINDS[kind].outputs & FORMAT_BIT(format)))
        return 0;
    if (kind == JOB_CHECK_MERGE && (FORMATS[format].traits & PER_SHARD))
        return 0;
    if (kind == JOB_SURVEY_JOIN && format == FORMAT_SURVEY)
        return json_get_int(params, "round") < FAKE_SURVEY_ROUNDS;
    if (kind == JOB_EGS)
        return format == FORMAT_EGS ? json_get_int(params, "parts")
                                    : json_get_bool(params, "holds_out");
    if (kind == JOB_NORMALISE)
        return json_get_int(params, "shards");
    if (kind == JOB_LABEL && format != FORMAT_ALIGNMENTS)
        return json_get_bool(params, format == FORMAT_SUSPECTS ? "screens" : "adapts");
    if (format == FORMAT_REPLICAS)
        return json_get_bool(params, "uses_store");
    if (format == FORMAT_SNAPSHOTS)
        return MIN(json_get_int(params, "snapshots"), 2);
    if (format == FORMAT_CHECKPOINT && kind == JOB_NNET_TRAIN)
        return json_get_bool(params, "ends");
    bool makes_shards = JOB_KINDS[kind].placement & JOB_READS_INPUTS;
    return makes_shards && (FORMATS[format].traits & PER_SHARD) ? SHARDS : 1;
}

static json_t *facts_of(enum job_kind kind, const json_t *params)
{
    json_t *facts = json_object();
    json_t *empty = json_array();
    if (kind == JOB_CHECK) {
        facts_state(facts, features, empty);
        facts_state(facts, optional, empty);
    }
    if (kind == JOB_CHECK || kind == JOB_NNET_ATTACH)
        facts_state(facts, scorer, kind == JOB_CHECK ? "gmm" : "combined");
    if (kind == JOB_SURVEY_JOIN)
        facts_state(facts, survey_rounds,
                    MIN(json_get_int(params, "round") + 1, FAKE_SURVEY_ROUNDS));
    if (kind == JOB_RESERVE_INSPECT)
        facts_state(facts, findings, empty);
    if (kind == JOB_GMM_SEED)
        facts_state(facts, training_frames, 4000);
    if (kind == JOB_TEXTGRIDS)
        facts_state(facts, aligned, 1);
    json_decref(empty);
    return facts;
}

json_t *fake_job_run(const json_t *spec, json_t *store)
{
    json_t *missing = store ? find_missing(spec, store) : NULL;
    if (json_array_size(missing) > 0)
        return json_pack("{s:{s:s,s:o}}", "failure", "class", "artifact", "missing", missing);
    json_decref(missing);
    enum job_kind kind = JOB_EMPTY;
    job_kind_from_name(json_get_text(spec, "kind"), &kind);
    struct digest digest = essence(spec);
    json_t *outputs = json_object();
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        for (int n = output_count(kind, format, json_object_get(spec, "params")); n > 0; n--) {
            digest = digest_of(digest.hex, DIGEST_HEX_CHARS);
            json_object_set_new(store, digest.hex, json_true());
            json_array_append_new(json_array_at(outputs, format_name(format)),
                                  json_string(digest.hex));
        }
    }
    return json_pack("{s:{s:o,s:o}}", "result", "outputs", outputs, "facts",
                     facts_of(kind, json_object_get(spec, "params")));
}
