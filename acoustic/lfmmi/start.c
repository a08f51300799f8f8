#include "acoustic/lfmmi/start.h"

#include "acoustic/frontend.h"
#include "corpus/features/cmvn.h"
#include "corpus/features/online_cmvn.h"

enum { BLOCK_FRAMES = 4096 };

static size_t fbank_sums_length(const struct lfmmi_sums *sums)
{
    return cmvn_sums_length(sums->aligning->features.fbank_bins);
}

struct lfmmi_sums lfmmi_sums_start(const struct model *aligning)
{
    const struct symbols *phones = &aligning->hmm.phones;
    struct lfmmi_sums sums = {aligning,
                              .contexts = {.dim = aligning->frontend.dim, .ignores_right = true}};
    SCOPED_FREE struct topology *topologies = mem_alloc((size_t)phones->count, sizeof *topologies);
    for (int32_t phone = 0; phone < phones->count; phone++)
        topologies[phone] = TOPOLOGY_LFMMI;
    hmm_compile(&sums.monophones, phones, aligning->hmm.first_speech_phone, topologies);
    sums.fbank = mem_alloc(2 * fbank_sums_length(&sums), sizeof *sums.fbank);
    return sums;
}

void lfmmi_sums_free(struct lfmmi_sums *sums)
{
    hmm_free(&sums->monophones);
    tree_stats_free(&sums->contexts);
    free(sums->fbank);
    free(sums->strings.labels.items);
}

/* A phone's forward pdf will score its first frames, and its self-loop pdf the rest. */
static void add_contexts(struct lfmmi_sums *sums, const struct shard *shard,
                         const struct utterance *u)
{
    struct alignment roots = u->alignment;
    SCOPED_FREE int32_t *pdfs = mem_alloc((size_t)roots.frames, sizeof *pdfs);
    for (int32_t i = 0, t = 0; i < roots.segment_count; i++) {
        int32_t first_root = sums->monophones.first_pdf[label_phone(roots.segments[i].label)];
        for (int32_t start = t; t < roots.segments[i].path_end; t++)
            pdfs[t] = first_root +
                      (t - start < LFMMI_SUBSAMPLING ? LFMMI_FORWARD_CLASS : LFMMI_LOOP_CLASS);
    }
    roots.pdfs = pdfs;
    for (int32_t first = 0; first < roots.frames; first += BLOCK_FRAMES) {
        int32_t count = MIN(BLOCK_FRAMES, roots.frames - first);
        SCOPED_FREE float *features =
            frontend_features(&sums->aligning->frontend, shard, u, first, count);
        tree_stats_add(&sums->contexts, &sums->monophones, &roots, features, first, count);
    }
}

static void add_all_frames(double *sums, const float *rows, int32_t frames, int32_t dim,
                           const uint8_t *loudness)
{
    cmvn_sums_add(sums, rows, frames, dim, loudness, true);
    cmvn_sums_add(sums, rows, frames, dim, loudness, false);
}

/* The global mean is not known yet, so the mean so far stands in for it. */
static void add_fbank(struct lfmmi_sums *sums, const struct utterance *u)
{
    int32_t bins = sums->aligning->features.fbank_bins;
    SCOPED_FREE float *cmvn = mem_alloc(2 * (size_t)bins, sizeof *cmvn);
    SCOPED_FREE float *rows = mem_alloc((size_t)BLOCK_FRAMES * (size_t)bins, sizeof *rows);
    add_all_frames(sums->fbank, u->fbank, u->frames, bins, u->loudness);
    cmvn_from_sums(sums->fbank, sums->fbank, bins, cmvn);
    for (int32_t first = 0; first < u->frames; first += BLOCK_FRAMES) {
        int32_t count = MIN(BLOCK_FRAMES, u->frames - first);
        online_cmvn_apply(u->fbank, first, count, bins, cmvn, rows);
        add_all_frames(sums->fbank + fbank_sums_length(sums), rows, count, bins,
                       u->loudness + first);
    }
}

void lfmmi_sums_accumulate(struct lfmmi_sums *sums, const struct shard *shard)
{
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        if (*u->problem)
            continue;
        phone_strings_add(&sums->strings, &u->alignment);
        add_contexts(sums, shard, u);
        if (u->role != ROLE_EXAMPLE)
            add_fbank(sums, u);
    }
}

void lfmmi_sums_write(const struct lfmmi_sums *sums, struct buffer *out)
{
    tree_stats_write(&sums->contexts, out);
    put_array(out, sums->fbank, 2 * fbank_sums_length(sums), sizeof *sums->fbank);
    put_i32(out, (int32_t)sums->strings.labels.count);
    put_array(out, sums->strings.labels.items, sums->strings.labels.count,
              sizeof *sums->strings.labels.items);
}

