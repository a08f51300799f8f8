/* Reading Kaldi's and MFA's models, against what Kaldi itself computes with them. */
#include "acoustic/frontend.h"
#include "base/files/file.h"
#include "base/text.h"
#include "corpus/audio/audio.h"
#include "corpus/features/cmvn.h"
#include "exchange/kaldi_model/mixtures.h"
#include "exchange/model_file.h"
#include "tests/support/backends.h"
#include "tests/support/kaldi_models.h"
#include "tests/support/program.h"

#include <unistd.h>

static struct model model_at(const char *path)
{
    struct model model = {0};
    assert_ok(model_read_file(path, &model, &test_error));
    return model;
}

static void expect_refused(const char *path, const char *part)
{
    SCOPED(model_free) struct model model = {0};
    require(model_read_file(path, &model, &test_error) && test_error.fault == FAULT_INPUT);
    assert_contains(test_error.message, part);
}

/* Of the recording that frames.txt describes. */
static float *features_of(const struct model *model, struct backend *backend, int32_t *frames)
{
    const struct feature_options *o = &model->features;
    struct audio audio = {0};
    struct workspace space;
    struct extractor *extractor = extractor_new(o, &test_error);
    assert_ok(audio_read(&(struct audio_source){.path = fixture_path("0.1.0/corpus/s0/u00.wav")},
                         o->sample_rate, &audio, &test_error));
    assert_ok(extractor_open_space(extractor, &space, backend, &test_error));
    *frames = extractor_frames(extractor, audio.samples.count);
    struct feature_rows rows = {arena_new(&test_arena, float, (*frames * o->cepstra)),
                                arena_new(&test_arena, float, (*frames * o->fbank_bins)),
                                arena_new(&test_arena, float, *frames), NULL};
    assert_ok(extractor_run(extractor, &space,
                            &(struct waveform){audio.samples.items, audio.samples.count, 0}, 1,
                            rows, &test_error));
    workspace_close(&space);
    extractor_free(extractor);
    free(audio.samples.items);
    uint8_t *loudness = arena_new(&test_arena, uint8_t, *frames);
    double *sums = arena_new(&test_arena, double, cmvn_sums_length(o->cepstra));
    float *cmvn = arena_new(&test_arena, float, 2 * o->cepstra);
    detect_speech(rows.log_energy, *frames, loudness);
    cmvn_sums_add_kind(sums, rows.mfcc, *frames, o->cepstra, loudness, o->cmvn);
    cmvn_from_sums(sums, sums, o->cepstra, cmvn);
    struct utterance u = {.frames = *frames,
                          .mfcc = rows.mfcc,
                          .fbank = rows.fbank,
                          .mfcc_cmvn = cmvn,
                          .fbank_cmvn = cmvn};
    return frontend_features(&model->frontend, &(struct shard){.cepstra = o->cepstra}, &u, 0,
                             *frames);
}

static int32_t label_named(const struct hmm *hmm, char *name)
{
    const char *stem = strsep(&name, "_");
    int32_t phone = symbols_find(&hmm->phones, stem);
    require(phone >= 0);
    return phone_label(phone, name ? (enum place)(PLACE_BEGIN + strcspn("BEIS", name)) : PLACE_GAP);
}

/* Each frame's likelihood rests on the features, the transform, the tree and the GMM. It differs
 * from Kaldi's by a constant, since the features are scaled. */
static void expect_likelihoods(const char *path, const char *listing, struct backend *backend)
{
    SCOPED(model_free) struct model model = model_at(path);
    int32_t frames = 0;
    SCOPED_FREE float *features = features_of(&model, backend, &frames);
    struct segment *segments = arena_new(&test_arena, struct segment, frames);
    struct alignment alignment = {.segments = segments};
    int32_t *states = arena_new(&test_arena, int32_t, frames);
    double *expected = arena_new(&test_arena, double, frames);
    char *text = read_text(fixture_path(listing));
    assert_int_equal(count_of(text, "\n"), frames);
    for (int32_t t = 0; t < frames; t++) {
        char *line = text_next_line(&text);
        alignment.segment_count = 1 + (int32_t)strtol(text_next_field(&line), NULL, 10);
        segments[alignment.segment_count - 1] =
            (struct segment){label_named(&model.hmm, text_next_field(&line)), .path_end = t + 1};
        states[t] = (int32_t)strtol(text_next_field(&line), NULL, 10);
        expected[t] = strtod(text_next_field(&line), NULL);
    }
    double constant = NAN;
    for (int32_t i = 0, t = 0; i < alignment.segment_count; i++) {
        struct context context = alignment_context(&alignment, &model.hmm, i);
        struct phone_hmm phone = hmm_phone(&model.hmm, label_phone(segments[i].label));
        for (; t < segments[i].path_end; t++) {
            int32_t pdf = tree_pdf(&model.hmm.tree, phone.states[states[t]].root, &context);
            float score = 0;
            gmm_score(model_gmm(&model, false), features + t * model.gmm.dim, 1, &pdf, 1, &score);
            constant = t == 0 ? score - expected[t] : constant;
            assert_near(score - constant, expected[t], 0.03);
        }
    }
}

