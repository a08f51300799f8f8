// Matrix products through cuBLASLt: bfloat16 operands, float32 sums.
#include "compute/cuda/device.cuh"

#ifndef PLAIN

#include <cublasLt.h>

#include <tuple>

constexpr size_t WORKSPACE_BYTES = size_t{32} << 20;
// A tap's view of the weights starts in mid-row, so it has no better alignment than this.
constexpr uint32_t ALIGNMENT_BYTES = BACKEND_WIDTH_MULTIPLE * sizeof(real);

// The heuristic's first choice is often not the fastest, so products above this size try several.
constexpr double TIMED_OPERATIONS_MIN = 1e8;
constexpr int CANDIDATES_MAX = 8;

// cuBLAS is column-major, so C = A B is computed as C' = B' A'.
struct plan {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, c;
    cublasLtMatmulHeuristicResult_t choice;
};

struct by_shape {
    static auto fields(const product_op &p)
    {
        return std::tie(p.m, p.n, p.k, p.lda, p.ldb, p.ldc, p.batch, p.stride_a, p.stride_b,
                        p.stride_c, p.transpose_a, p.transpose_b, p.accumulate, p.float_result,
                        p.is_tuned);
    }
    bool operator()(const product_op &x, const product_op &y) const
    {
        return fields(x) < fields(y);
    }
};

struct products {
    cublasLtHandle_t handle;
    char *workspaces; // for the main stream, and then the side one
    std::map<product_op, plan, by_shape> plans;
};

static const char PLANNING[] = "planning a matrix product";

void products_close(device *d)
{
    if (!d->products)
        return;
    for (auto &entry : d->products->plans) {
        cublasLtMatmulDescDestroy(entry.second.operation);
        for (cublasLtMatrixLayout_t layout : {entry.second.a, entry.second.b, entry.second.c})
            cublasLtMatrixLayoutDestroy(layout);
    }
    if (d->products->handle)
        cublasLtDestroy(d->products->handle);
    cudaFree(d->products->workspaces);
    delete d->products;
}

// `rows` and `columns` are those of the row-major matrix after any transposition.
static cublasLtMatrixLayout_t make_layout(device *d, cudaDataType type, int rows, int columns,
                                          bool transposed, int ld, int32_t batch, int64_t stride)
{
    cublasLtMatrixLayout_t layout = nullptr;
    if (!device_check(d,
                      cublasLtMatrixLayoutCreate(&layout, type, transposed ? rows : columns,
                                                 transposed ? columns : rows, ld),
                      PLANNING) ||
        batch == 1)
        return layout;
    cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                     sizeof batch);
    cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                     sizeof stride);
    return layout;
}

struct operands {
    const void *left, *right;
    void *out;
    float beta;
};

static cublasStatus_t run(device *d, const plan &p, const operands &x, cudaStream_t stream)
{
    const float alpha = 1;
    return cublasLtMatmul(d->products->handle, p.operation, &alpha, x.right, p.b, x.left, p.a,
                          &x.beta, x.out, p.c, x.out, p.c, &p.choice.algo,
                          d->products->workspaces + (stream == d->stream ? 0 : WORKSPACE_BYTES),
                          WORKSPACE_BYTES, stream);
}

static float milliseconds_of(device *d, const plan &p, const operands &x)
{
    constexpr int RUNS = 4;
    cudaEvent_t marks[2];
    for (cudaEvent_t &mark : marks)
        cudaEventCreateWithFlags(&mark, cudaEventBlockingSync);
    bool works = run(d, p, x, d->stream) == CUBLAS_STATUS_SUCCESS;
    cudaEventRecord(marks[0], d->stream);
    for (int i = 0; i < RUNS && works; i++)
        run(d, p, x, d->stream);
    cudaEventRecord(marks[1], d->stream);
    float milliseconds = INFINITY;
    if (device_check(d, cudaEventSynchronize(marks[1]), PLANNING) && works)
        cudaEventElapsedTime(&milliseconds, marks[0], marks[1]);
    for (cudaEvent_t mark : marks)
        cudaEventDestroy(mark);
    return milliseconds;
}

