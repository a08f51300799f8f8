#include "schemas/recipe_keys.h"

#include <string.h>

#include "base/text.h"

/* docs/recipe.md says what each key does; a test holds the two together. */
const struct recipe_key RECIPE_KEYS[] = {
    {"corpus", KEY_PATH, NULL, 0, 0, NULL},
    {"lexicon", KEY_PATH, NULL, 0, 0, NULL},
    {"model", KEY_PATH, NULL, 0, 0, NULL},
    {"final_model", KEY_CHOICE, "auto", 0, 0, "auto, gmm, nnet"},
    {"seed", KEY_INT, "0", 0, 2147483647, NULL},
    {"optional.silence.probability", KEY_REAL, "0.5", 0, 1, NULL},
    {"optional.noise.probability", KEY_REAL, "0.02", 0, 1, NULL},
    {"optional.noise.label", KEY_LABEL, "<noise>", 0, 0, NULL},
    {"features.sample_rate", KEY_INT, "auto", 4000, 96000, NULL},
    {"features.frame_shift_ms", KEY_REAL, "10", 2, 30, NULL},
    {"features.frame_length_ms", KEY_REAL, "25", 5, 100, NULL},
    {"features.cepstra", KEY_INT, "13", 1, 128, NULL},
    {"features.mfcc_bins", KEY_INT, "23", 3, 128, NULL},
    {"features.fbank_bins", KEY_INT, "40", 3, 128, NULL},
    {"features.low_hz", KEY_REAL, "20", 0, 48000, NULL},
    {"features.high_hz", KEY_REAL, "0", -48000, 48000, NULL},
    {"features.dither", KEY_REAL, "1", 0, 1000, NULL},
    {"features.use_energy", KEY_BOOL, "false", 0, 0, NULL},
    {"mono.iterations", KEY_INT, "30", 1, 1000, NULL},
    {"mono.gaussians", KEY_INT, "auto", 1, 100000, NULL},
    {"egs.chunk_frames", KEY_INT, "32", 1, 1000, NULL},
    {"egs.shard_frames", KEY_INT, "auto", 100, 5000000, NULL},
    {"egs.held_out", KEY_REAL, "0.03", 0, 0.5, NULL},
    {"nnet.layers", KEY_LAYERS, "auto", 0, 0, NULL},
    {"nnet.replicas", KEY_INT, "2", 1, 256, NULL},
    {"nnet.epochs", KEY_REAL, "auto", 0.01, 1000, NULL},
    {"nnet.shards_per_iteration", KEY_INT, "1", 1, 10000, NULL},
    {"nnet.minibatch_chunks", KEY_INT, "auto", 2, 1024, NULL},
    {"nnet.optimizer", KEY_CHOICE, "adam", 0, 0, "adam, sgd"},
    {"nnet.learning_rate", KEY_REAL, "auto", 1e-9, 1e6, NULL},
    {"jobs.shard_seconds", KEY_REAL, "auto", 0.1, 7200, NULL},
    {"jobs.attempts", KEY_INT, "3", 1, 100, NULL},
    {"jobs.stall_seconds", KEY_REAL, "300", 1, 1e6, NULL},
    {NULL, KEY_PATH, NULL, 0, 0, NULL},
};

const struct recipe_key *recipe_key_find(const char *name)
{
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        if (strcmp(key->name, name) == 0)
            return key;
    }
    return NULL;
}

bool recipe_key_is_section(const char *name)
{
    size_t length = strlen(name);
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        if (strncmp(key->name, name, length) == 0 && key->name[length] == '.')
            return true;
    }
    return false;
}

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

char *recipe_key_nearest(const char *name)
{
    char *best = NULL;
    size_t best_distance = SIZE_MAX;
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        char *candidate = mem_strdup(key->name);
        for (char *dot = candidate; dot; dot = strrchr(candidate, '.')) {
            if (dot != candidate)
                *dot = '\0';
            size_t distance = text_distance(name, candidate);
            /* The right name in the wrong section is a near miss too. */
            if (strcmp(last_part(name), last_part(candidate)) == 0)
                distance = MIN(distance, (size_t)3);
            if (distance < best_distance) {
                free(best);
                best = mem_strdup(candidate);
                best_distance = distance;
            }
        }
        free(candidate);
    }
    return best;
}
