// A layer's map over all its taps as one product, on Hopper. cuBLAS would need one product for each
// tap, each reading and writing the result, or a spliced copy of the input. Here a tap is only
// another row offset for the copy engine, and batch norm's sums are taken on the result's way out.
//
// A block keeps to one strip of WIDTH columns, and walks down its share of the rows in tiles of
// 128. One thread fills a ring of stages; two groups of four warps multiply 64 rows each and leave
// the tile in shared memory; three warps write it out meanwhile.
#include "compute/cuda/device.cuh"

#if defined(PLAIN) || CUDART_VERSION < 12000

void add_taps_ops(backend_ops &)
{
}

#else

#include <dlfcn.h>

#include "compute/cuda/columns.cuh"
#include "compute/cuda/hopper.cuh"
#include "compute/cuda/norm.cuh"

namespace
{

constexpr int HALF_ROWS = 64, ROWS = 2 * HALF_ROWS, DEPTH = 64;
constexpr int ROW_BYTES = DEPTH * sizeof(real);
constexpr int GROUP = 4 * WARP, THREADS = 3 * GROUP;

template <int WIDTH_, bool BACKWARD_> struct shape {
    static constexpr int WIDTH = WIDTH_;
    static constexpr bool BACKWARD = BACKWARD_;
    static constexpr int STAGES = WIDTH > 64 ? 3 : 6;
    static constexpr int A_BYTES = ROWS * ROW_BYTES, STAGE_BYTES = A_BYTES + WIDTH * ROW_BYTES;
    // Padded, so that eight rows fall in different banks.
    static constexpr int TILE_STRIDE = WIDTH * sizeof(real) + 16;
    static constexpr int TILE_AT = STAGES * STAGE_BYTES, BARRIERS_AT = TILE_AT + ROWS * TILE_STRIDE;
    // Swizzled boxes start on multiples of 1024 bytes.
    static constexpr int SHARED_BYTES = BARRIERS_AT + 8 * (2 * STAGES + 2) + 1024;
};

struct kernel_args {
    CUtensorMap input, weights;
    int taps, shifts[TAPS_MAX];
    int rows, columns, depth, halves; // the last is for each block
    real *out;
    norm_op norm;
    float *partials; // [gridDim.x][2][columns], or null
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

constexpr int BOX_BYTES = DEPTH * ROW_BYTES, WRITERS = 3 * WARP;

template <typename S> struct block_view {
    const kernel_args &j;
    char *memory;
    uint32_t address;

    __device__ uint32_t filled(int stage) const
    {
        return address + S::BARRIERS_AT + 8 * stage;
    }
    __device__ uint32_t emptied(int stage) const
    {
        return filled(S::STAGES + stage);
    }
    __device__ uint32_t tile_filled() const
    {
        return filled(2 * S::STAGES);
    }
    __device__ uint32_t tile_emptied() const
    {
        return filled(2 * S::STAGES + 1);
    }
    __device__ int tiles() const
    {
        return (j.halves + 1) / 2;
    }
    __device__ int first_row(int tile) const
    {
        return blockIdx.x * j.halves * HALF_ROWS + tile * ROWS;
    }
    __device__ int end_row() const
    {
        return min(j.rows, int(blockIdx.x + 1) * j.halves * HALF_ROWS);
    }

    __device__ void copy_weights(uint32_t target, int tap, int depth, uint32_t barrier) const
    {
        for (int at = 0; at < S::WIDTH; at += S::BACKWARD ? DEPTH : S::WIDTH) {
            const int column = blockIdx.y * S::WIDTH + at;
            copy_box(target + at * ROW_BYTES, j.weights, S::BACKWARD ? column : depth, tap,
                     S::BACKWARD ? depth : column, barrier);
        }
    }

    __device__ void produce() const
    {
        int stage = 0, phase = 0;
        for (int tile = 0; tile < tiles(); tile++) {
            for (int depth = 0; depth < j.depth; depth += DEPTH) {
                for (int tap = 0; tap < j.taps; tap++) {
                    const uint32_t target = address + stage * S::STAGE_BYTES;
                    barrier_wait(emptied(stage), phase);
                    barrier_expect(filled(stage), S::STAGE_BYTES);
                    copy_box(target, j.input, depth, 0, first_row(tile) + j.shifts[tap],
                             filled(stage));
                    copy_weights(target + S::A_BYTES, tap, depth, filled(stage));
                    phase += ++stage == S::STAGES;
                    stage = stage == S::STAGES ? 0 : stage;
                }
            }
        }
    }

    __device__ void release(int stage) const
    {
        if (threadIdx.x % GROUP == 0)
            barrier_arrive(emptied(stage));
    }

    __device__ void put_tile(const float (&sums)[S::WIDTH / 2], int half) const
    {
        const int lane = threadIdx.x % WARP;
        char *row =
            memory + S::TILE_AT +
            (half * HALF_ROWS + threadIdx.x % GROUP / WARP * 16 + lane / 4) * S::TILE_STRIDE +
            lane % 4 * 4;
#pragma unroll
        for (int i = 0; i < S::WIDTH / 4; i++)
            *reinterpret_cast<__nv_bfloat162 *>(row + i % 2 * 8 * S::TILE_STRIDE + i / 2 * 16) =
                __floats2bfloat162_rn(sums[2 * i], sums[2 * i + 1]);
    }

    __device__ void compute(int half) const
    {
        const int steps = j.taps * ((j.depth + DEPTH - 1) / DEPTH);
        float sums[S::WIDTH / 2];
        int stage = 0, phase = 0;
        auto advance = [&] {
            phase += ++stage == S::STAGES;
            stage = stage == S::STAGES ? 0 : stage;
        };
        for (int tile = 0; tile < tiles(); tile++) {
            if (first_row(tile) + half * HALF_ROWS >= end_row()) {
                for (int step = 0; step < steps; step++, advance()) {
                    barrier_wait(filled(stage), phase + 1);
                    // With no product to hold them together, a warp could fall a phase behind.
                    asm volatile("bar.sync %0, %1;" ::"r"(2 + half), "n"(GROUP) : "memory");
                    release(stage);
                }
                barrier_wait(tile_emptied(), tile);
                barrier_arrive(tile_filled());
                continue;
            }

            for (int step = 0; step < steps; step++, advance()) {
                const uint32_t a = address + stage * S::STAGE_BYTES;
                barrier_wait(filled(stage), phase + 1);
                multiply_begin();
#pragma unroll
                for (int k = 0; k < DEPTH; k += 16)
                    multiply<S::BACKWARD>(
                        sums, operand_at(a + half * BOX_BYTES + k * sizeof(real), 16),
                        operand_at(a + S::A_BYTES + k * (S::BACKWARD ? ROW_BYTES : sizeof(real)),
                                   S::BACKWARD ? BOX_BYTES : 16),
                        step + k);
                multiply_commit();
                // The stage is given back at once. The other group's product fills the wait.
                multiply_wait();
                release(stage);
            }
            pin(sums);
            barrier_wait(tile_emptied(), tile);
            put_tile(sums, half);
            barrier_arrive(tile_filled());
        }
    }

    __device__ void write_tile(int tile, int thread, const pack &bias, pack *sums) const
    {
        constexpr int ACROSS = S::WIDTH / PACK, DOWN = WRITERS / ACROSS, IN_FLIGHT = 11;
        const int column = blockIdx.y * S::WIDTH + thread % ACROSS * PACK;
        const int rows = column < j.columns ? min(ROWS, end_row() - first_row(tile)) : 0;
        const size_t first = size_t(first_row(tile)) * j.columns + column;
        const char *source = memory + S::TILE_AT + thread % ACROSS * sizeof(packed);
        bool is_ready = false;
        for (int top = thread / ACROSS; top < rows; top += IN_FLIGHT * DOWN) {
            packed z[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                if (S::BACKWARD && j.partials && top + i * DOWN < rows)
                    z[i] = fetch(static_cast<const real *>(j.norm.z) + first +
                                 size_t(top + i * DOWN) * j.columns);
            }
            if (!is_ready)
                barrier_wait(tile_filled(), tile + 1);
            is_ready = true;
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                const int row = top + i * DOWN;
                if (row >= rows)
                    continue;
                const packed bits =
                    *reinterpret_cast<const packed *>(source + row * S::TILE_STRIDE);
                *reinterpret_cast<packed *>(j.out + first + size_t(row) * j.columns) = bits;
                if (j.partials && S::BACKWARD)
                    means_pass::add(bias, unpack(z[i]), unpack(bits), sums);
                else if (j.partials)
                    measure_pass::apply(bias, bits, 0, sums);
            }
        }
        if (!is_ready)
            barrier_wait(tile_filled(), tile + 1);
        barrier_arrive(tile_emptied());
    }

