// MFCC and filterbank features, a block for each frame; and the test for pitch, a warp for each.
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

__device__ audio_span span_of(const features_op &op, int row)
{
    int low = 0;
    for (int end = op.span_count; low + 1 < end;) {
        const int middle = (low + end) / 2;
        (op.spans[middle].first_row <= row ? low : end) = middle;
    }
    return op.spans[low];
}

struct frame_view {
    audio_span span;
    int64_t start;
    float dither_scale;

    __device__ frame_view(const features_op &op, int row)
        : span(span_of(op, row)), start(span.start + int64_t(row - span.first_row) * op.shift),
          dither_scale(op.dither_scale)
    {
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

// Each lane takes one of 32 lags at a time.
__device__ bool repeats(const float *points, pitch_test test)
{
    const int lane = threadIdx.x % WARP;
    float energy = 0;
    for (int i = lane; i < test.window; i += WARP)
        energy += points[i] * points[i];
    energy = warp_reduce(energy, add{});
    bool had_fallen = false;
    for (int first = 1; first <= test.lag_max; first += WARP) {
        const int lag = min(first + lane, test.lag_max);
        float product = 0, lagged_energy = 0;
        for (int i = 0; i < test.window; i++) {
            product += points[i] * points[i + lag];
            lagged_energy += points[i + lag] * points[i + lag];
        }
        const unsigned fallen = __ballot_sync(~0U, product <= 0);
        const bool has_fallen = had_fallen || (fallen & ((1U << lane) - 1)) != 0;
        if (__any_sync(~0U, has_fallen && lag >= test.lag_min &&
                                pitch_correlates(product, energy, lagged_energy)))
            return true;
        had_fallen |= fallen != 0;
    }
    return false;
}

__global__ void find_pitch(features_op op, bool *has_pitch)
{
    __shared__ float of_warp[THREADS / WARP][PITCH_POINTS_MAX];
    float *points = of_warp[threadIdx.x / WARP];
    const int row = (blockIdx.x * THREADS + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
    if (row >= op.frames)
        return;
    const pitch_test test = op.pitch;
    const audio_span span = span_of(op, row);
    const int64_t first = pitch_first_sample(&span, test, row - span.first_row);
    bool found = false;
    if (first >= 0 && first + pitch_reach(test) <= span.sample_count) {
        const float *samples = span.samples + (first - span.first_sample);
        const int count = test.window + test.lag_max;
        float mean = 0;
        for (int i = lane; i < count; i += WARP) {
            float sum = 0;
            for (int at = 0; at < test.factor; at++)
                sum += samples[i * test.factor + at];
            mean += points[i] = sum;
        }
        mean = warp_reduce(mean, add{}) / count;
        for (int i = lane; i < count; i += WARP)
            points[i] -= mean;
        __syncwarp();
        found = repeats(points, test);
    }
    if (lane == 0)
        has_pitch[row] = found;
}

void features(backend *b, const features_op *op, feature_rows out)
{
    if (out.has_pitch)
        launch(device_of(b), find_pitch, {blocks_for(op->frames, THREADS / WARP), THREADS, 0}, *op,
               out.has_pitch);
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
