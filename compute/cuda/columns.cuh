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
constexpr int FINISH_ROWS = 32;
constexpr int BLOCKS_PER_MULTIPROCESSOR = 2;

// partials is [gridDim.y][SUMS][dim].
template <typename Pass>
__global__ void __launch_bounds__(WARP *TILE_ROWS, BLOCKS_PER_MULTIPROCESSOR)
    column_pass(Pass pass, int rows, int dim, float *partials)
{
    follow_previous();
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
    if (Pass::SUMS > 0) {
        __shared__ __align__(16) float tile[Pass::SUMS + !Pass::SUMS][TILE_ROWS][TILE_COLUMNS];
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
__global__ void __launch_bounds__(WARP *FINISH_ROWS)
    column_finish(Pass pass, int parts, int dim, const float *partials)
{
    __shared__ float tile[Pass::SUMS][FINISH_ROWS][WARP + 1];
    follow_previous();
    int column = blockIdx.x * WARP + threadIdx.x;
    float totals[Pass::SUMS] = {};
#pragma unroll 4
    for (int part = threadIdx.y; part < parts && column < dim; part += FINISH_ROWS) {
        for (int s = 0; s < Pass::SUMS; s++)
            totals[s] += partials[(size_t(part) * Pass::SUMS + s) * dim + column];
    }
    for (int s = 0; s < Pass::SUMS; s++)
        tile[s][threadIdx.y][threadIdx.x] = totals[s];
    __syncthreads();
    // Now each warp takes one column.
    column = blockIdx.x * WARP + threadIdx.y;
    for (int s = 0; s < Pass::SUMS; s++)
        totals[s] = warp_reduce(tile[s][threadIdx.x][threadIdx.y], add{});
    if (threadIdx.x == 0 && column < dim)
        pass.finish(column, totals);
}

template <typename Pass>
void finish_columns(device *d, Pass pass, int parts, int dim, const float *partials)
{
    launch_early(d, column_finish<Pass>, {blocks_for(dim, WARP), dim3(WARP, FINISH_ROWS), 0}, pass,
                 parts, dim, partials);
}

// One wave of blocks fills the GPU.
inline dim3 column_grid(const device *d, int rows, int dim)
{
    unsigned across = blocks_for(dim, TILE_COLUMNS);
    unsigned down = std::max(1U, d->multiprocessors * BLOCKS_PER_MULTIPROCESSOR / across);
    return {across, std::min(down, blocks_for(rows, TILE_ROWS * ROWS_IN_FLIGHT))};
}

template <typename Pass>
void map_columns(device *d, Pass pass, int rows, int dim, float *partials = nullptr)
{
    launch_early(d, column_pass<Pass>, {column_grid(d, rows, dim), dim3(WARP, TILE_ROWS), 0}, pass,
                 rows, dim, partials);
}

template <typename Pass> void sum_columns(device *d, Pass pass, int rows, int dim)
{
    const int parts = int(column_grid(d, rows, dim).y);
    float *partials = device_scratch(d, size_t(Pass::SUMS) * parts * dim);
    map_columns(d, pass, rows, dim, partials);
    finish_columns(d, pass, parts, dim, partials);
}

#endif
