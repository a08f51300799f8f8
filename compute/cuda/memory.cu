// The GPU's memory, and copies to and from it. Released blocks are kept and used again, so jobs of
// one shape reserve nothing after the first.
#include "compute/cuda/device.cuh"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "compute/workspace.h"

namespace
{

// Left for cuBLAS, graphs, kernels and the staging buffers.
constexpr size_t HEADROOM_BYTES = size_t{192} << 20;
const char RESERVING[] = "reserving memory";

size_t bytes_in_use(const device *d)
{
    size_t bytes = 0;
    for (const memory_block &block : d->blocks)
        bytes += block.is_used ? block.bytes : 0;
    return bytes;
}

size_t available(backend *b)
{
    device *d = device_of(b);
    size_t free_bytes = 0;
    device_check(d, gpu_free_bytes(d->ordinal, &free_bytes), RESERVING);
    size_t limit = b->reserved_bytes + free_bytes - std::min(free_bytes, HEADROOM_BYTES);
    limit = b->budget_bytes ? std::min(limit, b->budget_bytes) : limit;
    return limit - std::min(limit, bytes_in_use(d));
}

void zero(backend *b, void *memory, size_t bytes)
{
    device *d = device_of(b);
    if (!d->failed && bytes > 0)
        device_check(d, cudaMemsetAsync(memory, 0, bytes, d->stream), "clearing memory");
}

memory_block *reserve(device *d, size_t bytes)
{
    backend &b = d->base;
    // Idle blocks of other sizes are kept, as steps alternate, unless they are in the way.
    if (d->blocks.size() > 16 || (b.budget_bytes && b.reserved_bytes + bytes > b.budget_bytes) ||
        b.reserved_bytes > 2 * (bytes_in_use(d) + bytes))
        memory_free_idle(d);
    if (b.budget_bytes && b.reserved_bytes + bytes > b.budget_bytes) {
        char cause[128];
        snprintf(cause, sizeof cause, "the job needs %zu MB, which is more than gpu.megabytes",
                 ((b.reserved_bytes + bytes) >> 20) + 1);
        device_fail(d, FAULT_OUT_OF_MEMORY, RESERVING, cause);
        return nullptr;
    }
    void *memory = nullptr;
    if (cudaMalloc(&memory, bytes) != cudaSuccess) {
        cudaGetLastError();
        memory_free_idle(d);
        if (!device_check(d, cudaMalloc(&memory, bytes), RESERVING))
            return nullptr;
    }
    b.reserved_bytes += bytes;
    b.reservations++;
    d->blocks.push_back({memory, bytes, false});
    return &d->blocks.back();
}

void *alloc_uncleared(backend *b, size_t bytes)
{
    device *d = device_of(b);
    if (d->failed)
        return nullptr;
    bytes = workspace_aligned(std::max(bytes, size_t{1}));
    memory_block *best = nullptr;
    for (memory_block &block : d->blocks) {
        if (!block.is_used && block.bytes >= bytes && block.bytes <= bytes + bytes / 4 &&
            (!best || block.bytes < best->bytes))
            best = &block;
    }
    best = best ? best : reserve(d, bytes);
    if (!best)
        return nullptr;
    best->is_used = true;
    return best->memory;
}

void *alloc(backend *b, size_t bytes)
{
    void *memory = alloc_uncleared(b, bytes);
    zero(b, memory, workspace_aligned(bytes));
    return memory;
}

void release(backend *b, void *memory)
{
    for (memory_block &block : device_of(b)->blocks)
        block.is_used &= block.memory != memory;
}

// Uploads wait only when the buffer is full.
void upload(backend *b, void *memory, const void *host, size_t bytes)
{
    device *d = device_of(b);
    for (size_t done = 0;
         done < bytes && (d->bounce_used < BOUNCE_BYTES || device_wait(d)) && !d->failed;) {
        size_t piece = std::min(BOUNCE_BYTES - d->bounce_used, bytes - done);
        char *from = d->bounce + d->bounce_used;
        memcpy(from, static_cast<const char *>(host) + done, piece);
        device_check(d,
                     cudaMemcpyAsync(static_cast<char *>(memory) + done, from, piece,
                                     cudaMemcpyHostToDevice, d->stream),
                     "copying");
        d->bounce_used += workspace_aligned(piece);
        done += piece;
    }
}

void download(backend *b, void *host, const void *memory, size_t bytes)
{
    device *d = device_of(b);
    for (size_t done = 0; done < bytes && !d->failed; done += BOUNCE_BYTES) {
        size_t piece = std::min(BOUNCE_BYTES, bytes - done);
        if (device_check(d,
                         cudaMemcpyAsync(d->bounce, static_cast<const char *>(memory) + done, piece,
                                         cudaMemcpyDeviceToHost, d->stream),
                         "copying") &&
            device_wait(d))
            memcpy(static_cast<char *>(host) + done, d->bounce, piece);
    }
}

// The device's streams, buffers and record of failure are left to the thread that queues its work.
int download_beside(const backend *b, void *host, const void *memory, size_t bytes, error *err)
{
    cudaError_t status = cudaSetDevice(reinterpret_cast<const device *>(b)->ordinal);
    if (status == cudaSuccess)
        status = cudaMemcpyAsync(host, memory, bytes, cudaMemcpyDeviceToHost, cudaStreamPerThread);
    if (status == cudaSuccess)
        status = cudaStreamSynchronize(cudaStreamPerThread);
    if (status == cudaSuccess)
        return 0;
    err->fault = FAULT_GPU_FAULT;
    snprintf(err->message, sizeof err->message, "CUDA failed while copying: %s",
             cudaGetErrorString(status));
    return -1;
}

void free_staging(device *d)
{
    cudaFreeHost(d->staging_host);
    if (!d->is_mapped)
        cudaFree(d->staging_memory);
    d->staging_host = d->staging_memory = nullptr;
}

void grow_staging(device *d, size_t bytes)
{
    if (!device_wait(d))
        return;
    d->base.ops->clear_graphs(&d->base);
    free_staging(d);
    d->staging_capacity = workspace_aligned(bytes);
    d->staging_count = bytes <= SMALL_MINIBATCH_BYTES ? STAGING_COUNT_MAX : STAGING_COUNT_MAX / 2;
    d->turn = 0;
    d->base.reservations++;
    const size_t total = d->staging_count * d->staging_capacity;
    if (device_check(d,
                     cudaHostAlloc(&d->staging_host, total,
                                   d->is_mapped ? cudaHostAllocMapped : cudaHostAllocDefault),
                     "pinning memory"))
        device_check(d,
                     d->is_mapped ? cudaHostGetDevicePointer(&d->staging_memory, d->staging_host, 0)
                                  : cudaMalloc(&d->staging_memory, total),
                     RESERVING);
}

void *stage(backend *b, size_t bytes)
{
    device *d = device_of(b);
    if (bytes > d->staging_capacity)
        grow_staging(d, bytes);
    // Waking costs as much as a short step, so the host sleeps until half of the buffers are free.
    if (!d->failed && d->turn % (d->staging_count / 2) == 0)
        device_check(d, cudaEventSynchronize(d->staged[d->turn].consumed), "running queued work");
    d->staged[d->turn].bytes = bytes;
    return d->failed ? nullptr : d->staging_host + d->turn * d->staging_capacity;
}

const void *submit(backend *b)
{
    device *d = device_of(b);
    if (d->failed)
        return nullptr;
    const int half = d->staging_count / 2;
    const int turn = d->turn;
    const size_t at = turn * d->staging_capacity;
    d->turn = (turn + 1) % d->staging_count;
    const char *action = "copying a minibatch";
    // All that reads the other half has been queued by now.
    if (turn % half == 0)
        device_check(d, cudaEventRecord(d->staged[half - turn].consumed, d->stream), action);
    if (!d->is_mapped) {
        device_check(d,
                     cudaMemcpyAsync(d->staging_memory + at, d->staging_host + at,
                                     d->staged[turn].bytes, cudaMemcpyHostToDevice, d->copy_stream),
                     action);
        device_check(d, cudaEventRecord(d->staged[turn].copied, d->copy_stream), action);
        device_check(d, cudaStreamWaitEvent(d->stream, d->staged[turn].copied, 0), action);
    }
    return d->staging_memory + at;
}

} // namespace

