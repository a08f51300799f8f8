/* The models that Kaldi trained on the synthetic speech; see tests/fixtures/kaldi/train. */
#ifndef DROVER_TESTS_SUPPORT_KALDI_MODELS_H
#define DROVER_TESTS_SUPPORT_KALDI_MODELS_H

/* A path below tests/fixtures. */
const char *fixture_path(const char *name);
/* Copies "sat" or "mono" to a new scratch folder, and returns that. */
const char *kaldi_model_copy(const char *name);
/* A copy of "sat" as MFA would keep it: with lda.mat, and this meta file in place of the options.
 */
const char *kaldi_model_as_mfa(const char *meta_name, const char *meta);
/* Zips a folder's files, with `prefix` before their names, and returns the archive's path. */
const char *zip_folder(const char *folder, const char *prefix);

#define MFA_3_META                                                                                 \
    "{\"architecture\": \"gmm-hmm\", \"training\": {\"average_log_likelihood\": NaN}, "            \
    "\"language\": \"german\", \"features\": {\"type\": \"mfcc\", \"use_energy\": false, "         \
    "\"snip_edges\": false, \"dither\": 0.0, \"high_frequency\": 8000, \"uses_splices\": false, "  \
    "\"use_pitch\": false, \"splice_left_context\": 2, \"splice_right_context\": 1}, "             \
    "\"oov_phone\": \"SPN\", \"silence_probability\": 0.25, \"final_silence_correction\": null}"
#define MFA_1_META                                                                                 \
    "architecture: gmm-hmm\nfeatures: {splice_left_context: 2, splice_right_context: 1}\n"         \
    "phones: [s, o, m, l, k, i, e, a]\nversion: 1.1.0\n"

#endif
