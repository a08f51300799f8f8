#include "acoustic/boundaries/fitting.h"

#include "base/digest.h"
#include "base/progress.h"
#include "compute/cpu/refiner.h"
#include "corpus/labels/edits.h"

#include <string.h>

/* Each use of an example moves the search's time at random, as another model would: mostly a
 * little, and sometimes far. */
#define JITTER_MS 5.0
#define FAR_JITTER_MS 15.0
#define FAR_JITTER_SHARE 0.25
#define JITTER_MS_MAX 35.0F
/* Further off, the search has taken another sound for the phone, and no refiner can learn that. */
#define SHIFT_MS_MAX 100.0
/* Neighbouring boundaries share their frames, so they are sampled together. */
#define STRETCH_SECONDS 5.0
/* The deviation of the target around the person's time. */
#define TARGET_MS 3.5F
#define ADAM_FIRST 0.9F
#define ADAM_SECOND 0.99F

enum {
    MINIBATCH = 64,
    WARM_UP_STEPS = 30,
    SIDE_LENGTH = sizeof(struct refiner_side) / sizeof(float)
};

void refiner_examples_free(struct refiner_examples *examples)
{
    boundary_batch_free(&examples->batch);
    free(examples->shifts_ms.items);
}

/* A word or a phone of the alignment. */
struct found_unit {
    int32_t first_segment, end_segment, label;
    double start, end;
};

struct pairing {
    VECTOR(struct found_unit) units;
    VECTOR(struct fixed_span) spans;
};

/* A label that the model lacks pairs with whatever was said at that time. */
static double pair_cost(const void *context, int32_t i, int32_t j, bool *same)
{
    const struct pairing *p = context;
    const struct fixed_span *span = &p->spans.items[i];
    const struct found_unit *unit = &p->units.items[j];
    int32_t label = span->kind == SPAN_WORD ? span->token : span->phone;
    double shared = MIN(span->end, unit->end) - MAX(span->start, unit->start);
    *same = label >= 0 ? label == unit->label
                       : 2 * shared > MAX(span->end - span->start, unit->end - unit->start);
    return !*same + 0.1 * MIN(fabs(span->start - unit->start), 1);
}

/* Fills `times` [segments][2] with where the spans of one kind start and end those segments. */
static void pair_spans(const struct alignment *alignment, double frame_seconds,
                       struct fixed_spans spans, enum span_kind kind, double (*times)[2])
{
    struct pairing p = {0};
    const struct segment *segments = alignment->segments;
    for (int32_t i = 0; i < spans.count; i++) {
        if (spans.items[i].kind == (int32_t)kind)
            vector_push(&p.spans, spans.items[i]);
    }
    for (int32_t first = 0, end = 1; first < alignment->segment_count; first = end++) {
        while (kind == SPAN_WORD && end < alignment->segment_count &&
               label_continues_word(segments[end].label))
            end++;
        const struct segment *s = &segments[first];
        if (s->token >= 0)
            vector_push(&p.units,
                        (struct found_unit){first, end,
                                            kind == SPAN_WORD ? s->token : label_phone(s->label),
                                            first ? s[-1].end_frame * frame_seconds : 0,
                                            segments[end - 1].end_frame * frame_seconds});
    }
    struct edits edits = {0};
    edits_find((int32_t)p.spans.count, (int32_t)p.units.count,
               &(struct edit_costs){pair_cost, &p, 1}, &edits);
    for (size_t step = 0, i = 0, j = 0; step < edits.steps.count; step++) {
        enum edit edit = edits.steps.items[step];
        if (edit == EDIT_MATCH) {
            times[p.units.items[j].first_segment][0] = p.spans.items[i].start;
            times[p.units.items[j].end_segment - 1][1] = p.spans.items[i].end;
        }
        i += edit != EDIT_INSERT;
        j += edit != EDIT_DELETE;
    }
    free(edits.steps.items);
    free(p.units.items);
    free(p.spans.items);
}

static bool is_dropped(const struct refiner_examples *examples, const char *id, double seconds)
{
    if (examples->dropped_share == 0)
        return false;
    struct rng rng = rng_stream(digest_hash_text(id), (uint64_t)(seconds / STRETCH_SECONDS));
    return rng_uniform(&rng) < examples->dropped_share;
}