// `trial` is null unless the product may be run for timing.
static void choose_algorithm(device *d, plan &p, const operands *trial)
{
    cublasLtMatmulPreference_t preference = nullptr;
    if (!device_check(d, cublasLtMatmulPreferenceCreate(&preference), PLANNING))
        return;
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                         &WORKSPACE_BYTES, sizeof WORKSPACE_BYTES);
    for (auto operand :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
        cublasLtMatmulPreferenceSetAttribute(preference, operand, &ALIGNMENT_BYTES,
                                             sizeof ALIGNMENT_BYTES);
    int found = 0;
    cublasLtMatmulHeuristicResult_t candidates[CANDIDATES_MAX];
    device_check(d,
                 cublasLtMatmulAlgoGetHeuristic(d->products->handle, p.operation, p.b, p.a, p.c,
                                                p.c, preference, trial ? CANDIDATES_MAX : 1,
                                                candidates, &found),
                 PLANNING);
    if (found == 0)
        device_check(d, CUBLAS_STATUS_NOT_SUPPORTED, PLANNING);
    cublasLtMatmulPreferenceDestroy(preference);
    // A later candidate must win clearly, since the timing is rough.
    float best = INFINITY;
    plan other = p;
    for (int i = 0; i < found && !d->failed; i++) {
        other.choice = candidates[i];
        const float milliseconds = found > 1 ? milliseconds_of(d, other, *trial) : 0;
        if (i == 0 || milliseconds < 0.97F * best) {
            p.choice = other.choice;
            best = milliseconds;
        }
    }
}

static plan make_plan(device *d, const product_op &op, const operands &x)
{
    plan p = {};
    if (!device_check(d, cublasLtMatmulDescCreate(&p.operation, CUBLAS_COMPUTE_32F, CUDA_R_32F),
                      PLANNING))
        return p;
    cublasOperation_t first = op.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t second = op.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasLtMatmulDescSetAttribute(p.operation, CUBLASLT_MATMUL_DESC_TRANSA, &first, sizeof first);
    cublasLtMatmulDescSetAttribute(p.operation, CUBLASLT_MATMUL_DESC_TRANSB, &second,
                                   sizeof second);
    p.a = make_layout(d, CUDA_R_16BF, op.m, op.k, op.transpose_a, op.lda, op.batch, op.stride_a);
    p.b = make_layout(d, CUDA_R_16BF, op.k, op.n, op.transpose_b, op.ldb, op.batch, op.stride_b);
    p.c = make_layout(d, op.float_result ? CUDA_R_32F : CUDA_R_16BF, op.m, op.n, false, op.ldc,
                      op.batch, op.stride_c);
    const bool is_timed = op.is_tuned && !op.accumulate && !d->is_recording &&
                          2.0 * op.m * op.n * op.k * op.batch >= TIMED_OPERATIONS_MIN;
    choose_algorithm(d, p, is_timed ? &x : nullptr);
    return p;
}

template <cudaStream_t device::*STREAM>
static void product(backend *b, const product_op *op, const void *left, const void *right,
                    void *out)
{
    device *d = device_of(b);
    cudaStream_t stream = d->*STREAM;
    if (!d->products && !d->failed) {
        d->products = new products{};
        device_check(d, cublasLtCreate(&d->products->handle), "starting cuBLASLt");
        device_check(d, cudaMalloc(&d->products->workspaces, 2 * WORKSPACE_BYTES),
                     "reserving memory");
    }
    if (d->failed)
        return;
    const operands x = {left, right, out, op->accumulate ? 1.0F : 0.0F};
    auto &plans = d->products->plans;
    if (plans.count(*op) == 0)
        plans.emplace(*op, make_plan(d, *op, x));
    const char *action = "running a matrix product";
    if (stream != d->stream) {
        device_check(d, cudaEventRecord(d->forked, d->stream), action);
        device_check(d, cudaStreamWaitEvent(stream, d->forked, 0), action);
        d->has_forked = true;
    }
    if (!d->failed)
        device_check(d, run(d, plans.at(*op), x, stream), action);
}

static void join_async(backend *b)
{
    device *d = device_of(b);
    if (d->has_forked &&
        device_check(d, cudaEventRecord(d->joined, d->side_stream), "queueing an event"))
        device_check(d, cudaStreamWaitEvent(d->stream, d->joined, 0), "queueing an event");
    d->has_forked = false;
}

void add_product_ops(backend_ops &ops)
{
    ops.product = product<&device::stream>;
    ops.product_async = product<&device::side_stream>;
    ops.join_async = join_async;
}

#endif
