// The scores of frames: Gaussian mixtures, and their combination with a network's.
#include "compute/cuda/lanes.cuh"

#include <algorithm>

namespace
{

constexpr int COMBINE_THREADS = 256;

#ifdef PLAIN

// A thread keeps two frames in registers, and a block reads each Gaussian once for them all.
constexpr int FRAMES_EACH = 2, TILE_FRAMES = 128, THREADS = TILE_FRAMES / FRAMES_EACH;
constexpr int GAUSSIANS_AT_ONCE = 16, PDF_SHARES = 16;

struct gaussians {
    float4 terms[GAUSSIANS_AT_ONCE][SPEECH_DIM_MAX / 2]; // of x and x^2, for two dimensions
    float constants[GAUSSIANS_AT_ONCE];

    __device__ void fill(const gmm &model, int first, int count)
    {
        const float *linear = model.linear + size_t(first) * (1 + 2 * model.dim);
        for (int at = threadIdx.x; at < count * SPEECH_DIM_MAX; at += THREADS) {
            const float *own = linear + at / SPEECH_DIM_MAX * (1 + 2 * model.dim);
            const int i = at % SPEECH_DIM_MAX;
            reinterpret_cast<float2 *>(terms)[at] =
                i < model.dim ? float2{own[1 + i], own[1 + model.dim + i]} : float2{0, 0};
        }
        if (threadIdx.x < count)
            constants[threadIdx.x] = linear[threadIdx.x * (1 + 2 * model.dim)];
    }
};

// Adds Gaussian g to running sums of exponentials, which are relative to their largest terms.
__device__ void add_gaussian(const gaussians &shared, int g,
                             const float (&x)[FRAMES_EACH][SPEECH_DIM_MAX],
                             float (&tops)[FRAMES_EACH], float (&sums)[FRAMES_EACH])
{
    float even[FRAMES_EACH] = {}, odd[FRAMES_EACH] = {};
#pragma unroll
    for (int i = 0; i < SPEECH_DIM_MAX; i += 2) {
        const float4 t = shared.terms[g][i / 2];
        for (int f = 0; f < FRAMES_EACH; f++) {
            even[f] += x[f][i] * (t.x + t.y * x[f][i]);
            odd[f] += x[f][i + 1] * (t.z + t.w * x[f][i + 1]);
        }
    }
    for (int f = 0; f < FRAMES_EACH; f++)
        add_exponential(shared.constants[g] + even[f] + odd[f], tops[f], sums[f]);
}

// Fills the span's scores, or for combining fills its scratch with those of all pdfs.
__global__ void __launch_bounds__(THREADS) score_mixtures(score_op op, bool is_for_combining)
{
    __shared__ gaussians shared;
    const score_span span = op.spans[blockIdx.x];
    const int done = blockIdx.y * TILE_FRAMES, frames = span.frames - done;
    const int columns = is_for_combining ? op.pdf_count : span.column_count;
    if (frames <= 0)
        return;
    float *scores = (is_for_combining ? span.scratch : span.scores) + size_t(done) * columns;
    auto pdf_of = [&](int column) { return is_for_combining ? column : span.pdfs[column]; };
    float x[FRAMES_EACH][SPEECH_DIM_MAX];
    float penalties[FRAMES_EACH];
    for (int f = 0; f < FRAMES_EACH; f++) {
        const size_t frame = done + min(int(f * THREADS + threadIdx.x), frames - 1);
        penalties[f] =
            !is_for_combining && span.loudness[frame] == op.held_loudness ? op.held_penalty : 0;
#pragma unroll
        for (int i = 0; i < SPEECH_DIM_MAX; i++)
            x[f][i] = i < op.gmm.dim ? span.features[frame * op.gmm.dim + i] : 0;
    }
    const int total = op.gmm.first[pdf_of(columns - 1) + 1];
    const int share = (columns + gridDim.z - 1) / gridDim.z;
    int first = 0, end = 0; // the Gaussians at hand
    for (int column = blockIdx.z * share; column < min(int(blockIdx.z + 1) * share, columns);
         column++) {
        const int pdf = pdf_of(column);
        float tops[FRAMES_EACH] = {-1e30F, -1e30F}, sums[FRAMES_EACH] = {};
        for (int g = op.gmm.first[pdf], last = op.gmm.first[pdf + 1]; g < last; g++) {
            if (g >= end) {
                first = g;
                end = min(g + GAUSSIANS_AT_ONCE, total);
                __syncthreads();
                shared.fill(op.gmm, first, end - first);
                __syncthreads();
            }
            add_gaussian(shared, g - first, x, tops, sums);
        }
        for (int f = 0; f < FRAMES_EACH; f++) {
            const int frame = f * THREADS + threadIdx.x;
            if (frame < frames)
                scores[size_t(frame) * columns + column] =
                    tops[f] + __logf(sums[f]) - (pdf < op.gap_pdfs ? penalties[f] : 0);
        }
    }
}

launch_shape mixtures_shape(const score_op *op)
{
    return {dim3(op->span_count, blocks_for(op->frames_max, TILE_FRAMES), PDF_SHARES), THREADS, 0};
}

#else

// A Gaussian's score is the product of its linear form with (x, x^2), which tensor cores take for
// 16 frames and 8 Gaussians at a time. Those 8 belong to 8 pdfs, so each thread sums whole
// mixtures. Every number is the sum of two bfloat16, which keeps 16 bits of it.
constexpr int MMA_FRAMES = 16, MMA_PDFS = 8, MMA_DIMS = 8, STEPS = SPEECH_DIM_MAX / MMA_DIMS;
constexpr int TILES = 2, THREADS = 160, BLOCK_FRAMES = THREADS / WARP * TILES * MMA_FRAMES;
constexpr int BLOCK_COLUMNS = 64, FETCHES = MMA_PDFS * SPEECH_DIM_MAX / THREADS;
static_assert(FETCHES * THREADS == MMA_PDFS * SPEECH_DIM_MAX && BLOCK_COLUMNS <= THREADS,
              "the threads share out the terms, and the columns");
constexpr float ABSENT = -1e30F;

// Two numbers' high parts, and then their low parts.
__device__ uint2 split(float first, float second)
{
    const __nv_bfloat162 high = __floats2bfloat162_rn(first, second);
    const __nv_bfloat162 low =
        __floats2bfloat162_rn(first - __low2float(high), second - __high2float(high));
    return {reinterpret_cast<const unsigned &>(high), reinterpret_cast<const unsigned &>(low)};
}

__device__ void multiply_add(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// One Gaussian of each of 8 pdfs.
struct gaussians {
    __align__(16) uint2 terms[MMA_PDFS][SPEECH_DIM_MAX]; // of x and x^2
    float constants[MMA_PDFS];
};

// A thread's part of the next of those, on its way from global memory.
struct fetched_terms {
    float constant[FETCHES], linear[FETCHES], square[FETCHES];

    // `ranges` has the first Gaussian and the count of each pdf.
    __device__ void fetch(const gmm &model, const int2 *ranges, int turn)
    {
#pragma unroll
        for (int k = 0; k < FETCHES; k++) {
            const int at = k * THREADS + threadIdx.x, i = at % SPEECH_DIM_MAX;
            const int2 range = ranges[at / SPEECH_DIM_MAX];
            const float *own = model.linear + size_t(range.x + turn) * (1 + 2 * model.dim);
            const bool exists = turn < range.y && i < model.dim;
            constant[k] = exists && i == 0 ? own[0] : ABSENT;
            linear[k] = exists ? own[1 + i] : 0;
            square[k] = exists ? own[1 + model.dim + i] : 0;
        }
    }
    __device__ void store(gaussians &shared) const
    {
#pragma unroll
        for (int k = 0; k < FETCHES; k++) {
            const int at = k * THREADS + threadIdx.x, i = at % SPEECH_DIM_MAX;
            shared.terms[at / SPEECH_DIM_MAX][i] = split(linear[k], square[k]);
            if (i == 0)
                shared.constants[at / SPEECH_DIM_MAX] = constant[k];
        }
    }
};

// A warp's frames in the layout of mma.sync, and their running sums of exponentials, which are
// relative to their largest terms. Result e of a tile is of frame(tile, e / 2) and column(e % 2).
struct warp_frames {
    unsigned high[TILES][STEPS][4], low[TILES][STEPS][4];
    float tops[TILES][4], sums[TILES][4];

    __device__ static int frame(int tile, int half)
    {
        return (threadIdx.x / WARP * TILES + tile) * MMA_FRAMES + half * 8 + threadIdx.x % WARP / 4;
    }
    __device__ static int column(int which)
    {
        return threadIdx.x % 4 * 2 + which;
    }
    __device__ void load(const float *features, int frames, int dim)
    {
#pragma unroll
        for (int at = 0; at < TILES * STEPS * 4; at++) {
            const int tile = at / (STEPS * 4), step = at / 4 % STEPS, e = at % 4;
            const int t = frame(tile, e % 2), i = step * MMA_DIMS + column(e / 2);
            const float x = t < frames && i < dim ? features[size_t(t) * dim + i] : 0;
            const uint2 parts = split(x, x * x);
            high[tile][step][e] = parts.x;
            low[tile][step][e] = parts.y;
        }
    }
    __device__ void add(const gaussians &shared, bool is_first)
    {
        float scores[TILES][4];
#pragma unroll
        for (int at = 0; at < TILES * 4; at++)
            scores[at / 4][at % 4] = shared.constants[column(at % 2)];
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            const uint4 b = reinterpret_cast<const uint4 &>(
                shared.terms[threadIdx.x % WARP / 4][step * MMA_DIMS + column(0)]);
#pragma unroll
            for (int tile = 0; tile < TILES; tile++) {
                multiply_add(scores[tile], low[tile][step], b.x, b.z);
                multiply_add(scores[tile], high[tile][step], b.y, b.w);
                multiply_add(scores[tile], high[tile][step], b.x, b.z);
            }
        }
#pragma unroll
        for (int at = 0; at < TILES * 4; at++) {
            const float score = scores[at / 4][at % 4];
            float &top = tops[at / 4][at % 4], &sum = sums[at / 4][at % 4];
            if (is_first) {
                top = score;
                sum = 1;
            } else {
                add_exponential(score, top, sum);
            }
        }
    }
};

// Fills the span's scores, or for combining fills its scratch with those of all pdfs.
__global__ void __launch_bounds__(THREADS, 3) score_mixtures(score_op op, bool is_for_combining)
{
    __shared__ gaussians shared[2];
    __shared__ int2 ranges[BLOCK_COLUMNS + MMA_PDFS];
    const score_span span = op.spans[blockIdx.x];
    const int done = blockIdx.y * BLOCK_FRAMES, frames = span.frames - done;
    const int width = is_for_combining ? op.pdf_count : span.column_count;
    const int first = blockIdx.z * BLOCK_COLUMNS, columns = min(width - first, BLOCK_COLUMNS);
    if (frames <= 0 || columns <= 0)
        return;
    auto pdf_of = [&](int c) { return is_for_combining ? first + c : span.pdfs[first + c]; };
    if (threadIdx.x < BLOCK_COLUMNS + MMA_PDFS) {
        const int *own = op.gmm.first + pdf_of(min(int(threadIdx.x), columns - 1));
        ranges[threadIdx.x] = {own[0], threadIdx.x < columns ? own[1] - own[0] : 0};
    }
    float *scores = (is_for_combining ? span.scratch : span.scores) + size_t(done) * width + first;
    const bool has_frames = threadIdx.x / WARP * TILES * MMA_FRAMES < frames;
    warp_frames own;
    own.load(span.features + size_t(done) * op.gmm.dim, frames, op.gmm.dim);
    __syncthreads();
    fetched_terms next;
    next.fetch(op.gmm, ranges, 0);
    for (int group = 0, parity = 0; group < columns; group += MMA_PDFS) {
        int turns = 0;
        for (int c = 0; c < MMA_PDFS; c++)
            turns = max(turns, ranges[group + c].y);
        for (int turn = 0; turn < turns; turn++, parity ^= 1) {
            next.store(shared[parity]);
            __syncthreads();
            const bool is_last = turn + 1 == turns;
            next.fetch(op.gmm, ranges + group + is_last * MMA_PDFS, is_last ? 0 : turn + 1);
            if (has_frames)
                own.add(shared[parity], turn == 0);
        }
#pragma unroll
        for (int at = 0; at < TILES * 4; at++) {
            const int t = own.frame(at / 4, at / 2 % 2), c = group + own.column(at % 2);
            if (t >= frames || c >= columns)
                continue;
            // Pdfs rise with their columns, so few columns can be those of gaps.
            const bool pays = !is_for_combining && first + c < op.gap_pdfs &&
                              pdf_of(c) < op.gap_pdfs &&
                              span.loudness[done + t] == op.held_loudness;
            scores[size_t(t) * width + c] = own.tops[at / 4][at % 4] +
                                            __logf(own.sums[at / 4][at % 4]) -
                                            (pays ? op.held_penalty : 0);
        }
    }
}

launch_shape mixtures_shape(const score_op *op)
{
    return {dim3(op->span_count, blocks_for(op->frames_max, BLOCK_FRAMES),
                 blocks_for(op->gmm.pdf_count, BLOCK_COLUMNS)),
            THREADS, 0};
}

#endif

// A block for each frame, whose rows then stay in the cache from one reading to the next.
__global__ void __launch_bounds__(COMBINE_THREADS) combine_scores(score_op op)
{
    const score_span span = op.spans[blockIdx.y];
    const size_t frame = blockIdx.x;
    if (frame >= span.frames)
        return;
    const float *gmm = span.scratch + frame * op.pdf_count;
    const float *nnet =
        span.log_posteriors ? span.log_posteriors + frame * op.pdf_count : op.log_priors;
    auto log_joint = [&](int pdf) {
        return (op.gmm_weight > 0 ? op.gmm_weight * gmm[pdf] : 0) +
               op.nnet_weight * (nnet[pdf] - op.log_priors[pdf]) + op.log_priors[pdf];
    };
    float own_top = -1e30F, sum = 0;
#pragma unroll 4
    for (int pdf = threadIdx.x; pdf < op.pdf_count; pdf += COMBINE_THREADS)
        add_exponential(log_joint(pdf), own_top, sum);
    const float top = block_reduce(own_top, larger{});
    const float log_evidence = top + __logf(block_reduce(sum * __expf(own_top - top), add{}));
    for (int phone = threadIdx.x / WARP; span.phone_posteriors && phone < op.phone_count;
         phone += COMBINE_THREADS / WARP) {
        float posterior = 0;
        for (int pdf = op.first_pdf[phone] + threadIdx.x % WARP, end = op.first_pdf[phone + 1];
             pdf < end; pdf += WARP)
            posterior += __expf(log_joint(pdf) - log_evidence);
        posterior = warp_reduce(posterior, add{});
        if (threadIdx.x % WARP == 0)
            span.phone_posteriors[frame * op.phone_count + phone] = fminf(posterior, 1);
    }
    const float penalty = span.loudness[frame] == op.held_loudness ? op.held_penalty : 0;
    for (int column = threadIdx.x; column < span.column_count; column += COMBINE_THREADS) {
        const int pdf = span.pdfs ? span.pdfs[column] : column;
        span.scores[frame * span.column_count + column] =
            log_joint(pdf) -
            (op.log_priors[pdf] + log_evidence + (pdf < op.gap_pdfs ? penalty : 0) +
             (pdf == op.noise_pdf ? op.noise_penalty : 0));
    }
}

void mixtures(backend *b, const score_op *op)
{
    launch(device_of(b), score_mixtures, mixtures_shape(op), *op, false);
}

void combine(backend *b, const score_op *op)
{
    if (op->gmm_weight > 0)
        launch(device_of(b), score_mixtures, mixtures_shape(op), *op, true);
    launch(device_of(b), combine_scores, {dim3(op->frames_max, op->span_count), COMBINE_THREADS, 0},
           *op);
}

} // namespace

void add_score_ops(speech_ops &ops)
{
    ops.mixtures = mixtures;
    ops.combine = combine;
}