void refiner_examples_add(struct refiner_examples *examples, const struct feature_options *features,
                          double frame_seconds, const struct utterance *u, struct fixed_spans spans)
{
    const struct alignment *alignment = &u->alignment;
    SCOPED(arena_free) struct arena scratch = {0};
    double(*times)[2] = arena_alloc(&scratch, (size_t)alignment->segment_count, sizeof *times);
    for (int32_t i = 0; i < alignment->segment_count; i++)
        times[i][0] = times[i][1] = INFINITY;
    pair_spans(alignment, frame_seconds, spans, SPAN_WORD, times);
    pair_spans(alignment, frame_seconds, spans, SPAN_PHONE, times);
    SCOPED_FREE float *band_weights = features_band_weights(features, REFINER_BANDS);
    struct boundary_source source = boundary_source_of(u, features->cepstra, band_weights,
                                                       REFINER_REACH_MS + JITTER_MS_MAX, &scratch);
    examples->batch.frame_ms = (float)(1000 * frame_seconds);
    for (int32_t i = 0; i < alignment->segment_count; i++) {
        for (int32_t side = 0; side < 2 && boundary_is_refined(alignment, i); side++) {
            double found = alignment->segments[i].end_frame * frame_seconds;
            double shift_ms = 1000 * (times[i + side][1 - side] - found);
            if (fabs(shift_ms) > SHIFT_MS_MAX || is_dropped(examples, u->id, found))
                continue;
            boundary_batch_add(&examples->batch, &source, alignment, i);
            vector_push(&examples->shifts_ms, (float)shift_ms);
        }
    }
}

void refiner_examples_write(const struct refiner_examples *examples, struct buffer *out)
{
    const struct boundary_batch *batch = &examples->batch;
    put_f64(out, batch->frame_ms);
    put_i32(out, (int32_t)batch->boundaries.count);
    put_i32(out, (int32_t)(batch->bands.count / REFINER_BANDS));
    put_array(out, batch->boundaries.items, batch->boundaries.count, sizeof(struct boundary));
    put_array(out, examples->shifts_ms.items, batch->boundaries.count, sizeof(float));
    put_array(out, batch->bands.items, batch->bands.count, sizeof(float));
}

static bool is_valid(const struct boundary *b, float frame_ms, int32_t rows, int32_t phones)
{
    int32_t reach = boundary_reach_frames(REFINER_REACH_MS + JITTER_MS_MAX, frame_ms);
    return b->row >= reach && b->row < rows - reach && fabsf(b->offset_ms) <= frame_ms / 2 &&
           b->lengths_ms[0] > 0 && b->lengths_ms[1] > 0 && is_index(b->phones[0], (size_t)phones) &&
           is_index(b->phones[1], (size_t)phones);
}

void refiner_examples_add_stored(struct refiner_examples *examples, int32_t phones,
                                 struct reader *in)
{
    struct boundary_batch *batch = &examples->batch;
    float frame_ms = (float)get_f64(in);
    int32_t count = get_count(in);
    int32_t rows = get_count(in);
    size_t values = (size_t)rows * REFINER_BANDS;
    const struct boundary *boundaries = get_array(in, (size_t)count, sizeof *boundaries);
    const float *shifts_ms = get_array(in, (size_t)count, sizeof *shifts_ms);
    const float *bands = get_array(in, values, sizeof *bands);
    if (count == 0 ||
        !reader_require(in, frame_ms >= 1 && (batch->frame_ms == 0 || batch->frame_ms == frame_ms)))
        return;
    batch->frame_ms = frame_ms;
    for (int32_t i = 0; i < count; i++) {
        struct boundary boundary = boundaries[i];
        if (!reader_require(in, is_valid(&boundary, frame_ms, rows, phones)))
            return;
        boundary.row += (int32_t)(batch->bands.count / REFINER_BANDS);
        vector_push(&batch->boundaries, boundary);
        vector_push(&examples->shifts_ms, shifts_ms[i]);
    }
    memcpy(vector_reserve(&batch->bands, batch->bands.count + values) + batch->bands.count, bands,
           values * sizeof *bands);
    batch->bands.count += values;
}

float *refiner_blank(int32_t phones, uint64_t seed)
{
    float *weights = mem_alloc(refiner_length(phones), sizeof *weights);
    struct refiner_layers *layers = (struct refiner_layers *)weights;
    struct rng rng = rng_stream(seed, 0);
    for (int32_t unit = 0; unit < REFINER_FIRST; unit++) {
        for (int32_t i = 0; i < REFINER_INPUTS; i++)
            layers->first[unit][i] = (float)(rng_normal(&rng) / sqrt(REFINER_INPUTS));
        for (int32_t i = 0; i < REFINER_SECOND; i++)
            layers->second[i][unit] = (float)(rng_normal(&rng) / sqrt(REFINER_FIRST));
    }
    return weights;
}

