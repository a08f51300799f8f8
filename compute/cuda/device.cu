// The plug-in's entry point: opening a GPU, its memory, and copies to and from it.
#include "compute/cuda/device.cuh"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr size_t BOUNCE_BYTES = size_t{16} << 20;

static void record(device *d, fault kind, const char *action, const char *cause)
{
    if (d->failed)
        return;
    d->failed = true;
    d->failure.fault = kind;
    snprintf(d->failure.message, sizeof d->failure.message, "CUDA failed while %s: %s%s", action,
             cause,
             kind == FAULT_OUT_OF_MEMORY ? "; free the GPU or lower nnet.minibatch_chunks" : "");
}

bool device_check(device *d, cudaError_t status, const char *action)
{
    if (status == cudaErrorMemoryAllocation)
        record(d, FAULT_OUT_OF_MEMORY, action, cudaGetErrorString(status));
    else if (status == cudaErrorDevicesUnavailable)
        record(d, FAULT_GPU_BUSY, action, cudaGetErrorString(status));
    else if (status != cudaSuccess)
        record(d, FAULT_GPU_FAULT, action, cudaGetErrorString(status));
    return !d->failed;
}

bool device_check(device *d, cublasStatus_t status, const char *action)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        record(d, status == CUBLAS_STATUS_ALLOC_FAILED ? FAULT_OUT_OF_MEMORY : FAULT_GPU_FAULT,
               action, cublasLtGetStatusName(status));
    return !d->failed;
}

// Through a blocking event, so that the host thread sleeps and does not spin on a core.
static bool wait_idle(device *d)
{
    return !d->failed &&
           device_check(d, cudaEventRecord(d->idle, d->stream), "queueing an event") &&
           device_check(d, cudaEventSynchronize(d->idle), "running queued work");
}

static int cuda_finish(backend *b, error *err)
{
    device *d = device_of(b);
    if (wait_idle(d))
        return 0;
    *err = d->failure;
    return -1;
}

static void cuda_zero(backend *b, void *memory, size_t bytes)
{
    device *d = device_of(b);
    if (!d->failed)
        device_check(d, cudaMemsetAsync(memory, 0, bytes, d->stream), "clearing memory");
}

static void *cuda_alloc(backend *b, size_t bytes)
{
    device *d = device_of(b);
    void *memory = nullptr;
    if (d->failed || !device_check(d, cudaMalloc(&memory, bytes), "reserving memory"))
        return nullptr;
    cuda_zero(b, memory, bytes);
    return memory;
}

static void cuda_release(backend *b, void *memory)
{
    device_check(device_of(b), cudaFree(memory), "releasing memory");
}

float *device_scratch(device *d, size_t count)
{
    if (count > d->scratch_count) {
        wait_idle(d);
        cuda_release(&d->base, d->scratch);
        d->scratch = static_cast<float *>(cuda_alloc(&d->base, count * sizeof(float)));
        d->scratch_count = count;
    }
    return d->scratch;
}

static bool copy_and_wait(device *d, void *target, const void *source, size_t bytes)
{
    return device_check(d, cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, d->stream),
                        "copying") &&
           wait_idle(d);
}

static void cuda_upload(backend *b, void *memory, const void *host, size_t bytes)
{
    device *d = device_of(b);
    for (size_t done = 0; done < bytes && !d->failed; done += BOUNCE_BYTES) {
        size_t piece = std::min(BOUNCE_BYTES, bytes - done);
        memcpy(d->bounce, static_cast<const char *>(host) + done, piece);
        copy_and_wait(d, static_cast<char *>(memory) + done, d->bounce, piece);
    }
}

static void cuda_download(backend *b, void *host, const void *memory, size_t bytes)
{
    device *d = device_of(b);
    for (size_t done = 0; done < bytes && !d->failed; done += BOUNCE_BYTES) {
        size_t piece = std::min(BOUNCE_BYTES, bytes - done);
        if (copy_and_wait(d, d->bounce, static_cast<const char *>(memory) + done, piece))
            memcpy(static_cast<char *>(host) + done, d->bounce, piece);
    }
}

static void *cuda_stage(backend *b, size_t bytes)
{
    device *d = device_of(b);
    staging &next = d->staged[d->turn];
    if (d->failed || !device_check(d, cudaEventSynchronize(next.consumed), "running queued work"))
        return nullptr;
    if (bytes > next.capacity) {
        cudaFreeHost(next.host);
        cudaFree(next.memory);
        next.host = next.memory = nullptr;
        device_check(d, cudaHostAlloc(&next.host, bytes, cudaHostAllocDefault), "pinning memory");
        device_check(d, cudaMalloc(&next.memory, bytes), "reserving memory");
        next.capacity = bytes;
    }
    next.bytes = bytes;
    return d->failed ? nullptr : next.host;
}

