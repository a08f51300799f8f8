#include "acoustic/lfmmi/supervision.h"

#include "acoustic/model.h"
#include "base/progress.h"
#include "graph/lm/ngram_model.h"
#include "nnet/lfmmi/numerator.h"

/* A longer stretch ends with its next pause, since each chunk costs a walk over its phones. */
enum { STRETCH_FRAMES = 6000 };

/* The tree gives each phone that is not speech two pdfs, in the phones' order. */
const struct broad_pdfs LFMMI_UNKNOWN_PDFS = {LFMMI_CLASSES * PHONE_UNKNOWN, LFMMI_CLASSES, 0.005F};

/* Frames that a search has aligned with known phones, and the segments that meet them. Start from
 * {0}. */
struct stretch {
    int32_t first_frame, end_frame, first_segment, end_segment;
};

static bool is_known(const struct alignment *a, int32_t segment, int32_t t)
{
    return a->pdfs[t] != NO_PDF && label_phone(a->segments[segment].label) != PHONE_UNKNOWN;
}

static bool next_stretch(const struct alignment *a, struct stretch *s)
{
    int32_t end = a->segment_count > 0 ? a->segments[a->segment_count - 1].path_end : 0;
    int32_t t = s->end_frame;
    for (; t < end; t++) {
        while (a->segments[s->first_segment].path_end <= t)
            s->first_segment++;
        if (is_known(a, s->first_segment, t))
            break;
    }
    if (t == end)
        return false;
    s->first_frame = t;
    for (s->end_segment = s->first_segment; t < end && is_known(a, s->end_segment, t);) {
        const struct segment *segment = &a->segments[s->end_segment++];
        while (t < segment->path_end && a->pdfs[t] != NO_PDF)
            t++;
        if (t < segment->path_end ||
            (t - s->first_frame >= STRETCH_FRAMES && label_place(segment->label) == PLACE_GAP))
            break;
    }
    s->end_frame = t;
    return true;
}

void phone_strings_add(struct phone_strings *strings, const struct alignment *alignment)
{
    for (struct stretch s = {0}; next_stretch(alignment, &s);) {
        for (int32_t i = s.first_segment; i < s.end_segment; i++)
            vector_push(&strings->labels, alignment->segments[i].label);
        vector_push(&strings->labels, 0);
    }
}

/* The pdfs of a phone after the one with the label `before`, which is 0 at the start. */
static struct denominator_state pdfs_of(const struct hmm *hmm, int32_t before, int32_t label)
{
    const struct hmm_state *states = hmm_phone(hmm, label_phone(label)).states;
    int32_t left = before && hmm_is_speech(hmm, label) ? hmm_context_value(hmm, before) : 0;
    struct context context = {{left, 0, (int32_t)label_place(label)}};
    return (struct denominator_state){
        tree_pdf(&hmm->tree, states[LFMMI_FORWARD_CLASS].root, &context),
        tree_pdf(&hmm->tree, states[LFMMI_LOOP_CLASS].root, &context)};
}

/* Training lowers only the scores of the denominator's pdfs. So a phone that was never heard gets a
 * string of its own, or its untrained scores could win anywhere. */
static int count_strings(struct kneser_ney *estimator, const struct hmm *hmm,
                         const struct phone_strings *strings, struct error *err)
{
    const int32_t *labels = strings->labels.items;
    SCOPED_FREE bool *is_heard = mem_alloc((size_t)hmm->phones.count, sizeof *is_heard);
    for (size_t first = 0, i = 0; i < strings->labels.count; i++) {
        if (labels[i]) {
            is_heard[label_phone(labels[i])] = true;
            continue;
        }
        if (kneser_ney_add(estimator, labels + first, i - first, err))
            return -1;
        first = i + 1;
    }
    int32_t pause = phone_label(PHONE_SILENCE, PLACE_GAP);
    for (int32_t phone = 0; phone < hmm->phones.count; phone++) {
        enum place place = phone < hmm->first_speech_phone ? PLACE_GAP : PLACE_WHOLE;
        const int32_t string[] = {pause, phone_label(phone, place), pause};
        if (!is_heard[phone] && kneser_ney_add(estimator, string, COUNT_OF(string), err))
            return -1;
    }
    return 0;
}

/* A state is a history with the pdfs of its newest phone. That phone is the left context of the
 * next, so a history that is too short to name it is told apart by it as well. */
struct expansion {
    struct key_table phones; /* a label, and the pair of its pdfs */
    struct key_table keys;   /* a history, and one of those */
    VECTOR(struct denominator_state) states;
    VECTOR(struct denominator_arc) arcs;
};

