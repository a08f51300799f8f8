// Matrix products in float32 through plain cuBLAS, on one stream.
#include "compute/cuda/device.cuh"

#ifdef PLAIN

struct products {
    cublasHandle_t handle;
};

void products_close(device *d)
{
    if (d->products && d->products->handle)
        cublasDestroy(d->products->handle);
    delete d->products;
}

// cuBLAS is column-major, so C = A B is computed as C' = B' A'.
static void product(backend *b, const product_op *op, const void *left, const void *right,
                    void *out)
{
    device *d = device_of(b);
    if (!d->products && !d->failed) {
        d->products = new products{};
        if (device_check(d, cublasCreate(&d->products->handle), "starting cuBLAS"))
            device_check(d, cublasSetStream(d->products->handle, d->stream), "starting cuBLAS");
    }
    const float alpha = 1;
    const float beta = op->accumulate ? 1 : 0;
    for (int32_t i = 0; i < op->batch && !d->failed; i++)
        device_check(d,
                     cublasSgemm(d->products->handle, op->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                                 op->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, op->n, op->m, op->k,
                                 &alpha, static_cast<const float *>(right) + i * op->stride_b,
                                 op->ldb, static_cast<const float *>(left) + i * op->stride_a,
                                 op->lda, &beta, static_cast<float *>(out) + i * op->stride_c,
                                 op->ldc),
                     "running a matrix product");
}

void add_product_ops(backend_ops &ops)
{
    ops.product = ops.product_async = product;
    ops.join_async = [](backend *) {};
}

#endif
