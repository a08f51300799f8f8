/* LF-MMI's two forward-backward passes, and the gradients that follow from their posteriors.
 *
 * The numerator is small and its paths differ widely, so it is in logs. The denominator is in
 * probabilities, rescaled at each frame; its leak keeps any state that matters from underflowing.
 */
#include "compute/cpu/lfmmi.h"

#include "compute/cpu/vector.h"

/* The denominator runs for so many chunks at once, one in each lane of a vector. */
enum { LANES = 8 };
typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

struct lfmmi_workspace {
    struct lfmmi_shape shape;
    int32_t *lengths;               /* [chunks + LANES]; 0 for one that counts for nothing */
    float *numerator, *denominator; /* their posteriors: [frames][chunks][classes] */

    struct numerator_state *states;
    double *log_alphas, *log_betas; /* [frames + 1][states]; row t + 1 is after frame t */

    lanes *likelihoods;          /* [frames][classes] */
    lanes *entered, *stayed;     /* [frames][states]; the two parts of each frame's alpha */
    lanes *prior, *beta, *ahead; /* [states] */
    lanes *occupancies;          /* [classes] */
    struct arena arena;
};

static float score_of(const struct softmax_op *output, size_t row, int32_t pdf)
{
    return lfmmi_score(((const float *)output->z)[row * (size_t)output->dim + (size_t)pdf] +
                       output->bias[pdf]);
}

static double log_add(double a, double b)
{
    if (a == -INFINITY || b == -INFINITY)
        return a == -INFINITY ? b : a;
    return MAX(a, b) + log1p(exp(-fabs(a - b)));
}

/* The log probability of entering state n, given the alphas before the frame. */
static double log_entering(const struct numerator_state *states, const double *before, int32_t n)
{
    double sum = -INFINITY;
    for (uint32_t bits = states[n].predecessors; bits; bits &= bits - 1)
        sum = log_add(sum, before[n - 1 - __builtin_ctz(bits)]);
    return sum + float_of_bfloat16(states[n].weight);
}

static bool is_in_window(const struct numerator_state *state, int32_t t)
{
    return t >= state->first_frame && t < state->end_frame;
}

/* Returns the log probability of all paths. */
static double numerator_forward(struct lfmmi_workspace *w, const struct softmax_op *output,
                                int32_t chunk, int32_t length, int32_t count)
{
    double *alphas = w->log_alphas;
    for (int32_t n = 0; n < count; n++)
        alphas[n] = float_of_bfloat16(w->states[n].initial);
    for (int32_t t = 0; t < length; t++, alphas += count) {
        size_t row = (size_t)t * (size_t)w->shape.chunks + (size_t)chunk;
        for (int32_t n = 0; n < count; n++) {
            const struct numerator_state *s = &w->states[n];
            alphas[count + n] = is_in_window(s, t)
                                    ? log_add(log_entering(w->states, alphas, n) +
                                                  score_of(output, row, s->entry_pdf),
                                              alphas[n] + score_of(output, row, s->loop_pdf))
                                    : -INFINITY;
        }
    }
    double total = -INFINITY;
    for (int32_t n = 0; n < count; n++)
        total = log_add(total, alphas[n]);
    return total;
}

static void numerator_backward(struct lfmmi_workspace *w, const struct softmax_op *output,
                               int32_t chunk, int32_t length, int32_t count, double total)
{
    for (int32_t at = 0; at < (length + 1) * count; at++)
        w->log_betas[at] = at < length * count ? -INFINITY : 0;
    for (int32_t t = length - 1; t >= 0; t--) {
        size_t row = (size_t)t * (size_t)w->shape.chunks + (size_t)chunk;
        float *posteriors = w->numerator + row * (size_t)w->shape.classes;
        const double *alphas = w->log_alphas + (size_t)t * (size_t)count;
        double *betas = w->log_betas + (size_t)t * (size_t)count;
        for (int32_t n = 0; n < count; n++) {
            const struct numerator_state *s = &w->states[n];
            if (!is_in_window(s, t))
                continue;
            double enters = score_of(output, row, s->entry_pdf) + betas[count + n];
            double stays = score_of(output, row, s->loop_pdf) + betas[count + n];
            posteriors[s->entry_pdf] +=
                (float)exp(log_entering(w->states, alphas, n) + enters - total);
            posteriors[s->loop_pdf] += (float)exp(alphas[n] + stays - total);
            betas[n] = log_add(betas[n], stays);
            for (uint32_t bits = s->predecessors; bits; bits &= bits - 1) {
                double *beta = &betas[n - 1 - __builtin_ctz(bits)];
                *beta = log_add(*beta, float_of_bfloat16(s->weight) + enters);
            }
        }
    }
}

