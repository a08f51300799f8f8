/* The LF-MMI operation on each back end: against every path listed one by one, against finite
 * differences of that, and for large graphs against the CPU. */
#include "nnet/lfmmi/numerator.h"
#include "tests/support/backends.h"

struct problem {
    int32_t states, classes, chunks, frames;
    int32_t dim, rows;
    struct denominator denominator;
    int32_t *supervision;  /* [words][chunks] */
    float *z[2], *bias[2]; /* of each output */
    struct lfmmi_op op;    /* the settings alone */
};

struct result {
    float *gradients[2], *bias_gradients[2];
    struct objective_totals totals[2];
};

/* Exact on every back end. */
static float rounded(double value)
{
    return float_of_bfloat16(bfloat16_of((float)value));
}

/* The first states have far more arcs into them than the rest, and state 1 has many out. */
static void make_denominator(struct problem *p, int32_t degree_max, struct rng *rng)
{
    struct denominator_state *states = arena_new(&test_arena, struct denominator_state, p->states);
    VECTOR(struct denominator_arc) arcs = {0};
    for (int32_t n = 0; n < p->states; n++) {
        states[n].entry_pdf = rng_below(rng, p->classes);
        states[n].loop_pdf = rng_below(rng, p->classes);
        int32_t degree = n == 1 ? p->states / 2 : (n == 0) + rng_below(rng, degree_max + 1);
        for (int32_t i = 0; i < degree; i++) {
            int32_t to = 1 + (int32_t)((p->states - 1) * pow(rng_uniform(rng), 3));
            vector_push(&arcs, (struct denominator_arc){n, to, rounded(rng_uniform(rng) / degree)});
        }
    }
    denominator_init(&p->denominator, p->classes, states, p->states, arcs.items,
                     (int32_t)arcs.count);
    free(arcs.items);
}

/* Chunk 1 is short, chunk 2 has no supervision, and chunk 3 has no path. */
static void make_numerator(struct problem *p, int32_t chunk, struct rng *rng)
{
    int32_t words = numerator_words(p->frames);
    int32_t *own = arena_new(&test_arena, int32_t, words);
    int32_t count = chunk == 0 && p->frames > 8 ? numerator_states_max(p->frames) : p->frames;
    own[NUMERATOR_LENGTH] = chunk == 1 ? p->frames - 2 : p->frames;
    own[NUMERATOR_STATE_COUNT] = count;
    for (int32_t n = 0; n < count; n++) {
        struct numerator_state state = {
            .entry_pdf = (uint16_t)rng_below(rng, p->classes),
            .loop_pdf = (uint16_t)rng_below(rng, p->classes),
            .first_frame = (uint16_t)(n / 2),
            .end_frame = (uint16_t)(chunk == 3 ? 1 : n + 3),
            .predecessors = (1 | (uint32_t)rng_next(rng)) & ((1U << MIN(n, NUMERATOR_REACH)) - 1),
            .weight = bfloat16_of(-(float)rng_uniform(rng)),
            .initial = bfloat16_of(n < 2 ? -(float)rng_uniform(rng) : -INFINITY)};
        memcpy(own + NUMERATOR_HEADER_WORDS + (size_t)n * NUMERATOR_STATE_WORDS, &state,
               sizeof state);
    }
    for (int32_t word = 0; word < words; word++)
        p->supervision[word * p->chunks + chunk] = chunk == 2 ? NO_SUPERVISION : own[word];
}

/* The outputs are spread by `deviation`. */
static void make_problem(struct problem *p, int32_t degree_max, double deviation)
{
    struct rng rng = {(uint64_t)p->states};
    p->dim = (p->classes + 7) / 8 * 8;
    p->rows = p->chunks * p->frames;
    p->op = (struct lfmmi_op){.leak = 0.1F,
                              .l2 = 0.002F,
                              .range_penalty = 0.01F,
                              .regulariser_weight = 0.3F,
                              .broad = {1, 2, 0.05F}};
    make_denominator(p, degree_max, &rng);
    p->supervision =
        arena_alloc(&test_arena, (size_t)p->chunks, sizeof(int32_t) * numerator_words(p->frames));
    for (int32_t chunk = 0; chunk < p->chunks; chunk++)
        make_numerator(p, chunk, &rng);
    for (int output = 0; output < 2; output++) {
        p->z[output] = arena_alloc(&test_arena, (size_t)p->rows, sizeof(float) * p->dim);
        p->bias[output] = arena_new(&test_arena, float, p->dim);
        for (int32_t i = 0; i < p->rows * p->dim; i++)
            p->z[output][i] = rounded(deviation * rng_normal(&rng));
        for (int32_t i = 0; i < p->dim; i++)
            p->bias[output][i] = (float)rng_normal(&rng);
    }
}

