// MFCC and filterbank features, a block for each frame.
#include "compute/cuda/lanes.cuh"

#include <cfloat>

namespace
{

constexpr int THREADS = 128;

__device__ float floored_log(float value)
{
    return logf(fmaxf(value, FLT_EPSILON));
}

// In place, from the order of reversed bits to the natural one.
__device__ void transform(float2 *points, int count)
{
    for (int span = 1; span < count; span *= 2) {
        __syncthreads();
        for (int i = threadIdx.x; i < count / 2; i += THREADS) {
            const int within = i & (span - 1);
            float2 &low = points[2 * i - within];
            float2 &high = points[2 * i - within + span];
            float sine, cosine;
            sincospif(-float(within) / span, &sine, &cosine);
            const float2 turned = {high.x * cosine - high.y * sine,
                                   high.x * sine + high.y * cosine};
            high = {low.x - turned.x, low.y - turned.y};
            low = {low.x + turned.x, low.y + turned.y};
        }
    }
    __syncthreads();
}

struct frame_view {
    audio_span span;
    int64_t start;
    float dither_scale;

    __device__ frame_view(const features_op &op, int row) : dither_scale(op.dither_scale)
    {
        int low = 0;
        for (int end = op.span_count; low + 1 < end;) {
            const int middle = (low + end) / 2;
            (op.spans[middle].first_row <= row ? low : end) = middle;
        }
        span = op.spans[low];
        start = span.start + int64_t(row - span.first_row) * op.shift;
    }
    __device__ float operator[](int i) const
    {
        const int64_t at = mirrored_sample(start + i, span.sample_count);
        return span.samples[at - span.first_sample] + dither_scale * dither_noise(span.seed, at);
    }
};

__global__ void frame_features(features_op op, feature_rows out)
{
    extern __shared__ float2 points[];
    float *mel = reinterpret_cast<float *>(points + op.padded);
    const frame_view samples(op, blockIdx.x);
    const size_t row = blockIdx.x;
    // The dithered samples wait in the points' imaginary parts.
    float mean = 0;
    for (int i = threadIdx.x; i < op.length; i += THREADS)
        mean += points[i].y = samples[i];
    mean = block_reduce(mean, add{}) / op.length;

    float raw_energy = 0, energy = 0;
    for (int i = threadIdx.x; i < op.padded; i += THREADS) {
        const float raw = i < op.length ? points[i].y - mean : 0;
        const float shaped =
            i < op.length ? (raw - PRE_EMPHASIS * (points[max(i - 1, 0)].y - mean)) * op.window[i]
                          : 0;
        raw_energy += raw * raw;
        energy += shaped * shaped;
        points[__brev(i) >> __clz(op.padded - 1)].x = shaped;
    }
    raw_energy = block_reduce(raw_energy, add{});
    energy = block_reduce(energy, add{});
    for (int i = threadIdx.x; i < op.padded; i += THREADS)
        points[i].y = 0;
    transform(points, op.padded);

    for (int bin = threadIdx.x; bin < op.mfcc_bins + op.fbank_bins; bin += THREADS) {
        const mel_triangle triangle = op.triangles[bin];
        float sum = 0;
        for (int i = 0; i < triangle.count; i++) {
            const float2 point = points[triangle.first + i];
            sum += op.weights[triangle.weights_at + i] * (point.x * point.x + point.y * point.y);
        }
        (bin < op.mfcc_bins ? mel[bin] : out.fbank[row * op.fbank_bins + bin - op.mfcc_bins]) =
            floored_log(sum);
    }
    __syncthreads();
    for (int c = threadIdx.x; c < op.cepstra; c += THREADS) {
        float sum = 0;
        for (int bin = 0; bin < op.mfcc_bins; bin++)
            sum += op.dct[c * op.mfcc_bins + bin] * mel[bin];
        out.mfcc[row * op.cepstra + c] = c == 0 && op.use_energy ? floored_log(raw_energy) : sum;
    }
    if (threadIdx.x == 0)
        out.log_energy[row] = floored_log(energy);
}

void features(backend *b, const features_op *op, feature_rows out)
{
    launch(device_of(b), frame_features,
           {unsigned(op->frames), THREADS,
            op->padded * sizeof(float2) + op->mfcc_bins * sizeof(float)},
           *op, out);
}

} // namespace

void add_feature_ops(speech_ops &ops)
{
    ops.features = features;
}
