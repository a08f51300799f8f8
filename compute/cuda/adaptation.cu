// The statistics of fMLLR: each point's weights from its Gaussians, and then their sums.
#include "compute/cuda/lanes.cuh"

namespace
{

constexpr int POINT_WARPS = 4, DIMS_EACH = (SPEECH_DIM_MAX + WARP - 1) / WARP, MIXTURE_TURNS = 4;
// A thread sums a square of this side, of a point's outer product with itself.
constexpr int SIDE = 4, SQUARES = SPEECH_DIM_MAX / SIDE + 1, PADDED = SIDE * SQUARES;
// A block's teams of threads share out the points. Only the squares of the lower triangle are
// needed.
constexpr int TEAM = SQUARES * (SQUARES + 1) / 2, TEAMS = 8, SUM_THREADS = TEAMS * TEAM;
constexpr int POINTS_AT_ONCE = 192;
static_assert(MIXTURE_MAX <= MIXTURE_TURNS * WARP, "a warp has room for a mixture");
static_assert(PADDED <= TEAM, "a team has a thread for each linear term");

// The warp of a frame's first share does the frame. Its lanes take a Gaussian each to score, and
// then a dimension each to weigh.
__global__ void weigh_points(adaptation_op op)
{
    __shared__ float mapped[POINT_WARPS][SPEECH_DIM_MAX],
        posteriors[POINT_WARPS][MIXTURE_TURNS * WARP];
    const int lane = threadIdx.x % WARP, dim = op.gmm.dim, width = 1 + 2 * dim;
    const adaptation_group group = op.groups[blockIdx.y];
    const int first = blockIdx.x * POINT_WARPS + threadIdx.x / WARP;
    if (first >= group.share_count ||
        (first > 0 && group.shares[first - 1].frame == group.shares[first].frame))
        return;
    const int point = group.shares[first].frame;
    float *seen = mapped[threadIdx.x / WARP], *shares = posteriors[threadIdx.x / WARP];
    const float *row = group.fmllr_transform;
    for (int i = 0; i < dim; i++, row += dim + 1) {
        float sum = 0;
        for (int j = lane; j < dim; j += WARP)
            sum += row[j] * group.features[size_t(point) * dim + j];
        sum = warp_reduce(sum, add{});
        if (lane == 0)
            seen[i] = sum + row[dim];
    }
    float precisions[DIMS_EACH] = {}, targets[DIMS_EACH] = {}, total = 0;
    for (int s = first; s < group.share_count && group.shares[s].frame == point; s++) {
        const pdf_share share = group.shares[s];
        if (share.weight < AFFINE_SHARE_MIN)
            continue;
        const float *linear = op.gmm.linear + size_t(op.gmm.first[share.pdf]) * width;
        const int count = op.gmm.first[share.pdf + 1] - op.gmm.first[share.pdf];
        __syncwarp();
        float top = -INFINITY, sum = 0;
        for (int g = lane; g < count; g += WARP) {
            const float *own = linear + g * width;
            float score = own[0];
            for (int i = 0; i < dim; i++)
                score += seen[i] * (own[1 + i] + own[1 + dim + i] * seen[i]);
            top = fmaxf(top, shares[g] = score);
        }
        top = warp_reduce(top, larger{});
        for (int g = lane; g < count; g += WARP)
            sum += shares[g] = __expf(shares[g] - top);
        sum = warp_reduce(sum, add{});
        __syncwarp();
        for (int g = 0; g < count; g++) {
            const float weight = share.weight * shares[g] / sum;
            if (!(weight >= AFFINE_SHARE_MIN))
                continue;
            total += weight;
            for (int k = 0; k < DIMS_EACH; k++) {
                const int i = min(k * WARP + lane, dim - 1);
                precisions[k] -= 2 * weight * linear[g * width + 1 + dim + i];
                targets[k] += weight * linear[g * width + 1 + i];
            }
        }
    }
    float *out = group.scratch + size_t(point) * width;
    for (int k = 0; k < DIMS_EACH; k++) {
        if (k * WARP + lane < dim) {
            out[k * WARP + lane] = precisions[k];
            out[dim + k * WARP + lane] = targets[k];
        }
    }
    if (lane == 0)
        out[2 * dim] = total;
}

// Returns the sum of the teams' values to the first team, in a fixed order.
__device__ float sum_teams(float value)
{
    __shared__ float values[SUM_THREADS];
    __syncthreads();
    values[threadIdx.x] = value;
    __syncthreads();
    for (int team = 1; team < TEAMS && threadIdx.x < TEAM; team++)
        value += values[team * TEAM + threadIdx.x];
    return value;
}

// A block for each row of each group's transform.
__global__ void __launch_bounds__(SUM_THREADS) sum_points(adaptation_op op)
{
    const adaptation_group group = op.groups[blockIdx.y];
    __shared__ __align__(16) float points[POINTS_AT_ONCE][PADDED];
    __shared__ float weights[POINTS_AT_ONCE][3]; // precision, target and frames
    const int dim = op.gmm.dim, row = blockIdx.x, member = threadIdx.x % TEAM;
    int down = 0, across = member * SIDE;
    for (; across > down; down += SIDE)
        across -= down + SIDE;
    const int term = min(member, dim + 1);
    float square[SIDE][SIDE] = {}, other = 0;
    for (int first = 0, end = group.frames; first < end; first += POINTS_AT_ONCE) {
        const int count = min(end - first, POINTS_AT_ONCE);
        __syncthreads();
#pragma unroll 4
        for (int at = threadIdx.x; at < count * PADDED; at += SUM_THREADS) {
            const int i = at % PADDED;
            points[at / PADDED][i] =
                i < dim ? __ldg(group.features + size_t(first + at / PADDED) * dim + i) : 1;
        }
        for (int at = threadIdx.x; at < count * 3; at += SUM_THREADS)
            weights[at / 3][at % 3] = group.scratch[size_t(first + at / 3) * (1 + 2 * dim) +
                                                    min(at % 3 * dim + row, 2 * dim)];
        __syncthreads();
        for (int p = threadIdx.x / TEAM; p < count; p += TEAMS) {
            const float4 x = reinterpret_cast<const float4 &>(points[p][down]);
            const float4 y = reinterpret_cast<const float4 &>(points[p][across]);
            const float xs[] = {x.x, x.y, x.z, x.w}, ys[] = {y.x, y.y, y.z, y.w};
#pragma unroll
            for (int at = 0; at < SIDE * SIDE; at++)
                square[at / SIDE][at % SIDE] += weights[p][0] * xs[at / SIDE] * ys[at % SIDE];
            other += weights[p][1 + (term > dim)] * points[p][term];
        }
    }
    double *sums = group.sums + 1 + affine_size(dim) + row * affine_triangle_size(dim);
#pragma unroll
    for (int at = 0; at < SIDE * SIDE; at++) {
        const int i = down + at / SIDE, j = across + at % SIDE;
        const float sum = sum_teams(square[at / SIDE][at % SIDE]);
        if (threadIdx.x < TEAM && i <= dim && j <= i)
            sums[i * (i + 1) / 2 + j] = sum;
    }
    other = sum_teams(other);
    if (threadIdx.x <= dim)
        group.sums[1 + row * (dim + 1) + threadIdx.x] = other;
    if (threadIdx.x == dim + 1 && row == 0)
        group.sums[0] = other;
}

void adaptation(backend *b, const adaptation_op *op)
{
    launch(device_of(b), weigh_points,
           {dim3(blocks_for(op->shares_max, POINT_WARPS), op->group_count), POINT_WARPS * WARP, 0},
           *op);
    launch(device_of(b), sum_points, {dim3(op->gmm.dim, op->group_count), SUM_THREADS, 0}, *op);
}

} // namespace

void add_adaptation_ops(speech_ops &ops)
{
    ops.adaptation = adaptation;
}
