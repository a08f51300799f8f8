#include "exchange/kaldi_model/kaldi_model.h"

#include "base/files/inputs.h"
#include "exchange/kaldi_model/hmm_import.h"
#include "exchange/kaldi_model/projection.h"

/* A Vosk folder has its final.mdl one level down. */
static int refuse_vosk(const char *folder, struct error *err)
{
    struct input_info info;
    if (input_inspect(path_printf("%s/am/final.mdl", folder).text, &info) != 0)
        return 0;
    return model_files_refuse(&(struct model_files){.path = folder}, "am/final.mdl",
                              "an nnet3 network", err);
}

/* final.alimdl has the pdfs of final.mdl, trained again on features with no fMLLR. */
static int read_unadapted(struct mdl_file *unadapted, const struct mdl_file *mdl,
                          const struct model_files *files, struct error *err)
{
    if (!model_files_have(files, "final.alimdl"))
        return 0;
    if (mdl_file_read(unadapted, files, "final.alimdl", err))
        return -1;
    bool agrees = unadapted->pdfs.dim == mdl->pdfs.dim &&
                  unadapted->pdfs.ends.count == mdl->pdfs.ends.count &&
                  unadapted->triples.count == mdl->triples.count &&
                  unadapted->pdfs.parameters.count <= 2 * mdl->pdfs.parameters.count;
    return agrees ? 0 : model_files_mismatch(files, "final.alimdl", err);
}

/* MFA learns how often a pause follows a word. */
static json_t *optional_symbols(const struct phone_set *phones, const struct mfa_meta *meta)
{
    json_t *silence =
        json_pack("{s:s,s:s}", "name", "silence", "phone", phones->names.names[PHONE_SILENCE]);
    double probability = strtod(json_get_text(meta->fields, "silence_probability"), NULL);
    if (probability > 0)
        json_set_real(silence, "probability", CLAMP(probability, 0.01, 0.9));
    return json_pack("[o,{s:s,s:s}]", silence, "name", "noise", "phone",
                     phones->names.names[PHONE_NOISE]);
}

int kaldi_model_read(const char *path, bool is_folder, struct model *model, struct error *err)
{
    SCOPED(model_files_close) struct model_files files = {0};
    SCOPED(mfa_meta_free) struct mfa_meta meta = {0};
    SCOPED(mdl_file_free) struct mdl_file mdl = {0};
    SCOPED(mdl_file_free) struct mdl_file unadapted = {0};
    SCOPED(phone_set_free) struct phone_set phones = {0};
    SCOPED(kaldi_tying_free) struct kaldi_tying tying = {0};
    struct kaldi_options options;
    if ((is_folder && refuse_vosk(path, err)) || model_files_open(&files, path, is_folder, err) ||
        mfa_meta_read(&meta, &files, err) || mdl_file_read(&mdl, &files, "final.mdl", err) ||
        kaldi_options_read(&options, &files, &meta, err) ||
        read_unadapted(&unadapted, &mdl, &files, err) ||
        projection_import(&model->frontend, &mdl.pdfs, &unadapted.pdfs, &options, &files, err) ||
        phone_set_read(&phones, &mdl, &meta, &files, err) ||
        kaldi_tying_make(&tying, &mdl, &phones, &files, err) ||
        hmm_import(&model->hmm, &mdl, &phones, &tying, options.features.frame_shift_ms / 1000,
                   &files, err))
        return -1;
    kaldi_tying_apply(&tying, &mdl.pdfs, &model->gmm);
    if (unadapted.pdfs.dim > 0)
        kaldi_tying_apply(&tying, &unadapted.pdfs, &model->unadapted_gmm);
    model->features = options.features;
    model->is_imported = true;
    model->toolkit_lead_ms = options.lead_ms;
    model->scorer = SCORER_GMM;
    model->gmm_passes = 1; /* with none, its durations would be taken for untrained */
    model->is_adapted = options.is_adapted || unadapted.pdfs.dim > 0;
    model->optional = optional_symbols(&phones, &meta);
    model->language = mfa_meta_language(&meta);
    return 0;
}
