// One pass over a matrix that also sums quantities down its columns, without atomics.
//
// A Pass has SUMS, the number of quantities; `state prepare(column)`, which loads what is constant
// down eight columns; `item fetch(index)`; `apply(state, item, index, sums)`; and, if SUMS > 0,
// `finish(column, totals)`. Fetching is apart from applying so that several rows' loads are in
// flight even in a pass that writes where it reads.
#ifndef DROVER_COMPUTE_CUDA_COLUMNS_CUH
#define DROVER_COMPUTE_CUDA_COLUMNS_CUH

#include <algorithm>

#include "compute/cuda/lanes.cuh"

constexpr int TILE_ROWS = 8; // a block is WARP x TILE_ROWS threads
constexpr int TILE_COLUMNS = WARP * PACK;
constexpr int ROWS_IN_FLIGHT = 4;
constexpr int BLOCKS_PER_MULTIPROCESSOR = 2;

// partials is [gridDim.y][SUMS][dim].
template <typename Pass>
__global__ void __launch_bounds__(WARP *TILE_ROWS, BLOCKS_PER_MULTIPROCESSOR)
    column_pass(Pass pass, int rows, int dim, float *partials)
{
    const int column = blockIdx.x * TILE_COLUMNS + threadIdx.x * PACK;
    pack sums[Pass::SUMS + 1] = {};
    if (column < dim) {
        const auto state = pass.prepare(column);
        const int step = gridDim.y * TILE_ROWS;
        for (int row = blockIdx.y * TILE_ROWS + threadIdx.y; row < rows;
             row += ROWS_IN_FLIGHT * step) {
            decltype(pass.fetch(0)) items[ROWS_IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < ROWS_IN_FLIGHT; i++) {
                if (row + i * step < rows)
                    items[i] = pass.fetch(size_t(row + i * step) * dim + column);
            }
#pragma unroll
            for (int i = 0; i < ROWS_IN_FLIGHT; i++) {
                if (row + i * step < rows)
                    pass.apply(state, items[i], size_t(row + i * step) * dim + column, sums);
            }
        }
    }
    if constexpr (Pass::SUMS > 0) {
        __shared__ __align__(16) float tile[Pass::SUMS][TILE_ROWS][TILE_COLUMNS];
        for (int s = 0; s < Pass::SUMS; s++)
            store(&tile[s][threadIdx.y][threadIdx.x * PACK], sums[s]);
        __syncthreads();
        const int mine = threadIdx.y * WARP + threadIdx.x;
        const int target = blockIdx.x * TILE_COLUMNS + mine;
        for (int s = 0; s < Pass::SUMS && target < dim; s++) {
            float total = 0;
            for (int row = 0; row < TILE_ROWS; row++)
                total += tile[s][row][mine];
            partials[(size_t(blockIdx.y) * Pass::SUMS + s) * dim + target] = total;
        }
    }
}

template <typename Pass>
__global__ void column_finish(Pass pass, int parts, int dim, const float *partials)
{
    __shared__ float tile[Pass::SUMS][TILE_ROWS][WARP];
    const int column = blockIdx.x * WARP + threadIdx.x;
    for (int s = 0; s < Pass::SUMS; s++) {
        float total = 0;
        for (int part = threadIdx.y; part < parts && column < dim; part += TILE_ROWS)
            total += partials[(size_t(part) * Pass::SUMS + s) * dim + column];
        tile[s][threadIdx.y][threadIdx.x] = total;
    }
    __syncthreads();
    if (threadIdx.y > 0 || column >= dim)
        return;
    float totals[Pass::SUMS] = {};
    for (int s = 0; s < Pass::SUMS; s++) {
        for (int row = 0; row < TILE_ROWS; row++)
            totals[s] += tile[s][row][threadIdx.x];
    }
    pass.finish(column, totals);
}

// One wave of blocks fills the GPU.
inline dim3 column_grid(const device *d, int rows, int dim)
{
    unsigned across = blocks_for(dim, TILE_COLUMNS);
    unsigned down = std::max(1U, d->multiprocessors * BLOCKS_PER_MULTIPROCESSOR / across);
    return {across, std::min(down, blocks_for(rows, TILE_ROWS * ROWS_IN_FLIGHT))};
}

// The room that `partials` needs for a pass of up to two sums.
inline size_t column_partials(const device *d, int rows, int dim)
{
    return size_t{2} * column_grid(d, rows, dim).y * dim;
}

template <typename Pass> void run_columns(device *d, Pass pass, int rows, int dim, float *partials)
{
    const dim3 grid = column_grid(d, rows, dim);
    const dim3 block(WARP, TILE_ROWS);
    launch(d, column_pass<Pass>, grid, block, pass, rows, dim, partials);
    if constexpr (Pass::SUMS > 0)
        launch(d, column_finish<Pass>, blocks_for(dim, WARP), block, pass, int(grid.y), dim,
               partials);
}

__device__ inline uint4 fetch_bits(const void *matrix, size_t index)
{
    return *reinterpret_cast<const uint4 *>(static_cast<const real *>(matrix) + index);
}

#endif