/* Sets a chunk's length and posteriors, and returns its log probability, or 0 if it has no path. */
static double run_numerator(struct lfmmi_workspace *w, const struct lfmmi_op *op, int32_t chunk)
{
    const int32_t *words = op->supervision + chunk;
    size_t stride = (size_t)w->shape.chunks;
    int32_t length = words[NUMERATOR_LENGTH * stride];
    int32_t count = words[NUMERATOR_STATE_COUNT * stride];
    for (int32_t n = 0; n < count; n++)
        w->states[n] = numerator_state_at(words, stride, n);
    double total = length > 0 ? numerator_forward(w, &op->output, chunk, length, count) : -INFINITY;
    w->lengths[chunk] = total == -INFINITY ? 0 : length;
    if (total == -INFINITY)
        return 0;
    numerator_backward(w, &op->output, chunk, length, count, total);
    return total;
}

static void load_likelihoods(struct lfmmi_workspace *w, const struct softmax_op *output,
                             int32_t first_chunk)
{
    size_t classes = (size_t)w->shape.classes;
    for (size_t t = 0; t < (size_t)w->shape.frames; t++) {
        lanes *likelihoods = w->likelihoods + t * classes;
        for (int32_t lane = 0; lane < LANES; lane++) {
            size_t row =
                t * (size_t)w->shape.chunks + (size_t)MIN(first_chunk + lane, w->shape.chunks - 1);
            for (int32_t pdf = 0; pdf < w->shape.classes; pdf++)
                likelihoods[pdf][lane] = score_of(output, row, pdf);
        }
        vector_exp((float *)likelihoods, 0, classes * LANES);
    }
}

/* Returns the sum of the chunks' log probabilities. */
VECTORISED static double denominator_forward(struct lfmmi_workspace *w, const int32_t *lengths,
                                             float leak)
{
    const struct denominator_graph *g = w->shape.graph;
    size_t count = (size_t)g->state_count;
    double log_probability = 0;
    for (size_t n = 0; n < count; n++)
        w->prior[n] = (lanes){0} + g->initial[n];
    for (int32_t t = 0; t < w->shape.frames; t++) {
        const lanes *likelihoods = w->likelihoods + (size_t)t * (size_t)w->shape.classes;
        lanes *entered = memset(w->entered + (size_t)t * count, 0, count * sizeof(lanes));
        lanes *stayed = w->stayed + (size_t)t * count;
        const lanes *prior = w->prior;
        for (const struct denominator_arc *arc = g->arcs, *end = arc + g->arc_count; arc < end;
             arc++)
            entered[arc->to] += arc->probability * prior[arc->from];
        lanes total = {0};
        for (size_t n = 0; n < count; n++) {
            entered[n] *= likelihoods[g->states[n].entry_pdf];
            stayed[n] = prior[n] * likelihoods[g->states[n].loop_pdf];
            total += entered[n] + stayed[n];
        }
        lanes scale = 1 / total;
        for (size_t n = 0; n < count; n++)
            w->prior[n] = (entered[n] + stayed[n]) * scale + leak * g->initial[n];
        for (int32_t lane = 0; lane < LANES; lane++)
            log_probability += t < lengths[lane] ? logf(total[lane]) : 0;
    }
    return log_probability;
}

/* A frame's posteriors are its alphas times its betas, over their sum; so neither's scale matters.
 */
