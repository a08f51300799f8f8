#include "schemas/recipe/recipe_keys.h"

#include "base/settings/defaults.h"
#include "base/text.h"

#include <string.h>

/* A key can be changed from the start of that stage, or from any of its iterations too. */
#define BEFORE(stage) .deadline = {stage, 0}
#define DURING(stage) .deadline = {stage, INT32_MAX}

/* docs/recipe.md says what each key does; a test holds the two together. */
const struct recipe_key RECIPE_KEYS[] = {
    {"corpus", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"lexicon", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"language", KEY_LANGUAGE, NULL, 0, 0, NULL, BEFORE("check")},
    {"model", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"start_from", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"corrected", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"final_model", KEY_CHOICE, "auto", 0, 0, "auto, gmm, nnet, combined", BEFORE("egs")},
    {"exact_scores", KEY_BOOL, "false", 0, 0, NULL, BEFORE("align")},
    {"boundaries.refine", KEY_BOOL, "true", 0, 0, NULL, BEFORE("align")},
    {"seed", KEY_INT, "0", 0, 2147483647, NULL, DURING("nnet")},

    {"input.encoding", KEY_ENCODING, "auto", 0, 0, NULL, BEFORE("check")},
    {"input.lexicon_encoding", KEY_ENCODING, NULL, 0, 0, NULL, BEFORE("check")},
    {"input.lexicon_numbers", KEY_CHOICE, "auto", 0, 0, "auto, 0, 1, 4", BEFORE("check")},
    {"input.channel", KEY_CHOICE, "mix", 0, 0, "mix, tiers, 1, 2, 3, 4, 5, 6, 7, 8",
     BEFORE("check")},
    {"input.tiers", KEY_NAMES, NULL, 0, 0, NULL, BEFORE("check")},
    {"input.features", KEY_BOOL, "false", 0, 0, NULL, BEFORE("check")},
    {"input.folder", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"input.commands", KEY_BOOL, "false", 0, 0, NULL, BEFORE("check")},
    {"kaldi.features", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"kaldi.alignments", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"kaldi.egs", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"kaldi.pdfs", KEY_INT, "auto", 1, 65536, NULL, BEFORE("check")},
    {"export.formats", KEY_WORDS, NULL, 0, 0, "json, srt, vtt, eaf", BEFORE("export")},
    {"export.kaldi", KEY_CHOICE, "no", 0, 0, "no, binary, text, compressed", BEFORE("export")},

    /* Their defaults depend on the symbol and on any model: see base/settings/optional.h. */
    {"optional.NAME.probability", KEY_REAL, NULL, 0, 1, NULL, BEFORE("check")},
    {"optional.NAME.phone", KEY_LABEL, NULL, 0, 0, NULL, BEFORE("check")},
    {"optional.NAME.label", KEY_LABEL, NULL, 0, 0, NULL, BEFORE("check")},
    {"optional.NAME.examples", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"optional.NAME.estimate", KEY_BOOL, NULL, 0, 0, NULL, BEFORE("check")},
    {"skippable.words", KEY_WORDS, NULL, 0, 0, NULL, BEFORE("check")},
    {"skippable.probability", KEY_REAL, "auto", 0, 0.999, NULL, BEFORE("check")},
    {"fillers.words", KEY_WORDS, NULL, 0, 0, NULL, BEFORE("check")},
    {"fillers.probability", KEY_REAL, "0.02", 0, 0.9, NULL, BEFORE("check")},
    {"pronunciations.estimate", KEY_BOOL, "false", 0, 0, NULL, BEFORE("check")},
    {"g2p.guesses", KEY_INT, DEFAULT_TEXT(DEFAULT_GUESSES), 0, 16, NULL, BEFORE("check")},
    {"g2p.letters", KEY_BOOL, "false", 0, 0, NULL, BEFORE("check")},
    {"phones.word_position", KEY_BOOL, "true", 0, 0, NULL, BEFORE("check")},
    {"phones.unknown", KEY_LABEL, "spn", 0, 0, NULL, BEFORE("check")},
    {"transcripts.verify", KEY_BOOL, "true", 0, 0, NULL, BEFORE("check")},
    {"cut.above_seconds", KEY_REAL, DEFAULT_TEXT(DEFAULT_CUT_ABOVE_SECONDS), 10, 600, NULL,
     BEFORE("check")},

    {"features.sample_rate", KEY_INT, "auto", 4000, 96000, NULL, BEFORE("check")},
    {"features.frame_shift_ms", KEY_REAL, "10", 2, 30, NULL, BEFORE("check")},
    {"features.frame_length_ms", KEY_REAL, "25", 5, 100, NULL, BEFORE("check")},
    {"features.cepstra", KEY_INT, "13", 1, 128, NULL, BEFORE("check")},
    {"features.mfcc_bins", KEY_INT, "23", 3, 128, NULL, BEFORE("check")},
    {"features.fbank_bins", KEY_INT, "40", 3, 128, NULL, BEFORE("check")},
    {"features.low_hz", KEY_REAL, "20", 0, 48000, NULL, BEFORE("check")},
    {"features.high_hz", KEY_REAL, "0", -48000, 48000, NULL, BEFORE("check")},
    {"features.dither", KEY_REAL, "1", 0, 1000, NULL, BEFORE("check")},
    {"features.use_energy", KEY_BOOL, "false", 0, 0, NULL, BEFORE("check")},
    {"features.squeeze", KEY_BOOL, "true", 0, 0, NULL, BEFORE("check")},
    {"mono.hours", KEY_REAL, "auto", 0.001, 1000000, NULL, BEFORE("mono")},
    {"mono.iterations", KEY_INT, "30", 1, 1000, NULL, DURING("mono")},
    {"mono.gaussians", KEY_INT, "auto", 1, 100000, NULL, DURING("mono")},
    {"tri.hours", KEY_REAL, "auto", 0.001, 1000000, NULL, BEFORE("mono")},
    {"tri.iterations", KEY_INT, "8", 0, 1000, NULL, DURING("tri")},
    {"tri.states", KEY_INT, "auto", 1, 30000, NULL, BEFORE("tri")},
    {"tri.gaussians", KEY_INT, "auto", 1, 1000000, NULL, DURING("tri")},
    {"sat.hours", KEY_REAL, "auto", 0.001, 1000000, NULL, BEFORE("mono")},
    {"sat.iterations", KEY_INT, "8", 0, 1000, NULL, DURING("sat")},
    {"sat.gaussians", KEY_INT, "auto", 1, 1000000, NULL, DURING("sat")},
    {"map.prior_frames", KEY_REAL, "50", 0.1, 1e9, NULL, BEFORE("map")},
    {"augment.speed", KEY_REAL, "auto", 0, 0.3, NULL, BEFORE("egs")},
    {"augment.volume", KEY_REAL, "auto", 0, 40, NULL, BEFORE("egs")},
    {"augment.copies", KEY_INT, "auto", 2, 100, NULL, BEFORE("egs")},
    {"augment.noise", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"augment.snr_low", KEY_REAL, "5", -20, 60, NULL, BEFORE("egs")},
    {"augment.snr_high", KEY_REAL, "20", -20, 60, NULL, BEFORE("egs")},
    {"augment.reverberation", KEY_PATH, NULL, 0, 0, NULL, BEFORE("check")},
    {"augment.probability", KEY_REAL, "0.7", 0.01, 1, NULL, BEFORE("egs")},
    {"augment.telephone", KEY_REAL, "0", 0, 1, NULL, BEFORE("egs")},
    {"augment.warp_bins", KEY_REAL, "auto", 0, 10, NULL, DURING("nnet")},
    {"augment.filter", KEY_REAL, "auto", 0, 2, NULL, DURING("nnet")},
    {"augment.time_masks", KEY_INT, "auto", 0, 8, NULL, DURING("nnet")},
    {"augment.time_mask_frames", KEY_INT, "auto", 1, 1000, NULL, DURING("nnet")},
    {"augment.frequency_masks", KEY_INT, "auto", 0, 8, NULL, DURING("nnet")},
    {"augment.frequency_mask_bins", KEY_INT, "auto", 1, 128, NULL, DURING("nnet")},
    {"egs.chunk_frames", KEY_INT, "auto", 1, 1000, NULL, BEFORE("egs")},
    {"egs.shard_frames", KEY_INT, "auto", 100, 5000000, NULL, BEFORE("egs")},
    {"egs.held_out", KEY_REAL, "0.03", 0, 0.5, NULL, BEFORE("egs")},
    {"lfmmi.states", KEY_INT, "auto", 1, 30000, NULL, BEFORE("egs")},
    {"lfmmi.phone_order", KEY_INT, "auto", 2, 8, NULL, BEFORE("egs")},
    {"lfmmi.phone_histories", KEY_INT, "auto", 0, 100000, NULL, BEFORE("egs")},
    {"lfmmi.tolerance_frames", KEY_INT, "5", 0, 15, NULL, BEFORE("egs")},
    {"lfmmi.leak", KEY_REAL, "0.1", 1e-6, 1, NULL, DURING("nnet")},
    {"lfmmi.cross_entropy", KEY_REAL, "0.2", 0, 10, NULL, DURING("nnet")},
    {"nnet.objective", KEY_CHOICE, "cross-entropy", 0, 0, "cross-entropy, lf-mmi", BEFORE("check")},
    {"nnet.layers", KEY_LAYERS, "auto", 0, 0, NULL, BEFORE("egs")},
    {"nnet.replicas", KEY_INT, "auto", 1, 256, NULL, DURING("nnet")},
    {"nnet.epochs", KEY_REAL, "auto", 0.01, 1000, NULL, DURING("nnet")},
    {"nnet.realignments", KEY_INT, "auto", 0, 100, NULL, DURING("nnet")},
    {"nnet.shards_per_iteration", KEY_INT, "auto", 1, 10000, NULL, DURING("nnet")},
    {"nnet.minibatch_chunks", KEY_INT, "auto", 2, 1024, NULL, DURING("nnet")},
    {"nnet.optimizer", KEY_CHOICE, "adam", 0, 0, "adam, sgd", BEFORE("nnet")},
    {"nnet.learning_rate", KEY_REAL, "auto", 1e-9, 1e6, NULL, DURING("nnet")},
    {"nnet.final_learning_rate", KEY_REAL, "auto", 1e-12, 1e6, NULL, DURING("nnet")},
    {"nnet.schedule", KEY_CHOICE, "linear", 0, 0, "linear, exponential, cosine, constant",
     DURING("nnet")},
    {"nnet.momentum", KEY_REAL, "auto", 0, 0.999, NULL, DURING("nnet")},
    {"nnet.max_gradient_norm", KEY_REAL, "2", 0, 1e6, NULL, DURING("nnet")},
    {"nnet.max_param_change", KEY_REAL, "0", 0, 1e6, NULL, DURING("nnet")},
    {"nnet.max_layer_change", KEY_REAL, "0", 0, 1e6, NULL, DURING("nnet")},
    {"nnet.l2", KEY_REAL, "auto", 0, 100, NULL, DURING("nnet")},
    {"nnet.dropout", KEY_REAL, "auto", 0, 0.9, NULL, DURING("nnet")},
    {"nnet.backstitch", KEY_REAL, "0", 0, 10, NULL, DURING("nnet")},
    {"nnet.backstitch_interval", KEY_INT, "1", 1, 1000, NULL, DURING("nnet")},
    {"nnet.shuffle_buffer", KEY_INT, "0", 0, 1e9, NULL, DURING("nnet")},
    {"nnet.block_momentum", KEY_REAL, "auto", 0, 0.99, NULL, DURING("nnet")},
    {"nnet.levelling", KEY_REAL, "auto", 1, 10, NULL, DURING("nnet")},
    {"nnet.combine", KEY_INT, "4", 1, 100, NULL, DURING("nnet")},
    {"nnet.sync_minibatches", KEY_INT, "auto", 0, 1e9, NULL, DURING("nnet")},
    {"gpu.megabytes", KEY_INT, "auto", 64, 1e7, NULL, BEFORE("check")},
    {"gpu.batches", KEY_CHOICE, "auto", 0, 0, "auto, always, never", BEFORE("check")},
    {"test.corpus", KEY_PATH, NULL, 0, 0, NULL, BEFORE("graph")},
    {"test.lm", KEY_PATH, NULL, 0, 0, NULL, BEFORE("graph")},
    {"test.lm_weight", KEY_REAL, "auto", 0.1, 100, NULL, BEFORE("decode")},
    {"test.word_penalty", KEY_REAL, "auto", -100, 100, NULL, BEFORE("decode")},
    {"test.beam", KEY_REAL, DEFAULT_TEXT(DEFAULT_BEAM), 1, 1000, NULL, BEFORE("decode")},
    {"test.rescore_lm", KEY_PATH, NULL, 0, 0, NULL, BEFORE("graph")},
    {"test.lattices", KEY_BOOL, "false", 0, 0, NULL, BEFORE("decode")},
    {"test.nbest", KEY_INT, "0", 0, 10000, NULL, BEFORE("decode")},
    {"test.lattice_beam", KEY_REAL, "auto", 0.1, 100, NULL, BEFORE("decode")},
    {"test.show_optional", KEY_BOOL, "false", 0, 0, NULL, BEFORE("score")},
    {"tests.NAME.corpus", KEY_PATH, NULL, 0, 0, NULL, BEFORE("graph")},
    {"tests.NAME.lm", KEY_PATH, NULL, 0, 0, NULL, BEFORE("graph")},
    {"graph.seconds", KEY_REAL, "3600", 0.001, 1e6, NULL, BEFORE("graph")},
    {"graph.megabytes", KEY_REAL, "16000", 1, 1e8, NULL, BEFORE("graph")},

    {"jobs.files", KEY_INT, "auto", 1, 1e9, NULL, BEFORE("check")},
    {"jobs.shard_seconds", KEY_REAL, "auto", 0.1, 7200, NULL, BEFORE("check")},
    {"jobs.attempts", KEY_INT, "3", 1, 100, NULL, BEFORE("score")},
    {"jobs.megabytes", KEY_INT, "auto", 1, 1e8, NULL, BEFORE("score")},
    {"jobs.stall_seconds", KEY_REAL, "300", 1, 1e6, NULL, BEFORE("score")},
    {0},
};

