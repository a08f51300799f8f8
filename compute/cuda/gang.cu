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

struct progress {
    ncclResult_t nccl;
    cudaError_t queue;
};

// Waits for NCCL's own work on the host, and if asked for the stream too. After the deadline, one
// of the two statuses still says that it is under way.
progress await(device *d, ncclResult_t status, bool for_stream)
{
    const auto deadline = std::chrono::steady_clock::now() + d->gang->patience;
    static const auto get_status = NCCL(ncclCommGetAsyncError);
    for (;; usleep(POLL_US)) {
        if (status == ncclSuccess || status == ncclInProgress)
            get_status(d->gang->communicator, &status);
        const cudaError_t queue =
            for_stream && status == ncclSuccess ? cudaStreamQuery(d->stream) : cudaSuccess;
        if ((status != ncclInProgress && queue != cudaErrorNotReady) ||
            std::chrono::steady_clock::now() > deadline)
            return {status, queue};
        d->gang->tick();
    }
}

// Aborting drops what this rank has yet to send, which a slower one may still be waiting for.
void leave(backend *b, bool has_failed)
{
    device *d = device_of(b);
    if (d->gang && d->gang->communicator) {
        const ncclComm_t communicator = d->gang->communicator;
        const bool is_flushed =
            !has_failed && !d->failed &&
            await(d, NCCL(ncclCommFinalize)(communicator), false).nccl == ncclSuccess;
        (is_flushed ? NCCL(ncclCommDestroy) : NCCL(ncclCommAbort))(communicator);
    }
    delete d->gang;
    d->gang = nullptr;
}

// NCCL says "unhandled cuda error" of a faulty GPU, and also of a peer's GPU that this process may
// not see. So the GPU is blamed only if it fails by itself, once the communicator is gone.
void fail_by_cause(device *d, ncclResult_t status, const char *action)
{
    char cause[1024];
    snprintf(cause, sizeof cause,
             "%s (%.500s); the GPU itself works, so see why with NCCL_DEBUG=WARN. Check "
             "NCCL_SOCKET_IFNAME, give one worker all the GPUs that you have on a node, or set "
             "nnet.sync_minibatches to 0",
             NCCL(ncclGetErrorString)(status), NCCL(ncclGetLastError)(d->gang->communicator));
    leave(&d->base, true);
    if (device_wait(d))
        device_fail(d, FAULT_SYSTEM, action, cause);
}

// Sees a call through. After a failure this rank has left the gang.
void complete(device *d, ncclResult_t status, bool for_stream, const char *action)
{
    const progress end = await(d, status, for_stream);
    if (end.nccl == ncclInProgress || end.queue == cudaErrorNotReady)
        device_fail(d, FAULT_STALLED, action, "the other replicas did not answer in time");
    else if (end.nccl != ncclSuccess)
        fail_by_cause(d, end.nccl, action);
    if (!device_check(d, end.queue, action))
        leave(&d->base, true);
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
        device_fail(d, FAULT_SYSTEM, action, LACKING);
    if (d->failed)
        return;
    d->gang = new gang{nullptr, std::chrono::duration<double>(deadline_seconds), tick};
    ncclUniqueId given;
    memcpy(&given, id, sizeof given);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    complete(d, NCCL(ncclCommInitRankConfig)(&d->gang->communicator, ranks, given, rank, &config),
             false, action);
}

void average(backend *b, uint16_t *values, int64_t count)
{
    device *d = device_of(b);
    if (!d->failed)
        complete(d,
                 NCCL(ncclAllReduce)(values, values, size_t(count), ncclBfloat16, ncclAvg,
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