static void likelihoods_are_kaldis(void **state)
{
    struct backend *backend = backend_of(state);
    const char *mfa = kaldi_model_as_mfa("meta.json", MFA_3_META);
    expect_likelihoods(fixture_path("kaldi/mono"), "kaldi/mono/frames.txt", backend);
    expect_likelihoods(fixture_path("kaldi/sat"), "kaldi/sat/frames.txt", backend);
    expect_likelihoods(mfa, "kaldi/sat/frames.txt", backend);
    expect_likelihoods(zip_folder(mfa, "../german/"), "kaldi/sat/frames.txt", backend);
}

static double share_of(const struct hmm *hmm, const char *phone, int32_t from, int32_t to)
{
    struct phone_hmm own = hmm_phone(hmm, symbols_find(&hmm->phones, phone));
    for (const struct transition *t = own.transitions; t < own.transitions_end; t++) {
        if (t->from == from && t->to == to)
            return t->share;
    }
    return 0;
}

static void transitions_are_the_trained_ones(void **state)
{
    SCOPED(model_free) struct model model = model_at(fixture_path("kaldi/mono"));
    const struct hmm *hmm = &model.hmm;
    /* Of transition ids 1 to 4, which leave silence's first state, and 37 to 41, of `a`. */
    double p[42];
    char *text = strstr(read_text(fixture_path("kaldi/mono/final.mdl")), "[ 0 ") + 1;
    for (size_t id = 0; id < COUNT_OF(p); id++)
        p[id] = exp(strtod(text, &text));
    int32_t a = symbols_find(&hmm->phones, "a");
    assert_near(hmm->loops[0], p[1] / (p[1] + p[2] + p[3] + p[4]), 1e-4);
    assert_near(share_of(hmm, "SIL", 0, 3), p[4] / (p[2] + p[3] + p[4]), 1e-4);
    assert_near(share_of(hmm, "a", 0, 3), p[39] / (p[37] + p[38] + p[39]), 1e-4);
    assert_near(hmm->loops[hmm->first_pdf[a] + 1], p[40], 1e-4);
    require(!hmm_phone(hmm, a).states[0].loops && !hmm_has_context(hmm) && !model.is_adapted);
}

static const char *with_file(const char *model, const char *name, const char *text)
{
    const char *folder = kaldi_model_copy(model);
    require(text ? write_text(output_file(folder, name), text) != NULL
                 : remove(output_file(folder, name)) == 0);
    return folder;
}

/* The text model, with the first `old` of a file replaced. */
static const char *edited(const char *name, const char *old, const char *new)
{
    const char *text = read_text(output_file(fixture_path("kaldi/mono"), name));
    const char *at = strstr(text, old);
    require(at);
    return with_file(
        "mono", name,
        arena_printf(&test_arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old)));
}

static void expect_built_ins(const char *path, const char *expected)
{
    SCOPED(model_free) struct model model = model_at(path);
    SCOPED(buffer_free) struct buffer names = {0};
    for (int32_t phone = 0; phone <= model.hmm.first_speech_phone; phone++)
        buffer_printf(&names, "%s ", model.hmm.phones.names[phone]);
    assert_string_equal(buffer_text(&names), expected);
    assert_int_equal(model.hmm.first_pdf[PHONE_NOISE] + 1, model.hmm.first_pdf[PHONE_UNKNOWN]);
}

