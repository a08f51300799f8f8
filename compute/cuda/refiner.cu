// The boundary refiner, a block for each boundary.
#include "compute/cuda/device.cuh"
#include "compute/refiner.h"

namespace
{

constexpr int THREADS = 128;

__device__ void fill_inputs(const refiner_op &op, const boundary &b, float (*inputs)[REFINER_TIMES])
{
    __shared__ float bands[REFINER_BANDS][REFINER_STEPS], steps[REFINER_STEP_INPUTS][REFINER_STEPS];
    __shared__ float phones[2][REFINER_BANDS];
    for (int i = threadIdx.x; i < REFINER_BANDS * REFINER_STEPS; i += THREADS) {
        const int band = i % REFINER_BANDS, step = i / REFINER_BANDS;
        bands[band][step] = refiner_band(refiner_reading(&op, &b, refiner_step_ms(step)), band);
    }
    if (threadIdx.x < 2 * REFINER_BANDS) {
        const int band = threadIdx.x % REFINER_BANDS, side = threadIdx.x / REFINER_BANDS;
        float sum = 0;
        for (int reading = 0; reading < REFINER_PHONE_READINGS; reading++)
            sum +=
                refiner_band(refiner_reading(&op, &b, refiner_phone_ms(&b, side, reading)), band);
        phones[side][band] = sum / REFINER_PHONE_READINGS;
    }
    __syncthreads();
    for (int i = threadIdx.x; i < REFINER_STEP_INPUTS * REFINER_STEPS; i += THREADS) {
        const int input = i / REFINER_STEPS, step = i % REFINER_STEPS;
        float sum = 0;
        if (input < REFINER_BANDS) {
            for (int other = 0; other < REFINER_STEPS; other++)
                sum += bands[input][other];
            steps[input][step] = refiner_band_input(bands[input][step] - sum / REFINER_STEPS);
            continue;
        }
        for (int band = 0; band < REFINER_BANDS; band++) {
            const float difference = bands[band][step] - phones[input - REFINER_BANDS][band];
            sum += difference * difference;
        }
        steps[input][step] = refiner_distance_input(sum);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < REFINER_INPUTS * REFINER_TIMES; i += THREADS) {
        const int input = i / REFINER_TIMES, candidate = i % REFINER_TIMES;
        const int tap = input / REFINER_STEP_INPUTS, within = input % REFINER_STEP_INPUTS;
        inputs[input][candidate] = tap < REFINER_TAPS ? steps[within][tap + candidate]
                                                      : refiner_place_input(&b, within, candidate);
    }
    __syncthreads();
}

template <int UNITS, int INPUTS>
__device__ void apply_layer(const float (&weights)[UNITS][INPUTS], const float *biases,
                            const float (*in)[REFINER_TIMES], float (*out)[REFINER_TIMES])
{
    for (int i = threadIdx.x; i < UNITS * REFINER_TIMES; i += THREADS) {
        const int unit = i / REFINER_TIMES, candidate = i % REFINER_TIMES;
        float sum = 0;
        for (int input = 0; input < INPUTS; input++)
            sum += weights[unit][input] * in[input][candidate];
        out[unit][candidate] = fmaxf(sum + biases[unit], 0);
    }
    __syncthreads();
}

__global__ void refine_boundary(refiner_op op)
{
    __shared__ float inputs[REFINER_INPUTS][REFINER_TIMES], first[REFINER_FIRST][REFINER_TIMES],
        second[REFINER_SECOND][REFINER_TIMES], scores[REFINER_TIMES];
    __shared__ refiner_side side;
    const boundary &b = op.boundaries[blockIdx.x];
    const refiner_layers &layers = *reinterpret_cast<const refiner_layers *>(op.weights);
    const refiner_side *sides = refiner_sides(op.weights);
    for (unsigned i = threadIdx.x; i < sizeof side / sizeof(float); i += THREADS)
        reinterpret_cast<float *>(&side)[i] =
            reinterpret_cast<const float *>(&layers.common)[i] +
            reinterpret_cast<const float *>(sides + 2 * b.phones[0])[i] +
            reinterpret_cast<const float *>(sides + 2 * b.phones[1] + 1)[i];
    fill_inputs(op, b, inputs);
    apply_layer(layers.first, side.first, inputs, first);
    apply_layer(layers.second, side.second, first, second);
    if (threadIdx.x < REFINER_TIMES) {
        float score = refiner_prior(threadIdx.x);
        for (int unit = 0; unit < REFINER_SECOND; unit++)
            score += side.output[unit] * second[unit][threadIdx.x];
        scores[threadIdx.x] = score;
    }
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    float top = scores[0], sum = 0;
    for (float score : scores)
        top = fmaxf(top, score);
    for (float &score : scores)
        sum += score = expf(score - top);
    for (float &score : scores)
        score /= sum;
    op.shifts_ms[blockIdx.x] = refiner_median_ms(scores);
}

void refiner(backend *b, const refiner_op *op)
{
    launch(device_of(b), refine_boundary, {unsigned(op->count), THREADS}, *op);
}

} // namespace

void add_refiner_ops(speech_ops &ops)
{
    ops.refiner = refiner;
}