    __device__ void write(int thread) const
    {
        constexpr int ACROSS = S::WIDTH / PACK, DOWN = WRITERS / ACROSS;
        const int first_column = blockIdx.y * S::WIDTH;
        const int column = first_column + thread % ACROSS * PACK;
        const pack bias = j.partials && column < j.columns ? load(j.norm.bias + column) : pack{};
        pack sums[2] = {};
        for (int tile = 0; tile < tiles(); tile++)
            write_tile(tile, thread, bias, sums);
        if (!j.partials)
            return;
        auto table = reinterpret_cast<float(*)[2][S::WIDTH]>(memory + S::TILE_AT);
        asm volatile("bar.sync 1, %0;" ::"n"(WRITERS) : "memory");
        for (int s = 0; s < 2; s++)
            store(&table[thread / ACROSS][s][thread % ACROSS * PACK], sums[s]);
        asm volatile("bar.sync 1, %0;" ::"n"(WRITERS) : "memory");
        for (int at = thread; at < 2 * S::WIDTH; at += WRITERS) {
            float total = 0;
            for (int row = 0; row < DOWN; row++)
                total += table[row][at / S::WIDTH][at % S::WIDTH];
            if (first_column + at % S::WIDTH < j.columns)
                j.partials[(size_t(blockIdx.x) * 2 + at / S::WIDTH) * j.columns + first_column +
                           at % S::WIDTH] = total;
        }
    }
};

#endif

template <typename S>
__global__ void __launch_bounds__(THREADS, 1) taps_kernel(const __grid_constant__ kernel_args j)
{
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    extern __shared__ char shared_memory[];
    const uint32_t start = uint32_t(__cvta_generic_to_shared(shared_memory));
    const uint32_t skipped = (1024 - start % 1024) % 1024;
    const block_view<S> block = {j, shared_memory + skipped, start + skipped};
    if (threadIdx.x == 0) {
        for (int stage = 0; stage < S::STAGES; stage++) {
            barrier_init(block.filled(stage), 1);
            barrier_init(block.emptied(stage), 2);
        }
        barrier_init(block.tile_filled(), 2 * GROUP);
        barrier_init(block.tile_emptied(), WRITERS);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    __syncthreads();
    follow_previous();
    const int warp = __shfl_sync(~0U, threadIdx.x / WARP, 0);
    if (warp >= GROUP / WARP)
        block.compute(warp / (GROUP / WARP) - 1);
    else if (warp > 0)
        block.write(threadIdx.x - WARP);
    else if (threadIdx.x == 0)
        block.produce();
#endif
}

// [outer][middle][inner], in boxes of [box_rows][1][DEPTH]. What lies outside reads as zero.
bool describe(CUtensorMap &map, const void *data, uint64_t outer, uint64_t middle, uint64_t inner,
              uint32_t box_rows)
{
    static const auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuTensorMapEncodeTiled"));
    const cuuint64_t sizes[] = {inner, middle, outer};
    const cuuint64_t strides[] = {inner * sizeof(real), middle * inner * sizeof(real)};
    const cuuint32_t box[] = {DEPTH, 1, box_rows};
    const cuuint32_t steps[] = {1, 1, 1};
    return encode && encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 3, const_cast<void *>(data),
                            sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                            CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

// A build without this GPU among its targets has only an empty kernel.
template <typename S> bool is_built()
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, taps_kernel<S>) == cudaSuccess &&
           attributes.ptxVersion == 90;
}

template <typename S>
bool run(device *d, const taps_op &op, const void *input, void *out, const norm_op *norm)
{
    kernel_args j = {};
    j.taps = op.taps;
    for (int tap = 0; tap < op.taps; tap++)
        j.shifts[tap] = S::BACKWARD ? -op.shifts[tap] : op.shifts[tap];
    j.rows = S::BACKWARD ? op.rows_in : op.rows;
    j.columns = S::BACKWARD ? op.in_dim : op.out_dim;
    j.depth = S::BACKWARD ? op.out_dim : op.in_dim;
    j.out = static_cast<real *>(out);
    if (!is_built<S>() ||
        !describe(j.input, input, S::BACKWARD ? op.rows : op.rows_in, 1, j.depth, ROWS) ||
        !describe(j.weights, op.weights, op.out_dim, op.taps, op.in_dim,
                  S::BACKWARD ? DEPTH : S::WIDTH))
        return false;
    const unsigned strips = blocks_for(j.columns, S::WIDTH);
    const unsigned down = std::max(1U, d->multiprocessors / strips);
    j.halves = int(blocks_for(j.rows, down * HALF_ROWS));
    const unsigned parts = blocks_for(j.rows, j.halves * HALF_ROWS);
    if (norm) {
        j.norm = *norm;
        j.partials = device_scratch(d, size_t{2} * parts * j.columns);
    }
    launch_early(d, taps_kernel<S>, {dim3(parts, strips), THREADS, S::SHARED_BYTES}, j);
    if (norm && S::BACKWARD)
        finish_columns(d, means_pass(*norm, out), int(parts), j.columns, j.partials);
    else if (norm)
        finish_columns(d, measure_pass{*norm}, int(parts), j.columns, j.partials);
    return true;
}

template <bool BACKWARD>
bool taps(backend *b, const taps_op *op, const void *input, void *out, const norm_op *norm)
{
    device *d = device_of(b);
    if (d->capability != 90 || (op->taps == 1 && !norm))
        return false;
    // Wide tiles are the more efficient, if there are enough of them to fill the GPU.
    const int columns = BACKWARD ? op->in_dim : op->out_dim;
    const bool is_wide =
        columns > 128 && 2 * blocks_for(op->rows, HALF_ROWS) * blocks_for(columns, 256) >=
                             unsigned(d->multiprocessors);
    return is_wide ? run<shape<256, BACKWARD>>(d, *op, input, out, norm)
                   : run<shape<64, BACKWARD>>(d, *op, input, out, norm);
}

} // namespace

void add_taps_ops(backend_ops &ops)
{
    ops.taps_forward = taps<false>;
    ops.taps_backward = taps<true>;
}

#endif
