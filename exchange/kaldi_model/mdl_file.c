#include "exchange/kaldi_model/mdl_file.h"

#include <math.h>

enum { STATES_MAX = 32, ARCS_MAX = 256, TRIPLES_MAX = 1 << 20, PDFS_MAX = 1 << 16, DIM_MAX = 512 };
enum { NO_PDF_CLASS = -1 };
/* Bounds means, variances and their inverses, which keeps every score finite. */
#define MOMENT_MAX 1e9F

static const char CHAIN_TOPOLOGY[] = "the topology of an nnet3 chain model";

/* A <TopologyEntry>, as it is read. */
struct entry {
    int32_t state_count; /* with the final state */
    int32_t arc_count;
    struct topology_arc arcs[ARCS_MAX];
};

static void read_arc(struct ark *ark, struct entry *entry, int32_t pdf_class)
{
    int32_t to = ark_int(ark, 0, STATES_MAX);
    float probability = ark_float(ark);
    if (kaldi_require(ark, entry->arc_count < ARCS_MAX))
        entry->arcs[entry->arc_count++] =
            (struct topology_arc){entry->state_count, to, pdf_class, probability};
}

/* Keeps an entry if it has the shape that graph/topology.h asks for. */
static const char *add_topology(struct ark *ark, struct mdl_file *mdl, const struct entry *entry)
{
    int32_t states = entry->state_count - 1;
    bool goes_on[STATES_MAX + 1] = {0};
    kaldi_require(ark, states > 0 && mdl->topologies.count < KALDI_PHONES_MAX);
    for (const struct topology_arc *a = entry->arcs; a < entry->arcs + entry->arc_count; a++) {
        kaldi_require(ark, a->from < states && a->to <= states);
        if (a->pdf_class == NO_PDF_CLASS)
            return "a topology with a non-emitting state inside a phone";
        if (a->to == 0 && a->from > 0)
            return "a topology that leads back to a phone's first state";
        goes_on[a->from] |= a->to > a->from;
    }
    for (int32_t state = 0; state < states; state++) {
        if (!goes_on[state])
            return "a topology with a state that leads to no later one";
    }
    vector_push(&mdl->topologies,
                (struct topology){states, entry->arc_count,
                                  arena_copy(&mdl->arena, entry->arcs, (size_t)entry->arc_count,
                                             sizeof *entry->arcs)});
    return NULL;
}

static const char *read_binary_topologies(struct ark *ark, struct mdl_file *mdl)
{
    SCOPED_FREE integers phones = {0};
    kaldi_read_ints(ark, &phones);
    kaldi_read_ints(ark, &mdl->topology_of);
    int32_t count = ark_int(ark, -1, KALDI_PHONES_MAX);
    const char *unsupported = count < 0 ? CHAIN_TOPOLOGY : NULL;
    for (int32_t i = 0; i < count && !ark->failed && !unsupported; i++) {
        struct entry entry = {0};
        for (int32_t states = ark_int(ark, 0, STATES_MAX + 1); entry.state_count < states;
             entry.state_count++) {
            int32_t pdf_class = ark_int(ark, NO_PDF_CLASS, STATES_MAX);
            for (int32_t left = ark_int(ark, 0, ARCS_MAX); left > 0; left--)
                read_arc(ark, &entry, pdf_class);
        }
        unsupported = add_topology(ark, mdl, &entry);
    }
    if (!unsupported)
        ark_token(ark);
    return unsupported;
}

/* Reads a token, and says whether it is this one. */
static bool next_is(struct ark *ark, const char *token)
{
    ark_token(ark);
    return kaldi_token_is(ark, token);
}

static const char *read_text_entry(struct ark *ark, struct mdl_file *mdl)
{
    ark_expect(ark, "<ForPhones>");
    while (!next_is(ark, "</ForPhones>") && !ark->failed) {
        size_t phone =
            (size_t)ark_parse_int(ark, buffer_text(&ark->token), 1, KALDI_PHONES_MAX - 1);
        while (mdl->topology_of.count <= phone)
            vector_push(&mdl->topology_of, -1);
        mdl->topology_of.items[phone] = (int32_t)mdl->topologies.count;
    }
    struct entry entry = {0};
    for (; next_is(ark, "<State>") && entry.state_count <= STATES_MAX; entry.state_count++) {
        ark_int(ark, entry.state_count, entry.state_count);
        int32_t pdf_class = NO_PDF_CLASS;
        if (next_is(ark, "<ForwardPdfClass>"))
            return CHAIN_TOPOLOGY;
        if (kaldi_token_is(ark, "<PdfClass>")) {
            pdf_class = ark_int(ark, 0, STATES_MAX);
            ark_token(ark);
        }
        for (; kaldi_token_is(ark, "<Transition>"); ark_token(ark))
            read_arc(ark, &entry, pdf_class);
        kaldi_require(ark, kaldi_token_is(ark, "</State>"));
    }
    kaldi_require(ark, kaldi_token_is(ark, "</TopologyEntry>"));
    return add_topology(ark, mdl, &entry);
}

static const char *read_topologies(struct ark *ark, struct mdl_file *mdl)
{
    ark_expect(ark, "<Topology>");
    const char *unsupported = ark->is_binary ? read_binary_topologies(ark, mdl) : NULL;
    while (!ark->is_binary && !unsupported && next_is(ark, "<TopologyEntry>"))
        unsupported = read_text_entry(ark, mdl);
    if (unsupported)
        return unsupported;
    kaldi_require(ark, kaldi_token_is(ark, "</Topology>") && !mdl_file_topology(mdl, 0));
    for (size_t phone = 0; phone < mdl->topology_of.count; phone++)
        kaldi_require(ark, mdl->topology_of.items[phone] < (int32_t)mdl->topologies.count);
    return NULL;
}