/* A key's name with NAME replaced by the part of `name` in that place. Release with free(). */
static char *spelled_like(const struct recipe_key *key, const char *name)
{
    const char *hole = strstr(key->name, "NAME");
    if (!hole)
        return mem_strdup(key->name);
    const char *part = strchr(name, '.');
    part = part && strcspn(part + 1, ". \t\r\n") > 0 ? part + 1
           : *key->name == 't'                       ? "dev"
                                                     : "noise";
    return mem_printf("%.*s%.*s%s", (int)(hole - key->name), key->name,
                      (int)strcspn(part, ". \t\r\n"), part, hole + strlen("NAME"));
}

/* The first key that is `name` followed by the character `next`. */
static const struct recipe_key *find_followed_by(const char *name, char next)
{
    size_t length = strlen(name);
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        size_t before_hole = strcspn(key->name, "NAME");
        if (strncmp(key->name, name, MIN(before_hole, length)) != 0)
            continue;
        SCOPED_FREE char *spelled = spelled_like(key, name);
        if (strncmp(spelled, name, length) == 0 && spelled[length] == next)
            return key;
    }
    return NULL;
}

const struct recipe_key *recipe_key_find(const char *name)
{
    return find_followed_by(name, '\0');
}

bool recipe_key_is_section(const char *name)
{
    return find_followed_by(name, '.') != NULL;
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
        SCOPED_FREE char *candidate = spelled_like(key, name);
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
    }
    return best;
}
