// The optimizer's step: one pass for the gradient's norm and one for the rest, or two if the change
// is limited. A row of blocks takes one segment.
#include "compute/cuda/lanes.cuh"

#include <algorithm>
#include <numeric>

namespace
{

constexpr int THREADS = 256;
constexpr int BLOCKS_PER_MULTIPROCESSOR = 4;

__device__ int64_t first_element(const update_op &op)
{
    return (blockIdx.y ? op.segment_ends[blockIdx.y - 1] : 0) +
           (int64_t(blockIdx.x) * THREADS + threadIdx.x) * PACK;
}

__device__ int64_t stride()
{
    return int64_t(gridDim.x) * THREADS * PACK;
}

__device__ float sum_of(const float *partials, int count)
{
    float sum = 0;
    for (int i = threadIdx.x; i < count; i += THREADS)
        sum += partials[i];
    return block_reduce(sum, add{});
}

__device__ void put_partial(float sum, float *partials)
{
    sum = block_reduce(sum, add{});
    if (threadIdx.x == 0)
        partials[blockIdx.y * gridDim.x + blockIdx.x] = sum;
}

__global__ void sum_squares(const float *values, int64_t count, float *partials)
{
    float sum = 0;
#pragma unroll 4
    for (int64_t at = (int64_t(blockIdx.x) * THREADS + threadIdx.x) * PACK; at < count;
         at += stride()) {
        const pack p = load(values + at);
        for (float value : p.at)
            sum += value * value;
    }
    put_partial(sum, partials);
}

// Replaces g with the change.
__device__ void find_change(const update_op &op, const step_values &step, int64_t at, const pack &w,
                            pack &g)
{
    pack m = load(op.m + at);
    if (op.v) {
        pack v = load(op.v + at);
        for (int i = 0; i < PACK; i++) {
            m.at[i] = op.beta1 * m.at[i] + (1 - op.beta1) * g.at[i];
            v.at[i] = op.beta2 * v.at[i] + (1 - op.beta2) * g.at[i] * g.at[i];
            g.at[i] = m.at[i] / (sqrtf(v.at[i] / step.v_scale) + ADAM_EPSILON);
        }
        if (!op.keeps_state)
            store(op.v + at, v);
    } else {
        for (int i = 0; i < PACK; i++)
            g.at[i] = m.at[i] = op.beta1 * m.at[i] + g.at[i];
    }
    if (!op.keeps_state)
        store(op.m + at, m);
    for (int i = 0; i < PACK; i++)
        g.at[i] = step.rate * (g.at[i] + op.l2 * w.at[i]);
}

__device__ void apply_change(const update_op &op, int64_t at, pack w, const pack &change,
                             float factor)
{
    for (int i = 0; i < PACK; i++)
        w.at[i] -= factor * change.at[i];
    store(op.params + at, w);
    store(static_cast<real *>(op.working) + at, w);
}

// With `change_partials`, the change goes into the gradient and is not yet applied.
__global__ void update_params(const update_op op, const float *partials, float *change_partials)
{
    follow_previous();
    const float norm = sqrtf(sum_of(partials, gridDim.x));
    const float shrink = norm > op.norm_max ? op.norm_max / norm : 1;
    const step_values step = *op.step;
    const int64_t end = op.segment_ends[blockIdx.y];
    float squares = 0;
    for (int64_t at = first_element(op); at < end; at += stride()) {
        pack g = load(op.gradient + at);
        const pack w = load(op.params + at);
        for (float &value : g.at)
            value *= shrink;
        find_change(op, step, at, w, g);
        for (float value : g.at)
            squares += value * value;
        if (change_partials)
            store(op.gradient + at, g);
        else
            apply_change(op, at, w, g, op.gain);
    }
    if (change_partials)
        put_partial(squares, change_partials);
}

__global__ void find_factors(const update_op op, const float *partials, int parts, float *factors)
{
    for (int i = 0; i < op.segments; i++) {
        const float squares = sum_of(partials + i * parts, parts);
        if (threadIdx.x == 0)
            factors[i] = squares;
    }
    if (threadIdx.x == 0)
        update_factors(&op, factors);
}

__global__ void limited_step(const update_op op, const float *factors)
{
    const int64_t end = op.segment_ends[blockIdx.y];
    for (int64_t at = first_element(op); at < end; at += stride())
        apply_change(op, at, load(op.params + at), load(op.gradient + at), factors[blockIdx.y]);
}

unsigned partial_count(const device *d, int64_t count)
{
    return std::min(blocks_for(count, THREADS * PACK),
                    unsigned(d->multiprocessors * BLOCKS_PER_MULTIPROCESSOR));
}

void update(backend *b, const update_op *given)
{
    device *d = device_of(b);
    update_op op = *given;
    const bool is_limited = update_is_limited(&op);
    if (!is_limited) {
        op.segments = 1;
        op.segment_ends[0] = op.count;
    }
    const unsigned parts = partial_count(d, op.count);
    float *partials = device_scratch(d, parts * (1 + op.segments) + SEGMENTS_MAX);
    float *factors = partials + parts;
    float *change_partials = is_limited ? factors + SEGMENTS_MAX : nullptr;
    const launch_shape by_segment = {dim3(parts, op.segments), THREADS, 0};
    launch(d, sum_squares, {parts, THREADS, 0}, op.gradient, op.count, partials);
    launch_early(d, update_params, by_segment, op, partials, change_partials);
    if (!is_limited)
        return;
    launch(d, find_factors, {1, THREADS, 0}, op, change_partials, int(parts), factors);
    launch(d, limited_step, by_segment, op, factors);
}

__global__ void blend_floats(int64_t count, float x_scale, const float *x, float y_scale, float *y)
{
    const int64_t at = (int64_t(blockIdx.x) * THREADS + threadIdx.x) * PACK;
    if (at >= count)
        return;
    const pack addend = load(x + at);
    pack sum = load(y + at);
    for (int i = 0; i < PACK; i++)
        sum.at[i] = x_scale * addend.at[i] + y_scale * sum.at[i];
    store(y + at, sum);
}

void blend(backend *b, int64_t count, float x_scale, const float *x, float y_scale, float *y)
{
    launch(device_of(b), blend_floats, {blocks_for(count, THREADS * PACK), THREADS, 0}, count,
           x_scale, x, y_scale, y);
}

float length(backend *b, const float *values, int64_t count)
{
    device *d = device_of(b);
    std::vector<float> sums(partial_count(d, count));
    float *partials = device_scratch(d, sums.size());
    launch(d, sum_squares, {unsigned(sums.size()), THREADS, 0}, values, count, partials);
    b->ops->download(b, sums.data(), partials, sums.size() * sizeof(float));
    return sqrtf(std::accumulate(sums.begin(), sums.end(), 0.0F));
}

__global__ void find_orthogonal_step(const float *products, int dim, real *out)
{
    float trace = 0;
    float squares = 0;
    for (int i = threadIdx.x; i < dim; i += THREADS)
        trace += products[i * (dim + 1)];
    for (int at = threadIdx.x * PACK; at < dim * dim; at += THREADS * PACK) {
        const pack p = load(products + at);
        for (float value : p.at)
            squares += value * value;
    }
    trace = block_reduce(trace, add{});
    squares = block_reduce(squares, add{});
    const float speed = orthogonal_speed(trace, squares, dim);
    for (int at = threadIdx.x * PACK; at < dim * dim; at += THREADS * PACK) {
        pack p = load(products + at);
        for (int i = 0; i < PACK; i++)
            p.at[i] = -speed * (p.at[i] * trace / squares - ((at + i) % (dim + 1) == 0));
        store(out + at, p);
    }
}

void orthogonal_step(backend *b, const float *products, int32_t dim, void *out)
{
    launch(device_of(b), find_orthogonal_step, {1, THREADS, 0}, products, dim,
           static_cast<real *>(out));
}

} // namespace

void add_update_ops(backend_ops &ops)
{
    ops.update = update;
    ops.blend = blend;
    ops.length = length;
    ops.orthogonal_step = orthogonal_step;
}
