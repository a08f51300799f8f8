// Matrix products through cuBLASLt: bfloat16 operands, float32 sums.
#include "compute/cuda/device.cuh"

#include <map>
#include <tuple>

constexpr size_t WORKSPACE_BYTES = size_t{32} << 20;
// A tap's view of the weights starts in mid-row, so it has no better alignment than this.
constexpr uint32_t ALIGNMENT_BYTES = BACKEND_WIDTH_MULTIPLE * sizeof(real);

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
                        p.stride_c, p.transpose_a, p.transpose_b, p.accumulate, p.float_result);
    }
    bool operator()(const product_op &x, const product_op &y) const
    {
        return fields(x) < fields(y);
    }
};

struct products {
    cublasLtHandle_t handle;
    void *workspace;
    std::map<product_op, plan, by_shape> plans;
};

static const char PLANNING[] = "planning a matrix product";

void products_open(device *d)
{
    d->products = new products{};
    device_check(d, cublasLtCreate(&d->products->handle), "starting cuBLASLt");
    device_check(d, cudaMalloc(&d->products->workspace, WORKSPACE_BYTES), "reserving memory");
}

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
    cudaFree(d->products->workspace);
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

static void choose_algorithm(device *d, plan &p)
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
    device_check(d,
                 cublasLtMatmulAlgoGetHeuristic(d->products->handle, p.operation, p.b, p.a, p.c,
                                                p.c, preference, 1, &p.choice, &found),
                 PLANNING);
    if (found == 0)
        device_check(d, CUBLAS_STATUS_NOT_SUPPORTED, PLANNING);
    cublasLtMatmulPreferenceDestroy(preference);
}

static plan make_plan(device *d, const product_op &op)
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
    choose_algorithm(d, p);
    return p;
}

void cuda_product(backend *b, const product_op *op, const void *left, const void *right, void *out)
{
    device *d = device_of(b);
    auto &plans = d->products->plans;
    if (!d->failed && plans.count(*op) == 0)
        plans.emplace(*op, make_plan(d, *op));
    if (d->failed)
        return;
    const plan &p = plans.at(*op);
    const float alpha = 1;
    const float beta = op->accumulate ? 1 : 0;
    device_check(d,
                 cublasLtMatmul(d->products->handle, p.operation, &alpha, right, p.b, left, p.a,
                                &beta, out, p.c, out, p.c, &p.choice.algo, d->products->workspace,
                                WORKSPACE_BYTES, d->stream),
                 "running a matrix product");
}
