// The plug-in's entry point: opening a GPU, its failures, and recording steps as graphs.
#include "compute/cuda/device.cuh"

#include <cstdio>
#include <cstdlib>
#include <cstring>

void device_fail(device *d, fault kind, const char *action, const char *cause)
{
    if (d->failed)
        return;
    d->failed = true;
    d->failure.fault = kind;
    snprintf(
        d->failure.message, sizeof d->failure.message, "CUDA failed while %s: %s%s", action, cause,
        kind == FAULT_OUT_OF_MEMORY ? "; free the GPU, raise gpu.megabytes or use a smaller network"
                                    : "");
}

bool device_check(device *d, cudaError_t status, const char *action)
{
    if (status != cudaSuccess)
        device_fail(d,
                    status == cudaErrorMemoryAllocation     ? FAULT_OUT_OF_MEMORY
                    : status == cudaErrorDevicesUnavailable ? FAULT_GPU_BUSY
                                                            : FAULT_GPU_FAULT,
                    action, cudaGetErrorString(status));
    return !d->failed;
}

bool device_check(device *d, cublasStatus_t status, const char *action)
{
    if (status == CUBLAS_STATUS_NOT_INITIALIZED) {
        device_fail(d, FAULT_GPU_INIT, action, "CUBLAS_STATUS_NOT_INITIALIZED");
    } else if (status == CUBLAS_STATUS_ALLOC_FAILED) {
        device_fail(d, FAULT_OUT_OF_MEMORY, action, "CUBLAS_STATUS_ALLOC_FAILED");
    } else if (status != CUBLAS_STATUS_SUCCESS) {
        char cause[32];
        snprintf(cause, sizeof cause, "cuBLAS status %d", int(status));
        device_fail(d, FAULT_GPU_FAULT, action, cause);
    }
    return !d->failed;
}

bool device_wait(device *d)
{
    d->bounce_used = 0;
    // On a GPU that processes share, even an event on an idle stream waits for its turn.
    if (!d->failed && cudaStreamQuery(d->stream) == cudaSuccess)
        return true;
    cudaGetLastError();
    return !d->failed &&
           device_check(d, cudaEventRecord(d->idle, d->stream), "queueing an event") &&
           device_check(d, cudaEventSynchronize(d->idle), "running queued work");
}