void memory_free_idle(device *d)
{
    for (size_t i = d->blocks.size(); i-- > 0;) {
        if (d->blocks[i].is_used)
            continue;
        cudaFree(d->blocks[i].memory);
        d->base.reserved_bytes -= d->blocks[i].bytes;
        d->blocks.erase(d->blocks.begin() + long(i));
    }
}

float *device_scratch(device *d, size_t count)
{
    if (count > d->scratch_count && device_wait(d)) {
        // Recorded steps point at the old room. It is small, so it is simply left in use.
        d->scratch_count = std::max({count, 2 * d->scratch_count, size_t{1} << 18});
        d->scratch = static_cast<float *>(alloc(&d->base, d->scratch_count * sizeof(float)));
    }
    return d->scratch;
}

void memory_open(device *d)
{
    device_check(d, cudaHostAlloc(&d->bounce, BOUNCE_BYTES, cudaHostAllocMapped),
                 "starting the GPU");
}

void memory_close(device *d)
{
    free_staging(d);
    cudaFreeHost(d->bounce);
    for (memory_block &block : d->blocks)
        cudaFree(block.memory);
}

void add_memory_ops(backend_ops &ops)
{
    ops.available = available;
    ops.alloc = alloc;
    ops.alloc_uncleared = alloc_uncleared;
    ops.release = release;
    ops.zero = zero;
    ops.upload = upload;
    ops.download = download;
    ops.download_beside = download_beside;
    ops.stage = stage;
    ops.submit = submit;
}
