// Averaging through NCCL, which is loaded only when it is asked for. The communicator does not
// block, so that a dead peer or a deadline can end any wait.
#include "compute/cuda/device.cuh"

#if defined(PLAIN) || !__has_include(<nccl.h>)

void add_gang_ops(backend_ops &)
{
}

#else

#include <dlfcn.h>
#include <nccl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstring>

static_assert(sizeof(ncclUniqueId) == GANG_ID_BYTES, "an id fits its buffer");

struct gang {
    ncclComm_t communicator;
    std::chrono::duration<double> patience;
    void (*tick)();
};

namespace
{

constexpr useconds_t POLL_US = 200;

void *library()
{
    static void *const handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    return handle;
}

#define NCCL(name) reinterpret_cast<decltype(&name)>(dlsym(library(), #name))

const char LACKING[] =
    "NCCL 2.14 or later cannot be loaded; install it, or set nnet.sync_minibatches to 0";

bool is_there()
{
    return library() && NCCL(ncclCommInitRankConfig);
}

void leave(backend *b)
{
    device *d = device_of(b);
    if (d->gang && d->gang->communicator)
        NCCL(ncclCommAbort)(d->gang->communicator);
    delete d->gang;
    d->gang = nullptr;
}

// Waits for NCCL's own work on the host, and if asked for the stream too.
void await(device *d, ncclResult_t status, bool for_stream, const char *action)
{
    const auto deadline = std::chrono::steady_clock::now() + d->gang->patience;
    static const auto get_status = NCCL(ncclCommGetAsyncError);
    while (!d->failed) {
        if (status == ncclSuccess || status == ncclInProgress)
            get_status(d->gang->communicator, &status);
        const cudaError_t queue =
            for_stream && status == ncclSuccess ? cudaStreamQuery(d->stream) : cudaSuccess;
        if (status == ncclSuccess && queue == cudaSuccess)
            return;
        if (status != ncclSuccess && status != ncclInProgress)
            device_fail(d, FAULT_GPU_FAULT, action, NCCL(ncclGetErrorString)(status));
        else if (queue != cudaErrorNotReady)
            device_check(d, queue, action);
        if (std::chrono::steady_clock::now() > deadline)
            device_fail(d, FAULT_STALLED, action, "the other replicas did not answer in time");
        d->gang->tick();
        usleep(POLL_US);
    }
    leave(&d->base);
}

int make_id(backend *, char id[GANG_ID_BYTES], error *err)
{
    ncclUniqueId made;
    const ncclResult_t status = is_there() ? NCCL(ncclGetUniqueId)(&made) : ncclSystemError;
    if (status == ncclSuccess) {
        memcpy(id, &made, sizeof made);
        return 0;
    }
    err->fault = FAULT_SYSTEM;
    snprintf(err->message, sizeof err->message, "%s",
             is_there()
                 ? "NCCL cannot start; set NCCL_SOCKET_IFNAME, and NCCL_DEBUG=WARN to see why"
                 : LACKING);
    return -1;
}

void join(backend *b, const char id[GANG_ID_BYTES], int32_t rank, int32_t ranks,
          double deadline_seconds, void (*tick)())
{
    const char *action = "joining the other replicas through NCCL";
    device *d = device_of(b);
    if (!is_there())
        device_fail(d, FAULT_GPU_INIT, action, LACKING);
    if (d->failed)
        return;
    d->gang = new gang{nullptr, std::chrono::duration<double>(deadline_seconds), tick};
    ncclUniqueId given;
    memcpy(&given, id, sizeof given);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    await(d, NCCL(ncclCommInitRankConfig)(&d->gang->communicator, ranks, given, rank, &config),
          false, action);
}

void average(backend *b, float *values, int64_t count)
{
    device *d = device_of(b);
    if (!d->failed)
        await(d,
              NCCL(ncclAllReduce)(values, values, size_t(count), ncclFloat, ncclAvg,
                                  d->gang->communicator, d->stream),
              true, "averaging through NCCL");
}

} // namespace

void add_gang_ops(backend_ops &ops)
{
    static const gang_ops gang = {make_id, join, average, leave};
    ops.gang = &gang;
}

#endif
