#include "exchange/transition_model.h"

#include <assert.h>
#include <math.h>

/* A tree's keys are the pdf class and the positions in the window of phones. */
enum { KEY_PDF_CLASS = -1, KEY_LEFT, KEY_CENTRE, CONTEXT_WIDTH, NO_PDF_CLASS = -1 };
/* Stands before the entries of a topology whose self-loops have their own pdf classes. */
enum { HAS_LOOP_CLASSES = -1 };

static int32_t last_label(const struct hmm *hmm)
{
    return disambiguation_label(hmm->phones.count, 0) - 1;
}

static int32_t root_of(const struct hmm *hmm, int32_t label, int32_t pdf_class)
{
    return hmm_phone(hmm, label_phone(label)).states[pdf_class].root;
}

bool transition_model_suits(const struct hmm *hmm)
{
    bool suits = !tree_asks(&hmm->tree, CONTEXT_RIGHT);
    for (int32_t phone = 0; phone < hmm->phones.count; phone++)
        suits &= hmm_phone(hmm, phone).state_count == LFMMI_CLASSES;
    return suits;
}

static int compare_tuples(const void *left, const void *right)
{
    const struct transition_tuple *a = left;
    const struct transition_tuple *b = right;
    return a->phone != b->phone               ? a->phone - b->phone
           : a->forward_pdf != b->forward_pdf ? a->forward_pdf - b->forward_pdf
                                              : a->loop_pdf - b->loop_pdf;
}

struct transition_model transition_model_make(const struct hmm *hmm)
{
    struct transition_model model = {.phone_count = last_label(hmm)};
    for (int32_t label = 1; label <= model.phone_count; label++) {
        for (int32_t left = 0; left < (hmm_is_speech(hmm, label) ? hmm->phones.count : 1); left++) {
            struct context context = {{hmm_context_value(hmm, phone_label(left, PLACE_GAP)), 0,
                                       (int32_t)label_place(label)}};
            int32_t pdfs[LFMMI_CLASSES];
            for (int32_t i = 0; i < LFMMI_CLASSES; i++)
                pdfs[i] = tree_pdf(&hmm->tree, root_of(hmm, label, i), &context);
            vector_push(&model.tuples, (struct transition_tuple){label, pdfs[LFMMI_FORWARD_CLASS],
                                                                 pdfs[LFMMI_LOOP_CLASS]});
        }
    }
    struct transition_tuple *tuples = model.tuples.items;
    assert(tuples);
    qsort(tuples, model.tuples.count, sizeof *tuples, compare_tuples);
    size_t kept = 1;
    for (size_t i = 1; i < model.tuples.count; i++) {
        if (compare_tuples(&tuples[i], &tuples[kept - 1]) != 0)
            tuples[kept++] = tuples[i];
    }
    model.tuples.count = kept;
    return model;
}

void transition_model_free(struct transition_model *model)
{
    free(model->tuples.items);
}

int32_t transition_model_forward_id(const struct transition_model *model,
                                    struct transition_tuple tuple)
{
    const struct transition_tuple *found =
        bsearch(&tuple, model->tuples.items, model->tuples.count, sizeof tuple, compare_tuples);
    assert(found);
    return TOPOLOGY_LFMMI.arc_count * (int32_t)(found - model->tuples.items + 1);
}

float transition_cost(int32_t id)
{
    return -logf(TOPOLOGY_LFMMI.arcs[(id - 1) % TOPOLOGY_LFMMI.arc_count].probability);
}

/* The phones, the entry of each, and the one entry: its state and then its final state. */
static void write_topology(int32_t phone_count, struct kaldi_stream s)
{
    SCOPED_FREE int32_t *phones = mem_alloc((size_t)phone_count, sizeof *phones);
    SCOPED_FREE int32_t *entries = mem_alloc((size_t)phone_count + 1, sizeof *entries);
    for (int32_t i = 0; i < phone_count; i++)
        phones[i] = i + 1;
    entries[0] = -1;
    kaldi_put_ints(s, "<Topology>", phones, phone_count);
    kaldi_put_ints(s, "", entries, phone_count + 1);
    kaldi_put_int(s, "", HAS_LOOP_CLASSES);
    kaldi_put_int(s, "", 1);
    kaldi_put_int(s, "", TOPOLOGY_LFMMI.state_count + 1);
    kaldi_put_int(s, "", LFMMI_FORWARD_CLASS);
    kaldi_put_int(s, "", LFMMI_LOOP_CLASS);
    kaldi_put_int(s, "", TOPOLOGY_LFMMI.arc_count);
    for (int32_t i = 0; i < TOPOLOGY_LFMMI.arc_count; i++) {
        kaldi_put_int(s, "", TOPOLOGY_LFMMI.arcs[i].to);
        kaldi_put_float(s, "", TOPOLOGY_LFMMI.arcs[i].probability);
    }
    kaldi_put_int(s, "", NO_PDF_CLASS);
    kaldi_put_int(s, "", NO_PDF_CLASS);
    kaldi_put_int(s, "", 0);
    kaldi_put_tokens(s, "</Topology>");
}

