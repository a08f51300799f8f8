#include "corpus/features/online_cmvn.h"

#include "base/memory.h"

void online_cmvn_apply(const float *features, int32_t first, int32_t count, int32_t dim,
                       const float *global_mean, float *out)
{
    size_t width = (size_t)dim;
    SCOPED_FREE double *sums = mem_alloc(width, sizeof *sums);
    int32_t oldest = MAX(first + 1 - ONLINE_CMVN_WINDOW, 0);
    for (int32_t t = oldest; t < first + count; t++) {
        const float *frame = features + (size_t)t * width;
        for (size_t i = 0; i < width; i++)
            sums[i] += frame[i];
        if (t - oldest == ONLINE_CMVN_WINDOW) {
            const float *leaving = features + (size_t)oldest++ * width;
            for (size_t i = 0; i < width; i++)
                sums[i] -= leaving[i];
        }
        if (t < first)
            continue;
        int32_t own = t + 1 - oldest;
        double global = MIN(ONLINE_CMVN_WINDOW - own, ONLINE_CMVN_GLOBAL_FRAMES);
        double share = 1 / (own + global);
        for (size_t i = 0; i < width; i++)
            out[i] = (float)(frame[i] - (sums[i] + global * global_mean[i]) * share);
        out += width;
    }
}
