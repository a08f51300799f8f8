// The forward and backward passes over LF-MMI's denominator graph.
#ifndef DROVER_COMPUTE_CUDA_DENOMINATOR_CUH
#define DROVER_COMPUTE_CUDA_DENOMINATOR_CUH

#include "compute/cuda/lanes.cuh"
#include "compute/lfmmi.h"
#include "compute/workspace.h"

// Hands out the parts of one block of the GPU's memory. With no block, it only counts their bytes.
struct block_layout {
    backend *b;
    char *block;
    size_t used;

    template <typename T> T *take(size_t count)
    {
        T *part = block ? reinterpret_cast<T *>(block + used) : nullptr;
        used += workspace_aligned(count * sizeof(T));
        return part;
    }
    template <typename T> const T *put(const std::vector<T> &host)
    {
        T *part = take<T>(host.size());
        if (part)
            b->ops->upload(b, part, host.data(), host.size() * sizeof(T));
        return part;
    }
};

// The two parts of a state's alpha at one frame.
struct alignas(2 * sizeof(real)) alpha_parts {
    real entered, stayed;
};

// One direction's arcs; denominator.cu describes them.
struct sliced_arcs {
    const struct slice *slices;
    const uint4 *steps;
    const int2 *starts; // [warps + 1]: each warp's first slice and first step
};

struct denominator_plan {
    int chunks, frames, classes;
    int states;           // rounded up to whole packs
    int chunks_per_block; // 0 if even one chunk's vectors do not fit in shared memory
    sliced_arcs arcs[2];  // by the state that they enter, and by the one that they leave
    const ushort2 *pdfs;  // [states]: entry and loop
    const float2 *leaks; // [states]: the initial probabilities' sum over entering arcs, and its own
    float *vectors;      // in place of shared memory

    // The results, with a row for each frame and chunk. Each row has a scale of its own.
    alpha_parts *alphas; // [rows][states]
    real *betas;         // [rows][states]
    float *growths;      // [rows]: the factor by which the frame changes the total probability
};

denominator_plan denominator_lay_out(const lfmmi_shape &shape, block_layout &layout);
void denominator_run(device *d, const denominator_plan &plan, const lfmmi_op &op);

#endif