static void silence_noise_and_unknown_are_found_or_made(void **state)
{
    expect_built_ins(fixture_path("kaldi/sat"), "SIL nsn SPN a ");
    expect_built_ins(edited("phones.txt", "SPN", "NSN"), "SIL NSN spn a ");
    expect_built_ins(edited("phones.txt", "SPN", "laughter"), "SIL nsn spn laughter a ");
    expect_built_ins(edited("phones.txt", "SIL", "quiet"), "quiet nsn SPN a ");
}

static void meta_files_are_followed(void **state)
{
    SCOPED(model_free) struct model recent = model_at(kaldi_model_as_mfa("meta.json", MFA_3_META));
    assert_string_equal(recent.language, "de");
    assert_near(json_get_real(json_array_get(recent.optional, 0), "probability"), 0.25, 0);
    require(recent.is_adapted && recent.toolkit_lead_ms == 0);

    const char *folder = kaldi_model_as_mfa("meta.yaml", MFA_1_META);
    require(remove(output_file(folder, "phones.txt")) == 0);
    SCOPED(model_free) struct model old = model_at(zip_folder(folder, ""));
    require(old.toolkit_lead_ms == 7.5 && old.features.high_hz == 7800 && !old.language);
    assert_string_equal(old.hmm.phones.names[PHONE_SILENCE], "sil");
    for (int32_t phone = old.hmm.first_speech_phone; phone < recent.hmm.phones.count; phone++)
        assert_string_equal(old.hmm.phones.names[phone], recent.hmm.phones.names[phone]);
}

static void what_is_not_supported_is_named(void **state)
{
    static const char *const METAS[][2] = {
        {"{\"features\": {\"use_pitch\": true}}", "pitch features"},
        {"features: {pitch: true}", "pitch features"},
        {"features: {ivectors: true}", "ivectors=true"},
        {"features: {type: plp}", "features=plp"},
        {"architecture: nnet", "architecture 'nnet'"}};
    for (size_t i = 0; i < COUNT_OF(METAS); i++)
        expect_refused(kaldi_model_as_mfa("meta.json", METAS[i][0]), METAS[i][1]);
    expect_refused(edited("mfcc.conf", "num-ceps=6", "num-ceps=3"), "pitch features (3 beside");
    expect_refused(with_file("sat", "mfcc.conf", "--num-ceps=10"), "pitch features (3 beside");
    expect_refused(edited("mfcc.conf", "dither=0", "htk_compat"), "--htk-compat=true");
    expect_refused(edited("mfcc.conf", "hamming", "blackman"), "--window-type=blackman");
    expect_refused(edited("mfcc.conf", "dither=0", "sample-frequency=9"), "sample rate");
    expect_refused(edited("cmvn_opts", "norm-vars=true", "skip-dims=0"), "--skip-dims=0");
    expect_refused(edited("delta_opts", "=1", "=3"), "--delta-order");
    expect_refused(edited("tree", " 1 0 ", " 5 2 "), "context wider");
    expect_refused(edited("final.mdl", "<DIMENSION>", "<Nnet3>"), "nnet3");
    expect_refused(edited("final.mdl", "<PdfClass>", "<ForwardPdfClass>"), "chain model");
    expect_refused(edited("final.mdl", "<Transition> 4 0.75", "<Transition> 0 0.75"), "leads back");
    write_text(scratch("vosk/am/final.mdl"), "");
    expect_refused(scratch("vosk"), "nnet3");
}

static void missing_and_foreign_files_are_named(void **state)
{
    expect_refused(with_file("sat", "final.mdl", NULL), "holds no final.mdl");
    expect_refused(with_file("sat", "mfcc.conf", NULL), "lacks the file mfcc.conf");
    expect_refused(with_file("sat", "phones.txt", NULL), "lacks the file phones.txt");
    expect_refused(with_file("sat", "final.mat", NULL), "final.mat");
    expect_refused(fixture_path("kaldi/sat/final.mdl"), "the folder that holds");
    static const char *const FOREIGN[][2] = {
        {"tree", "tree"}, {"phones.txt", "phones.txt"}, {"final.mdl", "final.alimdl"}};
    for (size_t i = 0; i < COUNT_OF(FOREIGN); i++) {
        const char *text = read_text(output_file(fixture_path("kaldi/mono"), FOREIGN[i][0]));
        expect_refused(with_file("sat", FOREIGN[i][1], text),
                       arena_printf(&test_arena, "%s does not belong", FOREIGN[i][1]));
    }
}

