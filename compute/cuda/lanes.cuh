// What all kernels share: 16-byte loads and stores, and reductions in a fixed order.
#ifndef DROVER_COMPUTE_CUDA_LANES_CUH
#define DROVER_COMPUTE_CUDA_LANES_CUH

#include "compute/cuda/device.cuh"

constexpr int PACK = BACKEND_WIDTH_MULTIPLE;
constexpr int WARP = 32;

// Eight neighbouring columns, which one thread handles.
struct pack {
    float at[PACK];
};

// The same as they lie in memory.
#ifdef PLAIN
using packed = pack;

__device__ inline pack unpack(const packed &bits)
{
    return bits;
}
#else
using packed = uint4;

__device__ inline pack unpack(uint4 bits)
{
    const unsigned words[] = {bits.x, bits.y, bits.z, bits.w};
    pack p;
#pragma unroll
    for (int i = 0; i < PACK / 2; i++) {
        p.at[2 * i] = __uint_as_float(words[i] << 16);
        p.at[2 * i + 1] = __uint_as_float(words[i] & 0xffff0000U);
    }
    return p;
}

__device__ inline packed fetch(const real *source)
{
    return *reinterpret_cast<const uint4 *>(source);
}

__device__ inline pack load(const real *source)
{
    return unpack(fetch(source));
}

__device__ inline void store(real *target, const pack &p)
{
    union {
        __nv_bfloat162 pairs[PACK / 2];
        uint4 bits;
    } rounded;
#pragma unroll
    for (int i = 0; i < PACK / 2; i++)
        rounded.pairs[i] = __floats2bfloat162_rn(p.at[2 * i], p.at[2 * i + 1]);
    *reinterpret_cast<uint4 *>(target) = rounded.bits;
}
#endif

__device__ inline pack load(const float *source)
{
    float4 low = reinterpret_cast<const float4 *>(source)[0];
    float4 high = reinterpret_cast<const float4 *>(source)[1];
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

__device__ inline void store(float *target, const pack &p)
{
    reinterpret_cast<float4 *>(target)[0] = {p.at[0], p.at[1], p.at[2], p.at[3]};
    reinterpret_cast<float4 *>(target)[1] = {p.at[4], p.at[5], p.at[6], p.at[7]};
}

#ifdef PLAIN
__device__ inline packed fetch(const real *source)
{
    return load(source);
}
#endif

struct add {
    template <typename T> __device__ T operator()(T a, T b) const
    {
        return a + b;
    }
};

struct larger {
    template <typename T> __device__ T operator()(T a, T b) const
    {
        return a > b ? a : b;
    }
};

// Adds exp(value) to a running sum, which is kept relative to its largest term, exp(top).
__device__ inline void add_exponential(float value, float &top, float &sum)
{
    // __expf() spends three more instructions on results too small to matter here.
    float lesser;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(lesser) : "f"(-float(M_LOG2E) * fabsf(value - top)));
    sum = value > top ? sum * lesser + 1 : sum + lesser;
    top = fmaxf(top, value);
}

template <typename T, typename Combine> __device__ T warp_reduce(T value, Combine combine)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(~0U, value, distance));
    return value;
}

// Combines one value from each thread of a one-dimensional block; every thread gets the result.
template <typename T, typename Combine> __device__ T block_reduce(T value, Combine combine)
{
    __shared__ T of_warp[WARP];
    value = warp_reduce(value, combine);
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = of_warp[0];
    for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
        value = combine(value, of_warp[warp]);
    return value;
}

#endif