namespace
{

int finish(backend *b, error *err)
{
    device *d = device_of(b);
    if (device_wait(d))
        return 0;
    *err = d->failure;
    return -1;
}

#ifdef PLAIN

void run_graph(backend *, uintptr_t, void (*queue)(void *), void *context)
{
    queue(context);
}

#else

cudaGraphExec_t record(device *d, void (*queue)(void *), void *context)
{
    const char *action = "recording a step";
    if (!device_check(d, cudaStreamBeginCapture(d->stream, cudaStreamCaptureModeRelaxed), action))
        return nullptr;
    d->is_recording = true;
    queue(context);
    d->is_recording = false;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    if (device_check(d, cudaStreamEndCapture(d->stream, &graph), action))
        device_check(d, cudaGraphInstantiateWithFlags(&ready, graph, 0), action);
    if (graph)
        cudaGraphDestroy(graph);
    return ready;
}

// The first time is not recorded, since it plans products and reserves room.
void run_graph(backend *b, uintptr_t key, void (*queue)(void *), void *context)
{
    device *d = device_of(b);
    if (d->graphs.emplace(key, nullptr).second)
        return queue(context);
    cudaGraphExec_t &graph = d->graphs[key];
    if (!graph && !d->failed)
        graph = record(d, queue, context);
    if (!d->failed)
        device_check(d, cudaGraphLaunch(graph, d->stream), "launching a step");
}

#endif

void clear_graphs(backend *b)
{
    device *d = device_of(b);
    for (auto &entry : d->graphs) {
        if (entry.second)
            cudaGraphExecDestroy(entry.second);
    }
    d->graphs.clear();
}

void close_gpu(backend *b)
{
    device *d = device_of(b);
    // On a thread that has not chosen its device, the calls below would start a context on GPU 0.
    // A back end with no stream never started, and holds nothing.
    if (!d->stream) {
        delete d;
        return;
    }
    cudaSetDevice(d->ordinal);
    if (d->gang)
        b->ops->gang->leave(b, true);
    cudaDeviceSynchronize();
    clear_graphs(b);
    products_close(d);
    memory_close(d);
    for (cudaEvent_t event : d->events)
        cudaEventDestroy(event);
    for (cudaStream_t stream : {d->stream, d->side_stream, d->copy_stream}) {
        if (stream)
            cudaStreamDestroy(stream);
    }
    delete d;
}

backend_ops make_ops()
{
    static speech_ops speech;
    for (auto add : {add_feature_ops, add_frontend_ops, add_score_ops, add_adaptation_ops,
                     add_refiner_ops, add_search_ops, add_beam_search_ops})
        add(speech);
    backend_ops ops = {};
    ops.name = "cuda";
    ops.real_bytes = sizeof(real);
    ops.close = close_gpu;
    ops.finish = finish;
    ops.run_graph = run_graph;
    ops.clear_graphs = clear_graphs;
    ops.speech = &speech;
    for (auto add :
         {add_memory_ops, add_product_ops, add_elementwise_ops, add_update_ops, add_norm_ops,
          add_softmax_ops, add_lfmmi_ops, add_taps_ops, add_gang_ops, add_egs_cache_ops})
        add(ops);
    return ops;
}

int count_gpus(error *err)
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

void create_event(device *d, cudaEvent_t *event, unsigned flags)
{
    if (device_check(d, cudaEventCreateWithFlags(event, flags | cudaEventDisableTiming),
                     "starting the GPU"))
        d->events.push_back(*event);
}

void start(device *d, int ordinal)
{
    const char *action = "starting the GPU";
    cudaDeviceProp properties;
    gpu_software software;
    describe_software(&software);
    if (software.cublas / 1000 != software.cublas_built / 1000)
        return device_fail(
            d, FAULT_GPU_INIT, action,
            "cuBLAS is from another version of the toolkit; 'drover doctor' shows which file");
    // The context comes first: cuBLAS reports any trouble with it as NOT_INITIALIZED alone.
    if (!device_check(d, cudaSetDevice(ordinal), action) ||
        !device_check(d, cudaFree(nullptr), action) ||
        !device_check(d, cudaGetDeviceProperties(&properties, ordinal), action))
        return;
    const char *forced = getenv(PLAIN_VARIABLE);
    snprintf(d->base.device, sizeof d->base.device, "%.100s", properties.name);
    d->multiprocessors = properties.multiProcessorCount;
    d->capability = 10 * properties.major + properties.minor;
    d->shared_bytes_max =
        int(d->capability >= 70 ? properties.sharedMemPerBlockOptin : properties.sharedMemPerBlock);
    d->is_mapped = properties.integrated || (forced && strcmp(forced, "1") == 0);
    d->base.has_own_memory = !d->is_mapped;
    if (sizeof(real) < sizeof(float) && d->capability < 80)
        return device_fail(
            d, FAULT_GPU_INIT, action,
            "this GPU needs the plain plug-in; build drover with its number in CUDA_ARCHS");
    for (cudaStream_t *stream : {&d->stream, &d->side_stream, &d->copy_stream})
        if (!device_check(d, cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), action))
            return;
    for (cudaEvent_t *event : {&d->idle, &d->egs_copy_queued, &d->egs_copied,
                               &d->throttle_events[0], &d->throttle_events[1]})
        create_event(d, event, cudaEventBlockingSync);
    for (cudaEvent_t *event : {&d->forked, &d->joined})
        create_event(d, event, 0);
    for (staging &buffer : d->staged) {
        create_event(d, &buffer.copied, 0);
        create_event(d, &buffer.consumed, cudaEventBlockingSync);
    }
    memory_open(d);
}

backend *open_gpu(int ordinal, error *err)
{
    static const backend_ops ops = make_ops();
    device *d = new device{};
    d->base.ops = &ops;
    d->ordinal = ordinal;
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
    close_gpu(&d->base);
    // Left in place, the error would be taken for that of the thread's next launch.
    cudaGetLastError();
    return nullptr;
}

void stop_gpu(int ordinal)
{
    if (cudaSetDevice(ordinal) == cudaSuccess)
        cudaDeviceReset();
}

} // namespace

extern "C" __attribute__((visibility("default"))) const backend_plugin drover_plugin = {
    BACKEND_ABI, count_gpus, open_gpu, describe_software, describe_gpu, gpu_capability, stop_gpu};