/* `file` is the model, or one of its files. */
static void expect_refused_when_cut(const char *model, const char *file)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    assert_ok(file_read(file, 1 << 20, &bytes, &test_error));
    for (size_t size = 2; size + 20 < bytes.size; size += 1 + size / 4) {
        write_bytes(file, bytes.data, size);
        expect_refused(model, "cut short");
    }
    write_bytes(file, bytes.data, bytes.size);
}

static void damaged_and_oversized_files_are_refused(void **state)
{
    static const char *const FILES[][2] = {{"sat", "final.mdl"},
                                           {"sat", "tree"},
                                           {"sat", "final.mat"},
                                           {"mono", "final.mdl"},
                                           {"mono", "tree"}};
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        const char *folder = kaldi_model_copy(FILES[i][0]);
        expect_refused_when_cut(folder, output_file(folder, FILES[i][1]));
    }
    expect_refused(edited("final.mdl", "<INV_VARS>  [\n  ", "<INV_VARS>  [\n  -"), "damaged");
    expect_refused(kaldi_model_as_mfa("meta.json", "{\"features\": {"), "damaged");
    expect_refused(kaldi_model_as_mfa("meta.json", "a: [[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]"),
                   "damaged");

    const char *zip = zip_folder(kaldi_model_copy("sat"), "m/");
    expect_refused_when_cut(zip, zip);
    SCOPED(buffer_free) struct buffer bytes = {0};
    assert_ok(file_read(zip, 1 << 20, &bytes, &test_error));
    bytes.data[5000] ^= 1;
    expect_refused(write_bytes(zip, bytes.data, bytes.size), "damaged");

    const char *folder = kaldi_model_copy("sat");
    require(truncate(output_file(folder, "phones.txt"), 5 << 20) == 0);
    expect_refused(zip_folder(folder, "m/"), "phones.txt: larger than the limit");
    require(truncate(output_file(folder, "final.mdl"), 1 << 30) == 0);
    expect_refused(folder, "final.mdl: larger than the limit");
}

static void a_large_mixture_keeps_its_moments(void **state)
{
    enum { COUNT = 3 * MIXTURE_MAX };
    struct mixtures mixtures = {.dim = 1};
    double moments[3] = {0};
    for (int i = 0; i < COUNT; i++) {
        float *gaussian = mixtures_extend(&mixtures);
        memcpy(gaussian, (float[]){(float)(1 + i % 7), (float)i / 10, 2}, 3 * sizeof *gaussian);
        moments[0] += gaussian[0];
        moments[1] += gaussian[0] * gaussian[1];
        moments[2] += gaussian[0] * (2 + gaussian[1] * gaussian[1]);
    }
    mixtures_close(&mixtures, MIXTURE_MAX);
    SCOPED(gmm_free) struct gmm gmm = {0};
    SCOPED(gmm_free) struct gmm whole = {0};
    mixtures_move_to(&mixtures, &gmm);
    gmm_coarsen(&whole, &gmm);
    double mean = moments[1] / moments[0];
    assert_int_equal(gmm_size(&gmm), MIXTURE_MAX);
    assert_near(whole.parameters[1], mean, 1e-3);
    assert_near(whole.parameters[2], moments[2] / moments[0] - mean * mean, 1e-2);
}

/* Given a folder, it writes there the speech that the models were trained on. */
int main(int argc, char **argv)
{
    if (argc > 1) {
        speech_make("training", 3, 14, 1);
        return script_run(arena_printf(&test_arena, "cp -r \"$1/training\" '%s'", argv[1])).status;
    }
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(likelihoods_are_kaldis),
        cmocka_unit_test(transitions_are_the_trained_ones),
        cmocka_unit_test(silence_noise_and_unknown_are_found_or_made),
        cmocka_unit_test(meta_files_are_followed),
        cmocka_unit_test(what_is_not_supported_is_named),
        cmocka_unit_test(missing_and_foreign_files_are_named),
        cmocka_unit_test(damaged_and_oversized_files_are_refused),
        cmocka_unit_test(a_large_mixture_keeps_its_moments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
