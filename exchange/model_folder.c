#include "exchange/model_folder.h"

#include "acoustic/scores.h"
#include "base/files/user_cache.h"
#include "base/text.h"
#include "corpus/features/online_cmvn.h"
#include "exchange/kaldi_hclg.h"
#include "exchange/kaldi_lattice.h"
#include "exchange/lang_phones.h"
#include "exchange/nnet3.h"
#include "graph/fst/simplify.h"
#include "graph/fst/transducer.h"

#include <math.h>
#include <stdio.h>

/* Vosk takes each of the network's frames for 30 ms. */
enum { VOSK_FRAME_SHIFT_MS = 10 };

/* Vosk's online CMVN subtracts the global mean alone from a frame whose first value is at most 50,
 * which it takes for the C0 of silence. No log filterbank reaches that. So the filterbank follows a
 * column of log energy, which this floor holds at 69 and the network does not read. */
#define ENERGY_FLOOR 1e30F
enum { ENERGY_COLUMNS = 1 };

int model_folder_check_model(const struct model *model, const char *name, struct error *err)
{
    const struct feature_options *features = &model->features;
    if (!model->is_lfmmi || !model->nnet || !transition_model_suits(&model->hmm))
        return fail(err, FAULT_INPUT,
                    "%s is not an LF-MMI model, and Vosk has no front end for any other; train "
                    "with nnet.objective set to lf-mmi",
                    name);
    if (features->source != FROM_AUDIO)
        return fail(err, FAULT_INPUT,
                    "%s was trained on a feats.scp, so it does not know how its features are made; "
                    "train on the recordings, with a wav.scp and without input.features",
                    name);
    if (features->frame_shift_ms != VOSK_FRAME_SHIFT_MS)
        return fail(err, FAULT_INPUT,
                    "%s has a frame every %g ms, so Vosk's word times would be wrong; train with "
                    "features.frame_shift_ms set to %d",
                    name, features->frame_shift_ms, VOSK_FRAME_SHIFT_MS);
    if (features->sample_rate * VOSK_FRAME_SHIFT_MS % 1000 != 0)
        return fail(err, FAULT_INPUT,
                    "%s works at %d Hz, where %d ms is no whole number of samples, so Vosk's word "
                    "times would drift; train with features.sample_rate set to a multiple of 100",
                    name, features->sample_rate, VOSK_FRAME_SHIFT_MS);
    return 0;
}

int model_folder_check_folder(const char *folder, struct error *err)
{
    static const char *const PARTS[] = {"conf/mfcc.conf", "conf/pitch.conf", "ivector/final.ie",
                                        "rescore/G.carpa", "rnnlm/final.raw"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        if (path_exists(folder, PARTS[i]))
            return fail(err, FAULT_INPUT,
                        "%s/%s is part of another model, and Vosk would use it with this one; "
                        "export to another folder",
                        folder, PARTS[i]);
    }
    return 0;
}

static void write_front_end(const struct model *model, struct folder_files *files)
{
    const struct feature_options *f = &model->features;
    struct buffer text = {0};
    buffer_printf(&text,
                  "--sample-frequency=%d\n--frame-shift=%g\n--frame-length=%.9g\n"
                  "--num-mel-bins=%d\n--low-freq=%.9g\n--high-freq=%.9g\n--dither=%.9g\n"
                  "--snip-edges=false\n--allow-downsample=true\n--allow-upsample=true\n"
                  "# A constant first column, without which Vosk does not apply online CMVN\n"
                  "--use-energy=true\n--energy-floor=%g\n",
                  f->sample_rate, f->frame_shift_ms, f->frame_length_ms, f->fbank_bins, f->low_hz,
                  f->high_hz, f->dither, ENERGY_FLOOR);
    folder_write(files, "conf/fbank.conf", &text);
    buffer_printf(&text, "--cmn-window=%d\n--global-frames=%d\n", ONLINE_CMVN_WINDOW,
                  ONLINE_CMVN_GLOBAL_FRAMES);
    folder_write(files, "conf/online_cmvn.conf", &text);

    /* The sums and the count of one frame, and then its sums of squares. */
    int32_t bins = f->fbank_bins;
    int32_t width = ENERGY_COLUMNS + bins + 1;
    const float *cmvn = model->frontend.online_cmvn;
    SCOPED_FREE float *stats = mem_alloc(2 * (size_t)width, sizeof *stats);
    for (int32_t column = 0, bin = -ENERGY_COLUMNS; bin < bins; column++, bin++) {
        float deviation = bin < 0 ? 1 : 1 / cmvn[2 * bins + bin];
        stats[column] = bin < 0 ? logf(ENERGY_FLOOR) : cmvn[bin];
        stats[width + column] = stats[column] * stats[column] + deviation * deviation;
    }
    stats[width - 1] = 1;
    kaldi_put_matrix(kaldi_stream_open(&text, false), "", stats, 2, width);
    folder_write(files, "am/global_cmvn.stats", &text);
}

