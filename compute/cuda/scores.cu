// The scores of frames: Gaussian mixtures, and their combination with a network's.
#include "compute/cuda/lanes.cuh"

#include <algorithm>

namespace
{

// A thread keeps two frames in registers, and a block reads each Gaussian once for them all.
constexpr int FRAMES_EACH = 2, THREADS = SPEECH_TILE_FRAMES / FRAMES_EACH;
constexpr int GAUSSIANS_AT_ONCE = 16, PDF_SHARES = 8, COMBINE_THREADS = 256;

struct gaussians {
    float4 terms[GAUSSIANS_AT_ONCE][SPEECH_DIM_MAX / 2]; // of x and x^2, for two dimensions
    float constants[GAUSSIANS_AT_ONCE];

    __device__ void fill(const mixtures_op &op, int first, int count)
    {
        const float *linear = op.linear + size_t(first) * (1 + 2 * op.dim);
        for (int at = threadIdx.x; at < count * SPEECH_DIM_MAX; at += THREADS) {
            const float *own = linear + at / SPEECH_DIM_MAX * (1 + 2 * op.dim);
            const int i = at % SPEECH_DIM_MAX;
            reinterpret_cast<float2 *>(terms)[at] =
                i < op.dim ? float2{own[1 + i], own[1 + op.dim + i]} : float2{0, 0};
        }
        if (threadIdx.x < count)
            constants[threadIdx.x] = linear[threadIdx.x * (1 + 2 * op.dim)];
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
    for (int f = 0; f < FRAMES_EACH; f++) {
        const float score = shared.constants[g] + even[f] + odd[f];
        const float lesser = __expf(-fabsf(score - tops[f]));
        sums[f] = score > tops[f] ? sums[f] * lesser + 1 : sums[f] + lesser;
        tops[f] = fmaxf(tops[f], score);
    }
}

__global__ void __launch_bounds__(THREADS) score_mixtures(mixtures_op op, float *scores)
{
    __shared__ gaussians shared;
    const score_tile tile = op.tiles[blockIdx.x];
    float x[FRAMES_EACH][SPEECH_DIM_MAX];
    float penalties[FRAMES_EACH];
    for (int f = 0; f < FRAMES_EACH; f++) {
        const size_t frame =
            tile.first_frame + min(int(f * THREADS + threadIdx.x), tile.frames - 1);
        penalties[f] = op.held[frame] ? op.held_penalty : 0;
#pragma unroll
        for (int i = 0; i < SPEECH_DIM_MAX; i++)
            x[f][i] = i < op.dim ? op.features[frame * op.dim + i] : 0;
    }
    const int total = op.first_gaussian[op.pdfs[tile.first_pdf + tile.pdf_count - 1] + 1];
    const int share = (tile.pdf_count + gridDim.y - 1) / gridDim.y;
    int first = 0, end = 0; // the Gaussians at hand
    for (int column = blockIdx.y * share; column < min(int(blockIdx.y + 1) * share, tile.pdf_count);
         column++) {
        const int pdf = op.pdfs[tile.first_pdf + column];
        float tops[FRAMES_EACH] = {-1e30F, -1e30F}, sums[FRAMES_EACH] = {};
        for (int g = op.first_gaussian[pdf], last = op.first_gaussian[pdf + 1]; g < last; g++) {
            if (g >= end) {
                first = g;
                end = min(g + GAUSSIANS_AT_ONCE, total);
                __syncthreads();
                shared.fill(op, first, end - first);
                __syncthreads();
            }
            add_gaussian(shared, g - first, x, tops, sums);
        }
        for (int f = 0; f < FRAMES_EACH; f++) {
            const int frame = f * THREADS + threadIdx.x;
            if (frame < tile.frames)
                scores[tile.scores_at + size_t(frame) * tile.pdf_count + column] =
                    tops[f] + __logf(sums[f]) - (pdf < op.gap_pdfs ? penalties[f] : 0);
        }
    }
}

// A warp for each frame.
__global__ void combine_scores(combine_op op, float *scores)
{
    const int frame = (blockIdx.x * COMBINE_THREADS + threadIdx.x) / WARP;
    const int lane = threadIdx.x % WARP;
    if (frame >= op.frames)
        return;
    scores += size_t(frame) * op.pdf_count;
    const float *nnet =
        op.nnet ? op.nnet + size_t(op.nnet_rows[frame]) * op.pdf_count : op.log_priors;
    float top = -INFINITY;
    for (int pdf = lane; pdf < op.pdf_count; pdf += WARP) {
        scores[pdf] = (op.gmm_weight > 0 ? op.gmm_weight * scores[pdf] : 0) +
                      op.nnet_weight * (nnet[pdf] - op.log_priors[pdf]);
        top = fmaxf(top, scores[pdf] + op.log_priors[pdf]);
    }
    top = warp_reduce(top, larger{});
    float sum = 0;
    for (int pdf = lane; pdf < op.pdf_count; pdf += WARP)
        sum += __expf(scores[pdf] + op.log_priors[pdf] - top);
    const float log_evidence = top + __logf(warp_reduce(sum, add{}));
    __syncwarp();
    for (int phone = lane; phone < op.phone_count; phone += WARP) {
        float posterior = 0;
        for (int pdf = op.first_pdf[phone]; pdf < op.first_pdf[phone + 1]; pdf++)
            posterior += __expf(scores[pdf] + op.log_priors[pdf] - log_evidence);
        op.phone_posteriors[size_t(frame) * op.phone_count + phone] = fminf(posterior, 1);
    }
    __syncwarp();
    const float penalty = op.held[frame] ? op.held_penalty : 0;
    for (int pdf = lane; pdf < op.pdf_count; pdf += WARP)
        scores[pdf] -= log_evidence + (pdf < op.gap_pdfs ? penalty : 0) +
                       (pdf == op.noise_pdf ? op.noise_handicap : 0);
}

void mixtures(backend *b, const mixtures_op *op, float *scores)
{
    launch(device_of(b), score_mixtures, {dim3(op->tile_count, PDF_SHARES), THREADS, 0}, *op,
           scores);
}

void combine(backend *b, const combine_op *op, float *scores)
{
    launch(device_of(b), combine_scores,
           {blocks_for(op->frames, COMBINE_THREADS / WARP), COMBINE_THREADS, 0}, *op, scores);
}

} // namespace

void add_score_ops(speech_ops &ops)
{
    ops.mixtures = mixtures;
    ops.combine = combine;
}