/* Transition ids count the arcs of one triple after another. */
static void read_transitions(struct ark *ark, struct mdl_file *mdl)
{
    int32_t next_id = 1;
    ark_expect(ark, "<Triples>");
    for (int32_t left = ark_int(ark, 1, TRIPLES_MAX); left > 0 && !ark->failed; left--) {
        struct triple t = {.phone = ark_int(ark, 1, KALDI_PHONES_MAX), .first_id = next_id};
        const struct topology *topology = mdl_file_topology(mdl, t.phone);
        if (!kaldi_require(ark, topology))
            return;
        t.state = ark_int(ark, 0, topology->state_count - 1);
        t.pdf = ark_int(ark, 0, PDFS_MAX);
        for (int32_t i = 0; i < topology->arc_count; i++) {
            t.first_arc += topology->arcs[i].from < t.state;
            t.arc_count += topology->arcs[i].from == t.state;
        }
        next_id += t.arc_count;
        vector_push(&mdl->triples, t);
    }
    ark_expect(ark, "</Triples>");
    ark_expect(ark, "<LogProbs>");
    kaldi_read_floats(ark, &mdl->log_probabilities);
    kaldi_require(ark, mdl->log_probabilities.count == (size_t)next_id);
    for (size_t id = 1; id < mdl->log_probabilities.count; id++)
        kaldi_require(ark, mdl->log_probabilities.items[id] < 1);
    ark_expect(ark, "</LogProbs>");
    ark_expect(ark, "</TransitionModel>");
}

static void read_mixture(struct ark *ark, struct mixtures *pdfs)
{
    SCOPED_FREE floats weights = {0};
    SCOPED(matrix_free) struct matrix scaled_means = {0};
    SCOPED(matrix_free) struct matrix precisions = {0};
    ark_expect(ark, "<DiagGMM>");
    if (next_is(ark, "<GCONSTS>")) {
        kaldi_read_floats(ark, &weights);
        ark_token(ark);
    }
    kaldi_require(ark, kaldi_token_is(ark, "<WEIGHTS>"));
    kaldi_read_floats(ark, &weights);
    ark_expect(ark, "<MEANS_INVVARS>");
    matrix_read(ark, &scaled_means);
    ark_expect(ark, "<INV_VARS>");
    matrix_read(ark, &precisions);
    ark_expect(ark, "</DiagGMM>");
    size_t dim = (size_t)pdfs->dim;
    if (!kaldi_require(ark, weights.count > 0 && scaled_means.values.count == weights.count * dim &&
                                precisions.values.count == weights.count * dim))
        return;
    bool is_sound = true;
    for (size_t g = 0; g < weights.count; g++) {
        float *gaussian = mixtures_extend(pdfs);
        gaussian[0] = weights.items[g];
        is_sound &= gaussian[0] >= 0 && gaussian[0] < MOMENT_MAX;
        for (size_t i = 0; i < dim; i++) {
            float variance = gaussian[1 + dim + i] = 1 / precisions.values.items[g * dim + i];
            float mean = gaussian[1 + i] = scaled_means.values.items[g * dim + i] * variance;
            is_sound &=
                variance > 1 / MOMENT_MAX && variance < MOMENT_MAX && fabsf(mean) < MOMENT_MAX;
        }
    }
    if (kaldi_require(ark, is_sound))
        mixtures_close(pdfs, MIXTURE_MAX);
}

/* Names the model that the next token starts, if that is not `wanted`. */
static const char *other_model(struct ark *ark, const char *wanted)
{
    static const char *const KINDS[][2] = {{"<Nnet3>", "an nnet3 network"},
                                           {"<Nnet>", "an nnet1 or nnet2 network"},
                                           {"<SGMM>", "a subspace GMM"}};
    ark_token(ark);
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (kaldi_token_is(ark, KINDS[i][0]))
            return KINDS[i][1];
    }
    kaldi_require(ark, kaldi_token_is(ark, wanted));
    return NULL;
}

static const char *parse(struct ark *ark, void *result)
{
    struct mdl_file *mdl = result;
    const char *unsupported = other_model(ark, "<TransitionModel>");
    if (unsupported || (unsupported = read_topologies(ark, mdl)) || ark->failed)
        return unsupported;
    read_transitions(ark, mdl);
    if ((unsupported = other_model(ark, "<DIMENSION>")))
        return unsupported;
    mdl->pdfs.dim = ark_int(ark, 1, DIM_MAX);
    ark_expect(ark, "<NUMPDFS>");
    int32_t pdfs = ark_int(ark, 1, PDFS_MAX);
    for (int32_t pdf = 0; pdf < pdfs && !ark->failed; pdf++)
        read_mixture(ark, &mdl->pdfs);
    for (size_t i = 0; i < mdl->triples.count; i++)
        kaldi_require(ark, mdl->triples.items[i].pdf < pdfs);
    return NULL;
}

int mdl_file_read(struct mdl_file *mdl, const struct model_files *files, const char *name,
                  struct error *err)
{
    return model_files_parse(files, name, parse, mdl, err);
}

void mdl_file_free(struct mdl_file *mdl)
{
    arena_free(&mdl->arena);
    free(mdl->topologies.items);
    free(mdl->topology_of.items);
    free(mdl->triples.items);
    free(mdl->log_probabilities.items);
    mixtures_free(&mdl->pdfs);
}

const struct topology *mdl_file_topology(const struct mdl_file *mdl, int32_t phone)
{
    int32_t index = is_index(phone, mdl->topology_of.count) ? mdl->topology_of.items[phone] : -1;
    return is_index(index, mdl->topologies.count) ? &mdl->topologies.items[index] : NULL;
}
