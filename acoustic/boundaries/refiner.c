#include "acoustic/boundaries/refiner.h"

#include "compute/cpu/vector.h"

#include <string.h>

/* The CPU takes a batch that stays in its cache. */
enum { SPACE_BYTES = 16 << 20, BATCH_BYTES = 4 << 20, HOST_BATCH_BYTES = 64 << 10 };

/* People differ most in where a pause starts and ends, and the built-in refiner knows one team's
 * habits, so it goes only part of its way there. */
#define BUILT_IN_PAUSE_SHARE 0.5

static const float BUILT_IN[] = {
#include "acoustic/boundaries/weights.inc"
};

_Static_assert(sizeof BUILT_IN ==
                   sizeof(struct refiner_layers) + sizeof(struct refiner_side[REFINER_CLASSES][2]),
               "fit the weights again");

int32_t *refiner_class_sides(const struct hmm *hmm)
{
    int32_t *sides = mem_alloc(2 * (size_t)hmm->phones.count, sizeof *sides);
    enum phone_notation notation = hmm_notation(hmm);
    for (int32_t side = 0; side < 2 * hmm->phones.count; side++) {
        int32_t phone = side / 2;
        struct phone_sounds sounds = phone_sounds_guess(hmm->phones.names[phone], notation);
        int32_t class = (int32_t)sound_class(side % 2 ? sounds.first : sounds.last);
        if (phone < hmm->first_speech_phone)
            class = phone == PHONE_SILENCE ? REFINER_PAUSE : PHONE_CLASS_UNKNOWN;
        sides[side] = 2 * class + side % 2;
    }
    return sides;
}

float *refiner_of_classes(const float *by_class, const struct hmm *hmm)
{
    SCOPED_FREE int32_t *class_sides = refiner_class_sides(hmm);
    float *weights = mem_alloc(refiner_length(hmm->phones.count), sizeof *weights);
    memcpy(weights, by_class, sizeof(struct refiner_layers));
    struct refiner_side *sides = (struct refiner_side *)refiner_sides(weights);
    for (int32_t side = 0; side < 2 * hmm->phones.count; side++)
        sides[side] = refiner_sides(by_class)[class_sides[side]];
    return weights;
}

float *refiner_of_model(const struct model *model)
{
    return model->refiner
               ? mem_copy(model->refiner, refiner_length(model->hmm.phones.count), sizeof(float))
               : refiner_of_classes(BUILT_IN, &model->hmm);
}

void boundary_batch_free(struct boundary_batch *batch)
{
    free(batch->boundaries.items);
    free(batch->bands.items);
}

struct boundary_source boundary_source_of(const struct utterance *u, int32_t cepstra,
                                          const float *band_weights, float reach_ms,
                                          struct arena *arena)
{
    return (struct boundary_source){squeeze_restore(u->squeeze, u->mfcc, u->merged_mfcc,
                                                    (size_t)cepstra * sizeof(float), arena),
                                    u->squeeze.kept ? u->squeeze.ends[u->squeeze.kept - 1]
                                                    : u->frames,
                                    cepstra,
                                    band_weights,
                                    reach_ms,
                                    INT32_MIN};
}

bool boundary_is_refined(const struct alignment *alignment, int32_t segment)
{
    const struct segment *before = &alignment->segments[segment];
    return segment + 1 < alignment->segment_count && (before->token >= 0 || before[1].token >= 0);
}

/* Beyond its ends, a recording's edge frames repeat. */
VECTORISED static void add_bands(struct boundary_batch *batch, const struct boundary_source *source,
                                 int32_t first, int32_t end)
{
    size_t count = batch->bands.count + (size_t)(end - first) * REFINER_BANDS;
    float *row = vector_reserve(&batch->bands, count) + batch->bands.count;
    batch->bands.count = count;
    for (int32_t t = first; t < end; t++, row += REFINER_BANDS) {
        const float *mfcc =
            source->mfcc + (size_t)CLAMP(t, 0, source->frames - 1) * (size_t)source->cepstra;
        float sums[REFINER_BANDS] = {0};
        for (int32_t c = 0; c < source->cepstra; c++) {
            for (int32_t band = 0; band < REFINER_BANDS; band++)
                sums[band] += mfcc[c] * source->band_weights[c * REFINER_BANDS + band];
        }
        memcpy(row, sums, sizeof sums);
    }
}

