/* Viterbi and forward-backward over a trellis.
 *
 * Both keep a band of live cells at each frame: those within a beam of the best. If the result
 * comes within half a beam of being dropped, or has to hurry to reach the end, the search is made
 * again with no beam. That is exact unless it would pass `cells_max`; then the band follows the
 * best cell. Cells from which the end cannot be reached in time are dropped, so a search of at
 * least trellis->frames_min frames finds a path. */
#include "compute/cpu/speech.h"

#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/progress.h"
#include "compute/cpu/vector.h"

/* Forward probabilities are scaled so that the best is 1; one below this is dropped. */
#define FORWARD_MIN 1e-250
#define OCCUPANCY_MIN 1e-7

#define OCCUPANCY_SIGNIFICANT 0.1

enum { BAND_CELLS_MIN = 256 };

/* The live cells of one frame, [low, high], and where their values are kept. */
struct band {
    int32_t low, high;
    size_t offset;
    double top; /* the best of those values */
};

static struct band first_band(const struct trellis *t)
{
    struct band band = {0, t->cell_count - 1, 0, 0};
    while (band.high > 0 && t->cells[band.high].start == 0)
        band.high--;
    return band;
}

static struct band next_band(const struct trellis *t, struct band band)
{
    return (struct band){t->cells[band.low].reach_low, t->cells[band.high].reach_high,
                         band.offset + (size_t)(band.high - band.low + 1), 0};
}

/* Narrows a band to its cells above `cutoff`, within the budget, and marks the rest dead. */
static void prune(const struct search *search, struct band *band, double *values, int32_t best,
                  double cutoff, double dead)
{
    size_t budget = MAX(search->cells_max / (size_t)search->frames, (size_t)BAND_CELLS_MIN);
    int32_t width = (int32_t)MIN(budget, (size_t)search->trellis->cell_count);
    band->top = values[best];
    while (band->low < best && values[band->low] <= cutoff)
        values[band->low++] = dead;
    while (band->high > best && values[band->high] <= cutoff)
        values[band->high--] = dead;
    while (band->high - band->low >= width)
        values[best - band->low > band->high - best ? band->low++ : band->high--] = dead;
}

static void clear(double *values, struct band band, double dead)
{
    for (int32_t i = band.low; i <= band.high; i++)
        values[i] = dead;
}

static double *new_row(const struct trellis *t, double dead)
{
    double *row = mem_alloc((size_t)t->cell_count, sizeof *row);
    clear(row, (struct band){0, t->cell_count - 1, 0, 0}, dead);
    return row;
}

/* Fills `now` and `backpointers` over the band, and returns the best cell. */
static int32_t viterbi_frame(const struct search *search, int32_t frame, struct band band,
                             const double *before, double *now, uint16_t *backpointers)
{
    const struct trellis *t = search->trellis;
    const float *scores = search->scores + (size_t)frame * (size_t)t->column_count;
    int32_t best = band.low;
    for (int32_t i = band.low; i <= band.high; i++) {
        const struct cell *cell = &t->cells[i];
        const struct step *steps = t->steps + t->first_step[i];
        int32_t count = MIN(t->first_step[i + 1] - t->first_step[i], UINT16_MAX);
        double score = frame == 0 ? log((double)cell->start) : -INFINITY;
        int32_t backpointer = 0;
        for (int32_t s = 0; s < count; s++) {
            double through = before[steps[s].from] + steps[s].log_probability;
            backpointer = through > score ? s : backpointer;
            score = through > score ? through : score;
        }
        backpointers[i] = (uint16_t)backpointer;
        now[i] = cell->frames_to_end < search->frames - frame
                     ? score + search->scale * scores[cell->column]
                     : -INFINITY;
        best = now[i] > now[best] ? i : best;
    }
    return best;
}

static const struct step *step_taken(const struct trellis *t, const struct band *band,
                                     const struct buffer *kept, int32_t cell)
{
    return &t->steps[t->first_step[cell] +
                     ((const uint16_t *)kept->data)[band->offset + (size_t)(cell - band->low)]];
}

