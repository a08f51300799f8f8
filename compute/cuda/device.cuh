// One GPU's context, shared by the files of the plug-in. Operations are defined in
// compute/backend.h.
#ifndef DROVER_COMPUTE_CUDA_DEVICE_CUH
#define DROVER_COMPUTE_CUDA_DEVICE_CUH

#include <cublasLt.h>
#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include "compute/backend.h"

using real = __nv_bfloat16;

// One of two minibatch buffers: the host fills one while the GPU works from the other.
struct staging {
    void *host, *memory;
    size_t capacity, bytes;
    cudaEvent_t copied, consumed;
};

struct device {
    backend base;
    int multiprocessors;
    cudaStream_t stream, copy_stream;
    cudaEvent_t idle;
    staging staged[2];
    int turn;
    void *bounce; // pinned; uploads and downloads pass through it
    float *scratch;
    size_t scratch_count;
    struct products *products;
    bool failed;
    error failure;
};

inline device *device_of(backend *b)
{
    return reinterpret_cast<device *>(b);
}

// These record the first failure, and return whether there has been none.
bool device_check(device *d, cudaError_t status, const char *action);
bool device_check(device *d, cublasStatus_t status, const char *action);

// Room for one operation's partial results. It grows during the first step and then stays.
float *device_scratch(device *d, size_t count);

template <typename... Parameters, typename... Arguments>
void launch(device *d, void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments... arguments)
{
    if (d->failed)
        return;
    kernel<<<grid, block, 0, d->stream>>>(arguments...);
    device_check(d, cudaGetLastError(), "launching a kernel");
}

inline unsigned blocks_for(int64_t items, int64_t per_block)
{
    return static_cast<unsigned>((items + per_block - 1) / per_block);
}

void describe_software(gpu_software *software);
void describe_gpu(int ordinal, gpu_report *report);

void products_open(device *d);
void products_close(device *d);

void cuda_product(backend *b, const product_op *op, const void *left, const void *right, void *out);
void cuda_to_real(backend *b, const float *values, int64_t count, void *out);
void cuda_splice(backend *b, const splice_op *op, const int16_t *input, void *out);
void cuda_update(backend *b, const update_op *op);
void cuda_norm_measure(backend *b, const norm_op *op);
void cuda_norm_apply(backend *b, const norm_op *op, void *y);
void cuda_norm_backward(backend *b, const norm_op *op, void *gradient, float *bias_gradient);
void cuda_log_softmax(backend *b, const softmax_op *op, float *out);
void cuda_cross_entropy(backend *b, const softmax_op *op, const int32_t *labels,
                        float *bias_gradient, objective_totals *totals);

#endif