/* A minibatch's values for the gradients of the two matrices, with a column for each candidate. */
struct minibatch {
    panel_row inputs[REFINER_INPUTS][MINIBATCH], first[REFINER_FIRST][MINIBATCH];
    panel_row first_errors[REFINER_FIRST][MINIBATCH], second_errors[REFINER_SECOND][MINIBATCH];
};

/* The loss's gradient with respect to the scores. */
static void find_errors(const panel_row probabilities, float shift_ms, panel_row errors)
{
    shift_ms = CLAMP(shift_ms, refiner_candidate_ms(0), refiner_candidate_ms(REFINER_TIMES - 1));
    for (int32_t i = 0; i < REFINER_TIMES; i++) {
        float deviations = (refiner_candidate_ms(i) - shift_ms) / TARGET_MS;
        errors[i] = -deviations * deviations / 2;
    }
    float sum = vector_exp(errors, 0, REFINER_TIMES);
    for (int32_t i = 0; i < REFINER_TIMES; i++)
        errors[i] = probabilities[i] - errors[i] / sum;
}

/* Fills one example's columns of the minibatch, and the gradient of its side. */
VECTORISED static void backward(const struct refiner_layers *layers,
                                const struct refiner_activations *a, const panel_row errors,
                                int32_t example, struct minibatch *m, struct refiner_side *gradient)
{
    panel_row first_errors[REFINER_FIRST] = {{0}};
    for (int32_t unit = 0; unit < REFINER_SECOND; unit++) {
        panel_row own;
        float output = 0;
        float bias = 0;
#pragma omp simd reduction(+ : output, bias)
        for (int32_t i = 0; i < REFINER_TIMES; i++) {
            output += errors[i] * a->second[unit][i];
            bias += own[i] = a->second[unit][i] > 0 ? errors[i] * a->side.output[unit] : 0;
        }
        gradient->output[unit] = output;
        gradient->second[unit] = bias;
        memcpy(m->second_errors[unit][example], own, sizeof own);
        for (int32_t below = 0; below < REFINER_FIRST; below++) {
#pragma omp simd
            for (int32_t i = 0; i < REFINER_TIMES; i++)
                first_errors[below][i] += layers->second[unit][below] * own[i];
        }
    }
    for (int32_t unit = 0; unit < REFINER_FIRST; unit++) {
        float *own = m->first_errors[unit][example];
        float bias = 0;
#pragma omp simd reduction(+ : bias)
        for (int32_t i = 0; i < REFINER_TIMES; i++)
            bias += own[i] = a->first[unit][i] > 0 ? first_errors[unit][i] : 0;
        gradient->first[unit] = bias;
        memcpy(m->first[unit][example], a->first[unit], sizeof(panel_row));
    }
    for (int32_t input = 0; input < REFINER_INPUTS; input++)
        memcpy(m->inputs[input][example], a->inputs[input], sizeof(panel_row));
}

static void add_side(struct refiner_side *sum, const struct refiner_side *side)
{
    for (int32_t i = 0; i < SIDE_LENGTH; i++)
        ((float *)sum)[i] += ((const float *)side)[i];
}

/* Adds to `gradient`, which has the shape of the weights. */
static void draw_minibatch(const float *weights, const struct refiner_examples *examples,
                           struct rng *rng, struct minibatch *m, float *gradient)
{
    const struct boundary_batch *batch = &examples->batch;
    struct refiner_op op = {weights, batch->bands.items, .frame_ms = batch->frame_ms};
    struct refiner_layers *layers = (struct refiner_layers *)gradient;
    struct refiner_side *sides = (struct refiner_side *)refiner_sides(gradient);
    for (int32_t example = 0; example < MINIBATCH; example++) {
        int32_t drawn = rng_below(rng, (int32_t)batch->boundaries.count);
        struct boundary b = batch->boundaries.items[drawn];
        double deviation = rng_uniform(rng) < FAR_JITTER_SHARE ? FAR_JITTER_MS : JITTER_MS;
        float jitter = (float)(deviation * rng_normal(rng));
        jitter = CLAMP(jitter, -MIN(0.4F * b.lengths_ms[0], JITTER_MS_MAX),
                       MIN(0.4F * b.lengths_ms[1], JITTER_MS_MAX));
        b.offset_ms += jitter;
        b.lengths_ms[0] += jitter;
        b.lengths_ms[1] -= jitter;
        struct refiner_activations activations;
        struct refiner_side side;
        panel_row errors;
        refiner_forward(&op, &b, &activations);
        find_errors(activations.probabilities, examples->shifts_ms.items[drawn] - jitter, errors);
        backward((const struct refiner_layers *)weights, &activations, errors, example, m, &side);
        add_side(&layers->common, &side);
        add_side(sides + 2 * b.phones[0], &side);
        add_side(sides + 2 * b.phones[1] + 1, &side);
    }
    vector_product_nt(REFINER_FIRST, REFINER_INPUTS, MINIBATCH * REFINER_TIMES,
                      (float *)m->first_errors, (float *)m->inputs, (float *)layers->first);
    vector_product_nt(REFINER_SECOND, REFINER_FIRST, MINIBATCH * REFINER_TIMES,
                      (float *)m->second_errors, (float *)m->first, (float *)layers->second);
}

