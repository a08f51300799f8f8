#include "tests/support/fake_jobs.h"

#include "base/digest.h"
#include "base/memory.h"

#include <string.h>

enum { SHARDS = 2 };

static const struct {
    const char *kind, *output;
    int count;
} OUTPUTS[] = {{"check", "recordings", SHARDS},
               {"check", "transcripts", SHARDS},
               {"check", "vocabulary", 1},
               {"lang", "lang", 1},
               {"graphs", "graphs", 1},
               {"features", "features", 1},
               {"features", "sums", 1},
               {"normalise", "speakers", 1},
               {"gmm-seed", "seeds", 1},
               {"gmm-start", "model", 1},
               {"gmm-accumulate", "statistics", 1},
               {"gmm-update", "model", 1},
               {"screen", "suspects", 1},
               {"align", "alignments", 1},
               {"tri-seed", "contexts", 1},
               {"tri-start", "model", 1},
               {"adapt", "adaptation", 1},
               {"egs", "egs", 1},
               {"nnet-start", "checkpoint", 1},
               {"nnet-train", "replicas", 1},
               {"nnet-average", "checkpoint", 1},
               {"nnet-combine", "checkpoint", 1},
               {"nnet-attach", "model", 1},
               {"textgrids", "tables", 1}};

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
    json_object_del(json_object_get(copy, "params"), "reading");
    struct digest digest = json_digest(copy);
    json_decref(copy);
    return digest;
}

json_t *fake_job_run(const json_t *spec, json_t *store)
{
    json_t *missing = find_missing(spec, store);
    if (json_array_size(missing) > 0)
        return json_pack("{s:{s:s,s:o}}", "failure", "class", "artifact", "missing", missing);
    json_decref(missing);
    const char *kind = json_get_text(spec, "kind");
    struct digest digest = essence(spec);
    json_t *outputs = json_object();
    for (size_t i = 0; i < COUNT_OF(OUTPUTS); i++) {
        for (int n = 0; strcmp(kind, OUTPUTS[i].kind) == 0 && n < OUTPUTS[i].count; n++) {
            digest = digest_of(digest.hex, DIGEST_HEX_CHARS);
            json_object_set_new(store, digest.hex, json_true());
            json_array_append_new(json_array_at(outputs, OUTPUTS[i].output),
                                  json_string(digest.hex));
        }
    }
    json_t *facts = json_object();
    if (strcmp(kind, "check") == 0 || strcmp(kind, "nnet-attach") == 0)
        json_set_text(facts, "scorer", *kind == 'c' ? "gmm" : "combined");
    if (strcmp(kind, "gmm-seed") == 0)
        json_set_int(facts, "training_frames", 4000);
    if (strcmp(kind, "textgrids") == 0)
        json_set_int(facts, "aligned", 1);
    return json_pack("{s:{s:o,s:o}}", "result", "outputs", outputs, "facts", facts);
}