static void *place(struct backend *b, const void *host, size_t bytes)
{
    void *memory = b->ops->alloc(b, bytes);
    b->ops->upload(b, memory, host, bytes);
    return memory;
}

static float *download_floats(struct backend *b, const void *memory, size_t count, size_t size)
{
    float *values = arena_new(&test_arena, float, count);
    b->ops->download(b, values, memory, count * size);
    for (size_t i = count; size < sizeof(float) && i-- > 0;) {
        uint16_t half = 0;
        memcpy(&half, (char *)values + i * size, size);
        values[i] = float_of_bfloat16(half);
    }
    return values;
}

/* Runs twice, so that the second time meets what the first left behind. */
static struct result run(struct backend *b, const struct problem *p, int outputs)
{
    size_t count = (size_t)p->rows * (size_t)p->dim;
    size_t bias_bytes = (size_t)p->dim * sizeof(float);
    struct lfmmi_shape shape = {&p->denominator.graph, p->chunks, p->frames, p->classes};
    size_t reserved = b->reserved_bytes;
    struct lfmmi_workspace *workspace = b->ops->lfmmi->open(b, &shape);
    require(b->reserved_bytes <= reserved + b->ops->lfmmi->bytes(b, &shape));
    struct result result = {0};
    struct lfmmi_op op = p->op;
    struct softmax_op *placed[] = {&op.output, &op.regulariser};
    float *z[2] = {NULL, NULL};
    int32_t *supervision =
        place(b, p->supervision, sizeof(int32_t) * p->chunks * numerator_words(p->frames));
    op.supervision = supervision;
    op.totals = b->ops->alloc(b, sizeof result.totals);
    for (int i = 0; i < outputs; i++) {
        z[i] = place(b, p->z[i], count * sizeof(float));
        *placed[i] = (struct softmax_op){p->rows,
                                         p->dim,
                                         p->classes,
                                         b->ops->alloc(b, count * b->ops->real_bytes),
                                         place(b, p->bias[i], bias_bytes),
                                         b->ops->alloc(b, bias_bytes)};
    }
    for (int repeat = 0; repeat < 2; repeat++) {
        b->ops->zero(b, op.totals, sizeof result.totals);
        for (int i = 0; i < outputs; i++)
            b->ops->to_real(b, z[i], (int64_t)count, placed[i]->z);
        b->ops->lfmmi->compute(b, workspace, &op);
    }
    b->ops->download(b, result.totals, op.totals, sizeof result.totals);
    for (int i = 0; i < outputs; i++) {
        result.gradients[i] = download_floats(b, placed[i]->z, count, b->ops->real_bytes);
        result.bias_gradients[i] =
            download_floats(b, placed[i]->bias_gradient, (size_t)p->dim, sizeof(float));
        void *parts[] = {z[i], placed[i]->z, (void *)placed[i]->bias, placed[i]->bias_gradient};
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            b->ops->release(b, parts[part]);
    }
    assert_ok(b->ops->finish(b, &test_error));
    b->ops->release(b, supervision);
    b->ops->release(b, op.totals);
    b->ops->lfmmi->close(b, workspace);
    return result;
}

/* One chunk's paths. `scores` is [rows][dim]. */
struct paths {
    const struct problem *p;
    const double *scores;
    int32_t chunk, length;
};

static double likelihood(const struct paths *paths, int32_t t, int32_t pdf)
{
    return exp(paths->scores[(t * paths->p->chunks + paths->chunk) * paths->p->dim + pdf]);
}

/* The sum over the paths that are in `state` before frame t, and may first take the leak. */
static double denominator_paths(const struct paths *paths, int32_t t, int32_t state, bool may_leak)
{
    const struct denominator_graph *g = &paths->p->denominator.graph;
    if (t == paths->length)
        return 1;
    double sum = likelihood(paths, t, g->states[state].loop_pdf) *
                 denominator_paths(paths, t + 1, state, true);
    for (const struct denominator_arc *arc = g->arcs; arc < g->arcs + g->arc_count; arc++) {
        if (arc->from == state)
            sum += arc->probability * likelihood(paths, t, g->states[arc->to].entry_pdf) *
                   denominator_paths(paths, t + 1, arc->to, true);
    }
    for (int32_t n = 0; may_leak && n < g->state_count; n++)
        sum += paths->p->op.leak * g->initial[n] * denominator_paths(paths, t, n, false);
    return sum;
}