VECTORISED static void store_posteriors(struct lfmmi_workspace *w, int32_t t, int32_t first_chunk)
{
    const struct denominator_graph *g = w->shape.graph;
    size_t classes = (size_t)w->shape.classes;
    const lanes *entered = w->entered + (size_t)t * (size_t)g->state_count;
    const lanes *stayed = w->stayed + (size_t)t * (size_t)g->state_count;
    lanes *occupancies = memset(w->occupancies, 0, classes * sizeof(lanes));
    lanes total = {0};
    for (int32_t n = 0; n < g->state_count; n++) {
        occupancies[g->states[n].entry_pdf] += entered[n] * w->beta[n];
        occupancies[g->states[n].loop_pdf] += stayed[n] * w->beta[n];
        total += (entered[n] + stayed[n]) * w->beta[n];
    }
    for (int32_t lane = 0; lane < MIN(LANES, w->shape.chunks - first_chunk); lane++) {
        size_t row = (size_t)t * (size_t)w->shape.chunks + (size_t)(first_chunk + lane);
        float scale = 1 / total[lane];
        for (size_t pdf = 0; pdf < classes; pdf++)
            w->denominator[row * classes + pdf] = occupancies[pdf][lane] * scale;
    }
}

/* From the betas after frame t to those before it. */
VECTORISED static void step_back(struct lfmmi_workspace *w, int32_t t, float leak)
{
    const struct denominator_graph *g = w->shape.graph;
    const lanes *likelihoods = w->likelihoods + (size_t)t * (size_t)w->shape.classes;
    lanes *beta = w->beta;
    lanes *ahead = w->ahead;
    for (int32_t n = 0; n < g->state_count; n++)
        ahead[n] = beta[n] * likelihoods[g->states[n].entry_pdf];
    lanes total = {0};
    lanes leaked = {0};
    for (int32_t n = 0; n < g->state_count; n++) {
        lanes sum = beta[n] * likelihoods[g->states[n].loop_pdf];
        for (int32_t arc = g->first_arc[n]; arc < g->first_arc[n + 1]; arc++)
            sum += g->arcs[arc].probability * ahead[g->arcs[arc].to];
        beta[n] = sum;
        total += sum;
        leaked += leak * g->initial[n] * sum;
    }
    lanes scale = 1 / total;
    for (int32_t n = 0; n < g->state_count; n++)
        beta[n] = (beta[n] + leaked) * scale;
}

static void denominator_backward(struct lfmmi_workspace *w, int32_t first_chunk, float leak)
{
    for (int32_t t = w->shape.frames - 1; t >= 0; t--) {
        for (int32_t lane = 0; lane < LANES; lane++) {
            bool is_last = t == w->shape.frames - 1 || t == w->lengths[first_chunk + lane] - 1;
            for (int32_t n = 0; is_last && n < w->shape.graph->state_count; n++)
                w->beta[n][lane] = 1;
        }
        store_posteriors(w, t, first_chunk);
        step_back(w, t, leak);
    }
}

/* Replaces a row of z with its gradient, and returns the chance that both graphs agree. */
VECTORISED static float output_gradient(const struct lfmmi_op *given, float *z,
                                        const float *numerator, const float *denominator)
{
    const struct lfmmi_op op = *given;
    float share = 1 / (float)op.output.rows;
#pragma omp simd
    for (int32_t i = 0; i < op.output.classes; i++) {
        float penalty = lfmmi_penalty_gradient(&op, z[i] + op.output.bias[i]);
        z[i] = share * (denominator[i] - numerator[i] + penalty);
        op.output.bias_gradient[i] += z[i];
    }
    return vector_dot(numerator, denominator, (size_t)op.output.classes);
}

/* The same for the regulariser. Returns its expected log probability. */
VECTORISED static float regulariser_gradient(const struct lfmmi_op *op, float *z,
                                             const float *numerator)
{
    const struct softmax_op out = op->regulariser;
    const struct broad_pdfs broad = op->broad;
    size_t classes = (size_t)out.classes;
    float share = op->regulariser_weight / (float)out.rows;
    for (size_t i = 0; i < classes; i++)
        z[i] += out.bias[i];
    float expected = vector_dot(numerator, z, classes);
    float top = vector_max(z, classes);
    float total = vector_exp(z, top, classes);
#pragma omp simd
    for (size_t i = 0; i < classes; i++) {
        z[i] = share * (z[i] / total - lfmmi_target(broad, (int32_t)i, numerator[i]));
        out.bias_gradient[i] += z[i];
    }
    return expected - top - logf(total);
}

