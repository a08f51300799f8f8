/* Marks an inline function that CUDA kernels call too. */
#ifndef DROVER_BASE_HOST_DEVICE_H
#define DROVER_BASE_HOST_DEVICE_H

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

#endif