static double numerator_paths(const struct paths *paths, int32_t t, int32_t state)
{
    const int32_t *words = paths->p->supervision + paths->chunk;
    size_t stride = (size_t)paths->p->chunks;
    if (t == paths->length)
        return 1;
    double sum = 0;
    for (int32_t n = state; n < words[NUMERATOR_STATE_COUNT * stride]; n++) {
        struct numerator_state to = numerator_state_at(words, stride, n);
        if (t < to.first_frame || t >= to.end_frame ||
            (n > state && !(to.predecessors >> (n - state - 1) & 1)))
            continue;
        sum += (n == state ? likelihood(paths, t, to.loop_pdf)
                           : exp((double)float_of_bfloat16(to.weight)) *
                                 likelihood(paths, t, to.entry_pdf)) *
               numerator_paths(paths, t + 1, n);
    }
    return sum;
}

/* The logs of the numerator and the denominator. */
static void sum_paths(const struct paths *paths, double logs[2])
{
    const struct problem *p = paths->p;
    double sums[2] = {0, 0};
    for (int32_t n = 0; n < p->frames; n++) {
        struct numerator_state state =
            numerator_state_at(p->supervision + paths->chunk, (size_t)p->chunks, n);
        sums[0] += exp((double)float_of_bfloat16(state.initial)) * numerator_paths(paths, 0, n);
    }
    for (int32_t n = 0; n < p->states; n++)
        sums[1] += p->denominator.graph.initial[n] * denominator_paths(paths, 0, n, false);
    logs[0] = log(sums[0]);
    logs[1] = log(sums[1]);
}

struct expectation {
    double *gradients[2];
    struct objective_totals totals[2];
};

/* A pdf's posterior is the derivative of its graph's log probability by its score. */
static void expect_row(const struct paths *paths, double *scores, int32_t row, const double logs[2],
                       struct expectation *e)
{
    const struct problem *p = paths->p;
    double total = 0;
    for (int32_t pdf = 0; pdf < p->classes; pdf++)
        total += exp((double)p->z[1][row * p->dim + pdf] + p->bias[1][pdf]);
    for (int32_t pdf = 0, at = row * p->dim; pdf < p->classes; pdf++, at++) {
        double score = scores[at];
        double moved[2];
        scores[at] += 1e-6;
        sum_paths(paths, moved);
        scores[at] = score;
        double numerator = (moved[0] - logs[0]) / 1e-6;
        double denominator = (moved[1] - logs[1]) / 1e-6;
        double output = p->z[0][at] + p->bias[0][pdf];
        double log_softmax = p->z[1][at] + p->bias[1][pdf] - log(total);
        e->gradients[0][at] = (denominator - numerator + p->op.l2 * output +
                               2 * p->op.range_penalty * (output - score)) /
                              p->rows;
        double target = 0.9 * numerator + (pdf == 1 || pdf == 2 ? 0.05 : 0);
        e->gradients[1][at] = p->op.regulariser_weight * (exp(log_softmax) - target) / p->rows;
        e->totals[0].correct += numerator * denominator;
        e->totals[1].log_probability += numerator * log_softmax;
    }
    e->totals[0].frames++;
    e->totals[1].frames++;
}

static struct expectation expect_from_paths(const struct problem *p)
{
    size_t count = (size_t)p->rows * (size_t)p->dim;
    double *scores = arena_new(&test_arena, double, count);
    for (size_t at = 0; at < count; at++)
        scores[at] = CLAMP(p->z[0][at] + p->bias[0][at % (size_t)p->dim], -30, 30);
    struct expectation e = {.gradients = {arena_new(&test_arena, double, count),
                                          arena_new(&test_arena, double, count)}};
    for (int32_t chunk = 0; chunk < p->chunks; chunk++) {
        struct paths paths = {p, scores, chunk, p->supervision[chunk]};
        double logs[2] = {-INFINITY, 0};
        if (paths.length > 0)
            sum_paths(&paths, logs);
        require((logs[0] == -INFINITY) == (chunk == 2 || chunk == 3));
        if (logs[0] == -INFINITY)
            continue;
        e.totals[0].log_probability += logs[0] - logs[1];
        for (int32_t t = 0; t < paths.length; t++)
            expect_row(&paths, scores, t * p->chunks + chunk, logs, &e);
    }
    return e;
}

