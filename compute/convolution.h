/* Convolution over frequency, as a layer's dense weights that repeat one kernel.
 *
 * A frame of the input is [height_in][filters_in], and one of the output [height][filters]. Output
 * height h reads a window of the input's heights: the `stride` from h * stride on, and `reach` more
 * on either side. Those beyond the input's ends are zero.
 * kernel: [filters][taps][window][filters_in]
 * dense:  [height][filters][taps][in_dim], as any layer's weights are; zero outside the windows. */
#ifndef DROVER_COMPUTE_CONVOLUTION_H
#define DROVER_COMPUTE_CONVOLUTION_H

#include <stdint.h>

#include "base/host_device.h"

struct convolution {
    int32_t height_in, filters_in, in_dim; /* the last may have padding */
    int32_t height, filters, taps;
    int32_t stride, reach;
};

HOST_DEVICE static inline int32_t convolution_window(const struct convolution *c)
{
    return c->stride + 2 * c->reach;
}

HOST_DEVICE static inline int64_t convolution_kernel_size(const struct convolution *c)
{
    return (int64_t)c->filters * c->taps * convolution_window(c) * c->filters_in;
}

/* The input's column at which an output height's window starts. It may be negative. */
HOST_DEVICE static inline int32_t convolution_first_column(const struct convolution *c, int32_t h)
{
    return (h * c->stride - c->reach) * c->filters_in;
}

/* Where an output height has a value of the kernel in the dense weights; or -1 if it has not. */
HOST_DEVICE static inline int64_t convolution_place(const struct convolution *c, int64_t at,
                                                    int32_t h)
{
    int32_t columns = convolution_window(c) * c->filters_in;
    int64_t column = convolution_first_column(c, h) + at % columns;
    int64_t row = (int64_t)h * c->filters * c->taps + at / columns;
    return column >= 0 && column < (int64_t)c->height_in * c->filters_in ? row * c->in_dim + column
                                                                         : -1;
}

/* Leaves the dense weights' zeros as they are. */
static inline void convolution_spread(const struct convolution *c, const float *kernel,
                                      float *dense)
{
    for (int32_t h = 0; h < c->height; h++) {
        for (int64_t at = 0; at < convolution_kernel_size(c); at++) {
            int64_t place = convolution_place(c, at, h);
            if (place >= 0)
                dense[place] = kernel[at];
        }
    }
}

/* The gradient of one value of the kernel, from that of the dense weights. */
HOST_DEVICE static inline float convolution_fold(const struct convolution *c, int64_t at,
                                                 const float *dense)
{
    float sum = 0;
    for (int32_t h = 0; h < c->height; h++) {
        int64_t place = convolution_place(c, at, h);
        sum += place >= 0 ? dense[place] : 0;
    }
    return sum;
}

#endif