static void set_gradients(const struct lfmmi_workspace *w, const struct lfmmi_op *op,
                          bool is_regulariser)
{
    const struct softmax_op *out = is_regulariser ? &op->regulariser : &op->output;
    struct objective_totals *totals = op->totals + is_regulariser;
    memset(out->bias_gradient, 0, (size_t)out->dim * sizeof(float));
    for (int32_t row = 0; row < out->rows; row++) {
        float *z = (float *)out->z + (size_t)row * (size_t)out->dim;
        size_t at = (size_t)row * (size_t)out->classes;
        bool counts = row / w->shape.chunks < w->lengths[row % w->shape.chunks];
        int32_t used = counts ? out->classes : 0;
        memset(z + used, 0, (size_t)(out->dim - used) * sizeof *z);
        totals->frames += counts;
        if (counts && is_regulariser)
            totals->log_probability += regulariser_gradient(op, z, w->numerator + at);
        else if (counts)
            totals->correct += output_gradient(op, z, w->numerator + at, w->denominator + at);
    }
}

static void cpu_lfmmi(struct backend *b, struct lfmmi_workspace *w, const struct lfmmi_op *op)
{
    (void)b;
    memset(w->numerator, 0, (size_t)op->output.rows * (size_t)w->shape.classes * sizeof(float));
    for (int32_t chunk = 0; chunk < w->shape.chunks; chunk++)
        op->totals->log_probability += run_numerator(w, op, chunk);
    for (int32_t first = 0; first < w->shape.chunks; first += LANES) {
        load_likelihoods(w, &op->output, first);
        op->totals->log_probability -= denominator_forward(w, w->lengths + first, op->leak);
        denominator_backward(w, first, op->leak);
    }
    set_gradients(w, op, false);
    if (op->regulariser.z)
        set_gradients(w, op, true);
}

/* The CPU's memory has no budget, and the workspace takes none through alloc(). */
static size_t cpu_lfmmi_bytes(struct backend *b, const struct lfmmi_shape *shape)
{
    (void)b, (void)shape;
    return 0;
}

static struct lfmmi_workspace *cpu_lfmmi_open(struct backend *b, const struct lfmmi_shape *shape)
{
    (void)b;
    struct lfmmi_workspace *w = mem_alloc(1, sizeof *w);
    struct arena *arena = &w->arena;
    size_t frames = (size_t)shape->frames;
    size_t classes = (size_t)shape->classes;
    size_t states = (size_t)shape->graph->state_count;
    size_t numerator_states = (size_t)numerator_states_max(shape->frames);
    size_t posteriors = frames * (size_t)shape->chunks * classes;
    w->shape = *shape;
    w->lengths = arena_new(arena, int32_t, shape->chunks + LANES);
    w->numerator = arena_new(arena, float, posteriors);
    w->denominator = arena_new(arena, float, posteriors);
    w->states = arena_new(arena, struct numerator_state, numerator_states);
    w->log_alphas = arena_new(arena, double, (frames + 1) * numerator_states);
    w->log_betas = arena_new(arena, double, (frames + 1) * numerator_states);
    w->likelihoods = arena_new(arena, lanes, frames * classes);
    w->entered = arena_new(arena, lanes, frames * states);
    w->stayed = arena_new(arena, lanes, frames * states);
    w->prior = arena_new(arena, lanes, states);
    w->beta = arena_new(arena, lanes, states);
    w->ahead = arena_new(arena, lanes, states);
    w->occupancies = arena_new(arena, lanes, classes);
    return w;
}

static void cpu_lfmmi_close(struct backend *b, struct lfmmi_workspace *w)
{
    (void)b;
    arena_free(&w->arena);
    free(w);
}

const struct lfmmi_ops CPU_LFMMI_OPS = {cpu_lfmmi_bytes, cpu_lfmmi_open, cpu_lfmmi_close,
                                        cpu_lfmmi};