static void compare(struct backend *b, const struct problem *p, const struct expectation *e,
                    int outputs)
{
    struct result result = run(b, p, outputs);
    double tolerance = b->ops->real_bytes < sizeof(float) ? 6e-3 : 3e-4;
    size_t count = (size_t)p->rows * (size_t)p->dim;
    for (int i = 0; i < outputs; i++) {
        double *sums = arena_new(&test_arena, double, p->dim);
        for (size_t at = 0; at < count; at++)
            sums[at % (size_t)p->dim] += e->gradients[i][at];
        assert_near(relative_error(result.gradients[i], e->gradients[i], count), 0, tolerance);
        assert_near(relative_error(result.bias_gradients[i], sums, (size_t)p->dim), 0,
                    2 * tolerance);
        assert_near(result.totals[i].log_probability / e->totals[i].log_probability, 1, 2e-4);
        assert_near(result.totals[i].correct, e->totals[i].correct,
                    tolerance * (1 + e->totals[i].correct));
        assert_near(result.totals[i].frames, e->totals[i].frames, 0);
    }
}

static void the_objective_and_its_gradient_match_all_paths(void **state)
{
    struct backend *b = backend_of(state);
    /* With the wider spread, many outputs are beyond the scores' range. */
    for (int deviation = 1; deviation <= 25; deviation += 24) {
        struct problem p = {.states = 5, .classes = 5, .chunks = 11, .frames = 4};
        make_problem(&p, 3, deviation);
        struct expectation e = expect_from_paths(&p);
        compare(b, &p, &e, 2);
        compare(b, &p, &e, 1);
        denominator_free(&p.denominator);
    }
}

/* Posteriors sum to 1 in both graphs, unless one has overflowed or underflowed. */
static void long_chunks_of_extreme_scores_stay_in_range(void **state)
{
    struct backend *b = backend_of(state);
    struct problem p = {.states = 300, .classes = 50, .chunks = 2, .frames = 300};
    make_problem(&p, 4, 40);
    p.op.l2 = p.op.range_penalty = 0;
    struct result result = run(b, &p, 1);
    require(isfinite(result.totals[0].log_probability));
    assert_near(result.totals[0].frames, 2 * p.frames - 2, 0);
    for (int32_t row = 0; row < p.rows; row++) {
        double sum = 0;
        for (int32_t pdf = 0; pdf < p.classes; pdf++)
            sum += result.gradients[0][row * p.dim + pdf];
        assert_near(sum * p.rows, 0, 0.02);
    }
    denominator_free(&p.denominator);
}

/* Two chunks to a block, one, and more states and classes than any GPU's shared memory holds. */
static void large_graphs_match_the_cpu(void **state)
{
    struct backend *b = backend_of(state);
    static const struct problem SHAPES[] = {
        {.states = 3001, .classes = 1003, .chunks = 129, .frames = 50},
        {.states = 16000, .classes = 3000, .chunks = 70, .frames = 9},
        {.states = 70000, .classes = 33000, .chunks = 5, .frames = 10}};
    struct backend *cpu = backend_open_cpu();
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        struct problem p = SHAPES[i];
        make_problem(&p, 20, 3);
        p.op.l2 = 1e-4F;
        struct result on_cpu = run(cpu, &p, 2);
        struct expectation e = {.totals = {on_cpu.totals[0], on_cpu.totals[1]}};
        size_t count = (size_t)p.rows * (size_t)p.dim;
        for (int output = 0; output < 2; output++) {
            e.gradients[output] = arena_new(&test_arena, double, count);
            for (size_t at = 0; at < count; at++)
                e.gradients[output][at] = on_cpu.gradients[output][at];
        }
        compare(b, &p, &e, 2);
        assert_memory_equal(run(b, &p, 1).gradients[0], run(b, &p, 1).gradients[0],
                            count * sizeof(float));
        denominator_free(&p.denominator);
    }
    backend_close(cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(the_objective_and_its_gradient_match_all_paths),
        ON_EACH_BACKEND(long_chunks_of_extreme_scores_stay_in_range),
        cmocka_unit_test_setup_teardown(large_graphs_match_the_cpu, open_cuda, close_backend)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