void transition_model_write(const struct transition_model *model, struct kaldi_stream s)
{
    int32_t count = (int32_t)model->tuples.count;
    kaldi_put_tokens(s, "<TransitionModel>");
    write_topology(model->phone_count, s);
    kaldi_put_int(s, "<Tuples>", count);
    for (int32_t i = 0; i < count; i++) {
        const struct transition_tuple *tuple = &model->tuples.items[i];
        kaldi_put_int(s, "", tuple->phone);
        kaldi_put_int(s, "", 0); /* the state */
        kaldi_put_int(s, "", tuple->forward_pdf);
        kaldi_put_int(s, "", tuple->loop_pdf);
    }
    int32_t ids = TOPOLOGY_LFMMI.arc_count * count;
    SCOPED_FREE float *log_probs = mem_alloc((size_t)ids + 1, sizeof *log_probs);
    for (int32_t id = 1; id <= ids; id++)
        log_probs[id] = -transition_cost(id);
    kaldi_put_vector(s, "</Tuples> <LogProbs>", log_probs, ids + 1);
    kaldi_put_tokens(s, "</LogProbs> </TransitionModel>");
}

/* Only questions about the left of a speech phone remain, since a label settles all others. At the
 * start of an utterance, Kaldi's left phone is 0. */
static void write_node(const struct hmm *hmm, int32_t index, int32_t label, struct kaldi_stream s)
{
    const struct tree_node *node = &hmm->tree.nodes[index];
    if (node->key == TREE_LEAF) {
        kaldi_put_int(s, "CE", node->yes);
        return;
    }
    const uint8_t *set = hmm->tree.sets + (size_t)node->set * (size_t)hmm->tree.set_width;
    if (node->key != CONTEXT_LEFT || !hmm_is_speech(hmm, label)) {
        int32_t value = node->key == CONTEXT_PLACE ? (int32_t)label_place(label) : 0;
        write_node(hmm, set[value] ? node->yes : node->no, label, s);
        return;
    }
    SCOPED_FREE int32_t *lefts = mem_alloc((size_t)last_label(hmm) + 1, sizeof *lefts);
    int32_t count = 0;
    for (int32_t left = 0; left <= last_label(hmm); left++) {
        if (set[left ? hmm_context_value(hmm, left) : 0])
            lefts[count++] = left;
    }
    kaldi_put_int(s, "SE", KEY_LEFT);
    kaldi_put_ints(s, "", lefts, count);
    kaldi_put_tokens(s, "{");
    write_node(hmm, node->yes, label, s);
    write_node(hmm, node->no, label, s);
    kaldi_put_line(s, "}");
}

static void open_table(struct kaldi_stream s, int32_t key, int32_t size)
{
    kaldi_put_int(s, "TE", key);
    kaldi_put_int(s, "", size);
    kaldi_put_tokens(s, "(");
}

void kaldi_tree_write(const struct hmm *hmm, struct buffer *out)
{
    struct kaldi_stream s = kaldi_stream_open(out, false);
    kaldi_put_int(s, "ContextDependency", CONTEXT_WIDTH);
    kaldi_put_int(s, "", KEY_CENTRE);
    kaldi_put_tokens(s, "ToPdf");
    open_table(s, KEY_CENTRE, last_label(hmm) + 1);
    kaldi_put_tokens(s, "NULL");
    for (int32_t label = 1; label <= last_label(hmm); label++) {
        open_table(s, KEY_PDF_CLASS, LFMMI_CLASSES);
        for (int32_t pdf_class = 0; pdf_class < LFMMI_CLASSES; pdf_class++)
            write_node(hmm, root_of(hmm, label, pdf_class), label, s);
        kaldi_put_line(s, ")");
    }
    kaldi_put_line(s, ") EndContextDependency");
}