struct schedule {
    int32_t steps;
    float rate; /* the highest */
    /* Of a normal prior on each weight's change: in the matrices, in the side of a phone, and in a
     * side that phones share. The more examples there are, the less it counts. */
    float matrix_deviation, phone_deviation, shared_deviation;
};

/* The prior's precisions [length], in proportion to a minibatch. */
static float *precisions_of(struct schedule schedule, size_t own, size_t length, size_t examples,
                            struct arena *arena)
{
    float *precisions = arena_new(arena, float, length);
    for (size_t i = 0; i < length; i++) {
        float deviation = i * sizeof(float) < offsetof(struct refiner_layers, common)
                              ? schedule.matrix_deviation
                          : i >= refiner_length(0) && i < own ? schedule.phone_deviation
                                                              : schedule.shared_deviation;
        precisions[i] = MINIBATCH / (float)examples / (deviation * deviation);
    }
    return precisions;
}

/* What is optimised is the change in the weights. After it come the changes that are shared by the
 * sides of each class, unless `class_sides` is NULL. */
static void optimise(float *weights, int32_t phones, const int32_t *class_sides,
                     const struct refiner_examples *examples, struct schedule schedule,
                     uint64_t seed)
{
    size_t own = refiner_length(phones);
    size_t length = refiner_length(phones + REFINER_CLASSES);
    SCOPED(arena_free) struct arena arena = {0};
    struct minibatch *minibatch = arena_new(&arena, struct minibatch, 1);
    const float *start = arena_copy(&arena, weights, own, sizeof *weights);
    float *change = arena_new(&arena, float, length);
    float *gradient = arena_new(&arena, float, length);
    float *first = arena_new(&arena, float, length);
    float *second = arena_new(&arena, float, length);
    const float *precisions =
        precisions_of(schedule, own, length, examples->shifts_ms.count, &arena);
    struct rng rng = rng_stream(seed, 1);
    for (int32_t step = 1; step <= schedule.steps; step++, progress_tick()) {
        memset(gradient, 0, length * sizeof *gradient);
        draw_minibatch(weights, examples, &rng, minibatch, gradient);
        for (int32_t side = 0; class_sides && side < 2 * phones; side++)
            add_side((struct refiner_side *)(gradient + own) + class_sides[side],
                     refiner_sides(gradient) + side);
        float share = MIN((float)step / WARM_UP_STEPS, 1 - (float)step / (float)schedule.steps);
        float seen = 1 - powf(ADAM_SECOND, (float)step);
        for (size_t i = 0; i < length; i++) {
            float whole = gradient[i] + precisions[i] * change[i];
            first[i] += (1 - ADAM_FIRST) * (whole - first[i]);
            second[i] += (1 - ADAM_SECOND) * (whole * whole - second[i]);
            change[i] -= share * schedule.rate * first[i] / (sqrtf(second[i] / seen) + 1e-6F);
        }
        for (size_t i = 0; i < own; i++)
            weights[i] = start[i] + change[i];
        for (int32_t side = 0; class_sides && side < 2 * phones; side++)
            add_side((struct refiner_side *)refiner_sides(weights) + side,
                     (const struct refiner_side *)(change + own) + class_sides[side]);
    }
}

void refiner_fit(float *weights, int32_t phones, const struct refiner_examples *examples,
                 uint64_t seed)
{
    optimise(weights, phones, NULL, examples, (struct schedule){6000, 0.01F, 0.035F, 0.05F, 0.05F},
             seed);
}

void refiner_teach(struct model *model, const struct refiner_examples *examples, uint64_t seed)
{
    float *weights = refiner_of_model(model);
    SCOPED_FREE int32_t *class_sides = refiner_class_sides(&model->hmm);
    size_t steps = CLAMP(examples->shifts_ms.count / 4, (size_t)300, (size_t)4000);
    optimise(weights, model->hmm.phones.count, class_sides, examples,
             (struct schedule){(int32_t)steps, 0.004F, 0.02F, 0.03F, 0.2F}, seed);
    free(model->refiner);
    model->refiner = weights;
}
