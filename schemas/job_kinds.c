#include "schemas/job_kinds.h"

#include <stdlib.h>
#include <string.h>

/* Raise a kind's version whenever the same inputs would give other outputs, a new artifact format
 * included. Stored results of the old version are then not reused. */
static const struct {
    const char *name;
    int version;
} KINDS[JOB_KIND_COUNT] = {
    [JOB_CHECK] = {"check", 1},
    [JOB_LANG] = {"lang", 1},
    [JOB_GRAPHS] = {"graphs", 2},
    [JOB_FEATURES] = {"features", 3},
    [JOB_NORMALISE] = {"normalise", 1},
    [JOB_GMM_SEED] = {"gmm-seed", 2},
    [JOB_GMM_START] = {"gmm-start", 1},
    [JOB_GMM_ACCUMULATE] = {"gmm-accumulate", 2},
    [JOB_GMM_UPDATE] = {"gmm-update", 1},
    [JOB_SCREEN] = {"screen", 1},
    [JOB_ALIGN] = {"align", 3},
    [JOB_EGS] = {"egs", 1},
    [JOB_NNET_START] = {"nnet-start", 2},
    [JOB_NNET_TRAIN] = {"nnet-train", 1},
    [JOB_NNET_AVERAGE] = {"nnet-average", 3},
    [JOB_NNET_ATTACH] = {"nnet-attach", 1},
    [JOB_TEXTGRIDS] = {"textgrids", 3},
    [JOB_EXPORT] = {"export", 2},
    [JOB_ESTIMATE] = {"estimate", 1},
    [JOB_TRI_SEED] = {"tri-seed", 1},
    [JOB_TRI_START] = {"tri-start", 1},
    [JOB_ADAPT] = {"adapt", 2},
    [JOB_LEXICON] = {"lexicon", 1},
    [JOB_TEST_CHECK] = {"test-check", 1},
    [JOB_HCLG] = {"hclg", 1},
    [JOB_DECODE] = {"decode", 1},
    [JOB_SCORE] = {"score", 2},
    [JOB_NNET_COMBINE] = {"nnet-combine", 2},
    [JOB_EMPTY] = {"empty", 1},
    [JOB_SHELL] = {"shell", 1},
    [JOB_IMPORT] = {"import", 1},
    [JOB_NNET_EXPORT] = {"nnet-export", 1},
    [JOB_RESERVE] = {"reserve", 1},
};

const char *job_kind_name(enum job_kind kind)
{
    return KINDS[kind].name;
}

struct digest job_kinds_digest(void)
{
    int32_t versions[JOB_KIND_COUNT];
    for (int i = 0; i < JOB_KIND_COUNT; i++)
        versions[i] = KINDS[i].version;
    return digest_of(versions, sizeof versions);
}

bool job_kind_from_name(const char *name, enum job_kind *kind)
{
    for (int i = 0; i < JOB_KIND_COUNT; i++) {
        if (strcmp(name, KINDS[i].name) == 0) {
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
    json_t *identity =
        json_pack("[s,i,O?,O?]", name, job_kind_from_name(name, &kind) ? KINDS[kind].version : 0,
                  json_object_get(spec, "params"), json_object_get(spec, "inputs"));
    json_array_append(identity, json_object_get(spec, "revision"));
    struct digest key = json_digest(identity);
    json_decref(identity);
    return key;
}

bool job_digests_are_valid(const json_t *lists)
{
    const char *name = NULL;
    json_t *list = NULL;
    bool valid = json_is_object(lists);
    json_object_foreach ((json_t *)lists, name, list) {
        struct digest digest;
        valid &= json_is_array(list);
        for (size_t i = 0; i < json_array_size(list); i++)
            valid &= digest_parse(json_string_value(json_array_get(list, i)), &digest);
    }
    return valid;
}