static const void *cuda_submit(backend *b)
{
    device *d = device_of(b);
    staging &next = d->staged[d->turn];
    d->turn = 1 - d->turn;
    if (d->failed)
        return nullptr;
    const char *action = "copying a minibatch";
    device_check(d, cudaEventRecord(d->staged[d->turn].consumed, d->stream), action);
    device_check(
        d,
        cudaMemcpyAsync(next.memory, next.host, next.bytes, cudaMemcpyHostToDevice, d->copy_stream),
        action);
    device_check(d, cudaEventRecord(next.copied, d->copy_stream), action);
    device_check(d, cudaStreamWaitEvent(d->stream, next.copied, 0), action);
    return next.memory;
}

static void cuda_close(backend *b)
{
    device *d = device_of(b);
    cudaDeviceSynchronize();
    products_close(d);
    for (cudaEvent_t event : {d->idle, d->staged[0].copied, d->staged[0].consumed,
                              d->staged[1].copied, d->staged[1].consumed}) {
        if (event)
            cudaEventDestroy(event);
    }
    for (cudaStream_t stream : {d->stream, d->copy_stream}) {
        if (stream)
            cudaStreamDestroy(stream);
    }
    for (staging &buffer : d->staged) {
        cudaFreeHost(buffer.host);
        cudaFree(buffer.memory);
    }
    cudaFreeHost(d->bounce);
    cudaFree(d->scratch);
    delete d;
}

static backend_ops make_ops()
{
    backend_ops ops = {};
    ops.name = "cuda";
    ops.real_bytes = sizeof(real);
    ops.close = cuda_close;
    ops.finish = cuda_finish;
    ops.alloc = cuda_alloc;
    ops.release = cuda_release;
    ops.zero = cuda_zero;
    ops.upload = cuda_upload;
    ops.download = cuda_download;
    ops.stage = cuda_stage;
    ops.submit = cuda_submit;
    ops.to_real = cuda_to_real;
    ops.splice = cuda_splice;
    ops.product = cuda_product;
    ops.norm_measure = cuda_norm_measure;
    ops.norm_apply = cuda_norm_apply;
    ops.norm_backward = cuda_norm_backward;
    ops.log_softmax = cuda_log_softmax;
    ops.cross_entropy = cuda_cross_entropy;
    ops.update = cuda_update;
    return ops;
}

static int count_gpus(error *err)
{
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0)
        return count;
    err->fault = FAULT_GPU_INIT;
    snprintf(err->message, sizeof err->message, "CUDA finds no GPU: %s",
             cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
    return -1;
}

static void start(device *d, int ordinal)
{
    const char *action = "starting the GPU";
    cudaDeviceProp properties;
    gpu_software software;
    describe_software(&software);
    if (software.cublas / 1000 != software.cublas_built / 1000)
        return record(
            d, FAULT_GPU_INIT, action,
            "libcublasLt is from another version of the toolkit; 'drover doctor' shows which file");
    // The context comes first: cuBLAS reports any trouble with it as NOT_INITIALIZED alone.
    if (!device_check(d, cudaSetDevice(ordinal), action) ||
        !device_check(d, cudaFree(nullptr), action) ||
        !device_check(d, cudaGetDeviceProperties(&properties, ordinal), action))
        return;
    snprintf(d->base.device, sizeof d->base.device, "%.100s", properties.name);
    d->multiprocessors = properties.multiProcessorCount;
    if (properties.major < 8)
        return record(d, FAULT_GPU_INIT, action, "bfloat16 needs compute capability 8.0 or more");
    for (cudaStream_t *stream : {&d->stream, &d->copy_stream})
        device_check(d, cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), action);
    for (cudaEvent_t *event : {&d->idle, &d->staged[0].copied, &d->staged[0].consumed,
                               &d->staged[1].copied, &d->staged[1].consumed})
        device_check(
            d, cudaEventCreateWithFlags(event, cudaEventBlockingSync | cudaEventDisableTiming),
            action);
    device_check(d, cudaHostAlloc(&d->bounce, BOUNCE_BYTES, cudaHostAllocDefault), action);
    if (!d->failed)
        products_open(d);
}

static backend *open_gpu(int ordinal, error *err)
{
    static const backend_ops ops = make_ops();
    device *d = new device{};
    d->base.ops = &ops;
    start(d, ordinal);
    if (!d->failed)
        return &d->base;
    *err = d->failure;
    bool busy = err->fault == FAULT_GPU_BUSY || err->fault == FAULT_OUT_OF_MEMORY;
    err->fault = busy ? FAULT_GPU_BUSY : FAULT_GPU_INIT;
    if (busy)
        snprintf(err->message, sizeof err->message,
                 "the GPU %s; wait for its other programs, or choose another",
                 d->failure.fault == FAULT_GPU_BUSY ? "is in exclusive mode, and in use"
                                                    : "has too little free memory to start in");
    cuda_close(&d->base);
    return nullptr;
}

extern "C" __attribute__((visibility("default"))) const backend_plugin drover_plugin = {
    BACKEND_ABI, count_gpus, open_gpu, describe_software, describe_gpu};