static int32_t state_of(struct expansion *x, int32_t history, int32_t label,
                        struct denominator_state pdfs)
{
    uint32_t pair = (uint32_t)pdfs.entry_pdf << 16 | (uint32_t)pdfs.loop_pdf;
    int32_t phone = key_table_add(&x->phones, key_of_pair(label, (int32_t)pair));
    int32_t state = key_table_add(&x->keys, key_of_pair(history, phone));
    if ((size_t)state == x->states.count)
        vector_push(&x->states, pdfs);
    return state;
}

static void expand(struct denominator *d, const struct hmm *hmm, const struct ngram_model *model)
{
    struct expansion x = {0};
    state_of(&x, model->start, 0, (struct denominator_state){0});
    for (size_t from = 0; from < x.states.count; from++, progress_tick()) {
        uint64_t key = x.keys.keys.items[from];
        const struct ngram_history *history = &model->histories.items[key >> 32];
        int32_t before = (int32_t)(x.phones.keys.items[(uint32_t)key] >> 32);
        for (int32_t i = 0; i < history->arc_count; i++) {
            const struct ngram_arc *arc = &model->arcs.items[history->first_arc + i];
            if (arc->symbol == NGRAM_END || arc->count == 0)
                continue;
            int32_t to = state_of(&x, arc->to, arc->symbol, pdfs_of(hmm, before, arc->symbol));
            float probability = (float)arc->count / (float)history->count;
            vector_push(&x.arcs, (struct denominator_arc){(int32_t)from, to, probability});
        }
    }
    denominator_init(d, hmm->pdf_count, x.states.items, (int32_t)x.states.count, x.arcs.items,
                     (int32_t)x.arcs.count);
    key_table_free(&x.phones);
    key_table_free(&x.keys);
    free(x.states.items);
    free(x.arcs.items);
}

int denominator_estimate(struct denominator *d, const struct hmm *hmm,
                         const struct phone_strings *strings, struct phone_model_options options,
                         struct error *err)
{
    struct kneser_ney *estimator =
        kneser_ney_new(&(struct kneser_ney_options){.order = options.order});
    SCOPED(ngram_model_free) struct ngram_model model = {0};
    bool failed = count_strings(estimator, hmm, strings, err) ||
                  ngram_model_estimate(&model, estimator, 0, err);
    kneser_ney_free(estimator);
    if (failed)
        return -1;
    ngram_model_limit_longest(&model, options.longest_histories);
    expand(d, hmm, &model);
    return 0;
}

/* The chunks are spread evenly over the stretch, so neighbours overlap a little. */
static void add_stretch(const struct lfmmi_supervision *supervision, struct egs_sampler *sampler,
                        const int16_t *rows, const struct alignment *alignment, struct stretch s)
{
    const struct egs_shape *shape = &sampler->training.shape;
    const struct segment *segments = alignment->segments + s.first_segment;
    int32_t count = s.end_segment - s.first_segment;
    int32_t frames = s.end_frame - s.first_frame;
    SCOPED_FREE struct numerator_phone *phones = mem_alloc((size_t)count, sizeof *phones);
    for (int32_t i = 0; i < count; i++) {
        struct denominator_state pdfs =
            pdfs_of(supervision->hmm, i ? segments[i - 1].label : 0, segments[i].label);
        phones[i] =
            (struct numerator_phone){.entry_pdf = pdfs.entry_pdf,
                                     .loop_pdf = pdfs.loop_pdf,
                                     .start_frame = i ? phones[i - 1].end_frame : 0,
                                     .end_frame = MIN(segments[i].path_end - s.first_frame, frames),
                                     .predecessors = i > 0};
    }
    struct numerator_utterance u = {phones,
                                    count,
                                    rows + (size_t)s.first_frame * (size_t)shape->width,
                                    frames,
                                    LFMMI_SUBSAMPLING,
                                    supervision->tolerance_frames};
    numerator_weigh(&u, supervision->denominator);
    int32_t chunks = (frames + shape->frames - 1) / shape->frames;
    for (int32_t i = 0; i < chunks; i++) {
        int32_t first = (int32_t)((int64_t)i * (frames - shape->frames) / MAX(chunks - 1, 1));
        numerator_add_chunk(egs_sampler_builder(sampler, s.first_frame + first), &u, first);
    }
}

void lfmmi_add_egs(const struct lfmmi_supervision *supervision, struct egs_sampler *sampler,
                   const int16_t *rows, const struct alignment *alignment)
{
    for (struct stretch s = {0}; next_stretch(alignment, &s);)
        add_stretch(supervision, sampler, rows, alignment, s);
}