/* Whether a path in this cell has no frame to spare, though it is not yet in its last phone. */
static bool has_no_slack(const struct search *search, int32_t frame, int32_t cell)
{
    enum { LAST_PHONE_FRAMES = 6 };
    int32_t needed = search->trellis->cells[cell].frames_to_end;
    return needed > LAST_PHONE_FRAMES && needed + 1 >= search->frames - frame;
}

/* Fills the path from its last cell, which has this score. Returns whether it is in doubt. */
static bool trace_back(const struct search *search, const struct band *bands,
                       const struct buffer *kept, double score, int32_t *path)
{
    const struct trellis *t = search->trellis;
    bool doubtful = false;
    for (int32_t frame = search->frames - 1; frame > 0; frame--) {
        doubtful |=
            score < bands[frame].top - search->beam / 2 || has_no_slack(search, frame, path[frame]);
        const struct step *step = step_taken(t, &bands[frame], kept, path[frame]);
        score -= step->log_probability +
                 search->scale * search->scores[(size_t)frame * (size_t)t->column_count +
                                                (size_t)t->cells[path[frame]].column];
        path[frame - 1] = step->from;
    }
    return doubtful;
}

static double viterbi(const struct search *search, int32_t *path, bool *doubtful)
{
    const struct trellis *t = search->trellis;
    if (search->frames < MAX(t->frames_min, 1))
        return -INFINITY;
    struct band *bands = mem_alloc((size_t)search->frames, sizeof *bands);
    double *rows[2] = {new_row(t, -INFINITY), new_row(t, -INFINITY)};
    uint16_t *backpointers = mem_alloc((size_t)t->cell_count, sizeof *backpointers);
    struct buffer kept = {0};
    for (int32_t frame = 0; frame < search->frames; frame++) {
        double *now = rows[frame % 2];
        struct band band = frame ? next_band(t, bands[frame - 1]) : first_band(t);
        if (frame >= 2)
            clear(now, bands[frame - 2], -INFINITY);
        int32_t best = viterbi_frame(search, frame, band, rows[1 - frame % 2], now, backpointers);
        prune(search, &band, now, best, now[best] - search->beam, -INFINITY);
        buffer_add(&kept, backpointers + band.low,
                   (size_t)(band.high - band.low + 1) * sizeof *backpointers);
        bands[frame] = band;
        progress_tick();
    }

    int32_t last = search->frames - 1;
    double total = -INFINITY;
    for (int32_t i = bands[last].low; i <= bands[last].high; i++) {
        double score = rows[last % 2][i] + log((double)t->cells[i].final);
        path[last] = score > total ? i : path[last];
        total = score > total ? score : total;
    }
    *doubtful =
        total == -INFINITY || trace_back(search, bands, &kept, rows[last % 2][path[last]], path);
    buffer_free(&kept);
    free(backpointers);
    free(rows[0]);
    free(rows[1]);
    free(bands);
    return total;
}

double search_viterbi(const struct search *search, int32_t *path)
{
    bool doubtful = false;
    double total = viterbi(search, path, &doubtful);
    struct search wide = *search;
    wide.beam = INFINITY;
    return doubtful && isfinite(search->beam) ? viterbi(&wide, path, &doubtful) : total;
}

struct forward {
    struct band *bands;
    struct buffer kept; /* doubles, band after band */
    double *rows[2];
    float *emissions;
};

/* Fills `now` over the band, and returns the best cell. `before` is scaled by `rescale`. */
static int32_t forward_frame(const struct search *search, int32_t frame, struct band band,
                             const double *before, double rescale, const float *emissions,
                             double *now)
{
    const struct trellis *t = search->trellis;
    int32_t frames_left = search->frames - frame;
    int32_t best = band.low;
    double top = 0;
    for (int32_t i = band.low; i <= band.high; i++) {
        const struct cell *cell = &t->cells[i];
        double sum = frame == 0 ? cell->start : 0;
        for (int32_t s = t->first_step[i]; s < t->first_step[i + 1]; s++)
            sum += before[t->steps[s].from] * t->steps[s].probability;
        sum *= rescale;
        now[i] = sum > FORWARD_MIN && cell->frames_to_end < frames_left
                     ? sum * emissions[cell->column]
                     : 0;
        best = now[i] > top ? i : best;
        top = MAX(top, now[i]);
    }
    return best;
}

