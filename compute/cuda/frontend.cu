// What the models see of frames. A block takes WARP frames of a span, and each lane of its warps
// one frame, so that a warp reads each weight once.
#include "compute/cuda/lanes.cuh"

namespace
{

constexpr int WARPS = 8, THREADS = WARPS * WARP;

// One value of every frame. The padding lets a frame's values be read side by side too.
using column = float[WARP + 1];

// `weights` is [outputs][count], and each row is followed by its offset if it has one.
__device__ void multiply(const float *weights, bool has_offsets, const column *in, int count,
                         column *out, int outputs)
{
    const int lane = threadIdx.x % WARP;
    for (int i = threadIdx.x / WARP; i < outputs; i += WARPS) {
        const float *row = weights + i * (count + has_offsets);
        float sum = 0;
        for (int k = 0; k < count; k++)
            sum += row[k] * in[k][lane];
        out[i][lane] = has_offsets ? sum + row[count] : sum;
    }
    __syncthreads();
}

__device__ int clamped(const frontend_span &span, int frame)
{
    return min(max(frame, 0), span.source_frames - 1);
}

__device__ float normalised(const float *rows, int dim, const float *cmvn, int frame, int i)
{
    return (rows[size_t(frame) * dim + i] - cmvn[i]) * cmvn[dim + i];
}

// Cepstrum i of a frame within the source, or its delta of this order.
template <int ORDER>
__device__ float delta(const frontend_span &span, int cepstra, int frame, int i)
{
    float sum = 0;
    for (int step = -DELTA_REACH; step <= DELTA_REACH; step++)
        sum +=
            DELTA_WEIGHT * step * delta<ORDER - 1>(span, cepstra, clamped(span, frame + step), i);
    return sum;
}

template <> __device__ float delta<0>(const frontend_span &span, int cepstra, int frame, int i)
{
    return normalised(span.mfcc, cepstra, span.mfcc_cmvn, frame, i);
}

__global__ void __launch_bounds__(THREADS) make_frames(frontend_op op, int spliced_dim)
{
    extern __shared__ column columns[];
    const frontend_span span = op.spans[blockIdx.x];
    const int done = blockIdx.y * WARP, first = span.first + done,
              frames = min(span.frames - done, WARP);
    if (frames <= 0)
        return;
    column *seen = columns, *other = columns + max(spliced_dim, op.dim);
    const int width = (op.delta_order + 1) * op.cepstra;
    for (int at = threadIdx.x; at < spliced_dim * WARP; at += THREADS) {
        const int t = at / spliced_dim, k = at % spliced_dim, i = k % op.cepstra,
                  order = k % width / op.cepstra;
        const int frame = clamped(span, clamped(span, first + t) + k / width - op.splice_context);
        seen[k][t] = order == 0   ? delta<0>(span, op.cepstra, frame, i)
                     : order == 1 ? delta<1>(span, op.cepstra, frame, i)
                                  : delta<2>(span, op.cepstra, frame, i);
    }
    __syncthreads();
    if (op.projection) {
        multiply(op.projection, false, seen, spliced_dim, other, op.dim);
        seen = other;
        other = columns;
    }
    if (span.fmllr_transform) {
        multiply(span.fmllr_transform, true, seen, op.dim, other, op.dim);
        seen = other;
    }

    for (int at = threadIdx.x; at < frames * op.dim; at += THREADS)
        span.features[size_t(done) * op.dim + at] = seen[at % op.dim][at / op.dim];
    for (int at = threadIdx.x; span.inputs && at < frames * op.input_width; at += THREADS) {
        const int t = at / op.input_width, i = at % op.input_width;
        const float value = i < op.fbank_bins
                                ? normalised(span.fbank, op.fbank_bins, span.fbank_cmvn,
                                             clamped(span, first + t), i)
                            : i < op.fbank_bins + op.input_features ? seen[i - op.fbank_bins][t]
                                                                    : 0;
        span.inputs[size_t(done) * op.input_width + at] =
            int16_t(rintf(fminf(fmaxf(value * INPUT_SCALE, -32767), 32767)));
    }
}

void frontend(backend *b, const frontend_op *op)
{
    const int spliced_dim = (2 * op->splice_context + 1) * (op->delta_order + 1) * op->cepstra;
    launch(device_of(b), make_frames,
           {dim3(op->span_count, blocks_for(op->frames_max, WARP)), THREADS,
            (max(spliced_dim, op->dim) + op->dim) * sizeof(column)},
           *op, spliced_dim);
}

} // namespace

void add_frontend_ops(speech_ops &ops)
{
    ops.frontend = frontend;
}