void boundary_batch_add(struct boundary_batch *batch, struct boundary_source *source,
                        const struct alignment *alignment, int32_t segment)
{
    const struct segment *before = &alignment->segments[segment];
    double start = segment > 0 ? before[-1].end_frame : 0;
    int32_t frame = (int32_t)floor(before->end_frame);
    int32_t reach = boundary_reach_frames(source->reach_ms, batch->frame_ms);
    int32_t end = MAX(frame + reach + 1, source->end_frame);
    add_bands(batch, source, MAX(frame - reach, source->end_frame), end);
    source->end_frame = end;
    double ms = batch->frame_ms;
    vector_push(&batch->boundaries,
                (struct boundary){(int32_t)(batch->bands.count / REFINER_BANDS) - (end - frame),
                                  (float)((before->end_frame - frame - 0.5) * ms),
                                  {(float)MAX((before->end_frame - start) * ms, 1),
                                   (float)MAX((before[1].end_frame - before->end_frame) * ms, 1)},
                                  {label_phone(before->label), label_phone(before[1].label)}});
}

struct refining {
    struct workspace space;
    const float *weights; /* in the workspace */
    struct boundary_batch batch;
    VECTOR(float) shifts_ms; /* of the batches so far */
};

static void refining_free(struct refining *r)
{
    workspace_close(&r->space);
    boundary_batch_free(&r->batch);
    free(r->shifts_ms.items);
}

static int run_batch(struct refining *r, struct error *err)
{
    struct workspace *space = &r->space;
    struct boundary_batch *batch = &r->batch;
    size_t count = batch->boundaries.count;
    if (count == 0)
        return 0;
    size_t mark = space->used;
    float *shifts = vector_reserve(&r->shifts_ms, r->shifts_ms.count + count) + r->shifts_ms.count;
    struct refiner_op op = {r->weights, .frame_ms = batch->frame_ms, .count = (int32_t)count};
    op.bands = workspace_put(space, batch->bands.items, batch->bands.count, sizeof(float));
    op.boundaries = workspace_put(space, batch->boundaries.items, count, sizeof *op.boundaries);
    op.shifts_ms = workspace_take_for(space, shifts, count * sizeof *shifts);
    workspace_ops(space)->refiner(space->backend, &op);
    int status = workspace_get(space, shifts, op.shifts_ms, count * sizeof *shifts, err);
    workspace_rewind(space, mark);
    r->shifts_ms.count += count;
    batch->boundaries.count = batch->bands.count = 0;
    return status;
}

static int add_utterance(struct refining *r, const struct utterance *u, int32_t cepstra,
                         const float *band_weights, struct error *err)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct boundary_source source =
        boundary_source_of(u, cepstra, band_weights, REFINER_REACH_MS, &scratch);
    for (int32_t i = 0; i < u->alignment.segment_count; i++) {
        if (boundary_is_refined(&u->alignment, i))
            boundary_batch_add(&r->batch, &source, &u->alignment, i);
        size_t bytes = r->batch.bands.count * sizeof(float) +
                       r->batch.boundaries.count * sizeof(struct boundary);
        if (bytes < (r->space.is_host ? HOST_BATCH_BYTES : BATCH_BYTES))
            continue;
        if (run_batch(r, err))
            return -1;
        source.end_frame = INT32_MIN;
    }
    return 0;
}

/* Where segment i would be under `least` frames long, moves one of its ends. `ends` has the start
 * of the first segment too. */
static void push_end(double *ends, const double *least, const struct alignment *alignment,
                     int32_t i, bool is_later)
{
    if (is_later && boundary_is_refined(alignment, i))
        ends[i + 1] = MAX(ends[i + 1], ends[i] + least[i]);
    if (!is_later && i > 0 && boundary_is_refined(alignment, i - 1))
        ends[i] = MIN(ends[i], ends[i + 1] - least[i]);
}