/* Returns the log of the factor by which the last row was scaled down. */
static double run_forward(const struct search *search, struct forward *f)
{
    const struct trellis *t = search->trellis;
    size_t columns = (size_t)t->column_count;
    double beam_share = exp(-(double)search->beam);
    double log_scale = 0;
    double top = 1;
    for (int32_t frame = 0; frame < search->frames && top > 0; frame++) {
        for (size_t c = 0; c < columns; c++)
            f->emissions[c] = search->scale * search->scores[(size_t)frame * columns + c];
        float shift = vector_max(f->emissions, columns);
        vector_exp(f->emissions, shift, columns);
        log_scale += shift + log(top);

        double *now = f->rows[frame % 2];
        struct band band = frame ? next_band(t, f->bands[frame - 1]) : first_band(t);
        if (frame >= 2)
            clear(now, f->bands[frame - 2], 0);
        int32_t best =
            forward_frame(search, frame, band, f->rows[1 - frame % 2], 1 / top, f->emissions, now);
        top = now[best];
        prune(search, &band, now, best, top * beam_share, 0);
        buffer_add(&f->kept, now + band.low, (size_t)(band.high - band.low + 1) * sizeof *now);
        f->bands[frame] = band;
        progress_tick();
    }
    return top > 0 ? log_scale : -INFINITY;
}

static double forward_at(const struct forward *f, int32_t frame, int32_t cell)
{
    const struct band *band = &f->bands[frame];
    if (cell < band->low || cell > band->high)
        return 0;
    return ((const double *)f->kept.data)[band->offset + (size_t)(cell - band->low)];
}

/* Shares a cell's occupancy among the cells before it, as they share its forward probability. */
static void share_back(const struct trellis *t, const struct forward *f, int32_t frame,
                       int32_t cell, double occupancy, double *earlier, struct band *live,
                       double *visits)
{
    const struct step *first = t->steps + t->first_step[cell];
    const struct step *end = t->steps + t->first_step[cell + 1];
    double sum = 0;
    for (const struct step *step = first; step < end; step++)
        sum += forward_at(f, frame - 1, step->from) * step->probability;
    for (const struct step *step = first; step < end; step++) {
        double share = forward_at(f, frame - 1, step->from) * step->probability / sum * occupancy;
        if (share < OCCUPANCY_MIN)
            continue;
        earlier[step->from] += share;
        visits[cell] += step->from == cell ? 0 : share;
        live->low = MIN(live->low, step->from);
        live->high = MAX(live->high, step->from);
    }
}

/* Working on occupancies, and not on backward probabilities, needs no scores and touches only the
 * few cells that matter. Returns the last row's sum over final cells. */
static double run_backward(const struct search *search, const struct forward *f,
                           struct posteriors *out)
{
    const struct trellis *t = search->trellis;
    double *rows[2] = {new_row(t, 0), new_row(t, 0)};
    int32_t last = search->frames - 1;
    struct band live = f->bands[last];
    double total = 0;
    for (int32_t i = live.low; i <= live.high; i++)
        total += forward_at(f, last, i) * t->cells[i].final;
    for (int32_t i = live.low; i <= live.high; i++)
        rows[last % 2][i] = forward_at(f, last, i) * t->cells[i].final / total;

    for (int32_t frame = last; frame >= 0; frame--) {
        double *now = rows[frame % 2];
        struct band earlier = {t->cell_count, -1, 0, 0};
        for (int32_t i = live.low; i <= live.high; i++) {
            if (now[i] >= OCCUPANCY_REPORTED)
                vector_push(&out->occupancies, (struct occupancy){frame, i, (float)now[i]});
            if (frame == 0)
                out->visits.items[i] += now[i];
            else if (now[i] > 0)
                share_back(t, f, frame, i, now[i], rows[1 - frame % 2], &earlier,
                           out->visits.items);
            now[i] = 0;
        }
        live = earlier;
    }
    free(rows[0]);
    free(rows[1]);
    return total;
}

