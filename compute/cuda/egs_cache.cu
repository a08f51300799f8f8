// Egs that stay in the GPU's memory: copying shards in, and gathering minibatches from them.
#include "compute/cuda/device.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 256;
constexpr int INDICES_MAX = 256;
// The host sleeps after so many minibatches, until as many are left in the queue. Waking costs it
// more than a short step does.
constexpr int SMALL_STEPS_PER_SLEEP = 32;
constexpr int LARGE_STEPS_PER_SLEEP = 8;

// Part of a minibatch's chunk indices. They travel as a kernel's argument, which saves a copy for
// each step.
struct chunk_indices {
    int32_t first, at[INDICES_MAX];
};

// A row of blocks for each chunk, and a thread for each eight values of it.
__global__ void gather_chunks(gather_op op, chunk_indices chosen, uint4 *input)
{
    const int64_t pieces = op.chunk_values * int64_t(sizeof(int16_t)) / int64_t(sizeof(uint4));
    const int64_t piece = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const int64_t slot = chosen.first + blockIdx.y;
    const int64_t chunk = chosen.at[blockIdx.y];
    int32_t *supervision = reinterpret_cast<int32_t *>(input + op.chunks * pieces);
    if (piece < pieces) {
        union {
            uint2 bits;
            int8_t at[sizeof(uint2)];
        } codes;
        union {
            uint4 bits;
            int16_t at[sizeof(uint2)];
        } values;
        codes.bits = reinterpret_cast<const uint2 *>(op.input)[chunk * pieces + piece];
        for (size_t i = 0; i < sizeof codes; i++)
            values.at[i] = input_of_code(codes.at[i]);
        input[slot * pieces + piece] = values.bits;
    }
    if (piece < op.supervision_size)
        supervision[piece * op.chunks + slot] = op.supervision[chunk * op.supervision_size + piece];
    if (piece == 0 && slot == 0)
        *reinterpret_cast<step_values *>(supervision + int64_t(op.chunks) * op.supervision_size) =
            op.step;
}

void throttle(device *d, size_t minibatch_bytes)
{
    const int steps =
        minibatch_bytes <= SMALL_MINIBATCH_BYTES ? SMALL_STEPS_PER_SLEEP : LARGE_STEPS_PER_SLEEP;
    if (++d->gathers % steps != 0)
        return;
    std::swap(d->throttle_events[0], d->throttle_events[1]);
    if (device_check(d, cudaEventRecord(d->throttle_events[0], d->stream), "queueing an event"))
        device_check(d, cudaEventSynchronize(d->throttle_events[1]), "running queued work");
}

bool gather(backend *b, const gather_op *op, void *minibatch)
{
    device *d = device_of(b);
    const int64_t chunk_bytes = op->chunk_values * int64_t(sizeof(int16_t));
    const unsigned blocks =
        blocks_for(std::max<int64_t>(chunk_bytes / sizeof(uint4), op->supervision_size), THREADS);
    throttle(d, size_t(op->chunks * chunk_bytes));
    for (chunk_indices chosen = {}; chosen.first < op->chunks; chosen.first += INDICES_MAX) {
        const int count = std::min(op->chunks - chosen.first, INDICES_MAX);
        std::copy_n(op->host_indices + chosen.first, count, chosen.at);
        launch(d, gather_chunks, {dim3(blocks, count), THREADS, 0}, *op, chosen,
               static_cast<uint4 *>(minibatch));
    }
    return !d->failed;
}

void copy_async(backend *b, void *memory, const void *host, size_t bytes)
{
    device *d = device_of(b);
    const char *action = "copying egs";
    if (!device_check(d, cudaEventSynchronize(d->egs_copied), action))
        return;
    device_check(d, cudaStreamWaitEvent(d->copy_stream, d->egs_copy_queued, 0), action);
    device_check(d, cudaMemcpyAsync(memory, host, bytes, cudaMemcpyHostToDevice, d->copy_stream),
                 action);
    device_check(d, cudaEventRecord(d->egs_copied, d->copy_stream), action);
    device_check(d, cudaEventRecord(d->egs_copy_queued, d->stream), action);
    device_check(d, cudaStreamWaitEvent(d->stream, d->egs_copied, 0), action);
}

void *alloc_pinned(backend *b, size_t bytes)
{
    void *host = nullptr;
    b->reservations++;
    if (cudaHostAlloc(&host, bytes, cudaHostAllocDefault) == cudaSuccess)
        return host;
    cudaGetLastError();
    return nullptr;
}

void free_pinned(backend *b, void *host)
{
    cudaEventSynchronize(device_of(b)->egs_copied);
    cudaFreeHost(host);
    memory_free_idle(device_of(b));
}

} // namespace

void add_egs_cache_ops(backend_ops &ops)
{
    static const egs_cache_ops table = {alloc_pinned, free_pinned, copy_async, gather};
    ops.egs_cache = &table;
}
