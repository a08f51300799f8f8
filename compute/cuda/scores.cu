// The scores of frames: Gaussian mixtures, and their combination with a network's.
#include "compute/cuda/lanes.cuh"

#include <algorithm>

namespace
{

// A thread keeps two frames in registers, and a block reads each Gaussian once for them all.
constexpr int FRAMES_EACH = 2, TILE_FRAMES = 128, THREADS = TILE_FRAMES / FRAMES_EACH;
constexpr int GAUSSIANS_AT_ONCE = 16, PDF_SHARES = 16, COMBINE_THREADS = 256;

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
    for (int f = 0; f < FRAMES_EACH; f++) {
        const float score = shared.constants[g] + even[f] + odd[f];
        const float lesser = __expf(-fabsf(score - tops[f]));
        sums[f] = score > tops[f] ? sums[f] * lesser + 1 : sums[f] + lesser;
        tops[f] = fmaxf(tops[f], score);
    }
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

// A warp for each frame.
__global__ void combine_scores(score_op op)
{
    const score_span span = op.spans[blockIdx.x];
    const int frame = (blockIdx.y * COMBINE_THREADS + threadIdx.x) / WARP;
    const int lane = threadIdx.x % WARP;
    if (frame >= span.frames)
        return;
    float *scores = span.scratch + size_t(frame) * op.pdf_count;
    const float *nnet =
        span.log_posteriors ? span.log_posteriors + size_t(frame) * op.pdf_count : op.log_priors;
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
    for (int phone = lane; span.phone_posteriors && phone < op.phone_count; phone += WARP) {
        float posterior = 0;
        for (int pdf = op.first_pdf[phone]; pdf < op.first_pdf[phone + 1]; pdf++)
            posterior += __expf(scores[pdf] + op.log_priors[pdf] - log_evidence);
        span.phone_posteriors[size_t(frame) * op.phone_count + phone] = fminf(posterior, 1);
    }
    const float penalty = span.loudness[frame] == op.held_loudness ? op.held_penalty : 0;
    for (int column = lane; column < span.column_count; column += WARP) {
        const int pdf = span.pdfs ? span.pdfs[column] : column;
        span.scores[size_t(frame) * span.column_count + column] =
            scores[pdf] - (log_evidence + (pdf < op.gap_pdfs ? penalty : 0) +
                           (pdf == op.noise_pdf ? op.noise_penalty : 0));
    }
}

launch_shape mixtures_shape(const score_op *op)
{
    return {dim3(op->span_count, blocks_for(op->frames_max, TILE_FRAMES), PDF_SHARES), THREADS, 0};
}

void mixtures(backend *b, const score_op *op)
{
    launch(device_of(b), score_mixtures, mixtures_shape(op), *op, false);
}

void combine(backend *b, const score_op *op)
{
    if (op->gmm_weight > 0)
        launch(device_of(b), score_mixtures, mixtures_shape(op), *op, true);
    launch(device_of(b), combine_scores,
           {dim3(op->span_count, blocks_for(op->frames_max, COMBINE_THREADS / WARP)),
            COMBINE_THREADS, 0},
           *op);
}

} // namespace

void add_score_ops(speech_ops &ops)
{
    ops.mixtures = mixtures;
    ops.combine = combine;
}
