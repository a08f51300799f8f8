/* Compares drover's filterbank and its decoding scores with what Kaldi computes, with --dither=0,
 * from an exported model. Exits with 1 if either differs by more than its tolerance.
 *
 * usage: kaldi_outputs MODEL WAV_FOLDER FBANK_ARK OUTPUTS_ARK   (the audio is WAV_FOLDER/KEY.wav)
 */
#include <math.h>
#include <stdio.h>

#include "acoustic/scores.h"
#include "base/settings/defaults.h"
#include "corpus/audio/audio.h"
#include "corpus/kaldi/table.h"
#include "exchange/model_file.h"

#define FBANK_TOLERANCE 0.01
/* drover rounds the network's inputs to 16 bits. */
#define OUTPUT_TOLERANCE 0.05

struct comparison {
    struct model model;
    struct extractor *extractor;
    struct workspace space;
    struct audio audio;
    struct matrix fbank, outputs; /* Kaldi's */
    size_t frames;
    double fbank_error, output_error;
};

static void keep_largest(double *largest, double difference)
{
    *largest = fabs(difference) <= *largest ? *largest : fabs(difference);
}

/* A constant that is added to all scores of a frame changes no search. */
static int compare_scores(struct comparison *c, struct utterance *u, struct arena *arena,
                          struct error *err)
{
    const struct feature_options *features = &c->model.features;
    struct shard shard = {1, u, extractor_frame_seconds(c->extractor), features->cepstra,
                          .fbank_bins = features->fbank_bins};
    shard_subsample(&shard, model_subsampling(&c->model), arena);
    int32_t pdfs = c->model.hmm.pdf_count;
    int32_t frames = MIN(u->frames, c->outputs.rows);
    if (c->outputs.columns != pdfs || c->outputs.rows - frames > 1 || frames < u->frames)
        return fail(err, FAULT_INPUT, "Kaldi's outputs have another shape");
    struct scorer *scorer = scorer_new(
        &(struct scorer_options){&c->model, &shard, SCORER_NNET, .use = FOR_DECODING}, NULL, err);
    if (!scorer)
        return -1;
    float *ours = arena_new(arena, float, (size_t)frames *(size_t)pdfs);
    scorer_score(scorer, &(struct score_request){u, 0, frames, pdfs, .scores = ours}, 1);
    scorer_free(scorer);
    /* drover leaves out the features after its last whole frame, which Kaldi's last ones see. */
    frames = MAX(frames - c->model.nnet->right / model_subsampling(&c->model) - 1, 0);
    /* An exported network has the language model's weight in it. */
    double lm_weight = default_decoding_weights("nnet", true).lm_weight;
    const float *theirs = c->outputs.values.items;
    for (int32_t t = 0; t < frames; t++, ours += pdfs, theirs += pdfs) {
        for (int32_t pdf = 1; pdf < pdfs; pdf++)
            keep_largest(&c->output_error,
                         (ours[pdf] - ours[0]) / lm_weight - (theirs[pdf] - theirs[0]));
    }
    c->frames += (size_t)frames;
    return 0;
}

static int compare(struct comparison *c, const char *folder, const char *key, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct feature_options *features = &c->model.features;
    struct audio_source source = {.path = arena_printf(&arena, "%s/%s.wav", folder, key)};
    if (audio_read(&source, features->sample_rate, &c->audio, err))
        return -1;
    int32_t frames = extractor_frames(c->extractor, c->audio.samples.count);
    if (c->fbank.rows != frames || c->fbank.columns != 1 + features->fbank_bins)
        return fail(err, FAULT_INPUT, "%s: Kaldi's filterbank has another shape", key);
    struct feature_rows rows = {arena_new(&arena, float, (size_t)frames *(size_t)features->cepstra),
                                arena_new(&arena, float, c->fbank.values.count),
                                arena_new(&arena, float, frames), NULL};
    struct waveform wave = {c->audio.samples.items, c->audio.samples.count, 0};
    if (extractor_run(c->extractor, &c->space, &wave, 1, rows, err))
        return -1;
    /* Each of Kaldi's rows starts with the constant that the exported settings add. */
    size_t bins = (size_t)features->fbank_bins;
    for (size_t i = 0; i < (size_t)frames * bins; i++)
        keep_largest(&c->fbank_error, rows.fbank[i] - c->fbank.values.items[i + i / bins + 1]);
    struct utterance u = {.problem = "",
                          .frames = frames,
                          .mfcc = rows.mfcc,
                          .fbank = rows.fbank,
                          .loudness = arena_new(&arena, uint8_t, frames),
                          .mfcc_cmvn = arena_new(&arena, float, 2 * features->cepstra)};
    return compare_scores(c, &u, &arena, err);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: kaldi_outputs MODEL WAV_FOLDER FBANK_ARK OUTPUTS_ARK\n", stderr);
        return 2;
    }
    struct error err;
    static struct comparison c;
    static struct kaldi_table fbank, outputs;
    bool failed = model_read_file(argv[1], &c.model, &err);
    c.model.features.dither = 0;
    failed = failed || !(c.extractor = extractor_new(&c.model.features, &err)) ||
             extractor_open_space(c.extractor, &c.space, NULL, &err);
    kaldi_table_open(&fbank, argv[3], false, "");
    kaldi_table_open(&outputs, argv[4], false, "");
    while (!failed && kaldi_table_next(&fbank) && kaldi_table_next(&outputs)) {
        matrix_read(&fbank.ark, &c.fbank);
        matrix_read(&outputs.ark, &c.outputs);
        failed = compare(&c, argv[2], buffer_text(&fbank.ark.key), &err);
    }
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    else
        printf("Largest difference from Kaldi over %zu frames: %.2g in the filterbank, %.2g in the "
               "network's outputs\n",
               c.frames, c.fbank_error, c.output_error);
    return failed || c.frames == 0 || !(c.fbank_error <= FBANK_TOLERANCE) ||
           !(c.output_error <= OUTPUT_TOLERANCE);
}