/* An utterance ends after silence or noise, but not after a word that the lexicon lacks. */
static void write_settings(const struct model_folder_options *o, struct folder_files *files)
{
    const struct hmm *hmm = &o->model->hmm;
    struct buffer text = {0};
    buffer_printf(&text,
                  "--acoustic-scale=1.0\n--frame-subsampling-factor=%d\n--beam=%g\n"
                  "--max-active=7000\n--lattice-beam=6\n--endpoint.silence-phones=1",
                  model_subsampling(o->model), o->beam);
    for (int32_t label = 2; label < phone_label(hmm->first_speech_phone, PLACE_GAP); label++) {
        if (label_phone(label) != PHONE_UNKNOWN)
            buffer_printf(&text, ":%d", label);
    }
    buffer_add_text(&text, "\n--endpoint.rule2.min-trailing-silence=0.5\n"
                           "--endpoint.rule3.min-trailing-silence=1.0\n"
                           "--endpoint.rule4.min-trailing-silence=2.0\n");
    folder_write(files, "conf/model.conf", &text);
}

/* The language model's weight goes into the network, so that the acoustic scale is always 1. */
static void write_acoustic_model(const struct model_folder_options *o,
                                 const struct transition_model *transitions,
                                 struct folder_files *files)
{
    const struct model *model = o->model;
    struct buffer bytes = {0};
    struct kaldi_stream s = kaldi_stream_open(&bytes, true);
    transition_model_write(transitions, s);
    nnet3_write_chain(model->nnet, model->frontend.online_cmvn + model->features.fbank_bins,
                      ENERGY_COLUMNS, LFMMI_DECODING_WEIGHT / o->lm_weight, s);
    folder_write(files, "am/final.mdl", &bytes);
    kaldi_tree_write(&model->hmm, &bytes);
    folder_write(files, "am/tree", &bytes);
    buffer_printf(&bytes, "%d\n", model_subsampling(model));
    folder_write(files, "am/frame_subsampling_factor", &bytes);
}

static int write_symbols(const struct lexicon *lexicon, struct folder_files *files,
                         struct error *err)
{
    struct buffer text = {0};
    kaldi_lattice_write_words(&lexicon->words, &text);
    folder_write(files, "words.txt", &text);
    SCOPED(lang_phones_free) struct lang_phones phones = {.is_of_model = true};
    if (lang_phones_number(&phones, lexicon, &(struct arc_list){0}, true, err))
        return -1;
    lang_phones_write(&phones, lexicon, true, files);
    return 0;
}

/* The user's cache has the same graphs for decoding and for this. */
static void find_or_compile(const struct model_folder_options *o, const struct lexicon *lexicon,
                            const struct arc_list *g, struct buffer *stored)
{
    struct digest key =
        user_cache_key(decoding_graph_key(lexicon, o->optionals, g, &o->model->hmm));
    if (user_cache_get(&key, stored))
        return;
    SCOPED(decoding_graph_free) struct decoding_graph graph = {0};
    decoding_graph_compile(&graph, lexicon, o->optionals, g, &o->model->hmm);
    buffer_free(stored);
    *stored = artifact_begin(o->hclg_format);
    hclg_write_words(&lexicon->words, stored);
    decoding_graph_write(&graph, stored);
    user_cache_put(&key, stored, USER_CACHE_BYTES_MAX);
}

/* Gives a lexicon with the model's phones, and its stored graph. */
static int compile_graph(const struct model_folder_options *o, struct lexicon *lexicon,
                         struct buffer *stored, struct model_folder_report *report,
                         struct error *err)
{
    const struct hmm *hmm = &o->model->hmm;
    SCOPED(arena_free) struct arena arena = {0};
    struct grammar grammar = {0};
    const char *lacking = "";
    bool failed =
        grammar_from_arpa(&grammar, o->lm, o->dictionary, &report->lm_words, &arena, err) ||
        grammar_keep_phones(&grammar.lexicon, &hmm->phones, hmm->first_speech_phone, lexicon,
                            &lacking, err);
    report->pronunciations_dropped =
        (int32_t)(grammar.lexicon.pronunciations.count - lexicon->pronunciations.count);
    snprintf(report->lacking_phone, sizeof report->lacking_phone, "%.*s",
             text_fit(lacking, sizeof report->lacking_phone - 1), lacking);
    lexicon_free(&grammar.lexicon);
    if (!failed)
        find_or_compile(o, lexicon, &grammar.g, stored);
    return failed ? -1 : 0;
}

static int write_graph(const struct model_folder_options *o,
                       const struct transition_model *transitions, struct folder_files *files,
                       struct model_folder_report *report, struct error *err)
{
    SCOPED(lexicon_free) struct lexicon lexicon = {0};
    SCOPED(buffer_free) struct buffer stored = {0};
    struct reader in;
    if (compile_graph(o, &lexicon, &stored, report, err) || write_symbols(&lexicon, files, err) ||
        artifact_open(&stored, o->hclg_format, "the decoding graph", &in, err))
        return -1;
    SCOPED(symbols_free) struct symbols words = {0};
    struct decoding_graph graph = hclg_read(&in, &o->model->hmm, &words);
    SCOPED(arcs_free) struct arc_list hclg = kaldi_hclg(&graph, transitions, o->word_penalty);
    buffer_free(&stored);
    report->words = lexicon.words.count;
    report->states = hclg.state_count;
    struct buffer bytes = {0};
    int status = arcs_write_const_fst(&hclg, &bytes, err);
    folder_write(files, "HCLG.fst", &bytes);
    return status;
}

int model_folder_make(const struct model_folder_options *options, struct folder_files *files,
                      struct model_folder_report *report, struct error *err)
{
    SCOPED(transition_model_free)
    struct transition_model transitions = transition_model_make(&options->model->hmm);
    write_front_end(options->model, files);
    write_settings(options, files);
    write_acoustic_model(options, &transitions, files);
    files->prefix = "graph/";
    return write_graph(options, &transitions, files, report, err);
}
