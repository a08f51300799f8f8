// One GPU's context, shared by the files of the plug-in. Operations are defined in
// compute/backend.h.
//
// The sources make two plug-ins. With PLAIN defined, they keep to float32, cuBLAS, C++14 and what
// CUDA 10.2 has.
#ifndef DROVER_COMPUTE_CUDA_DEVICE_CUH
#define DROVER_COMPUTE_CUDA_DEVICE_CUH

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <map>
#include <vector>

#include "compute/speech.h"

#ifdef PLAIN
using real = float;
#else
#include <cuda_bf16.h>
using real = __nv_bfloat16;
#endif

// The host fills minibatch buffers ahead of the GPU, so it can sleep and still keep up with short
// steps. Small minibatches get all of the buffers, and others half.
constexpr int STAGING_COUNT_MAX = 16;
constexpr size_t SMALL_MINIBATCH_BYTES = size_t{1} << 20;
constexpr size_t BOUNCE_BYTES = size_t{16} << 20;

struct staging {
    size_t bytes;
    cudaEvent_t copied, consumed;
};

struct memory_block {
    void *memory;
    size_t bytes;
    bool is_used;
};

struct device {
    backend base;
    int ordinal, multiprocessors, capability, shared_bytes_max;
    bool is_mapped; // kernels read minibatches straight from the host's buffers
    cudaStream_t stream, side_stream, copy_stream;
    cudaEvent_t idle, forked, joined;
    bool has_forked;
    std::vector<cudaEvent_t> events; // all of the device's, for closing

    std::vector<memory_block> blocks;
    staging staged[STAGING_COUNT_MAX];
    char *staging_host, *staging_memory;
    size_t staging_capacity; // of each
    int staging_count, turn;
    cudaEvent_t egs_copy_queued, egs_copied, throttle_events[2];
    int64_t gathers;
    char *bounce; // pinned and mapped; uploads, downloads and lattices pass through it
    size_t bounce_used;
    float *scratch;
    size_t scratch_count;

    std::map<uintptr_t, cudaGraphExec_t> graphs; // null for a key that has run once, unrecorded
    bool is_recording;
    struct products *products;
    struct gang *gang;
    bool failed;
    error failure;
};

inline device *device_of(backend *b)
{
    return reinterpret_cast<device *>(b);
}

// These record the first failure. The checks return whether there has been none.
void device_fail(device *d, fault kind, const char *action, const char *cause);
bool device_check(device *d, cudaError_t status, const char *action);
bool device_check(device *d, cublasStatus_t status, const char *action);
// The host thread sleeps, and does not spin on a core.
bool device_wait(device *d);

// Room for one operation's partial results. It grows during the first step and then stays.
float *device_scratch(device *d, size_t count);

struct launch_shape {
    dim3 grid, block;
    size_t shared_bytes;
};

template <typename Kernel> bool prepare_launch(device *d, Kernel kernel, const launch_shape &shape)
{
    constexpr size_t SHARED_BYTES_UNASKED = 40 << 10;
    if (shape.shared_bytes > SHARED_BYTES_UNASKED && d->capability >= 70 && !d->failed)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             int(shape.shared_bytes));
    return !d->failed && shape.grid.x > 0;
}

template <typename... Parameters, typename... Arguments>
void launch(device *d, void (*kernel)(Parameters...), launch_shape shape, Arguments... arguments)
{
    if (!prepare_launch(d, kernel, shape))
        return;
    kernel<<<shape.grid, shape.block, shape.shared_bytes, d->stream>>>(arguments...);
    device_check(d, cudaGetLastError(), "launching a kernel");
}

// For a kernel that calls follow_previous() before it touches global memory. On Hopper it is set up
// while the one before it still runs, which is much of a small network's step.
template <typename... Parameters, typename... Arguments>
void launch_early(device *d, void (*kernel)(Parameters...), launch_shape shape,
                  Arguments... arguments)
{
#if !defined(PLAIN) && CUDART_VERSION >= 12030
    cudaFuncAttributes built;
    if (d->capability >= 90 && prepare_launch(d, kernel, shape) &&
        cudaFuncGetAttributes(&built, kernel) == cudaSuccess && built.ptxVersion >= 90) {
        cudaLaunchAttribute early = {};
        early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        early.val.programmaticStreamSerializationAllowed = 1;
        const cudaLaunchConfig_t config = {shape.grid, shape.block, shape.shared_bytes,
                                           d->stream,  &early,      1};
        device_check(d, cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
        return;
    }
#endif
    launch(d, kernel, shape, arguments...);
}

__device__ inline void follow_previous()
{
#if !defined(PLAIN) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

inline unsigned blocks_for(int64_t items, int64_t per_block)
{
    return static_cast<unsigned>((items + per_block - 1) / per_block);
}

void describe_software(gpu_software *software);
void describe_gpu(int ordinal, gpu_report *report);
int gpu_capability(int ordinal);
// `ordinal` must be the calling thread's device.
cudaError_t gpu_free_bytes(int ordinal, size_t *free_bytes);

// Each file fills in its part of the table.
void add_memory_ops(backend_ops &ops);
void add_product_ops(backend_ops &ops);
void add_elementwise_ops(backend_ops &ops);
void add_update_ops(backend_ops &ops);
void add_norm_ops(backend_ops &ops);
void add_softmax_ops(backend_ops &ops);
void add_lfmmi_ops(backend_ops &ops);
void add_taps_ops(backend_ops &ops);
void add_gang_ops(backend_ops &ops);
void add_egs_cache_ops(backend_ops &ops);
void add_feature_ops(speech_ops &ops);
void add_frontend_ops(speech_ops &ops);
void add_score_ops(speech_ops &ops);
void add_adaptation_ops(speech_ops &ops);
void add_refiner_ops(speech_ops &ops);
void add_search_ops(speech_ops &ops);
void add_beam_search_ops(speech_ops &ops);

void memory_open(device *d);
void memory_close(device *d);
void memory_free_idle(device *d);
void products_close(device *d);

#endif
