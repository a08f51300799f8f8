#include "exchange/kaldi_model/options.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

enum option {
    RATE,
    SHIFT,
    LENGTH,
    CEPSTRA,
    BINS,
    LOW,
    HIGH,
    DITHER,
    USE_ENERGY,
    ENERGY_FLOOR,
    RAW_ENERGY,
    LIFTER,
    WINDOW,
    SNIP_EDGES,
    NORM_MEANS,
    NORM_VARS,
    LEFT_CONTEXT,
    RIGHT_CONTEXT,
    DELTA_ORDER,
    ADAPTED,
    FMLLR,
    FIRST_FIXED /* the options from here on must have their defaults */
};

/* A truth value is 0 or 1. */
static const struct {
    const char *kaldi_name, *mfa_name;
    double kaldi_default, mfa_default;
} OPTIONS[] = {[RATE] = {"sample-frequency", "sample_frequency", 16000, 16000},
               [SHIFT] = {"frame-shift", "frame_shift", 10, 10},
               [LENGTH] = {"frame-length", "frame_length", 25, 25},
               [CEPSTRA] = {"num-ceps", "num_coefficients", 13, 13},
               [BINS] = {"num-mel-bins", "num_mel_bins", 23, 23},
               [LOW] = {"low-freq", "low_frequency", 20, 20},
               [HIGH] = {"high-freq", "high_frequency", 0, 7800},
               [DITHER] = {"dither", "dither", 1, 1},
               [USE_ENERGY] = {"use-energy", "use_energy", 1, 0},
               [ENERGY_FLOOR] = {"energy-floor", "energy_floor", 0, 0},
               [RAW_ENERGY] = {"raw-energy", "raw_energy", 1, 1},
               [LIFTER] = {"cepstral-lifter", "cepstral_lifter", 22, 22},
               [WINDOW] = {"window-type", "", WINDOW_POVEY, WINDOW_POVEY},
               [SNIP_EDGES] = {"snip-edges", "snip_edges", 1, 1},
               [NORM_MEANS] = {"norm-means", "uses_cmvn", 1, 1},
               [NORM_VARS] = {"norm-vars", "", 0, 0},
               [LEFT_CONTEXT] = {"left-context", "splice_left_context", 4, 3},
               [RIGHT_CONTEXT] = {"right-context", "splice_right_context", 4, 3},
               [DELTA_ORDER] = {"delta-order", "", 2, 2},
               [ADAPTED] = {"", "uses_speaker_adaptation", 0, 0},
               [FMLLR] = {"", "fmllr", 0, 0},
               {"preemphasis-coefficient", "preemphasis_coefficient", 0.97, 0.97},
               {"remove-dc-offset", "", 1, 1},
               {"round-to-power-of-two", "", 1, 1},
               {"htk-compat", "", 0, 0},
               {"subtract-mean", "", 0, 0},
               {"vtln-warp", "", 1, 1},
               {"delta-window", "", DELTA_REACH, DELTA_REACH},
               {"", "use_pitch", 0, 0},
               {"", "pitch", 0, 0},
               {"", "ivectors", 0, 0}};

/* Kaldi's options that change no feature of a model that is supported. */
static const char *const IDLE_OPTIONS[] = {
    "allow-downsample", "allow-upsample", "blackman-coeff", "channel",   "max-feature-vectors",
    "min-duration",     "output-format",  "verbose",        "vtln-high", "vtln-low"};
static const char *const WINDOWS[WINDOW_TYPES] = {"povey", "hamming", "hanning", "rectangular"};

struct reading {
    const struct model_files *files;
    const char *file;
    struct error *err;
    double values[COUNT_OF(OPTIONS)];
};

/* NAN if it is none that the option may have. The bound lets any be cast to an integer. */
static double value_of(size_t option, const char *text)
{
    for (size_t i = 0; option == WINDOW && i < WINDOW_TYPES; i++) {
        if (strcmp(text, WINDOWS[i]) == 0)
            return (double)i;
    }
    if (option == WINDOW)
        return NAN;
    char *end = NULL;
    double value = strcasecmp(text, "true") == 0 || strcasecmp(text, "t") == 0 ? 1
                   : strcasecmp(text, "false") == 0 || strcasecmp(text, "f") == 0
                       ? 0
                       : strtod(text, &end);
    bool is_number = !end || (end != text && !*end && fabs(value) < 1e6);
    return is_number && (option < FIRST_FIXED || value == OPTIONS[option].kaldi_default) ? value
                                                                                         : NAN;
}

static int refuse(const struct reading *r, const char *name, const char *text)
{
    SCOPED_FREE char *what = mem_printf(
        "%s%.*s=%.*s%s", strstr(name, "pitch") ? "pitch features (" : "", text_fit(name, 60), name,
        text_fit(text, 60), text, strstr(name, "pitch") ? ")" : "");
    return model_files_refuse(r->files, r->file, what, r->err);
}

static int set_option(struct reading *r, size_t option, const char *name, const char *text)
{
    r->values[option] = value_of(option, text);
    return isnan(r->values[option]) ? refuse(r, name, text) : 0;
}

/* Takes --name=value, or --name for true. Kaldi reads an underscore in a name as a dash. */
static int set_kaldi_option(struct reading *r, char *field)
{
    const char *name = strsep(&field, "=");
    const char *text = field ? field : "true";
    for (char *underscore; (underscore = strchr(name, '_'));)
        *underscore = '-';
    const char *bare = strncmp(name, "--", 2) == 0 && name[2] ? name + 2 : "?";
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        if (strcmp(bare, OPTIONS[i].kaldi_name) == 0)
            return set_option(r, i, name, text);
    }
    for (size_t i = 0; i < COUNT_OF(IDLE_OPTIONS); i++) {
        if (strcmp(bare, IDLE_OPTIONS[i]) == 0)
            return 0;
    }
    return refuse(r, name, text);
}