void lfmmi_sums_add_stored(struct lfmmi_sums *sums, struct reader *in)
{
    tree_stats_add_stored(&sums->contexts, &sums->monophones, in);
    get_and_add(in, sums->fbank, 2 * fbank_sums_length(sums));
    int32_t count = get_count(in);
    const int32_t *labels = get_array(in, (size_t)count, sizeof *labels);
    for (int32_t i = 0; i < count && !in->failed; i++) {
        reader_require(in,
                       labels[i] == 0 || label_is_phone(labels[i], sums->monophones.phones.count));
        vector_push(&sums->strings.labels, labels[i]);
    }
}

static struct frontend online_frontend(const struct lfmmi_sums *sums)
{
    const struct feature_options *features = &sums->aligning->features;
    int32_t bins = features->fbank_bins;
    const double *normalised = sums->fbank + fbank_sums_length(sums);
    float *cmvn = mem_alloc(3 * (size_t)bins, sizeof *cmvn);
    /* The second row, which the first call fills, is not wanted of it. */
    cmvn_from_sums(sums->fbank, sums->fbank, bins, cmvn);
    cmvn_from_sums(normalised, normalised, bins, cmvn + bins);
    return (struct frontend){
        .dim = features->cepstra, .nnet_takes_fbank = true, .online_cmvn = cmvn};
}

/* The priors are for the cross-entropy output. Each pdf is given a few frames, so none is zero.
 * A noise that was seldom heard would then outscore an unknown word on that word's own speech, so
 * none has a lower prior than that. */
static void set_priors(struct hmm *hmm, const struct tree_stats *contexts)
{
    enum { PRIOR_FRAMES = 10 };
    size_t length = 1 + (size_t)contexts->dim;
    SCOPED_FREE double *sums = mem_alloc((size_t)hmm->pdf_count * length, sizeof *sums);
    tree_stats_by_pdf(contexts, &hmm->tree, sums);
    memset(sums + (size_t)LFMMI_UNKNOWN_PDFS.first * length, 0,
           (size_t)LFMMI_UNKNOWN_PDFS.count * length * sizeof *sums);
    double total = 0;
    for (size_t pdf = 0; pdf < (size_t)hmm->pdf_count; pdf++)
        total += sums[pdf * length] + PRIOR_FRAMES;
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        float share = (float)((sums[(size_t)pdf * length] + PRIOR_FRAMES) / total);
        float least = pdf < hmm->first_pdf[hmm->first_speech_phone] ? LFMMI_UNKNOWN_PDFS.share : 0;
        hmm->priors[pdf] = MAX(lfmmi_target(LFMMI_UNKNOWN_PDFS, pdf, share), least);
    }
}

void lfmmi_start_model(struct model *model, struct lfmmi_sums *sums, struct tying tying)
{
    *model = (struct model){.features = sums->aligning->features,
                            .frontend = online_frontend(sums),
                            .hmm = sums->monophones,
                            .scorer = SCORER_NNET,
                            .is_lfmmi = true};
    sums->monophones = (struct hmm){0};
    int32_t dim = sums->contexts.dim;
    SCOPED_FREE float *projection = mem_alloc((size_t)dim * (size_t)dim, sizeof *projection);
    SCOPED(gmm_free) struct gmm unused = {0};
    tie_states(&model->hmm, &unused, &sums->contexts, tying, dim, projection);
    set_priors(&model->hmm, &sums->contexts);
}

static bool reads_every_frame(const struct layer_spec *layer)
{
    for (int32_t tap = 0; tap < layer->taps; tap++) {
        if (layer->offsets[tap] % LFMMI_SUBSAMPLING != 0)
            return true;
    }
    return false;
}

/* Each output has a factorised layer of its own, as in Kaldi's TDNN-F recipes. */
int32_t lfmmi_complete_layers(struct layer_spec *layers, int32_t count, int32_t classes)
{
    int32_t dim = layers[count - 1].dim;
    struct layer_spec narrow = {.dim = MAX(dim / 4, MIN(dim, 64)), .taps = 1, .kind = LAYER_LINEAR};
    int32_t first_slow = count;
    for (int32_t i = count - 1; i > 0 && !reads_every_frame(&layers[i]); i--)
        first_slow = layers[i - 1].kind == LAYER_LINEAR ? first_slow : i;
    layers[count] = narrow;
    layers[count++].is_branch_point = true;
    layers[first_slow].stride = LFMMI_SUBSAMPLING;
    for (int output = 0; output < 2; output++) {
        layers[count++] = (struct layer_spec){.dim = dim, .taps = 1};
        layers[count++] = narrow;
        layers[count++] = (struct layer_spec){.dim = classes, .taps = 1, .kind = LAYER_OUTPUT};
    }
    return count;
}