static bool are_doubtful(const struct search *search, const struct forward *f,
                         const struct posteriors *found)
{
    double share = exp(-(double)search->beam / 2);
    for (size_t i = 0; i < found->occupancies.count; i++) {
        const struct occupancy *o = &found->occupancies.items[i];
        if (o->probability > OCCUPANCY_SIGNIFICANT &&
            (forward_at(f, o->frame, o->cell) < share * f->bands[o->frame].top ||
             has_no_slack(search, o->frame, o->cell)))
            return true;
    }
    return found->occupancies.count == 0;
}

static double forward_backward(const struct search *search, struct posteriors *out, bool *doubtful)
{
    const struct trellis *t = search->trellis;
    out->occupancies.count = 0;
    out->visits.count = (size_t)t->cell_count;
    vector_reserve(&out->visits, out->visits.count);
    memset(out->visits.items, 0, out->visits.count * sizeof *out->visits.items);
    if (search->frames < MAX(t->frames_min, 1))
        return -INFINITY;
    struct forward f = {.bands = mem_alloc((size_t)search->frames, sizeof *f.bands),
                        .rows = {new_row(t, 0), new_row(t, 0)},
                        .emissions = mem_alloc((size_t)t->column_count, sizeof(float))};
    buffer_extend(&f.kept, 0);
    double total = run_forward(search, &f);
    if (total > -INFINITY)
        total += log(run_backward(search, &f, out));
    *doubtful = are_doubtful(search, &f, out);
    free(f.bands);
    buffer_free(&f.kept);
    free(f.rows[0]);
    free(f.rows[1]);
    free(f.emissions);
    return total;
}

double search_posteriors(const struct search *search, struct posteriors *out)
{
    bool doubtful = false;
    double total = forward_backward(search, out, &doubtful);
    struct search wide = *search;
    wide.beam = INFINITY;
    return doubtful && isfinite(search->beam) ? forward_backward(&wide, out, &doubtful) : total;
}

void posteriors_free(struct posteriors *posteriors)
{
    free(posteriors->occupancies.items);
    free(posteriors->visits.items);
    *posteriors = (struct posteriors){0};
}

static size_t cpu_search_bytes(struct backend *b, const struct trellis *trellis, int32_t frames)
{
    (void)b, (void)trellis, (void)frames;
    return 0;
}

static int cpu_viterbi(struct backend *b, const struct search_op *op, struct path_frame *path,
                       struct error *err)
{
    (void)b, (void)err;
    const float *row = op->phone_posteriors;
    for (const struct search *s = op->searches; s < op->searches + op->count; s++) {
        int32_t *cells = mem_alloc((size_t)s->frames, sizeof *cells);
        bool found = search_viterbi(s, cells) > -INFINITY;
        for (int32_t t = 0; t < s->frames; t++, row += op->phone_count)
            *path++ = found ? (struct path_frame){cells[t], row[s->trellis->cells[cells[t]].phone]}
                            : (struct path_frame){-1, 0};
        free(cells);
    }
    return 0;
}

static int cpu_posteriors(struct backend *b, const struct search_op *op,
                          const struct posteriors_sink *sink, struct error *err)
{
    (void)b, (void)err;
    struct posteriors posteriors = {0};
    int status = 0;
    for (size_t i = 0; i < op->count && status == 0; i++) {
        search_posteriors(&op->searches[i], &posteriors);
        status = sink->take(sink->context, i, &posteriors);
    }
    posteriors_free(&posteriors);
    return status;
}

const struct speech_ops CPU_SPEECH_OPS = {
    true,        cpu_features,     cpu_frontend, cpu_mixtures,   cpu_combine,    cpu_adaptation,
    cpu_refiner, cpu_search_bytes, cpu_viterbi,  cpu_posteriors, cpu_beam_search};
