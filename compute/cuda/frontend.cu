// What the models see of frames. A block takes a tile, and each lane of its warps one frame, so
// that a warp reads each weight once.
#include "compute/cuda/lanes.cuh"

namespace
{

constexpr int WARPS = 8, THREADS = WARPS * WARP;
static_assert(FRONTEND_TILE_FRAMES == WARP, "a lane is a frame");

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

__device__ int held_within(const frontend_tile &tile, int frame)
{
    return min(max(frame, 0), tile.source_frames - 1);
}

__device__ float normalised(const float *rows, int dim, const float *transform, int frame, int i)
{
    return (rows[size_t(frame) * dim + i] - transform[i]) * transform[dim + i];
}

__global__ void __launch_bounds__(THREADS) make_frames(frontend_op op)
{
    __shared__ column spliced[FRONTEND_SPLICED_MAX], projected[SPEECH_DIM_MAX];
    const frontend_tile tile = op.tiles[blockIdx.x];
    const int count = (2 * op.reach + 1) * op.cepstra;
    for (int at = threadIdx.x; at < count * WARP; at += THREADS) {
        const int t = at / count, k = at % count;
        const int centre = held_within(tile, tile.first + t);
        spliced[k][t] =
            normalised(tile.mfcc, op.cepstra, tile.mfcc_transform,
                       held_within(tile, centre + k / op.cepstra - op.reach), k % op.cepstra);
    }
    __syncthreads();
    multiply(op.projection, false, spliced, count, projected, op.dim);
    if (tile.map)
        multiply(tile.map, true, projected, op.dim, spliced, op.dim);
    const column *seen = tile.map ? spliced : projected;

    for (int at = threadIdx.x; tile.features && at < tile.frames * op.dim; at += THREADS)
        tile.features[at] = seen[at % op.dim][at / op.dim];
    for (int at = threadIdx.x; tile.inputs && at < tile.frames * op.input_width; at += THREADS) {
        const int t = at / op.input_width, i = at % op.input_width;
        const float value = i < op.fbank_bins
                                ? normalised(tile.fbank, op.fbank_bins, tile.fbank_transform,
                                             held_within(tile, tile.first + t), i)
                            : i < op.fbank_bins + op.dim ? seen[i - op.fbank_bins][t]
                                                         : 0;
        tile.inputs[at] = int16_t(rintf(fminf(fmaxf(value * INPUT_SCALE, -32767), 32767)));
    }
}

void frontend(backend *b, const frontend_op *op)
{
    launch(device_of(b), make_frames, {unsigned(op->tile_count), THREADS, 0}, *op);
}

} // namespace

void add_frontend_ops(speech_ops &ops)
{
    ops.frontend = frontend;
}