/* A sweep in each direction gives every segment its least length, and favours the direction that
 * came first. The mean of both orders has those lengths too, and favours neither. Returns the
 * shifts after those that it has used. */
static const float *move_boundaries(struct alignment *alignment, const float *shifts_ms,
                                    double frame_ms, double pause_share, struct arena *arena)
{
    int32_t count = alignment->segment_count;
    struct segment *segments =
        arena_copy(arena, alignment->segments, (size_t)count, sizeof *segments);
    SCOPED_FREE double *least = mem_alloc(3 * (size_t)count + 2, sizeof *least);
    double *ends[2] = {least + count, least + 2 * count + 1};
    for (int32_t i = 0; i < count; i++) {
        double end = segments[i].end_frame;
        least[i] = MIN(end - (i ? segments[i - 1].end_frame : 0), REFINED_MS_MIN / frame_ms);
        bool is_between_phones =
            i + 1 < count && segments[i].token >= 0 && segments[i + 1].token >= 0;
        double share = is_between_phones ? 1 : pause_share;
        ends[0][i + 1] = ends[1][i + 1] =
            boundary_is_refined(alignment, i) ? end + share * *shifts_ms++ / frame_ms : end;
    }
    for (int32_t sweep = 0; sweep < 4; sweep++) {
        bool is_later = sweep == 0 || sweep == 3;
        for (int32_t i = 0; i < count; i++)
            push_end(ends[sweep / 2], least, alignment, is_later ? i : count - 1 - i, is_later);
    }
    for (int32_t i = 0; i < count; i++)
        segments[i].end_frame = (ends[0][i + 1] + ends[1][i + 1]) / 2;
    alignment->segments = segments;
    return shifts_ms;
}

int refine_shard(const struct model *model, struct shard *shard, struct backend *backend,
                 struct arena *arena, struct error *err)
{
    if (!refiner_can_read(&model->features))
        return 0;
    SCOPED_FREE float *weights = refiner_of_model(model);
    SCOPED_FREE float *band_weights = features_band_weights(&model->features, REFINER_BANDS);
    size_t length = refiner_length(model->hmm.phones.count);
    SCOPED(refining_free)
    struct refining r = {.batch.frame_ms = (float)(1000 * shard->frame_seconds)};
    size_t bytes_min = 2 * (size_t)BATCH_BYTES + length * sizeof *weights;
    if (workspace_open(&r.space, backend, bytes_min, SPACE_BYTES, err))
        return -1;
    r.weights = workspace_put(&r.space, weights, length, sizeof *weights);
    struct utterance *end = shard->utterances + shard->count;
    for (const struct utterance *u = shard->utterances; u < end; u++) {
        if (!*u->problem && add_utterance(&r, u, shard->cepstra, band_weights, err))
            return -1;
    }
    if (run_batch(&r, err))
        return -1;
    const float *shifts_ms = r.shifts_ms.items;
    for (struct utterance *u = shard->utterances; u < end; u++) {
        if (!*u->problem)
            shifts_ms = move_boundaries(&u->alignment, shifts_ms, r.batch.frame_ms,
                                        model->refiner ? 1 : BUILT_IN_PAUSE_SHARE, arena);
    }
    return 0;
}

void shard_time_as_kaldi(struct shard *shard, double lead_ms, struct arena *arena)
{
    double lead = lead_ms / 1000 / shard->frame_seconds;
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        struct alignment *a = &u->alignment;
        struct segment *segments =
            arena_copy(arena, a->segments, (size_t)a->segment_count, sizeof *segments);
        for (int32_t i = 0; i + 1 < a->segment_count; i++) {
            double end = squeeze_place(u->squeeze, segments[i].path_end);
            segments[i].end_frame = MAX(end - lead, end / 2); /* so that no segment vanishes */
        }
        a->segments = segments;
    }
}
