// The instructions of compute capability 9.0 that taps.cu uses. Addresses are of shared memory.
#ifndef DROVER_COMPUTE_CUDA_HOPPER_CUH
#define DROVER_COMPUTE_CUDA_HOPPER_CUH

#include <cuda.h>

#include <cstdint>

__device__ inline void barrier_init(uint32_t barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

__device__ inline void barrier_arrive(uint32_t barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void barrier_expect(uint32_t barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// Waits until the barrier has completed so many times. A mistake ends the kernel, and does not hang
// it.
__device__ inline void barrier_wait(uint32_t barrier, int completions)
{
    uint32_t done = 0;
    for (int tries = 0; !done; tries++) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "selp.b32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(barrier), "r"((completions - 1) & 1)
                     : "memory");
        if (tries > 1 << 24)
            __trap();
    }
}

__device__ inline void copy_box(uint32_t target, const CUtensorMap &map, int x, int y, int z,
                                uint32_t barrier)
{
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(target),
                 "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier)
                 : "memory");
}

// An operand whose rows are 128 swizzled bytes. `box_bytes` matters only if it lies across.
__device__ inline uint64_t operand_at(uint32_t address, uint32_t box_bytes)
{
    constexpr uint64_t EIGHT_ROWS = 1024;
    return (address & 0x3ffff) >> 4 | uint64_t{box_bytes >> 4} << 16 | EIGHT_ROWS >> 4 << 32 |
           uint64_t{1} << 62;
}

__device__ inline void multiply_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void multiply_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

__device__ inline void multiply_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
}

// Keeps the compiler from reading the sums before the wait.
template <int COUNT> __device__ inline void pin(float (&sums)[COUNT])
{
#pragma unroll
    for (float &sum : sums)
        asm volatile("" : "+f"(sum)::"memory");
}

#define SUMS_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)

// 64 rows by 16 by twice as many columns as d has values. B_ACROSS: B's columns, and not its depth,
// are adjacent in memory.
template <bool B_ACROSS>
__device__ inline void multiply(float (&d)[32], uint64_t a, uint64_t b, int keep)
{
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %34, 0;"
                 "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
                 "}, %32, %33, p, 1, 1, 0, %35; }"
                 : SUMS_32(0)
                 : "l"(a), "l"(b), "r"(keep), "n"(int(B_ACROSS)));
}

template <bool B_ACROSS>
__device__ inline void multiply(float (&d)[128], uint64_t a, uint64_t b, int keep)
{
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %130, 0;"
                 "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
                 "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
                 "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
                 "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
                 "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
                 "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, "
                 "%110, %111, "
                 "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, "
                 "%125, %126, %127"
                 "}, %128, %129, p, 1, 1, 0, %131; }"
                 : SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96)
                 : "l"(a), "l"(b), "r"(keep), "n"(int(B_ACROSS)));
}

#endif