static int read_kaldi_file(struct reading *r, const char *file)
{
    SCOPED(buffer_free) struct buffer text = {0};
    r->file = file;
    if (model_files_read_text(r->files, file, &text, r->err))
        return -1;
    for (char *rest = text.data, *line; rest && (line = text_next_line(&rest));) {
        line[strcspn(line, "#")] = '\0';
        for (char *field; (field = text_next_field(&line));) {
            if (set_kaldi_option(r, field))
                return -1;
        }
    }
    return 0;
}

/* mfcc.conf is needed even if it is empty, since no other file tells C0 from energy. */
static int read_kaldi_files(struct reading *r)
{
    static const char *const OTHERS[] = {"cmvn_opts", "splice_opts", "delta_opts"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        if (model_files_have(r->files, OTHERS[i]) && read_kaldi_file(r, OTHERS[i]))
            return -1;
    }
    bool is_in_conf =
        !model_files_have(r->files, "mfcc.conf") && model_files_have(r->files, "conf/mfcc.conf");
    return read_kaldi_file(r, is_in_conf ? "conf/mfcc.conf" : "mfcc.conf");
}

/* MFA 1.0 has only the words "mfcc+deltas", and always adapts. */
static int read_mfa_features(struct reading *r, const struct mfa_meta *meta)
{
    const json_t *features = json_object_get(meta->fields, "features");
    const char *type = json_is_string(features) ? json_string_value(features)
                       : json_object_get(features, "type")
                           ? json_get_text(features, "type")
                           : json_get_text(features, "feature_type");
    r->file = meta->file;
    if (*type && strcmp(type, "mfcc") != 0 && strcmp(type, "mfcc+deltas") != 0)
        return refuse(r, "features", type);
    r->values[ADAPTED] = !json_is_object(features);
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        const char *text = *OPTIONS[i].mfa_name ? json_get_text(features, OPTIONS[i].mfa_name) : "";
        if (*text && strcmp(text, "null") != 0 && set_option(r, i, OPTIONS[i].mfa_name, text))
            return -1;
    }
    return 0;
}

/* Frames are always centred, as for drover's own models; a model cannot tell where the first one
 * began. Dither stands in for a floor on the energy, which only digital silence would reach. */
static struct feature_options features_of(const double *v)
{
    double samples = MAX(v[RATE] * v[LENGTH] / 1000, 1);
    double floor_dither = v[USE_ENERGY] != 0 ? sqrt(MAX(v[ENERGY_FLOOR], 0) / samples) : 0;
    return (struct feature_options){.sample_rate = (int32_t)v[RATE],
                                    .frame_shift_ms = v[SHIFT],
                                    .frame_length_ms = v[LENGTH],
                                    .cepstra = (int32_t)v[CEPSTRA],
                                    .mfcc_bins = (int32_t)v[BINS],
                                    .fbank_bins = (int32_t)v[BINS],
                                    .low_hz = v[LOW],
                                    .high_hz = v[HIGH],
                                    .dither = MAX(v[DITHER], floor_dither),
                                    .use_energy = v[USE_ENERGY] != 0,
                                    .squeeze = true,
                                    .cmvn = v[NORM_MEANS] == 0  ? CMVN_NONE
                                            : v[NORM_VARS] == 0 ? CMVN_MEAN
                                                                : CMVN_MEAN_AND_VARIANCE,
                                    .window = (enum window_type)v[WINDOW]};
}

static bool can_be_extracted(const struct feature_options *features)
{
    struct error ignored;
    struct extractor *trial =
        feature_options_are_in_range(features) ? extractor_new(features, &ignored) : NULL;
    extractor_free(trial);
    return trial != NULL;
}

int kaldi_options_read(struct kaldi_options *options, const struct model_files *files,
                       const struct mfa_meta *meta, struct error *err)
{
    enum { FBANK_BINS = 40 };
    struct reading r = {files, .err = err};
    const double *v = r.values;
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        r.values[i] = meta->file ? OPTIONS[i].mfa_default : OPTIONS[i].kaldi_default;
    if (meta->file ? read_mfa_features(&r, meta) : read_kaldi_files(&r))
        return -1;
    if (v[USE_ENERGY] != 0 && v[RAW_ENERGY] == 0)
        return refuse(&r, "raw-energy", "false");
    *options = (struct kaldi_options){r.file,
                                      features_of(v),
                                      v[LIFTER],
                                      v[SNIP_EDGES] != 0 ? (v[LENGTH] - v[SHIFT]) / 2 : 0,
                                      (int32_t)v[LEFT_CONTEXT],
                                      (int32_t)v[RIGHT_CONTEXT],
                                      (int32_t)v[DELTA_ORDER],
                                      v[ADAPTED] != 0 || v[FMLLR] != 0};
    if (!can_be_extracted(&options->features) || v[LENGTH] < v[SHIFT])
        return model_files_refuse(
            files, r.file, "a sample rate, frames or mel bins outside the usual ranges", err);
    /* The filterbank is for any network that is trained from this model. */
    struct feature_options finer = options->features;
    finer.fbank_bins = MAX(finer.mfcc_bins, FBANK_BINS);
    if (can_be_extracted(&finer))
        options->features = finer;
    return 0;
}
