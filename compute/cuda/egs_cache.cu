// Egs that stay in the GPU's memory: copying shards in, and gathering minibatches from them.
#include "compute/cuda/device.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 256;
constexpr int PICKS_MAX = 256;
// The host sleeps after so many minibatches, until as many are left in the queue. Waking costs it
// more than a short step does.
constexpr int SMALL_STEPS_PER_SLEEP = 32;
constexpr int LARGE_STEPS_PER_SLEEP = 8;

// Part of a minibatch's picks. They travel as a kernel's argument, which saves a copy for each
// step.
struct picks {
    int32_t first, at[PICKS_MAX];
};

// A row of blocks for each chunk, and a thread for each 16 bytes of it.
__global__ void gather_chunks(gather_op op, picks chosen, uint4 *input)
{
    const int64_t pieces = op.chunk_values * int64_t(sizeof(int16_t)) / int64_t(sizeof(uint4));
    const int64_t piece = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const int64_t slot = chosen.first + blockIdx.y;
    const int64_t pick = chosen.at[blockIdx.y];
    int32_t *labels = reinterpret_cast<int32_t *>(input + op.chunks * pieces);
    if (piece < pieces)
        input[slot * pieces + piece] =
            reinterpret_cast<const uint4 *>(op.input)[pick * pieces + piece];
    if (piece < op.frames)
        labels[piece * op.chunks + slot] = op.labels[pick * op.frames + piece];
    if (piece == 0 && slot == 0)
        *reinterpret_cast<step_values *>(labels + int64_t(op.chunks) * op.frames) = op.now;
}

void keep_pace(device *d, size_t minibatch_bytes)
{
    const int steps =
        minibatch_bytes <= SMALL_MINIBATCH_BYTES ? SMALL_STEPS_PER_SLEEP : LARGE_STEPS_PER_SLEEP;
    if (++d->gathers % steps != 0)
        return;
    std::swap(d->paced[0], d->paced[1]);
    if (device_check(d, cudaEventRecord(d->paced[0], d->stream), "queueing an event"))
        device_check(d, cudaEventSynchronize(d->paced[1]), "running queued work");
}

bool gather(backend *b, const gather_op *op, void *minibatch)
{
    device *d = device_of(b);
    const int64_t chunk_bytes = op->chunk_values * int64_t(sizeof(int16_t));
    const unsigned blocks =
        blocks_for(std::max<int64_t>(chunk_bytes / sizeof(uint4), op->frames), THREADS);
    keep_pace(d, size_t(op->chunks * chunk_bytes));
    for (picks chosen = {}; chosen.first < op->chunks; chosen.first += PICKS_MAX) {
        const int count = std::min(op->chunks - chosen.first, PICKS_MAX);
        std::copy_n(op->host_picks + chosen.first, count, chosen.at);
        launch(d, gather_chunks, {dim3(blocks, count), THREADS, 0}, *op, chosen,
               static_cast<uint4 *>(minibatch));
    }
    return !d->failed;
}

void send(backend *b, void *memory, const void *host, size_t bytes)
{
    device *d = device_of(b);
    const char *action = "copying egs";
    if (!device_check(d, cudaEventSynchronize(d->sent), action))
        return;
    device_check(d, cudaStreamWaitEvent(d->copy_stream, d->send_queued, 0), action);
    device_check(d, cudaMemcpyAsync(memory, host, bytes, cudaMemcpyHostToDevice, d->copy_stream),
                 action);
    device_check(d, cudaEventRecord(d->sent, d->copy_stream), action);
    device_check(d, cudaEventRecord(d->send_queued, d->stream), action);
    device_check(d, cudaStreamWaitEvent(d->stream, d->sent, 0), action);
}

void *pin(backend *b, size_t bytes)
{
    void *host = nullptr;
    b->reservations++;
    if (cudaHostAlloc(&host, bytes, cudaHostAllocDefault) == cudaSuccess)
        return host;
    cudaGetLastError();
    return nullptr;
}

void unpin(backend *b, void *host)
{
    cudaEventSynchronize(device_of(b)->sent);
    cudaFreeHost(host);
}

void trim(backend *b)
{
    memory_free_idle(device_of(b));
}

} // namespace

void shelf_events_open(device *d)
{
    for (cudaEvent_t *event : {&d->send_queued, &d->sent, &d->paced[0], &d->paced[1]})
        device_check(
            d, cudaEventCreateWithFlags(event, cudaEventBlockingSync | cudaEventDisableTiming),
            "starting the GPU");
}

void shelf_events_close(device *d)
{
    for (cudaEvent_t event : {d->send_queued, d->sent, d->paced[0], d->paced[1]}) {
        if (event)
            cudaEventDestroy(event);
    }
}

void add_shelf_ops(backend_ops &ops)
{
    static const shelf_ops table = {pin, unpin, send, gather, trim};
    ops.shelf = &table;
}
